/* How often each distinct stack was sampled. Async-signal-safe. */
#pragma once

#include "runtime/stack/trace.h"

#include <stdatomic.h>

struct counted_stack {
    struct counted_stack *next;
    _Atomic uint64_t count;
    uint64_t depth;
    uint64_t frames[];
};

struct stack_counts;

/** NULL without memory. */
struct stack_counts *stack_counts_create(void);
void stack_counts_destroy(struct stack_counts *counts);

/** Lock-free. False if the table is full. Threads that race may enter one stack twice. */
bool stack_counts_add(struct stack_counts *counts, const struct trace *trace, uint64_t count);

/** May overlap stack_counts_add(). */
void stack_counts_visit(struct stack_counts *counts,
                        void (*visit)(void *context, const struct counted_stack *stack),
                        void *context);
