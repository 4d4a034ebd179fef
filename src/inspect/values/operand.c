#include "inspect/values/operand.h"

#include <dwarf.h>
#include <limits.h>
#include <math.h>

#define WORD_BITS 64

union float_bits {
    uint64_t bits;
    float single;
    double number;
};

struct operand operand_of(struct operand_type type, uint64_t bits)
{
    return (struct operand){
        type, extend_bits(bits, (uint64_t)type.size * CHAR_BIT, type.kind == OPERAND_SIGNED)};
}

static double float_value(struct operand operand)
{
    union float_bits value = {operand.bits};
    return operand.type.size == sizeof(float) ? value.single : value.number;
}

static bool set_float(struct operand *operand, double number)
{
    union float_bits value = {0};
    if (operand->type.size == sizeof(float))
        value.single = (float)number;
    else
        value.number = number;
    operand->bits = value.bits;
    return true;
}

static bool set_integer(struct operand *operand, uint64_t bits)
{
    *operand = operand_of(operand->type, bits);
    return true;
}

bool operand_convert(struct operand *operand, struct operand_type type)
{
    struct operand from = *operand;
    operand->type = type;
    if (from.type.kind == OPERAND_FLOAT) {
        double number = float_value(from);
        if (type.kind == OPERAND_FLOAT)
            return set_float(operand, number);
        return fabs(number) < (double)INT64_MAX && set_integer(operand, (uint64_t)(int64_t)number);
    }
    if (type.kind != OPERAND_FLOAT)
        return set_integer(operand, from.bits);
    return set_float(operand, from.type.kind == OPERAND_SIGNED ? (double)(int64_t)from.bits
                                                               : (double)from.bits);
}

bool operand_apply_unary(unsigned operation, struct operand *operand)
{
    bool is_float = operand->type.kind == OPERAND_FLOAT;
    bool is_negative = operand->type.kind != OPERAND_UNSIGNED && (int64_t)operand->bits < 0;
    switch (operation) {
    case DW_OP_neg:
        return is_float ? set_float(operand, -float_value(*operand))
                        : set_integer(operand, -operand->bits);
    case DW_OP_abs:
        return is_float ? set_float(operand, fabs(float_value(*operand)))
                        : set_integer(operand, is_negative ? -operand->bits : operand->bits);
    case DW_OP_not:
        return !is_float && set_integer(operand, ~operand->bits);
    default:
        return false;
    }
}

static bool apply_to_floats(unsigned operation, struct operand *left, double right)
{
    switch (operation) {
    case DW_OP_plus:
        return set_float(left, float_value(*left) + right);
    case DW_OP_minus:
        return set_float(left, float_value(*left) - right);
    case DW_OP_mul:
        return set_float(left, float_value(*left) * right);
    case DW_OP_div:
        return right != 0 && set_float(left, float_value(*left) / right);
    default:
        return false;
    }
}

static bool apply_comparison(unsigned operation, struct operand *left, uint64_t right)
{
    bool is_equal = left->bits == right;
    bool is_less = left->type.kind == OPERAND_UNSIGNED ? left->bits < right
                                                       : (int64_t)left->bits < (int64_t)right;
    left->type = GENERIC_TYPE;
    switch (operation) {
    case DW_OP_eq:
    case DW_OP_ne:
        return set_integer(left, is_equal == (operation == DW_OP_eq));
    case DW_OP_lt:
    case DW_OP_ge:
        return set_integer(left, is_less == (operation == DW_OP_lt));
    case DW_OP_le:
    case DW_OP_gt:
        return set_integer(left, (is_less || is_equal) == (operation == DW_OP_le));
    default:
        return false;
    }
}

/** A generic operand is signed in a division, and unsigned in a remainder. */
static bool apply_division(unsigned operation, struct operand *left, uint64_t right)
{
    bool is_quotient = operation == DW_OP_div;
    bool is_signed =
        left->type.kind == OPERAND_SIGNED || (left->type.kind == OPERAND_GENERIC && is_quotient);
    if (right == 0)
        return false;
    if (!is_signed)
        return set_integer(left, is_quotient ? left->bits / right : left->bits % right);
    if (right == UINT64_MAX) // the lowest number divided by -1 would trap
        return set_integer(left, is_quotient ? -left->bits : 0);
    int64_t dividend = (int64_t)left->bits;
    int64_t divisor = (int64_t)right;
    return set_integer(left, (uint64_t)(is_quotient ? dividend / divisor : dividend % divisor));
}

static bool apply_shift(unsigned operation, struct operand *left, uint64_t count)
{
    uint64_t bits =
        extend_bits(left->bits, (uint64_t)left->type.size * CHAR_BIT, operation == DW_OP_shra);
    if (count >= WORD_BITS)
        return false;
    if (operation == DW_OP_shra)
        return set_integer(left, (uint64_t)((int64_t)bits >> count));
    return set_integer(left, operation == DW_OP_shl ? bits << count : bits >> count);
}

bool operand_apply_binary(unsigned operation, struct operand *left, struct operand right)
{
    if (left->type.kind == OPERAND_FLOAT || right.type.kind == OPERAND_FLOAT)
        return left->type.kind == right.type.kind &&
               apply_to_floats(operation, left, float_value(right));
    switch (operation) {
    case DW_OP_plus:
        return set_integer(left, left->bits + right.bits);
    case DW_OP_minus:
        return set_integer(left, left->bits - right.bits);
    case DW_OP_mul:
        return set_integer(left, left->bits * right.bits);
    case DW_OP_and:
        return set_integer(left, left->bits & right.bits);
    case DW_OP_or:
        return set_integer(left, left->bits | right.bits);
    case DW_OP_xor:
        return set_integer(left, left->bits ^ right.bits);
    case DW_OP_div:
    case DW_OP_mod:
        return apply_division(operation, left, right.bits);
    case DW_OP_shl:
    case DW_OP_shr:
    case DW_OP_shra:
        return apply_shift(operation, left, right.bits);
    default:
        return apply_comparison(operation, left, right.bits);
    }
}
