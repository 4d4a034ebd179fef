/** The cost of each source line, and of each instruction, of one function. */
#pragma once

#include "analysis/analysis.h"

/** A function that a line calls, or that was inlined there. */
struct line_callee {
    function_id function;
    uint64_t cost;
    bool inlined;
};

struct annotated_line {
    string_id file;
    uint32_t line;                   // 0 where the compiler gave none
    struct cost cost;                // self leaves out inlined code, which is among the callees
    VEC(struct line_callee) callees; // costliest first
};

typedef VEC(struct annotated_line) annotated_lines;

/** Fills an empty list with the lines that have a cost: the function's own file first, in order. */
void annotate_lines(const struct analysis *analysis, function_id function, annotated_lines *lines);
void annotated_lines_deinit(annotated_lines *lines);

/** Appends the addresses of `function` that have a cost, inlined copies included. */
void annotate_addresses(const struct analysis *analysis, function_id function, u64_vec *addresses);

/** Strings are never NULL. */
struct listed_instruction {
    uint64_t address;
    uint32_t size;
    const char *text;
    const char *host; // the symbol that holds it
    const char *file; // of the annotated function's line; "" if not known
    uint32_t line;
    const char *inlined; // the function that was inlined at that line, or ""
    struct cost cost;    // self is the instruction's own; total adds what it calls
};

/** A function's machine code, by rising address. Zero-initialised is empty. */
struct listing {
    VEC(struct listed_instruction) instructions;
    struct arena arena;
};

void listing_deinit(struct listing *listing);

/** Sets the cost of each instruction of a listing of code in `module`. */
void annotate_instructions(const struct analysis *analysis, module_id module,
                           struct listing *listing);
