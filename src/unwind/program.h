/* The interpreter of call frame instructions (DWARF 5, 6.4.2): an entry becomes rows of rules. */
#pragma once

#include "unwind/entry.h"
#include "unwind/regs_x86_64.h"

enum cfi_location_kind {
    CFI_UNSPECIFIED, /* the ABI decides */
    CFI_UNDEFINED,
    CFI_SAME,
    CFI_AT_OFFSET,     /* saved at CFA + operand */
    CFI_IS_OFFSET,     /* equals CFA + operand */
    CFI_IN_REGISTER,   /* held in register `operand` */
    CFI_AT_EXPRESSION, /* `operand` is the section offset of the expression's length */
    CFI_IS_EXPRESSION,
};

struct cfi_location {
    enum cfi_location_kind kind;
    int32_t operand;
};

struct cfi_row {
    struct cfi_location cfa; /* CFI_IN_REGISTER, plus cfa_offset; or CFI_IS_EXPRESSION */
    int32_t cfa_offset;
    struct cfi_location regs[UNWIND_REG_COUNT];
};

enum {
    CFI_MAX_REMEMBERED = 4
}; /* compilers nest DW_CFA_remember_state once */

struct cfi_program {
    struct cfi_row row; /* holds for [start, end) */
    uint64_t start;
    uint64_t end;

    const struct cfi_entry *entry;
    struct cfi_reader in;
    struct cfi_row initial;
    struct cfi_row remembered[CFI_MAX_REMEMBERED];
    size_t remembered_count;
};

/** Positions `program` before the first row. It borrows `entry`. */
void cfi_program_init(struct cfi_program *program, const struct cfi_entry *entry);

/** Moves to the next row; false after the last, or where the instructions are damaged. */
bool cfi_program_next(struct cfi_program *program);

/** Moves forward to the row that holds `address`. */
bool cfi_program_seek(struct cfi_program *program, uint64_t address);

/** The bytes of the expression that a location of this program refers to. */
struct cfi_reader cfi_program_expression(const struct cfi_program *program,
                                         struct cfi_location location);
