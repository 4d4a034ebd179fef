#include "unwind/compact_x86_64.h"

#include "unwind/step_x86_64.h"

#include <dwarf.h>

static const struct unwind_rule COMPLEX = {.kind = UNWIND_RULE_COMPLEX};

static bool accept(struct cfi_reader *code, uint8_t opcode)
{
    return cfi_byte(code) == opcode && !code->failed;
}

static bool is_finished(const struct cfi_reader *code)
{
    return !code->failed && cfi_at_end(code);
}

/* Accepts "register + offset". */
static bool accept_register(struct cfi_reader *code, enum unwind_reg reg, int32_t *offset)
{
    if (!accept(code, (uint8_t)(DW_OP_breg0 + reg)))
        return false;
    int64_t value = (int64_t)cfi_sleb(code);
    *offset = (int32_t)value;
    return value == *offset;
}

/* Accepts "*(register + offset)". */
static bool accept_load(struct cfi_reader *code, enum unwind_reg reg, int32_t *offset)
{
    return accept_register(code, reg, offset) && accept(code, DW_OP_deref);
}

/* The linkers' rule for lazy stubs: rsp + 8 + ((rip & 15) >= threshold) << 3. */
static bool match_plt(struct cfi_reader code, int32_t *threshold)
{
    int32_t sp_offset;
    int32_t pc_offset;
    if (!accept_register(&code, UNWIND_RSP, &sp_offset) || sp_offset != UNWIND_WORD ||
        !accept_register(&code, UNWIND_RIP, &pc_offset) || pc_offset != 0 ||
        !accept(&code, DW_OP_lit15) || !accept(&code, DW_OP_and))
        return false;
    *threshold = cfi_byte(&code) - DW_OP_lit0;
    return *threshold >= 0 && *threshold < UNWIND_PLT_STUB_SIZE && accept(&code, DW_OP_ge) &&
           accept(&code, DW_OP_lit3) && accept(&code, DW_OP_shl) && accept(&code, DW_OP_plus) &&
           is_finished(&code);
}

/* Hand-written crypto code keeps the original stack pointer in its frame. */
static bool match_saved_sp(struct cfi_reader code, int32_t *offset)
{
    return accept_load(&code, UNWIND_RSP, offset) && accept(&code, DW_OP_plus_uconst) &&
           cfi_uleb(&code) == UNWIND_WORD && is_finished(&code);
}

/* GCC's frames that both realign the stack and grow it. */
static bool match_realigned(const struct cfi_program *program, int32_t *offset)
{
    struct cfi_location saved_fp = program->row.regs[UNWIND_RBP];
    if (saved_fp.kind != CFI_AT_EXPRESSION)
        return false;
    struct cfi_reader cfa = cfi_program_expression(program, program->row.cfa);
    struct cfi_reader fp = cfi_program_expression(program, saved_fp);
    int32_t fp_offset;
    return accept_load(&cfa, UNWIND_RBP, offset) && is_finished(&cfa) &&
           accept_register(&fp, UNWIND_RBP, &fp_offset) && fp_offset == 0 && is_finished(&fp);
}

static struct unwind_rule compact_signal_frame(const struct cfi_program *program)
{
    if (program->row.cfa.kind != CFI_IS_EXPRESSION)
        return COMPLEX;
    struct cfi_reader code = cfi_program_expression(program, program->row.cfa);
    int32_t offset;
    if (!accept_load(&code, UNWIND_RSP, &offset) || offset != UNWIND_UCONTEXT_SP)
        return COMPLEX;
    return (struct unwind_rule){.kind = UNWIND_RULE_SIGNAL};
}

static bool compact_fp(struct cfi_location saved, int16_t *fp_offset)
{
    if (saved.kind == CFI_UNSPECIFIED || saved.kind == CFI_SAME)
        return true;
    *fp_offset = (int16_t)saved.operand;
    return saved.kind == CFI_AT_OFFSET && *fp_offset == saved.operand && *fp_offset != 0;
}

static enum unwind_rule_kind compact_cfa(const struct cfi_program *program, int32_t *offset)
{
    struct cfi_location cfa = program->row.cfa;
    *offset = program->row.cfa_offset;
    if (cfa.kind == CFI_IN_REGISTER && cfa.operand == UNWIND_RSP)
        return UNWIND_RULE_SP;
    if (cfa.kind == CFI_IN_REGISTER && cfa.operand == UNWIND_RBP)
        return UNWIND_RULE_FP;
    if (cfa.kind != CFI_IS_EXPRESSION)
        return UNWIND_RULE_COMPLEX;
    struct cfi_reader code = cfi_program_expression(program, cfa);
    if (match_plt(code, offset))
        return UNWIND_RULE_PLT;
    return match_saved_sp(code, offset) ? UNWIND_RULE_SAVED_SP : UNWIND_RULE_COMPLEX;
}

struct unwind_rule cfi_compact(const struct cfi_program *program)
{
    const struct cfi_row *row = &program->row;
    if (program->entry->return_column != UNWIND_RIP)
        return COMPLEX;
    struct cfi_location pc = row->regs[UNWIND_RIP];
    if (pc.kind == CFI_UNDEFINED)
        return (struct unwind_rule){.kind = UNWIND_RULE_ROOT};
    if (program->entry->is_signal_frame)
        return compact_signal_frame(program);
    if (pc.kind != CFI_AT_OFFSET || pc.operand != -UNWIND_WORD ||
        row->regs[UNWIND_RSP].kind != CFI_UNSPECIFIED)
        return COMPLEX;

    struct unwind_rule rule = {.kind = UNWIND_RULE_REALIGNED};
    if (row->cfa.kind == CFI_IS_EXPRESSION && match_realigned(program, &rule.cfa_offset))
        return rule;
    rule.kind = (uint16_t)compact_cfa(program, &rule.cfa_offset);
    if (rule.kind == UNWIND_RULE_COMPLEX || !compact_fp(row->regs[UNWIND_RBP], &rule.fp_offset))
        return COMPLEX;
    return rule;
}
