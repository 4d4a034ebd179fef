/* The slow step: all registers, and every rule that DWARF can express. */
#include "unwind/compact_x86_64.h"
#include "unwind/expression.h"
#include "unwind/guess_x86_64.h"
#include "unwind/region.h"
#include "unwind/step_x86_64.h"
#include "unwind/walk.h"

struct step {
    const struct cfi_program *program;
    const struct unwind_memory *memory;
    const struct unwind_regs *regs;
    uint64_t cfa;
};

static enum unwind_stop read_register(const struct step *step, uint64_t reg, uint64_t *value)
{
    if (!unwind_regs_has(step->regs, reg))
        return UNWIND_NO_RULE;
    *value = step->regs->value[reg];
    return UNWIND_CONTINUE;
}

static enum unwind_stop evaluate(const struct step *step, struct cfi_location location,
                                 const uint64_t *cfa, uint64_t *value)
{
    struct cfi_reader code = cfi_program_expression(step->program, location);
    return cfi_evaluate(code, step->regs, step->memory, cfa, value);
}

static enum unwind_stop find_cfa(const struct step *step, uint64_t *cfa)
{
    const struct cfi_row *row = &step->program->row;
    if (row->cfa.kind == CFI_IS_EXPRESSION)
        return evaluate(step, row->cfa, NULL, cfa);
    if (row->cfa.kind != CFI_IN_REGISTER)
        return UNWIND_BAD_FRAME;
    enum unwind_stop stop = read_register(step, (uint64_t)row->cfa.operand, cfa);
    *cfa += (uint64_t)row->cfa_offset;
    return stop;
}

static enum unwind_stop read_slot(const struct step *step, uint64_t reg, uint64_t slot,
                                  uint64_t *value)
{
    if (unwind_memory_read(step->memory, slot, value))
        return UNWIND_CONTINUE;
    /* An epilogue's rule still names the slots that it has popped, which no copy holds. */
    if (slot < step->regs->value[UNWIND_REG_SP] && reg != UNWIND_REG_PC)
        return read_register(step, reg, value);
    return UNWIND_STACK_END;
}

static enum unwind_stop recover(const struct step *step, uint64_t reg, uint64_t *value)
{
    struct cfi_location location = step->program->row.regs[reg];
    uint64_t operand = (uint64_t)location.operand;
    enum unwind_stop stop;
    switch (location.kind) {
    case CFI_UNSPECIFIED:
        return UNWIND_CALLEE_SAVED_REGS >> reg & 1 ? read_register(step, reg, value)
                                                   : UNWIND_NO_RULE;
    case CFI_SAME:
        return read_register(step, reg, value);
    case CFI_IN_REGISTER:
        return read_register(step, operand, value);
    case CFI_AT_OFFSET:
        return read_slot(step, reg, step->cfa + operand, value);
    case CFI_IS_OFFSET:
        *value = step->cfa + operand;
        return UNWIND_CONTINUE;
    case CFI_AT_EXPRESSION:
        stop = evaluate(step, location, &step->cfa, value);
        return stop == UNWIND_CONTINUE ? read_slot(step, reg, *value, value) : stop;
    case CFI_IS_EXPRESSION:
        return evaluate(step, location, &step->cfa, value);
    default:
        return UNWIND_NO_RULE;
    }
}

static enum unwind_stop recover_all(const struct step *step, struct unwind_regs *caller)
{
    uint64_t value = 0;
    unwind_regs_set(caller, UNWIND_REG_SP, step->cfa);
    for (enum unwind_reg reg = 0; reg < UNWIND_REG_PC; reg++) {
        if (recover(step, reg, &value) == UNWIND_CONTINUE)
            unwind_regs_set(caller, reg, value);
    }
    enum unwind_stop stop = recover(step, step->program->entry->return_column, &value);
    unwind_regs_set(caller, UNWIND_REG_PC, value);
    bool is_stuck = value == step->regs->value[UNWIND_REG_PC] &&
                    caller->value[UNWIND_REG_SP] == step->regs->value[UNWIND_REG_SP];
    return stop == UNWIND_CONTINUE && is_stuck ? UNWIND_BAD_FRAME : stop;
}

/*
 * Assembly may keep its frame's address in a scratch register across calls to helpers that it
 * knows to leave it alone, as OpenSSL's AES-GCM does. Such a value serves for nothing else.
 */
static void carry_untouched(const struct cfi_row *row, const struct unwind_regs *presumed,
                            struct unwind_cursor *caller)
{
    for (enum unwind_reg reg = 0; reg < UNWIND_REG_PC; reg++) {
        if (row->regs[reg].kind != CFI_UNSPECIFIED || !unwind_regs_has(presumed, reg) ||
            unwind_regs_has(&caller->regs, reg))
            continue;
        caller->regs.value[reg] = presumed->value[reg];
        caller->untouched |= 1U << reg;
    }
}

static enum unwind_stop step_by_entry(const struct cfi_entry *entry, uint64_t address,
                                      const struct unwind_memory *memory,
                                      struct unwind_cursor *cursor,
                                      struct unwind_frame_facts *facts)
{
    struct cfi_program program;
    cfi_program_init(&program, entry);
    if (entry->return_column >= UNWIND_REG_COUNT || !cfi_program_seek(&program, address))
        return UNWIND_BAD_FRAME;
    facts->is_entry = entry->is_signal_frame;

