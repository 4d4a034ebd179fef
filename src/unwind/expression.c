#include "unwind/expression.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 16,
    MAX_OPERATIONS = 256,
    WORD_BITS = 64
};

struct machine {
    struct cfi_reader code;
    size_t code_start;
    const struct unwind_regs *regs;
    const struct unwind_memory *memory;
    uint64_t stack[MAX_DEPTH];
    size_t depth;
    bool lacks_memory;
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth == MAX_DEPTH)
        machine->code.failed = true;
    else
        machine->stack[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, size_t index)
{
    if (index < machine->depth)
        return machine->stack[machine->depth - 1 - index];
    machine->code.failed = true;
    return 0;
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static void push_register(struct machine *machine, uint64_t reg)
{
    if (unwind_regs_has(machine->regs, reg))
        push(machine, machine->regs->value[reg] + cfi_sleb(&machine->code));
    else
        machine->code.failed = true;
}

static void dereference(struct machine *machine, size_t size)
{
    uint64_t word = 0;
    if (!unwind_memory_read(machine->memory, pop(machine), &word))
        machine->lacks_memory = machine->code.failed = true;
    push(machine, size < sizeof(word) ? word & ~(UINT64_MAX << 8 * size) : word);
}

static void jump(struct machine *machine, bool is_taken)
{
    int64_t distance = cfi_signed(&machine->code, 2);
    size_t target = machine->code.offset + (size_t)distance;
    if (target < machine->code_start || target > machine->code.end)
        machine->code.failed = true;
    else if (is_taken)
        machine->code.offset = target;
}

/* Moves the top of the stack below the next `count` - 1 values. */
static void rotate(struct machine *machine, size_t count)
{
    uint64_t top = peek(machine, 0);
    peek(machine, count - 1);
    if (machine->code.failed)
        return;
    uint64_t *lowest = &machine->stack[machine->depth - count];
    memmove(lowest + 1, lowest, (count - 1) * sizeof(*lowest));
    *lowest = top;
}

static bool run_push(struct machine *machine, uint8_t opcode)
{
    struct cfi_reader *code = &machine->code;
    if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) {
        push(machine, (uint64_t)(opcode - DW_OP_lit0));
    } else if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
        push_register(machine, (uint64_t)(opcode - DW_OP_breg0));
    } else if (opcode == DW_OP_bregx) {
        push_register(machine, cfi_uleb(code));
    } else if (opcode >= DW_OP_const1u && opcode <= DW_OP_const8s) {
        /* These come in unsigned and signed pairs of doubling size. */
        size_t size = 1U << (opcode - DW_OP_const1u) / 2;
        bool is_signed = (opcode - DW_OP_const1u) % 2;
        push(machine, is_signed ? (uint64_t)cfi_signed(code, size) : cfi_unsigned(code, size));
    } else if (opcode == DW_OP_constu || opcode == DW_OP_consts) {
        push(machine, cfi_leb(code, opcode == DW_OP_consts));
    } else if (opcode == DW_OP_dup || opcode == DW_OP_over) {
        push(machine, peek(machine, opcode == DW_OP_over));
    } else if (opcode == DW_OP_pick) {
        push(machine, peek(machine, cfi_byte(code)));
    } else {
        return false;
    }
    return true;
}

static bool run_unary(struct machine *machine, uint8_t opcode)
{
    if (opcode == DW_OP_deref)
        dereference(machine, sizeof(uint64_t));
    else if (opcode == DW_OP_deref_size)
        dereference(machine, cfi_byte(&machine->code));
    else if (opcode == DW_OP_plus_uconst)
        push(machine, pop(machine) + cfi_uleb(&machine->code));
    else if (opcode == DW_OP_neg || (opcode == DW_OP_abs && (int64_t)peek(machine, 0) < 0))
        push(machine, -pop(machine));
    else if (opcode == DW_OP_not)
        push(machine, ~pop(machine));
    else if (opcode == DW_OP_drop)
        pop(machine);
    else if (opcode == DW_OP_swap || opcode == DW_OP_rot)
        rotate(machine, opcode == DW_OP_swap ? 2 : 3);
    else if (opcode == DW_OP_skip || opcode == DW_OP_bra)
        jump(machine, opcode == DW_OP_skip || pop(machine) != 0);
    else
        return opcode == DW_OP_nop || opcode == DW_OP_abs;
    return true;
}

static uint64_t compare(uint8_t opcode, int64_t left, int64_t right)
{
    if (left < right)
        return opcode == DW_OP_lt || opcode == DW_OP_le || opcode == DW_OP_ne;
    if (left > right)
        return opcode == DW_OP_gt || opcode == DW_OP_ge || opcode == DW_OP_ne;
    return opcode == DW_OP_eq || opcode == DW_OP_le || opcode == DW_OP_ge;
}

static uint64_t compute(uint8_t opcode, uint64_t left, uint64_t right, bool *failed)
{
    if (opcode >= DW_OP_eq && opcode <= DW_OP_ne)
        return compare(opcode, (int64_t)left, (int64_t)right);
    if (opcode == DW_OP_mod && right != 0)
        return left % right;
    if (opcode == DW_OP_div && right != 0)
        return right == UINT64_MAX ? -left : (uint64_t)((int64_t)left / (int64_t)right);
    switch (opcode) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < WORD_BITS ? left << right : 0;
    case DW_OP_shr:
        return right < WORD_BITS ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)left >> (right < WORD_BITS ? right : WORD_BITS - 1));
    default:
        *failed = true;
        return 0;
    }
}

static void run_operation(struct machine *machine)
{
    uint8_t opcode = cfi_byte(&machine->code);
    if (run_push(machine, opcode) || run_unary(machine, opcode))
        return;
    uint64_t right = pop(machine);
    uint64_t left = pop(machine);
    push(machine, compute(opcode, left, right, &machine->code.failed));
}

enum unwind_stop cfi_evaluate(struct cfi_reader code, const struct unwind_regs *regs,
                              const struct unwind_memory *memory, const uint64_t *cfa,
                              uint64_t *result)
{
    struct machine machine = {
        .code = code, .code_start = code.offset, .regs = regs, .memory = memory};
    if (cfa)
        push(&machine, *cfa);
    for (size_t count = 0; !cfi_at_end(&machine.code); count++) {
        if (count == MAX_OPERATIONS)
            return UNWIND_BAD_FRAME;
        run_operation(&machine);
    }
    *result = pop(&machine);
    if (machine.code.failed)
        return machine.lacks_memory ? UNWIND_STACK_END : UNWIND_BAD_FRAME;
    return UNWIND_CONTINUE;
}
