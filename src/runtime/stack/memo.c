#include "runtime/stack/memo.h"

#include "runtime/stack/modules.h"
#include "runtime/stack/own_memory.h"
#include "runtime/stack/trace.h"
#include "runtime/system.h"
#include "unwind/step_x86_64.h"

enum {
    SET_COUNT = 512,
    WAYS = 4,
    MAX_WORDS = 80,
    MAX_UNLOADABLE = 4,
    MISSES_PER_REPLACEMENT = 16, // remembering costs a walk, so a crowded set changes slowly
};

struct entry {
    uint64_t key; // 0 if unused
    uint64_t sp;
    uint64_t fp;
    uint64_t top; // past the highest word
    bool uses_fp;
    uint8_t word_count;
    uint8_t module_count;
    struct {
        uint64_t address;
        uint64_t identity;
    } modules[MAX_UNLOADABLE];
    struct {
        const uint64_t *place;
        uint64_t value;
    } words[MAX_WORDS];
};

struct memo {
    unsigned misses;
    struct entry sets[SET_COUNT][WAYS];
};

static struct memo *memos[TRACE_BUFFER_COUNT];

static struct entry *set_of(struct memo *memo, const struct memo_origin *origin)
{
    uint64_t hash = hash_mix(origin->call_site << 16, origin->regs->value[UNWIND_REG_SP]);
    return memo->sets[(hash >> 32) % SET_COUNT];
}

static bool words_match(const struct entry *entry)
{
    for (size_t i = 0; i < entry->word_count; i++) {
        if (*entry->words[i].place != entry->words[i].value)
            return false;
    }
    return true;
}

static bool modules_match(const struct entry *entry)
{
    for (size_t i = 0; i < entry->module_count; i++) {
        const struct module *module = modules_find(entry->modules[i].address);
        if (!module || module->identity != entry->modules[i].identity)
            return false;
    }
    return true;
}

uint64_t memo_recall(const struct memo_origin *origin)
{
    struct memo *memo = memos[origin->buffer];
    if (!memo)
        return 0;
    uint64_t sp = origin->regs->value[UNWIND_REG_SP];
    uint64_t fp = origin->regs->value[UNWIND_REG_FP];
    uint64_t top = own_memory_stack_top(sp);
    const struct entry *set = set_of(memo, origin);
    for (const struct entry *entry = set; entry < set + WAYS && entry->key; entry++) {
        if (entry->sp == sp && entry->top <= top && (!entry->uses_fp || entry->fp == fp) &&
            words_match(entry) && modules_match(entry))
            return entry->key;
    }
    return 0;
}

static bool add_word(struct entry *entry, uint64_t address)
{
    if (entry->word_count == MAX_WORDS)
        return false;
    entry->words[entry->word_count].place = (const uint64_t *)address;
    entry->words[entry->word_count++].value = *(const uint64_t *)address;
    if (address + UNWIND_WORD > entry->top)
        entry->top = address + UNWIND_WORD;
    return true;
}

static bool add_module(struct entry *entry, const struct module *module, uint64_t address)
{
    if (module->is_permanent)
        return true;
    for (size_t i = 0; i < entry->module_count; i++) {
        if (entry->modules[i].identity == module->identity)
            return true;
    }
    if (entry->module_count == MAX_UNLOADABLE)
        return false;
    entry->modules[entry->module_count].address = address;
    entry->modules[entry->module_count++].identity = module->identity;
    return true;
}

UNWIND_INLINE bool read_word(const void *stack, uint64_t address, uint64_t *word)
{
    return unwind_stack_read(stack, address, word);
}

/** Walks the stack, and notes what the walk depended on. */
static bool fill(struct entry *entry, const struct unwind_regs *regs)
{
    struct unwind_frame frame = {.pc = regs->value[UNWIND_REG_PC],
                                 .sp = regs->value[UNWIND_REG_SP],
                                 .fp = regs->value[UNWIND_REG_FP]};
    entry->sp = entry->top = frame.sp;
    entry->fp = frame.fp;
    entry->uses_fp = false;
    entry->word_count = entry->module_count = 0;
    uint64_t top = own_memory_stack_top(frame.sp);
    const struct unwind_stack stack = {(const uint8_t *)frame.sp, top - frame.sp, frame.sp};

    for (uint64_t fp_place = 0; top;) {
        uint64_t address = unwind_frame_address(&frame);
        const struct module *module = modules_find(address);
        if (!module || !add_module(entry, module, address))
            return false;
        struct unwind_rule rule =
            unwind_cached_rule(modules_rule_cache(), &module->table, address - module->code.bias);
        if (rule.kind != UNWIND_RULE_SP && rule.kind != UNWIND_RULE_FP)
            return rule.kind == UNWIND_RULE_ROOT;
        entry->uses_fp |= rule.kind == UNWIND_RULE_FP && !fp_place;
        if (rule.kind == UNWIND_RULE_FP && fp_place && !add_word(entry, fp_place))
            return false;
        if (unwind_step(rule, &frame, read_word, &stack) != UNWIND_CONTINUE ||
            !add_word(entry, frame.sp - UNWIND_WORD))
            return false;
        if (rule.fp_offset)
            fp_place = frame.sp + (uint64_t)(int64_t)rule.fp_offset;
        if (fp_place && fp_place - stack.address > stack.size - UNWIND_WORD)
            return false;
    }
    return false;
}

void memo_remember(const struct memo_origin *origin, uint64_t key)
{
    struct memo **memo = &memos[origin->buffer];
    if (!*memo)
        *memo = system_map(sizeof(**memo));
    if (!*memo)
        return;
    struct entry *set = set_of(*memo, origin);
    struct entry *place = set;
    while (place < set + WAYS && place->key)
        place++;
    bool is_crowded = place == set + WAYS;
    if (is_crowded && ++(*memo)->misses % MISSES_PER_REPLACEMENT != 0)
        return;
    if (is_crowded)
        place = &set[system_random() % WAYS];
    // A stack that cannot be kept takes an entry all the same, so that it is seldom tried again.
    if (!fill(place, origin->regs))
        place->sp = 0;
    place->key = key;
}

void memo_after_fork(void)
{
    for (size_t i = 0; i < TRACE_BUFFER_COUNT; i++) {
        system_unmap(memos[i], sizeof(*memos[i]));
        memos[i] = NULL;
    }
}
