#include "unwind/walk.h"

#include "unwind/step_x86_64.h"

struct walk {
    const struct unwind_space *space;
    const struct unwind_memory *memory;
    uint64_t *addresses;
    size_t capacity;
    size_t depth;
    size_t depth_by_rules;
    struct unwind_module module; /* of the last frame: most calls stay within a module */
};

/* Lists the frame at `address` and finds its module. */
static inline enum unwind_stop enter_frame(struct walk *walk, uint64_t address)
{
    struct unwind_module *module = &walk->module;
    bool is_mapped = (address >= module->start && address < module->end) ||
                     walk->space->find_module(walk->space->context, address, module);
    if (!is_mapped && walk->depth > 0)
        return UNWIND_NO_MAPPING;
    if (walk->depth == walk->capacity)
        return UNWIND_TOO_DEEP;
    walk->addresses[walk->depth++] = address;
    return is_mapped ? UNWIND_CONTINUE : UNWIND_NO_MAPPING;
}

UNWIND_INLINE bool read_word(const void *memory, uint64_t address, uint64_t *word)
{
    return unwind_memory_read(memory, address, word);
}

/* Returns UNWIND_CONTINUE if it meets a frame that compact rules cannot step over. */
static enum unwind_stop walk_compact(struct walk *walk, const struct unwind_regs *regs)
{
    struct unwind_frame frame = {.pc = regs->value[UNWIND_REG_PC],
                                 .sp = regs->value[UNWIND_REG_SP],
                                 .fp = regs->value[UNWIND_REG_FP]};
    enum unwind_stop stop;
    while ((stop = enter_frame(walk, unwind_frame_address(&frame))) == UNWIND_CONTINUE) {
        if (!walk->module.table)
            return UNWIND_CONTINUE;
        uint64_t address = unwind_frame_address(&frame) - walk->module.bias;
        struct unwind_rule rule =
            unwind_cached_rule(walk->space->cache, walk->module.table, address);
        if (rule.kind == UNWIND_RULE_UNCOVERED || rule.kind == UNWIND_RULE_COMPLEX)
            return UNWIND_CONTINUE;
        if (rule.kind == UNWIND_RULE_SIGNAL)
            walk->addresses[walk->depth - 1] = frame.pc;
        stop = unwind_step(rule, &frame, read_word, walk->memory);
        if (stop != UNWIND_CONTINUE)
            break;
    }
    return stop;
}

static enum unwind_stop walk_full(struct walk *walk, const struct unwind_regs *regs)
{
    struct unwind_cursor cursor = {.regs = *regs};
    enum unwind_stop stop;
    while ((stop = enter_frame(walk, unwind_cursor_address(&cursor))) == UNWIND_CONTINUE) {
        uint64_t pc = cursor.regs.value[UNWIND_REG_PC];
        struct unwind_frame_facts facts;
        stop = unwind_step_full(walk->space, walk->memory, &cursor, &facts);
        if (facts.is_entry)
            walk->addresses[walk->depth - 1] = pc;
        if (stop != UNWIND_CONTINUE)
            break;
        if (cursor.by_frame_pointer && walk->module.table && !walk->depth_by_rules)
            walk->depth_by_rules = walk->depth;
    }
    return stop;
}

struct unwind_result unwind_walk(const struct unwind_space *space,
                                 const struct unwind_memory *memory, const struct unwind_regs *regs,
                                 uint64_t *addresses, size_t capacity)
{
    struct walk walk = {space, memory, addresses, capacity, 0, 0, {0}};
    enum unwind_stop stop = UNWIND_CONTINUE;
    if (unwind_regs_has(regs, UNWIND_REG_FP))
        stop = walk_compact(&walk, regs);
    if (stop == UNWIND_CONTINUE) {
        /* The other registers must be followed from the leaf. */
        walk.depth = 0;
        stop = walk_full(&walk, regs);
    }
    return (struct unwind_result){walk.depth, stop, walk.depth_by_rules};
}

const char *unwind_stop_describe(enum unwind_stop stop)
{
    static const char *const descriptions[UNWIND_STOP_COUNT] = {
        [UNWIND_CONTINUE] = "unfinished",
        [UNWIND_REACHED_ROOT] = "whole",
        [UNWIND_NO_MAPPING] = "address outside known code",
        [UNWIND_NO_RULE] = "no unwind rules",
        [UNWIND_STACK_END] = "stack memory not available",
        [UNWIND_BAD_FRAME] = "damaged unwind rules",
        [UNWIND_TOO_DEEP] = "too many frames",
        [UNWIND_STALE] = "code was replaced",
    };
    return stop < UNWIND_STOP_COUNT ? descriptions[stop] : "unknown";
}
