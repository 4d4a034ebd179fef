#include "unwind/program.h"

#include <dwarf.h>

enum {
    PRIMARY_OPCODE_MASK = 0xc0,
    PRIMARY_OPERAND_MASK = 0x3f
};

static int32_t narrow(struct cfi_program *program, uint64_t value)
{
    if ((int64_t)value != (int32_t)value)
        program->in.failed = true;
    return (int32_t)value;
}

static uint64_t read_factored(struct cfi_program *program, bool is_signed)
{
    return cfi_leb(&program->in, is_signed) * program->entry->data_alignment;
}

static uint64_t skip_expression(struct cfi_reader *in)
{
    size_t offset = in->offset;
    cfi_skip(in, cfi_uleb(in));
    return offset;
}

/* Rules for vector registers are read and dropped. */
static void locate(struct cfi_program *program, uint64_t reg, enum cfi_location_kind kind,
                   uint64_t operand)
{
    if (reg < UNWIND_REG_COUNT)
        program->row.regs[reg] = (struct cfi_location){kind, narrow(program, operand)};
}

static void restore(struct cfi_program *program, uint64_t reg)
{
    if (reg < UNWIND_REG_COUNT)
        program->row.regs[reg] = program->initial.regs[reg];
}

static void run_register_rule(struct cfi_program *program, uint8_t opcode)
{
    struct cfi_reader *in = &program->in;
    uint64_t reg = cfi_uleb(in);
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        locate(program, reg, CFI_AT_OFFSET,
               read_factored(program, opcode == DW_CFA_offset_extended_sf));
        break;
    case DW_CFA_GNU_negative_offset_extended:
        locate(program, reg, CFI_AT_OFFSET, -read_factored(program, false));
        break;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        locate(program, reg, CFI_IS_OFFSET, read_factored(program, opcode == DW_CFA_val_offset_sf));
        break;
    case DW_CFA_restore_extended:
        restore(program, reg);
        break;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        locate(program, reg, opcode == DW_CFA_undefined ? CFI_UNDEFINED : CFI_SAME, 0);
        break;
    case DW_CFA_register:
        locate(program, reg, CFI_IN_REGISTER, cfi_uleb(in));
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        locate(program, reg, opcode == DW_CFA_expression ? CFI_AT_EXPRESSION : CFI_IS_EXPRESSION,
               skip_expression(in));
        break;
    default:
        in->failed = true;
    }
}

/* Returns false if `opcode` is not about the CFA. */
static bool run_cfa_rule(struct cfi_program *program, uint8_t opcode)
{
    struct cfi_reader *in = &program->in;
    struct cfi_row *row = &program->row;
    if (opcode == DW_CFA_def_cfa_expression) {
        row->cfa = (struct cfi_location){CFI_IS_EXPRESSION, narrow(program, skip_expression(in))};
        return true;
    }
    bool is_factored = opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf;
    bool sets_both = opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf;
    bool sets_register = sets_both || opcode == DW_CFA_def_cfa_register;
    bool sets_offset = sets_both || is_factored || opcode == DW_CFA_def_cfa_offset;
    if (sets_register)
        row->cfa = (struct cfi_location){CFI_IN_REGISTER, narrow(program, cfi_uleb(in))};
    if (sets_offset)
        row->cfa_offset =
            narrow(program, is_factored ? read_factored(program, true) : cfi_uleb(in));
    return sets_register || sets_offset;
}

static void run_state_change(struct cfi_program *program, uint8_t opcode)
{
    if (opcode == DW_CFA_remember_state && program->remembered_count < CFI_MAX_REMEMBERED)
        program->remembered[program->remembered_count++] = program->row;
    else if (opcode == DW_CFA_restore_state && program->remembered_count > 0)
        program->row = program->remembered[--program->remembered_count];
    else
        program->in.failed = true;
}

/* Runs one instruction at `address`, and returns the address that it leads to. */
static uint64_t run_instruction(struct cfi_program *program, uint64_t address)
{
    struct cfi_reader *in = &program->in;
    uint64_t alignment = program->entry->code_alignment;
    uint8_t byte = cfi_byte(in);
    uint8_t operand = byte & PRIMARY_OPERAND_MASK;
    uint8_t opcode = byte & PRIMARY_OPCODE_MASK ? byte & PRIMARY_OPCODE_MASK : byte;
    switch (opcode) {
    case DW_CFA_advance_loc:
        return address + operand * alignment;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        return address + cfi_unsigned(in, 1U << (opcode - DW_CFA_advance_loc1)) * alignment;
    case DW_CFA_set_loc:
        return cfi_pointer(in, program->entry->pointer_encoding);
    case DW_CFA_offset:
        locate(program, operand, CFI_AT_OFFSET, read_factored(program, false));
        break;
    case DW_CFA_restore:
        restore(program, operand);
        break;
    case DW_CFA_remember_state:
    case DW_CFA_restore_state:
        run_state_change(program, opcode);
        break;
    case DW_CFA_GNU_args_size:
        cfi_uleb(in);
        break;
    default:
        if (opcode != DW_CFA_nop && !run_cfa_rule(program, opcode))
            run_register_rule(program, opcode);
    }
    return address;
}

void cfi_program_init(struct cfi_program *program, const struct cfi_entry *entry)
{
    program->entry = entry;
    program->row = program->initial = (struct cfi_row){0};
    program->remembered_count = 0;
    program->start = program->end = entry->start;
    program->in = entry->initial_instructions;
    while (!cfi_at_end(&program->in))
        run_instruction(program, entry->start);
    program->initial = program->row;
    if (!program->in.failed)
        program->in = entry->instructions;
}

bool cfi_program_next(struct cfi_program *program)
{
    uint64_t limit = program->entry->end;
    uint64_t start = program->end;
    uint64_t end = start;
    if (start >= limit)
        return false;
    while (end == start)
        end = cfi_at_end(&program->in) ? limit : run_instruction(program, start);
    if (program->in.failed || end < start)
        return false;
    program->start = start;
    program->end = end < limit ? end : limit;
    return true;
}

bool cfi_program_seek(struct cfi_program *program, uint64_t address)
{
    while (cfi_program_next(program)) {
        if (address < program->end)
            return true;
    }
    return false;
}

struct cfi_reader cfi_program_expression(const struct cfi_program *program,
                                         struct cfi_location location)
{
    struct cfi_reader in = cfi_reader_at(program->in.section, (uint32_t)location.operand);
    return cfi_take(&in, cfi_uleb(&in));
}
