#include "runtime/stack/copy.h"

#include "runtime/stack/loader.h"
#include "runtime/stack/modules.h"
#include "runtime/stack/own_memory.h"
#include "runtime/system.h"

#include <assert.h>
#include <string.h>

static_assert((int)CHANNEL_REGISTER_COUNT == (int)UNWIND_REG_COUNT, "a copy holds all registers");

enum {
    WORD = sizeof(uint64_t),
    HEADER_WORDS = sizeof(struct channel_stack_copy) / WORD,
};

/** Looking a module up also announces it, so the recorder knows every one that it may meet. */
static uint64_t hash_code_addresses(uint64_t hash, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (words[i] < PAGE_BYTES || own_memory_stack_top(words[i]) ||
            !loader_has_address(words[i]))
            continue;
        const struct module *module = modules_find(words[i]);
        if (module)
            hash = hash_mix(hash_mix(hash, module->identity + i), words[i]);
    }
    return hash;
}

static bool recorder_may_do_better(const struct trace *trace)
{
    if (trace->stop != UNWIND_REACHED_ROOT)
        return modules_find(trace->frames[trace->depth - 1]);
    // A chain of frame pointers skips the functions that keep none, but a JIT's has no gaps.
    bool may_have_gaps = trace->lacked_rules;
    for (size_t i = 0; may_have_gaps && i < trace->depth; i++)
        may_have_gaps = modules_find(trace->frames[i]);
    return may_have_gaps;
}

uint64_t copy_stack_if_unsure(struct trace *trace)
{
    if (!recorder_may_do_better(trace))
        return 0;
    struct unwind_regs regs = trace_program_registers(trace);
    uint64_t sp = regs.value[UNWIND_REG_SP];
    uint64_t top = own_memory_stack_top(sp);
    size_t count = (top - sp) / WORD;
    if (!top || count > CHANNEL_MAX_FRAMES - HEADER_WORDS)
        return 0;

    uint64_t hash = trace_hash(trace);
    struct channel_stack_copy *copy = (struct channel_stack_copy *)trace->frames;
    copy->known_registers = regs.known;
    memcpy(copy->registers, regs.value, sizeof(regs.value));
    memcpy(copy->stack, (const void *)sp, count * WORD);
    trace->depth = HEADER_WORDS + count;
    return hash_code_addresses(hash, copy->stack, count) | 1;
}
