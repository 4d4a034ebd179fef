/**
 * Stacks that share their beginnings, with costs. What a node's key means is up to the tree's
 * maker. Nothing here recurses, so depth is no concern.
 */
#pragma once

#include "profile/metric.h"

enum {
    TREE_ROOT = 0, // stands for the whole; as a child or sibling it means "none"
    NO_KEY = 0,
};

struct tree_node {
    uint32_t key;
    uint32_t parent; // always less than this node's index
    uint32_t first_child;
    uint32_t next_sibling;
    uint64_t self;
    uint64_t total;
};

struct call_tree {
    VEC(struct tree_node) nodes;
    struct hash_index index;
};

/** Starts a tree of only its root. Add to it, then call call_tree_finish() once. */
void call_tree_init(struct call_tree *tree);
void call_tree_deinit(struct call_tree *tree);

/** The child of `parent` with that key, which is added if new. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t key);

/**
 * Adds the paths of `from`, with each key replaced by `new_keys[key]`. Nodes that get NO_KEY are
 * left out. Returns, for the caller to free, the node of `tree` that each node of `from` fell in.
 * No costs are added.
 */
uint32_t *call_tree_add_paths(struct call_tree *tree, const struct call_tree *from,
                              const uint32_t *new_keys);

static inline void call_tree_charge(struct call_tree *tree, uint32_t node, uint64_t cost)
{
    tree->nodes.items[node].self += cost;
    tree->nodes.items[node].total += cost;
}

/** Adds each node's total to its ancestors', and links children. */
void call_tree_finish(struct call_tree *tree);

/** A finished tree whose keys are frames. Siblings may have the same key. */
void call_tree_of_frames(const struct profile *profile, const struct metric_view *metric,
                         struct call_tree *tree);

/** A finished copy of `from` under new keys. A node that is left out charges its caller. */
void call_tree_regroup(const struct call_tree *from, const uint32_t *new_keys,
                       struct call_tree *tree);

/** Orders each node's children by rising `ranks[key]`, or by falling total for NULL. */
void call_tree_sort(struct call_tree *tree, const uint32_t *ranks);

/** Visits each node below the root before its children. Start with {.tree = tree}. */
struct tree_walk {
    const struct call_tree *tree;
    uint32_t node;
    uint32_t depth;     // 1 for the root's children
    bool skip_children; // set it to pass over what is below `node`
};

bool tree_walk_next(struct tree_walk *walk);

struct cost {
    uint64_t self;
    uint64_t total;
};

typedef VEC(struct cost) cost_vec;

/**
 * Fills `costs`, indexed by group, where node N is in group `groups[N]`. A sample counts once in a
 * group's total, however often the group is on its stack.
 */
void call_tree_costs(const struct call_tree *tree, const uint32_t *groups, cost_vec *costs);

/** The same, where a node is in group `groups[key]`; for NULL, in the group that is its key. */
void call_tree_costs_by_key(const struct call_tree *tree, const uint32_t *groups, cost_vec *costs);

static inline struct cost cost_at(const cost_vec *costs, uint32_t group)
{
    return group < costs->count ? costs->items[group] : (struct cost){0};
}
