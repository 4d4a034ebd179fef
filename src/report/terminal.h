/** Text for a terminal or a pipe. Everything written through here is made printable first. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/macros.h"

struct terminal {
    FILE *out;
    unsigned width; // in columns; 0 cuts and wraps nothing
    bool colour;
};

enum tint {
    TINT_NONE,
    TINT_BOLD,
    TINT_FAINT,
    TINT_RED,
    TINT_YELLOW,
    TINT_GREEN,
    TINT_CYAN,
};

/** Louder for a larger share. */
enum tint tint_of_share(double share);

/** Writes text that is printable already. */
void terminal_write(const struct terminal *terminal, enum tint tint, const char *printable);

/** A line that is cut to fit. */
PRINTF_LIKE(3)
void terminal_line(const struct terminal *terminal, enum tint tint, const char *format, ...);

/** Prose that is wrapped to fit. Lines after the first are indented by the width of `lead`. */
void terminal_paragraph(const struct terminal *terminal, enum tint tint, const char *lead,
                        const char *text);

void terminal_blank_line(const struct terminal *terminal);
