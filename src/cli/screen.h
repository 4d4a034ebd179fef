/** The whole terminal, through ncurses. There is one, and it is restored even after a crash. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "report/terminal.h"

/** Besides characters, which stand for themselves. */
enum screen_key {
    SCREEN_NO_KEY = -1,
    SCREEN_CLOSED = -2, // the terminal has gone
    SCREEN_UP = -3,
    SCREEN_DOWN = -4,
    SCREEN_PAGE_UP = -5,
    SCREEN_PAGE_DOWN = -6,
    SCREEN_FORWARD = -7, // Enter or the right arrow
    SCREEN_BACK = -8,    // Backspace, Escape or the left arrow
    SCREEN_RESIZED = -9,
};

/** Fails unless standard input and output are a terminal. */
MUST_USE struct error *screen_check(void);

MUST_USE struct error *screen_open(void);
void screen_close(void);

unsigned screen_rows(void);
unsigned screen_columns(void);

/** Never waits. */
int screen_next_key(void);

void screen_clear(void);

/** Cuts `text` to fit. */
void screen_put(unsigned row, enum tint tint, bool chosen, const char *text);

void screen_show(void);
