/*
 * Rules from the function table of a Go program (.gopclntab, Go 1.18 and later). It survives
 * stripping, and is exact in prologues and frameless functions, where the frame pointer is not.
 */
#pragma once

#include "unwind/reader.h"

struct go_function {
    uint64_t start; /* ELF addresses: [start, end) */
    uint64_t end;
    uint8_t flags;
    struct cfi_reader frame_sizes;
};

/** Finds the function at `address`. On a miss, `end` is where Go code resumes, or UINT64_MAX. */
bool go_function_find(const struct unwind_sections *sections, uint64_t address,
                      struct go_function *function);

/** Emits the function's rules for [start, end), which it must contain. */
void go_function_rows(const struct go_function *function, uint64_t start, uint64_t end,
                      unwind_row_fn *emit, void *context);
