#include "inspect/thread_groups.h"

static void append_values(struct buffer *key, const variable_vec *variables)
{
    VEC_EACH (variable, variables)
        buffer_printf(key, "\n%s", variable->value);
}

void thread_groups_by_stack(const struct backtraces *backtraces, thread_groups *groups)
{
    CLEANUP(interner_deinit) struct interner keys = {0};
    for (uint32_t at = 0; at < backtraces->threads.count; at++) {
        const struct thread_backtrace *thread = &backtraces->threads.items[at];
        CLEANUP(buffer_deinit) struct buffer key = {0};
        buffer_printf(&key, "%d", (int)thread->stop);
        VEC_EACH (frame, &thread->frames) {
            buffer_printf(&key, " %u", frame->frame);
            append_values(&key, &frame->arguments);
            append_values(&key, &frame->locals);
        }
        uint32_t group = interner_add(&keys, key.data, key.size);
        VEC_RESIZE(groups, keys.strings.count);
        VEC_PUSH(&groups->items[group], at);
    }
}

void thread_groups_deadlocked(const struct backtraces *backtraces, thread_groups *groups)
{
    const struct thread_backtrace *threads = backtraces->threads.items;
    uint32_t count = (uint32_t)backtraces->threads.count;
    CLEANUP(map_deinit) struct map positions = {0};
    for (uint32_t at = 0; at < count; at++)
        *map_slot(&positions, (uint64_t)threads[at].status.tid) = at;
    CLEANUP(vec_deinit) u32_vec awaited = {0};
    VEC_EACH (thread, &backtraces->threads) {
        const uint64_t *position = map_find(&positions, (uint64_t)thread->status.blocker.tid);
        VEC_PUSH(&awaited,
                 position && !thread->status.blocker.is_absent ? (uint32_t)*position : count);
    }

    // A thread waits for at most one other, so a walk that meets its own trail has found a circle.
    CLEANUP(free_p) uint32_t *trail = xcalloc(count + 1, sizeof(*trail));
    for (uint32_t start = 0; start < count; start++) {
        uint32_t at = start;
        for (; at < count && !trail[at]; at = awaited.items[at])
            trail[at] = start + 1;
        if (trail[at] != start + 1)
            continue;
        u32_vec circle = {0};
        do {
            VEC_PUSH(&circle, at);
            at = awaited.items[at];
        } while (at != circle.items[0]);
        VEC_PUSH(groups, circle);
    }
}

void thread_groups_deinit(thread_groups *groups)
{
    VEC_EACH (group, groups)
        vec_deinit(group);
    vec_deinit(groups);
}
