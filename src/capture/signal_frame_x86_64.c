#include <ucontext.h>

#include "base/hash.h"
#include "capture/live_stack.h"

enum {
    CONTEXT_ALIGNMENT = 16,
    CONTEXT_SIZE = offsetof(ucontext_t, uc_mcontext.gregs) + sizeof(gregset_t),
    HIGHEST_FLAGS = 15,
};

/* The kernel's context is known by its own description of the stack that it lies on. */
bool live_stack_find_interrupted(const struct unwind_stack *stack, struct interrupted_code *out)
{
    size_t offset = -stack->address % CONTEXT_ALIGNMENT;
    for (; offset + CONTEXT_SIZE <= stack->size; offset += CONTEXT_ALIGNMENT) {
        uint64_t flags;
        memcpy(&flags, stack->data + offset, sizeof(flags));
        if (flags - 1 >= HIGHEST_FLAGS)
            continue;
        ucontext_t context;
        memcpy(&context, stack->data + offset, CONTEXT_SIZE);
        uint64_t base = (uintptr_t)context.uc_stack.ss_sp;
        uint64_t size = context.uc_stack.ss_size;
        uint64_t sp = (uint64_t)context.uc_mcontext.gregs[REG_RSP];
        if (context.uc_link || !base || base > stack->address ||
            stack->address + offset - base >= size || sp - base < size || size > UINT32_MAX)
            continue;
        *out =
            (struct interrupted_code){sp, hash_bytes(context.uc_mcontext.gregs, sizeof(gregset_t))};
        return true;
    }
    return false;
}
