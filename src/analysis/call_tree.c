#include "analysis/call_tree.h"

void call_tree_init(struct call_tree *tree)
{
    *tree = (struct call_tree){0};
    VEC_RESIZE(&tree->nodes, 1);
}

void call_tree_deinit(struct call_tree *tree)
{
    vec_deinit(&tree->nodes);
    hash_index_deinit(&tree->index);
}

static uint32_t append_node(struct call_tree *tree, uint32_t parent, uint32_t key)
{
    VEC_PUSH(&tree->nodes, (struct tree_node){.key = key, .parent = parent});
    return (uint32_t)tree->nodes.count - 1;
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t key)
{
    uint64_t hash = hash_pair(parent, key);
    struct hash_probe probe = hash_index_probe(&tree->index, hash);
    for (uint32_t at; hash_probe_next(&probe, &at);) {
        if (tree->nodes.items[at].parent == parent && tree->nodes.items[at].key == key)
            return at;
    }
    uint32_t child = append_node(tree, parent, key);
    hash_index_add(&tree->index, hash, child);
    return child;
}

uint32_t *call_tree_add_paths(struct call_tree *tree, const struct call_tree *from,
                              const uint32_t *new_keys)
{
    uint32_t *places = xcalloc(from->nodes.count, sizeof *places);
    for (size_t i = 1; i < from->nodes.count; i++) {
        const struct tree_node *node = &from->nodes.items[i];
        uint32_t key = new_keys[node->key], parent = places[node->parent];
        places[i] = key == NO_KEY ? parent : call_tree_child(tree, parent, key);
    }
    return places;
}

static void prepend_to_siblings(struct tree_node *nodes, uint32_t node)
{
    struct tree_node *parent = &nodes[nodes[node].parent];
    nodes[node].next_sibling = parent->first_child;
    parent->first_child = node;
}

void call_tree_finish(struct call_tree *tree)
{
    struct tree_node *nodes = tree->nodes.items;
    for (uint32_t i = (uint32_t)tree->nodes.count - 1; i > TREE_ROOT; i--) {
        nodes[nodes[i].parent].total += nodes[i].total;
        prepend_to_siblings(nodes, i);
    }
    hash_index_deinit(&tree->index);
}

// Marks, with a value other than 0, the stacks that lead to a cost.
static uint32_t *mark_used_stacks(const struct profile *profile, const struct metric_view *metric)
{
    uint32_t *used = xcalloc(profile->stacks.count, sizeof *used);
    VEC_EACH (sample, &profile->samples)
        used[sample->stack] |= metric_view_value(metric, sample) > 0;
    for (size_t stack = profile->stacks.count - 1; stack > 0; stack--)
        used[profile->stacks.items[stack].parent] |= used[stack];
    return used;
}

void call_tree_of_frames(const struct profile *profile, const struct metric_view *metric,
                         struct call_tree *tree)
{
    call_tree_init(tree);
    CLEANUP(free_p) uint32_t *places = mark_used_stacks(profile, metric);
    places[0] = TREE_ROOT;
    for (size_t id = 1; id < profile->stacks.count; id++) {
        if (!places[id])
            continue;
        struct stack_node stack = profile->stacks.items[id];
        const frame_id *frames = profile_location_frames(profile, stack.location);
        places[id] = places[stack.parent];
        for (uint32_t i = 0; i < profile->locations.items[stack.location].frame_count; i++)
            places[id] = append_node(tree, places[id], frames[i]);
    }
    VEC_EACH (sample, &profile->samples)
        call_tree_charge(tree, places[sample->stack], metric_view_value(metric, sample));
    call_tree_finish(tree);
}

void call_tree_regroup(const struct call_tree *from, const uint32_t *new_keys,
                       struct call_tree *tree)
{
    call_tree_init(tree);
    CLEANUP(free_p) uint32_t *places = call_tree_add_paths(tree, from, new_keys);
    for (size_t i = 0; i < from->nodes.count; i++)
        call_tree_charge(tree, places[i], from->nodes.items[i].self);
    call_tree_finish(tree);
}

struct ranked_node {
    uint64_t rank;
    uint32_t node;
};

static int last_rank_first(const void *left, const void *right)
{
    const struct ranked_node *a = left, *b = right;
    return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(b->node, a->node);
}

void call_tree_sort(struct call_tree *tree, const uint32_t *ranks)
{
    struct tree_node *nodes = tree->nodes.items;
    CLEANUP(vec_deinit) VEC(struct ranked_node) children = {0};
    VEC_EACH (parent, &tree->nodes) {
        children.count = 0;
        for (uint32_t child = parent->first_child; child; child = nodes[child].next_sibling) {
            uint64_t rank = ranks ? ranks[nodes[child].key] : UINT64_MAX - nodes[child].total;
            VEC_PUSH(&children, (struct ranked_node){rank, child});
        }
        VEC_SORT(&children, last_rank_first);
        parent->first_child = TREE_ROOT;
        VEC_EACH (child, &children)
            prepend_to_siblings(nodes, child->node);
    }
}

bool tree_walk_next(struct tree_walk *walk)
{
    const struct tree_node *nodes = walk->tree->nodes.items;
    bool descend = !walk->skip_children && nodes[walk->node].first_child;
    walk->skip_children = false;
    if (descend) {
        walk->node = nodes[walk->node].first_child;
        walk->depth++;
        return true;
    }
    for (; walk->node != TREE_ROOT && !nodes[walk->node].next_sibling; walk->depth--)
        walk->node = nodes[walk->node].parent;
    walk->node = nodes[walk->node].next_sibling;
    return walk->node != TREE_ROOT;
}

void call_tree_costs(const struct call_tree *tree, const uint32_t *groups, cost_vec *costs)
{
    uint32_t last_group = 0;
    for (size_t i = 1; i < tree->nodes.count; i++)
        last_group = MAX(last_group, groups[i]);
    costs->count = 0;
    VEC_RESIZE(costs, (size_t)last_group + 1);

    // Only a group's outermost node on a path adds its total, which holds those further in.
    CLEANUP(free_p) uint32_t *times_on_path = xcalloc(costs->count, sizeof *times_on_path);
    CLEANUP(vec_deinit) u32_vec path = {0};
    for (struct tree_walk walk = {.tree = tree}; tree_walk_next(&walk);) {
        while (path.count >= walk.depth && path.count > 0)
            times_on_path[path.items[--path.count]]--;
        uint32_t group = groups[walk.node];
        VEC_PUSH(&path, group);
        costs->items[group].self += tree->nodes.items[walk.node].self;
        if (times_on_path[group]++ == 0)
            costs->items[group].total += tree->nodes.items[walk.node].total;
    }
}

void call_tree_costs_by_key(const struct call_tree *tree, const uint32_t *groups, cost_vec *costs)
{
    CLEANUP(free_p) uint32_t *node_groups = xcalloc(tree->nodes.count, sizeof *node_groups);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        uint32_t key = tree->nodes.items[i].key;
        node_groups[i] = groups ? groups[key] : key;
    }
    call_tree_costs(tree, node_groups, costs);
}
