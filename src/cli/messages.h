/** What Sonde says beside its results. All of it goes to standard error, made safe to print. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

/** "sonde: MESSAGE". */
PRINTF_LIKE(1) void cli_note(const char *format, ...);

/** "sonde: warning: MESSAGE". */
PRINTF_LIKE(1) void cli_warn(const char *format, ...);

/** "sonde: error: MESSAGE" and its hint. Destroys the error. */
void cli_print_error(struct error *err);

/** A line that the next one, or any message, replaces. Shown only on a terminal. */
PRINTF_LIKE(1) void cli_progress(const char *format, ...);
void cli_progress_clear(void);

/** True for a terminal that shows colour, unless NO_COLOR is set. */
bool cli_use_colour(FILE *stream);

/** The terminal's width in columns, or 0 if `stream` is not one. */
unsigned cli_terminal_width(FILE *stream);
