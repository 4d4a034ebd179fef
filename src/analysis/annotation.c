#include "analysis/annotation.h"

static int costliest_first(const void *left, const void *right)
{
    const struct line_callee *a = left, *b = right;
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : COMPARE(a->function, b->function);
}

static int in_reading_order(const void *left, const void *right, void *own_file)
{
    const struct annotated_line *a = left, *b = right;
    string_id own = *(const string_id *)own_file;
    if ((a->file == own) != (b->file == own))
        return a->file == own ? -1 : 1;
    return COMPARE(pair_key(a->file, a->line), pair_key(b->file, b->line));
}

// Gives each frame of `function` the number of its entry in `lines`, counting from 1.
static uint32_t *number_lines(const struct profile *profile, function_id function,
                              annotated_lines *lines)
{
    uint32_t *numbers = xcalloc(profile->frames.count, sizeof *numbers);
    CLEANUP(map_deinit) struct map known = {0};
    for (frame_id id = 1; id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        if (frame->function != function)
            continue;
        uint64_t *number = map_slot(&known, pair_key(frame->file, frame->line));
        if (!*number) {
            VEC_PUSH(lines, (struct annotated_line){frame->file, frame->line});
            *number = lines->count;
        }
        numbers[id] = (uint32_t)*number;
    }
    return numbers;
}

static void add_callees(const struct analysis *analysis, const uint32_t *line_of_frame,
                        annotated_lines *lines)
{
    struct call {
        uint32_t line, function, inlined;
    };
    const struct call_tree *tree = &analysis->frames;
    CLEANUP(free_p) uint32_t *groups = xcalloc(tree->nodes.count, sizeof *groups);
    CLEANUP(vec_deinit) VEC(struct call) calls = {0};
    CLEANUP(hash_index_deinit) struct hash_index index = {0};
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct tree_node *node = &tree->nodes.items[i];
        const struct frame *callee = &analysis->profile->frames.items[node->key];
        struct call call = {line_of_frame[tree->nodes.items[node->parent].key], callee->function,
                            callee->inlined};
        if (call.line)
            groups[i] = VEC_INTERN(&calls, &index, &call) + 1;
    }
    CLEANUP(vec_deinit) cost_vec costs = {0};
    call_tree_costs(tree, groups, &costs);
    for (uint32_t i = 0; i < calls.count; i++) {
        struct call call = calls.items[i];
        VEC_PUSH(&lines->items[call.line - 1].callees,
                 (struct line_callee){call.function, cost_at(&costs, i + 1).total, call.inlined});
    }
}

void annotate_lines(const struct analysis *analysis, function_id function, annotated_lines *lines)
{
    CLEANUP(free_p) uint32_t *numbers = number_lines(analysis->profile, function, lines);
    CLEANUP(vec_deinit) cost_vec costs = {0};
    call_tree_costs_by_key(&analysis->frames, numbers, &costs);
    add_callees(analysis, numbers, lines);
    size_t kept = 0;
    for (uint32_t i = 0; i < lines->count; i++) {
        struct annotated_line line = lines->items[i];
        line.cost = cost_at(&costs, i + 1);
        VEC_SORT(&line.callees, costliest_first);
        if (line.cost.total)
            lines->items[kept++] = line;
        else
            vec_deinit(&line.callees);
    }
    lines->count = kept;
    string_id own_file = analysis->profile->functions.items[function].file;
    if (kept > 1)
        qsort_r(lines->items, kept, sizeof *lines->items, in_reading_order, &own_file);
}

void annotated_lines_deinit(annotated_lines *lines)
{
    VEC_EACH (line, lines)
        vec_deinit(&line->callees);
    vec_deinit(lines);
}

// Node for node the profile's stacks, with locations for keys.
static void build_location_tree(const struct analysis *analysis, struct call_tree *tree)
{
    VEC_RESERVE(&tree->nodes, analysis->profile->stacks.count);
    VEC_EACH (stack, &analysis->profile->stacks)
        VEC_PUSH(&tree->nodes, (struct tree_node){.key = stack->location, .parent = stack->parent});
    VEC_EACH (sample, &analysis->profile->samples)
        call_tree_charge(tree, sample->stack, metric_view_value(&analysis->metric, sample));
    call_tree_finish(tree);
}

static bool location_holds(const struct profile *profile, location_id id, function_id function)
{
    const frame_id *frames = profile_location_frames(profile, id);
    for (uint32_t i = 0; i < profile->locations.items[id].frame_count; i++) {
        if (profile->frames.items[frames[i]].function == function)
            return true;
    }
    return false;
}

void annotate_addresses(const struct analysis *analysis, function_id function, u64_vec *addresses)
{
    const struct profile *profile = analysis->profile;
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    CLEANUP(vec_deinit) cost_vec costs = {0};
    build_location_tree(analysis, &tree);
    call_tree_costs_by_key(&tree, NULL, &costs);
    for (location_id id = 1; id < costs.count; id++) {
        uint64_t address = profile->locations.items[id].address;
        if (address && costs.items[id].total && location_holds(profile, id, function))
            VEC_PUSH(addresses, address);
    }
}

void listing_deinit(struct listing *listing)
{
    vec_deinit(&listing->instructions);
    arena_deinit(&listing->arena);
}

static int compare_with_instruction(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct listed_instruction *instruction = item;
    if (address < instruction->address)
        return -1;
    return address - instruction->address >= instruction->size;
}

void annotate_instructions(const struct analysis *analysis, module_id module,
                           struct listing *listing)
{
    const struct profile *profile = analysis->profile;
    struct listed_instruction *instructions = listing->instructions.items;
    size_t count = listing->instructions.count;
    CLEANUP(free_p) uint32_t *numbers = xcalloc(profile->locations.count, sizeof *numbers);
    for (location_id id = 1; id < profile->locations.count && count > 0; id++) {
        const struct location *location = &profile->locations.items[id];
        const struct listed_instruction *found = bsearch(&location->address, instructions, count,
                                                         sizeof *found, compare_with_instruction);
        if (found && location->module == module)
            numbers[id] = (uint32_t)(found - instructions) + 1;
    }
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    CLEANUP(vec_deinit) cost_vec costs = {0};
    build_location_tree(analysis, &tree);
    call_tree_costs_by_key(&tree, numbers, &costs);
    for (uint32_t i = 0; i < count; i++)
        instructions[i].cost = cost_at(&costs, i + 1);
}
