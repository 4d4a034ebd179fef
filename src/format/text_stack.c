#include "format/text_stack.h"

void text_stack_deinit(struct text_stack *stack)
{
    vec_deinit(&stack->frames);
    vec_deinit(&stack->lone_locations);
    vec_deinit(&stack->chain);
}

struct error *text_stack_push(struct text_stack *stack, const struct reading *reading,
                              frame_id frame)
{
    VEC_PUSH(&stack->frames, frame);
    return reading_check_depth(reading, stack->frames.count);
}

void text_stack_set_line(struct text_stack *stack, struct reading *reading, struct span file,
                         uint32_t line)
{
    if (!stack->frames.count || !line)
        return;
    struct frame frame = reading->profile->frames.items[VEC_LAST(&stack->frames)];
    frame.file = reading_string(reading, file);
    frame.line = line;
    VEC_LAST(&stack->frames) = profile_frame(reading->profile, frame);
}

void text_stack_mark_inlined(struct text_stack *stack, struct reading *reading)
{
    if (!stack->frames.count)
        return;
    struct frame frame = reading->profile->frames.items[VEC_LAST(&stack->frames)];
    frame.inlined = 1;
    VEC_LAST(&stack->frames) = profile_frame(reading->profile, frame);
}

static location_id lone_location(struct text_stack *stack, struct profile *profile, frame_id frame)
{
    if (frame >= stack->lone_locations.count)
        VEC_RESIZE(&stack->lone_locations, profile->frames.count);
    location_id *location = &stack->lone_locations.items[frame];
    if (!*location)
        *location = profile_location_of(profile, &frame, 1);
    return *location;
}

/** Inlined frames are listed with no module: theirs is that of the function that holds them. */
static location_id chain_location(struct text_stack *stack, struct profile *profile,
                                  const frame_id *leaf_first, size_t count)
{
    module_id module = profile_frame_function(profile, leaf_first[count - 1])->module;
    stack->chain.count = 0;
    for (size_t i = count; i-- > 0;) {
        struct frame frame = profile->frames.items[leaf_first[i]];
        struct function function = profile->functions.items[frame.function];
        function.module = module;
        frame.function = profile_function(profile, function);
        frame.inlined = i + 1 < count;
        VEC_PUSH(&stack->chain, profile_frame(profile, frame));
    }
    return profile_location_of(profile, stack->chain.items, count);
}

stack_id text_stack_take(struct text_stack *stack, struct reading *reading, stack_id root)
{
    struct profile *profile = reading->profile;
    const frame_id *frames = stack->frames.items;
    for (size_t end = stack->frames.count, first; end; end = first) {
        for (first = end - 1; first && profile->frames.items[frames[first - 1]].inlined;)
            first--;
        bool is_lone = first + 1 == end && !profile->frames.items[frames[first]].inlined;
        root = profile_stack(profile, root,
                             is_lone ? lone_location(stack, profile, frames[first])
                                     : chain_location(stack, profile, frames + first, end - first));
    }
    stack->frames.count = 0;
    return root;
}
