#include "report/html_tables.h"

#include "analysis/own_code.h"
#include "base/text.h"

static uint32_t intern(struct interner *interner, const char *text)
{
    return interner_add(interner, text, strlen(text));
}

static const char *module_name(const struct profile *profile, function_id function)
{
    const struct module *module =
        &profile->modules.items[profile->functions.items[function].module];
    return path_basename(profile_text(profile, module->path));
}

// Two builds of the user's program may have different file names, so its module does not count.
static uint32_t function_identity(struct html_tables *tables, const struct profile *profile,
                                  function_id function)
{
    bool own = own_code_module(profile, profile->functions.items[function].module);
    CLEANUP(free_p)
    char *identity = xasprintf("%s/%s", own ? "" : module_name(profile, function),
                               profile_function_name(profile, function));
    return intern(&tables->identities, identity);
}

static enum html_origin origin_by_name(const struct profile *profile, function_id function)
{
    const char *name = profile_function_name(profile, function);
    if (text_starts_with(name, "[wait: "))
        return ORIGIN_WAIT;
    if (name_is_placeholder(name))
        return ORIGIN_MARKER;
    return profile_function_is_kernel(profile, function) ? ORIGIN_KERNEL : ORIGIN_LIBRARY;
}

static uint32_t add_function(struct html_tables *tables, struct html_side *side, function_id id)
{
    if (side->functions.items[id])
        return side->functions.items[id] - 1;
    uint32_t identity = function_identity(tables, side->profile, id);
    uint32_t index = tables->side_count > 1 ? identity : (uint32_t)tables->functions.count;
    VEC_RESIZE(&tables->identity_uses, tables->identities.strings.count);
    if (index == tables->functions.count) {
        struct html_function function = {
            .name = side->names.of_function.items[id],
            .full_name = profile_function_name(side->profile, id),
            .module = intern(&tables->modules, module_name(side->profile, id)),
            .origin = origin_by_name(side->profile, id),
            .namesakes = tables->identity_uses.items[identity]++,
        };
        VEC_PUSH(&tables->functions, function);
    }
    side->functions.items[id] = index + 1;
    return index;
}

uint32_t html_tables_function(struct html_tables *tables, const struct profile *profile,
                              function_id function)
{
    size_t side = profile == tables->sides[SIDE_SHOWN].profile ? SIDE_SHOWN : SIDE_BASE;
    return add_function(tables, &tables->sides[side], function);
}

static uint32_t add_frame(struct html_tables *tables, struct html_side *side, frame_id id)
{
    if (side->frames.items[id])
        return side->frames.items[id] - 1;
    const struct frame *from = &side->profile->frames.items[id];
    struct html_frame frame = {
        .function = add_function(tables, side, from->function),
        .file = intern(&tables->files, profile_text(side->profile, from->file)),
        .line = MIN(from->line, INT32_MAX),
        .inlined = from->inlined != 0,
    };
    struct html_function *function = &tables->functions.items[frame.function];
    if (side->own_frames[id] && function->origin == ORIGIN_LIBRARY)
        function->origin = ORIGIN_OWN;
    uint32_t index = VEC_INTERN(&tables->frames, &tables->frame_index, &frame);
    side->frames.items[id] = index + 1;
    return index;
}

static void add_stacks(struct html_tables *tables, struct html_side *side)
{
    const struct profile *profile = side->profile;
    CLEANUP(free_p) bool *used = xcalloc(profile->stacks.count, sizeof *used);
    VEC_EACH (sample, &profile->samples) {
        for (stack_id id = sample->stack; id && !used[id]; id = profile->stacks.items[id].parent)
            used[id] = true;
    }
    VEC_RESIZE(&side->stacks, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        if (!used[id])
            continue;
        struct stack_node stack = profile->stacks.items[id];
        const frame_id *frames = profile_location_frames(profile, stack.location);
        uint32_t node = side->stacks.items[stack.parent];
        for (uint32_t i = 0; i < profile->locations.items[stack.location].frame_count; i++)
            node = call_tree_child(&tables->tree, node, add_frame(tables, side, frames[i]));
        side->stacks.items[id] = node;
    }
}

