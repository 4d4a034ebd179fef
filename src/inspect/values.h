/*
 * The arguments and local variables of a stopped frame, as text, from DWARF.
 *
 * A value is shown only when it is certain. One that the compiler did not keep, or that lives in a
 * register which unwinding could not recover, reads `<optimized out>`.
 *
 *     -7   1.5   true   GREEN   97 'a'   0x7ffd1234   0x402004 "text"   @0x7ffd1234: 7
 *     "a std::string"   {x = 1, y = 2}   {1, 2, 3}   <optimized out>   <unreadable>
 *
 * For one thread at a time.
 */
#pragma once

#include "symbolize/symbolizer.h"
#include "unwind/regs_x86_64.h"

#define VALUE_OPTIMIZED_OUT "<optimized out>"
#define VALUE_UNREADABLE "<unreadable>"

struct user_fpregs_struct;

struct target_memory {
    /** Copies up to `size` bytes from the process, and returns how many it could. */
    size_t (*read)(void *context, uint64_t address, void *bytes, size_t size);
    void *context;
};

/** The variables of one module. */
struct value_reader;

/** Reads nothing until it is asked. `symbolizer` is borrowed, and must name an ELF file. */
struct value_reader *value_reader_create(struct symbolizer *symbolizer);
void value_reader_destroy(struct value_reader *reader);
DEFINE_CLEANUP(value_reader_destroy, struct value_reader *)

/** A machine frame, which holds one function and those inlined into it. */
struct value_frame {
    struct value_reader *reader; // of its module; NULL if it has none
    uint64_t load_bias;          // runtime address minus ELF address
    struct elf_addr address;     // as given to symbolizer_lookup()
    struct unwind_regs regs;
    uint64_t cfa;                                // 0 if unknown
    const struct user_fpregs_struct *float_regs; // for the top frame; else NULL
    /** The frame that it returns to, or NULL. Its call site may know what was passed. */
    const struct value_frame *caller;
};

enum variable_kind {
    VARIABLES_ARGUMENTS,
    VARIABLES_LOCALS, // innermost block first
};

/** `value` is printable. `name` is as the file gives it. Both are valid only during the call. */
typedef void variable_visitor(void *context, const char *name, const char *value);

/**
 * Visits the variables of one function in `frame`, in order of declaration. `inline_depth` is the
 * function's index in `symbolized.frames`: 0 is the innermost. False if it has no DWARF.
 */
bool values_visit(const struct value_frame *frame, size_t inline_depth, enum variable_kind kind,
                  const struct target_memory *memory, variable_visitor *visit, void *context);
