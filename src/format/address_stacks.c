#include "format/address_stacks.h"

#include <limits.h>

#include "base/text.h"
#include "profile/facts.h"

void address_stacks_deinit(struct address_stacks *stacks)
{
    code_map_deinit(&stacks->code);
    vec_deinit(&stacks->addresses);
    vec_deinit(&stacks->stacks);
}

struct error *address_stacks_add(struct address_stacks *stacks, size_t depth)
{
    VEC_PUSH(&stacks->stacks, {stacks->addresses.count - depth, depth});
    stacks->deepest = MAX(stacks->deepest, depth);
    if (stacks->addresses.count + stacks->stacks.count > MAX_STACK_NODES)
        return reading_error(stacks->code.reading, ERROR_LIMIT,
                             "more frames in all than the limit of %s",
                             format_count(MAX_STACK_NODES).text);
    return reading_check_depth(stacks->code.reading, depth);
}

struct error *address_stacks_read_map(struct address_stacks *stacks)
{
    struct reading *reading = stacks->code.reading;
    // A line such as "build=/path" gives the meaning of "$build" in the lines after it.
    CLEANUP(buffer_deinit) struct buffer variable = {0};
    CLEANUP(buffer_deinit) struct buffer value = {0};
    CLEANUP(buffer_deinit) struct buffer expanded = {0};
    for (struct span line, before, after; reading_next_line(reading, &line);) {
        if (variable.size && span_split(line, buffer_text(&variable), &before, &after)) {
            expanded.size = 0;
            buffer_append(&expanded, before.text, before.length);
            buffer_append(&expanded, value.data, value.size);
            buffer_append(&expanded, after.text, after.length);
            line = (struct span){buffer_text(&expanded), expanded.size};
        }
        if (code_map_add_line(&stacks->code, line) || !span_split(line, "=", &before, &after) ||
            line.length > PATH_MAX)
            continue;
        variable.size = value.size = 0;
        buffer_printf(&variable, "$%.*s", (int)before.length, before.text);
        buffer_append(&value, after.text, after.length);
    }
    if (!stacks->code.ranges.count && !reading->options->binary)
        profile_warn(reading->profile,
                     "%s has no memory map, so it shows bare addresses. Was it cut short?",
                     reading->name);
    return code_map_seal(&stacks->code);
}

stack_id address_stacks_resolve(struct address_stacks *stacks, struct address_stack stack,
                                size_t depth_limit)
{
    struct reading *reading = stacks->code.reading;
    if (!stack.depth)
        return reading_root(reading, FRAME_NO_USER_STACK);
    bool is_cut = stack.depth == depth_limit && stacks->deepest == depth_limit;
    stack_id node = is_cut ? reading_root(reading, FRAME_TRUNCATED) : 0;
    for (size_t i = stack.depth; i-- > 0;) {
        uint64_t address = stacks->addresses.items[stack.first + i];
        const struct code_range *range = code_map_find(&stacks->code, address);
        node =
            profile_stack(reading->profile, node, code_map_location(&stacks->code, range, address));
    }
    return node;
}
