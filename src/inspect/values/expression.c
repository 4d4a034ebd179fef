#include "inspect/values/expression.h"

#include "inspect/values/machine.h"
#include "inspect/values/operand.h"
#include "symbolize/die.h"

#include <limits.h>
#include <string.h>

#define STACK_SIZE 64
#define MAX_STEPS 4096 // branches can loop
#define BRANCH_SIZE 3

struct evaluator {
    struct expression code;
    const struct expression_frame *context;
    size_t next;
    size_t steps;
    struct operand stack[STACK_SIZE];
    size_t depth;
    struct piece place; // set by an operation that says that the object is not in memory
    bool has_place;
};

static bool push(struct evaluator *evaluator, struct operand operand)
{
    if (evaluator->depth == STACK_SIZE)
        return false;
    evaluator->stack[evaluator->depth++] = operand;
    return true;
}

static bool push_word(struct evaluator *evaluator, uint64_t value)
{
    return push(evaluator, operand_of(GENERIC_TYPE, value));
}

static bool pop(struct evaluator *evaluator, struct operand *operand)
{
    if (!evaluator->depth)
        return false;
    *operand = evaluator->stack[--evaluator->depth];
    return true;
}

static bool pick(struct evaluator *evaluator, uint64_t index)
{
    return index < evaluator->depth &&
           push(evaluator, evaluator->stack[evaluator->depth - 1 - index]);
}

/** Moves the top of the stack below the `count` operands under it. */
static bool sink(struct evaluator *evaluator, size_t count)
{
    if (count >= evaluator->depth)
        return false;
    struct operand *lowest = &evaluator->stack[evaluator->depth - 1 - count];
    struct operand top = lowest[count];
    memmove(lowest + 1, lowest, count * sizeof(*lowest));
    *lowest = top;
    return true;
}

static bool place_at(struct evaluator *evaluator, struct piece piece)
{
    evaluator->place = piece;
    evaluator->has_place = true;
    return true;
}

static bool read_register(const struct evaluator *evaluator, uint64_t number, uint64_t *value)
{
    struct piece piece = machine_register(evaluator->context->frame, number);
    memcpy(value, piece.bytes, sizeof(*value));
    return piece.kind != PIECE_MISSING;
}

static bool push_register(struct evaluator *evaluator, uint64_t number, uint64_t offset)
{
    uint64_t value;
    return read_register(evaluator, number, &value) && push_word(evaluator, value + offset);
}

static bool dereference(struct evaluator *evaluator, uint64_t size, struct operand_type type)
{
    const struct target_memory *memory = evaluator->context->memory;
    struct operand address;
    uint64_t value = 0;
    return size <= sizeof(value) && pop(evaluator, &address) &&
           memory->read(memory->context, address.bits, &value, size) == size &&
           push(evaluator, operand_of(type, value));
}

static bool type_of(struct expression *code, const Dwarf_Op *operation, struct operand_type *type)
{
    Dwarf_Die die;
    if (dwarf_getlocation_die(&code->attribute, operation, &die) != 0)
        return false;
    uint64_t size = die_number(&die, DW_AT_byte_size, 0);
    uint64_t encoding = die_number(&die, DW_AT_encoding, 0);
    if (encoding == DW_ATE_float) {
        *type = (struct operand_type){OPERAND_FLOAT, (uint8_t)size};
        return size == sizeof(float) || size == sizeof(double);
    }
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    *type = (struct operand_type){is_signed ? OPERAND_SIGNED : OPERAND_UNSIGNED, (uint8_t)size};
    // Clang converts through a type of one bit, and gives it a size of 0 or 1.
    return size > 0 && size <= sizeof(uint64_t) &&
           strcmp(die_text(&die, DW_AT_name), "DW_ATE_signed_1") != 0;
}

static bool push_typed_constant(struct evaluator *evaluator, const Dwarf_Op *operation)
{
    struct operand_type type;
    Dwarf_Attribute constant;
    Dwarf_Block block;
    if (!type_of(&evaluator->code, operation, &type) ||
        dwarf_getlocation_attr(&evaluator->code.attribute, operation, &constant) != 0 ||
        dwarf_formblock(&constant, &block) != 0 || block.length != type.size)
        return false;
    uint64_t bits = 0;
    memcpy(&bits, block.data, type.size);
    return push(evaluator, operand_of(type, bits));
}

