#include "runtime/gperftools/stack_counts.h"

#include "runtime/system.h"

#include <string.h>

enum {
    BUCKET_COUNT = 1 << 14,
    ARENA_BYTES = 256 << 20
};

struct stack_counts {
    struct counted_stack *_Atomic buckets[BUCKET_COUNT];
    _Atomic size_t used;
    char arena[ARENA_BYTES];
};

struct stack_counts *stack_counts_create(void)
{
    return system_map(sizeof(struct stack_counts));
}

void stack_counts_destroy(struct stack_counts *counts)
{
    system_unmap(counts, sizeof(*counts));
}

bool stack_counts_add(struct stack_counts *counts, const struct trace *trace, uint64_t count)
{
    size_t frames_size = trace->depth * sizeof(*trace->frames);
    struct counted_stack *_Atomic *bucket = &counts->buckets[trace_hash(trace) % BUCKET_COUNT];
    for (struct counted_stack *stack = *bucket; stack; stack = stack->next) {
        if (stack->depth == trace->depth && !memcmp(stack->frames, trace->frames, frames_size)) {
            stack->count += count;
            return true;
        }
    }

    size_t size = sizeof(struct counted_stack) + frames_size;
    size_t offset = atomic_fetch_add(&counts->used, size);
    if (offset + size > ARENA_BYTES)
        return false;
    struct counted_stack *stack = (struct counted_stack *)(counts->arena + offset);
    stack->count = count;
    stack->depth = trace->depth;
    memcpy(stack->frames, trace->frames, frames_size);
    stack->next = *bucket;
    while (!atomic_compare_exchange_weak(bucket, &stack->next, stack))
        continue;
    return true;
}

void stack_counts_visit(struct stack_counts *counts,
                        void (*visit)(void *context, const struct counted_stack *stack),
                        void *context)
{
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        for (const struct counted_stack *stack = counts->buckets[i]; stack; stack = stack->next)
            visit(context, stack);
    }
}