    struct unwind_regs presumed = cursor->regs;
    presumed.known |= cursor->untouched;
    struct step step = {&program, memory, &presumed, 0};
    enum unwind_stop stop = find_cfa(&step, &step.cfa);
    step.regs = &cursor->regs;
    facts->cfa = stop == UNWIND_CONTINUE ? step.cfa : 0;
    if (program.row.regs[entry->return_column].kind == CFI_UNDEFINED)
        return UNWIND_REACHED_ROOT;
    struct unwind_cursor caller = {.is_return = !entry->is_signal_frame};
    if (stop == UNWIND_CONTINUE)
        stop = recover_all(&step, &caller.regs);
    if (stop != UNWIND_CONTINUE)
        return stop;
    carry_untouched(&program.row, &presumed, &caller);
    *cursor = caller;
    return UNWIND_CONTINUE;
}

/* /proc gives a blocked thread's stack pointer and PC, but not its frame pointer. */
static void supply_frame_pointer(const struct unwind_space *space,
                                 const struct unwind_memory *memory,
                                 const struct unwind_module *module, const struct cfi_entry *entry,
                                 struct unwind_cursor *cursor)
{
    struct cfi_program program;
    cfi_program_init(&program, entry);
    if (!cfi_program_seek(&program, unwind_cursor_address(cursor) - module->bias))
        return;
    const struct cfi_row *row = &program.row;
    if (row->cfa.kind != CFI_IN_REGISTER || row->cfa.operand != UNWIND_REG_FP ||
        row->cfa_offset != UNWIND_WORD + UNWIND_WORD)
        return;
    uint64_t saved_size = 0, fp;
    for (enum unwind_reg reg = 0; reg < UNWIND_REG_COUNT; reg++) {
        uint64_t depth = -(uint64_t)row->regs[reg].operand;
        if (row->regs[reg].kind == CFI_AT_OFFSET && depth > saved_size)
            saved_size = depth;
    }
    if (unwind_guess_frame_pointer(space, memory, module, &cursor->regs,
                                   entry->start + module->bias, saved_size, &fp))
        unwind_regs_set(&cursor->regs, UNWIND_REG_FP, fp);
}

static bool read_word(const void *memory, uint64_t address, uint64_t *word)
{
    return unwind_memory_read(memory, address, word);
}

/* Compact rules say nothing of the other registers, so those become unknown. */
static enum unwind_stop step_by_rule(struct unwind_rule rule, const struct unwind_memory *memory,
                                     struct unwind_cursor *cursor, struct unwind_frame_facts *facts)
{
    const struct unwind_regs *regs = &cursor->regs;
    bool knows_fp = unwind_regs_has(regs, UNWIND_REG_FP);
    if (!knows_fp && rule.kind == UNWIND_RULE_STACK_SWITCH)
        return UNWIND_NO_RULE;
    struct unwind_frame frame = {regs->value[UNWIND_REG_PC], regs->value[UNWIND_REG_SP],
                                 regs->value[UNWIND_REG_FP], cursor->is_return,
                                 cursor->by_frame_pointer};
    enum unwind_stop stop = unwind_step(rule, &frame, read_word, memory);
    if (stop != UNWIND_CONTINUE)
        return stop;
    *cursor = (struct unwind_cursor){.is_return = frame.is_return,
                                     .by_frame_pointer = frame.by_frame_pointer};
    unwind_regs_set(&cursor->regs, UNWIND_REG_PC, frame.pc);
    unwind_regs_set(&cursor->regs, UNWIND_REG_SP, frame.sp);
    if (knows_fp || rule.kind != UNWIND_RULE_SP || rule.fp_offset != 0)
        unwind_regs_set(&cursor->regs, UNWIND_REG_FP, frame.fp);
    facts->cfa = frame.sp;
    return UNWIND_CONTINUE;
}

enum unwind_stop unwind_step_full(const struct unwind_space *space,
                                  const struct unwind_memory *memory, struct unwind_cursor *cursor,
                                  struct unwind_frame_facts *facts)
{
    *facts = (struct unwind_frame_facts){0};
    struct unwind_module module;
    if (!space->find_module(space->context, unwind_cursor_address(cursor), &module))
        return UNWIND_NO_MAPPING;

    struct unwind_rule rule = {.kind = UNWIND_RULE_UNCOVERED};
    if (module.table) {
        uint64_t address = unwind_cursor_address(cursor) - module.bias;
        struct unwind_region region;
        unwind_region_find(module.table, address, &region);
        if (region.kind == REGION_ENTRY && !unwind_regs_has(&cursor->regs, UNWIND_REG_FP))
            supply_frame_pointer(space, memory, &module, &region.entry, cursor);
        if (region.kind == REGION_ENTRY)
            return step_by_entry(&region.entry, address, memory, cursor, facts);
        rule = unwind_table_rule(module.table, address);
    }
    if (rule.kind == UNWIND_RULE_UNCOVERED)
        rule = unwind_guess(space, memory, &module, cursor, &facts->is_entry);
    return step_by_rule(rule, memory, cursor, facts);
}