static bool change_type(struct evaluator *evaluator, const Dwarf_Op *operation, bool keeps_value)
{
    struct operand_type type = GENERIC_TYPE;
    struct operand operand;
    if ((operation->number && !type_of(&evaluator->code, operation, &type)) ||
        !pop(evaluator, &operand))
        return false;
    if (!keeps_value)
        return push(evaluator, operand_of(type, operand.bits));
    return operand_convert(&operand, type) && push(evaluator, operand);
}

static bool is_typed_register(const Dwarf_Op *operation)
{
    return operation->atom == DW_OP_regval_type || operation->atom == DW_OP_GNU_regval_type;
}

/** Compilers ask only for the entry values of registers, and of memory that nobody has kept. */
static bool push_entry_value(struct evaluator *evaluator, const Dwarf_Op *operation)
{
    struct expression inner;
    if (dwarf_getlocation_attr(&evaluator->code.attribute, operation, &inner.attribute) != 0 ||
        dwarf_getlocation(&inner.attribute, &inner.operations, &inner.count) != 0 ||
        inner.count != 1)
        return false;
    struct operand_type type = GENERIC_TYPE;
    uint64_t number = inner.operations->number;
    uint64_t value;
    return (is_typed_register(inner.operations) ? type_of(&inner, inner.operations, &type)
                                                : expression_names_register(&inner, &number)) &&
           evaluator->context->entry_value(evaluator->context, number, &value) &&
           push(evaluator, operand_of(type, value));
}

static bool push_indexed_address(struct evaluator *evaluator, const Dwarf_Op *operation)
{
    Dwarf_Attribute entry;
    Dwarf_Addr address;
    return dwarf_getlocation_attr(&evaluator->code.attribute, operation, &entry) == 0 &&
           dwarf_formaddr(&entry, &address) == 0 &&
           push_word(evaluator, address + evaluator->context->frame->load_bias);
}

static bool place_in_constant(struct evaluator *evaluator, const Dwarf_Op *operation)
{
    Dwarf_Block block;
    return dwarf_getlocation_implicit_value(&evaluator->code.attribute, operation, &block) == 0 &&
           place_at(evaluator, (struct piece){.kind = PIECE_IN_CONSTANT,
                                              .size = block.length,
                                              .constant = block.data});
}

static bool jump(struct evaluator *evaluator, const Dwarf_Op *operation)
{
    uint64_t target = operation->offset + BRANCH_SIZE + (uint64_t)(int16_t)operation->number;
    const struct expression *code = &evaluator->code;
    size_t index = 0;
    while (index < code->count && code->operations[index].offset < target)
        index++;
    evaluator->next = index;
    return index == code->count || code->operations[index].offset == target;
}

static bool calculate(struct evaluator *evaluator, unsigned operation)
{
    struct operand right;
    if (!pop(evaluator, &right))
        return false;
    if (operand_apply_unary(operation, &right))
        return push(evaluator, right);
    struct operand left;
    return pop(evaluator, &left) && operand_apply_binary(operation, &left, right) &&
           push(evaluator, left);
}

/** Operations that DWARF 5 took over from GCC, and so have two codes. */
static bool run_extension(struct evaluator *evaluator, const Dwarf_Op *operation)
{
    struct operand_type type;
    uint64_t value;
    switch (operation->atom) {
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return push_indexed_address(evaluator, operation);
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return push_entry_value(evaluator, operation);
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        return push_typed_constant(evaluator, operation);
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        return type_of(&evaluator->code, operation, &type) &&
               read_register(evaluator, operation->number, &value) &&
               push(evaluator, operand_of(type, value));
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        return type_of(&evaluator->code, operation, &type) &&
               dereference(evaluator, operation->number, type);
    case DW_OP_convert:
    case DW_OP_GNU_convert:
        return change_type(evaluator, operation, true);
    case DW_OP_reinterpret:
    case DW_OP_GNU_reinterpret:
        return change_type(evaluator, operation, false);
    default:
        return calculate(evaluator, operation->atom);
    }
}

static bool run_stack_operation(struct evaluator *evaluator, const Dwarf_Op *operation)
{
    struct operand top;
    switch (operation->atom) {
    case DW_OP_nop:
        return true;
    case DW_OP_dup:
        return pick(evaluator, 0);
    case DW_OP_over:
        return pick(evaluator, 1);
    case DW_OP_pick:
        return pick(evaluator, operation->number);
    case DW_OP_drop:
        return pop(evaluator, &top);
    case DW_OP_swap:
        return sink(evaluator, 1);
    case DW_OP_rot:
        return sink(evaluator, 2);
    case DW_OP_plus_uconst:
        return push_word(evaluator, operation->number) && calculate(evaluator, DW_OP_plus);
    case DW_OP_skip:
        return jump(evaluator, operation);
    case DW_OP_bra:
        return pop(evaluator, &top) && (!top.bits || jump(evaluator, operation));
    case DW_OP_stack_value:
        return pop(evaluator, &top) && place_at(evaluator, piece_of_word(top.bits));
    default:
        return run_extension(evaluator, operation);
    }
}

