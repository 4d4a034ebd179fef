/* The stack memory that a walk may read: copies, live ranges, or a function that fetches it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/** `size` bytes that lie at `address` in the profiled process. For live memory, data == address. */
struct unwind_stack {
    const uint8_t *data;
    size_t size;
    uint64_t address;
};

struct unwind_memory {
    struct unwind_stack stack;       /* from the stack pointer up */
    struct unwind_stack interrupted; /* optional: the stack left for an alternate signal stack */
    /* Optional: asked for the words that neither range holds. */
    bool (*read)(void *context, uint64_t address, uint64_t *word);
    void *context;
};

static inline bool unwind_stack_read(const struct unwind_stack *stack, uint64_t address,
                                     uint64_t *word)
{
    uint64_t offset = address - stack->address;
    if (offset >= stack->size || stack->size - offset < sizeof(*word))
        return false;
    memcpy(word, stack->data + offset, sizeof(*word));
    return true;
}

static inline bool unwind_memory_read(const struct unwind_memory *memory, uint64_t address,
                                      uint64_t *word)
{
    return unwind_stack_read(&memory->stack, address, word) ||
           unwind_stack_read(&memory->interrupted, address, word) ||
           (memory->read && memory->read(memory->context, address, word));
}
