/* The typed numbers on the stack of a DWARF expression, and their arithmetic (DWARF 5, 2.5.1). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum operand_kind {
    OPERAND_GENERIC, // the size of an address
    OPERAND_SIGNED,
    OPERAND_UNSIGNED,
    OPERAND_FLOAT,
};

struct operand_type {
    enum operand_kind kind;
    uint8_t size; // 1 to 8
};

#define GENERIC_TYPE ((struct operand_type){OPERAND_GENERIC, sizeof(uint64_t)})

struct operand {
    struct operand_type type;
    uint64_t bits; // extended to 64 as its type asks
};

/** The low bytes of `bits`, read as `type`. */
struct operand operand_of(struct operand_type type, uint64_t bits);

// These take a DW_OP_ code, and return false for any other, or a result that is not defined.
bool operand_apply_unary(unsigned operation, struct operand *operand);
bool operand_apply_binary(unsigned operation, struct operand *left, struct operand right);

/** Keeps the value, as a cast in C does. */
bool operand_convert(struct operand *operand, struct operand_type type);

/** `value`, of `bits` bits (1 to 64), with its sign or zeros in the rest. */
static inline uint64_t extend_bits(uint64_t value, uint64_t bits, bool is_signed)
{
    uint64_t shift = (64 - bits) % 64;
    return is_signed ? (uint64_t)((int64_t)(value << shift) >> shift) : value << shift >> shift;
}