// Depth first, most parents are the node before: that compresses well, and the page walks it fast.
static void order_stacks(struct html_tables *tables)
{
    struct call_tree *tree = &tables->tree;
    call_tree_finish(tree);
    CLEANUP(free_p) uint32_t *places = xcalloc(tree->nodes.count, sizeof *places);
    VEC_PUSH(&tables->stacks, (struct html_stack){0});
    for (struct tree_walk walk = {.tree = tree}; tree_walk_next(&walk);) {
        const struct tree_node *node = &tree->nodes.items[walk.node];
        uint32_t place = places[walk.node] = (uint32_t)tables->stacks.count;
        VEC_PUSH(&tables->stacks, (struct html_stack){place - places[node->parent], node->key});
    }
    for (size_t side = 0; side < tables->side_count; side++) {
        VEC_EACH (stack, &tables->sides[side].stacks)
            *stack = places[*stack];
    }
}

static void add_threads(struct html_tables *tables, struct html_side *side)
{
    const struct profile *profile = side->profile;
    CLEANUP(free_p) bool *used = xcalloc(profile->threads.count, sizeof *used);
    VEC_EACH (sample, &profile->samples)
        used[sample->thread] = true;
    CLEANUP(map_deinit) struct map places = {0};
    for (thread_id id = 0; id < profile->threads.count; id++) {
        if (!used[id])
            continue;
        struct thread thread = profile->threads.items[id];
        // Some formats tell threads apart by name alone.
        uint64_t *place = thread.tid ? map_slot(&places, pair_key(thread.pid, thread.tid)) : NULL;
        size_t index = place && *place ? *place - 1 : tables->threads.count;
        if (index == tables->threads.count)
            VEC_PUSH(&tables->threads, thread);
        if (place)
            *place = index + 1;
        tables->threads.items[index] = thread;
        side->threads.items[id] = (uint32_t)index;
    }
}

static void add_label_sets(struct html_tables *tables, struct html_side *side)
{
    VEC_RESIZE(&side->labels, side->profile->labels.count);
    VEC_EACH (sample, &side->profile->samples) {
        if (!sample->labels || side->labels.items[sample->labels])
            continue;
        side->labels.items[sample->labels] = (uint32_t)tables->label_sets.count;
        VEC_PUSH(&tables->label_sets, (struct html_label_set){side->profile, sample->labels});
    }
}

void html_tables_init(struct html_tables *tables, const struct profile *profile,
                      const struct profile *base, bool full_names)
{
    *tables = (struct html_tables){
        .sides = {{.profile = profile}, {.profile = base}},
        .side_count = base ? MAX_SIDES : 1,
    };
    intern(&tables->files, "");
    VEC_PUSH(&tables->label_sets, (struct html_label_set){profile, 0});
    call_tree_init(&tables->tree);
    for (struct html_side *side = tables->sides; side < tables->sides + tables->side_count;
         side++) {
        names_init(&side->names, side->profile, full_names);
        side->own_frames = own_code_frames(side->profile);
        VEC_RESIZE(&side->functions, side->profile->functions.count);
        VEC_RESIZE(&side->frames, side->profile->frames.count);
        VEC_RESIZE(&side->threads, side->profile->threads.count);
        add_stacks(tables, side);
        add_label_sets(tables, side);
    }
    order_stacks(tables);
    add_threads(tables, &tables->sides[SIDE_SHOWN]);
}

void html_tables_deinit(struct html_tables *tables)
{
    for (struct html_side *side = tables->sides; side < tables->sides + tables->side_count;
         side++) {
        names_deinit(&side->names);
        free(side->own_frames);
        vec_deinit(&side->functions);
        vec_deinit(&side->frames);
        vec_deinit(&side->stacks);
        vec_deinit(&side->threads);
        vec_deinit(&side->labels);
    }
    interner_deinit(&tables->modules);
    interner_deinit(&tables->files);
    interner_deinit(&tables->identities);
    vec_deinit(&tables->functions);
    vec_deinit(&tables->frames);
    vec_deinit(&tables->threads);
    vec_deinit(&tables->label_sets);
    vec_deinit(&tables->identity_uses);
    vec_deinit(&tables->stacks);
    call_tree_deinit(&tables->tree);
    hash_index_deinit(&tables->frame_index);
}