static bool run(struct evaluator *evaluator, const Dwarf_Op *operation)
{
    const struct expression_frame *context = evaluator->context;
    uint64_t base;
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push_word(evaluator, operation->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push_word(evaluator, operation->number);
    case DW_OP_addr:
        return push_word(evaluator, operation->number + context->frame->load_bias);
    case DW_OP_reg0 ... DW_OP_reg31:
        return place_at(evaluator, machine_register(context->frame, operation->atom - DW_OP_reg0));
    case DW_OP_regx:
        return place_at(evaluator, machine_register(context->frame, operation->number));
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(evaluator, operation->atom - DW_OP_breg0, operation->number);
    case DW_OP_bregx:
        return push_register(evaluator, operation->number, operation->number2);
    case DW_OP_fbreg:
        return context->frame_base(context, &base) &&
               push_word(evaluator, base + operation->number);
    case DW_OP_call_frame_cfa:
        return context->frame->cfa && push_word(evaluator, context->frame->cfa);
    case DW_OP_deref:
        return dereference(evaluator, sizeof(uint64_t), GENERIC_TYPE);
    case DW_OP_deref_size:
        return dereference(evaluator, operation->number, GENERIC_TYPE);
    case DW_OP_implicit_value:
        return place_in_constant(evaluator, operation);
    default:
        return run_stack_operation(evaluator, operation);
    }
}

static bool at_end_of_piece(const struct evaluator *evaluator)
{
    if (evaluator->next == evaluator->code.count)
        return true;
    uint8_t atom = evaluator->code.operations[evaluator->next].atom;
    return atom == DW_OP_piece || atom == DW_OP_bit_piece;
}

/** Runs up to the end of one piece, or of the expression. */
static struct piece run_piece(struct evaluator *evaluator)
{
    evaluator->depth = 0;
    evaluator->has_place = false;
    bool is_known = true;
    while (!at_end_of_piece(evaluator)) {
        const Dwarf_Op *operation = &evaluator->code.operations[evaluator->next++];
        is_known = is_known && !evaluator->has_place && ++evaluator->steps < MAX_STEPS &&
                   run(evaluator, operation);
    }
    struct operand address;
    if (is_known && evaluator->has_place)
        return evaluator->place;
    if (is_known && pop(evaluator, &address))
        return (struct piece){.kind = PIECE_IN_MEMORY, .size = UINT64_MAX, .address = address.bits};
    return (struct piece){.kind = PIECE_MISSING};
}

struct object expression_locate(const struct expression *expression,
                                const struct expression_frame *frame)
{
    struct evaluator evaluator = {.code = *expression, .context = frame};
    struct object object = {.memory = frame->memory};
    while (evaluator.next < expression->count && object.piece_count < OBJECT_MAX_PIECES) {
        struct piece piece = run_piece(&evaluator);
        if (evaluator.next < expression->count) {
            const Dwarf_Op *end = &expression->operations[evaluator.next++];
            bool in_bits = end->atom == DW_OP_bit_piece;
            if (in_bits && (end->number % CHAR_BIT || end->number2))
                break;
            uint64_t size = in_bits ? end->number / CHAR_BIT : end->number;
            piece.kind = size <= piece.size ? piece.kind : PIECE_MISSING;
            piece.size = size;
        }
        object.pieces[object.piece_count++] = piece;
    }
    return object;
}

bool expression_compute(const struct expression *expression, const struct expression_frame *frame,
                        uint64_t *value)
{
    struct evaluator evaluator = {.code = *expression, .context = frame};
    struct piece piece = run_piece(&evaluator);
    *value = piece.address;
    if (piece.kind == PIECE_IN_BYTES)
        memcpy(value, piece.bytes, sizeof(*value));
    return evaluator.next == expression->count &&
           (piece.kind == PIECE_IN_MEMORY || piece.kind == PIECE_IN_BYTES);
}

bool expression_names_register(const struct expression *expression, uint64_t *number)
{
    if (expression->count != 1)
        return false;
    uint8_t atom = expression->operations->atom;
    *number = atom == DW_OP_regx ? expression->operations->number : (uint64_t)atom - DW_OP_reg0;
    return atom == DW_OP_regx || (atom >= DW_OP_reg0 && atom <= DW_OP_reg31);
}
