/** Where a command's text goes: fitted to the terminal, and through a pager if it is too long. */
#pragma once

#include "cli/command.h"
#include "report/terminal.h"

/** For a command's `groups`: {"Display", display_options}. */
extern const struct cli_option display_options[];

/** The width and colour that suit `stream`. */
struct terminal terminal_of(FILE *stream);

struct pager {
    struct terminal terminal; // write the text here
    char *text;               // held back until its length is known; NULL when not paging
    size_t size;
};

/** Prepares standard output. `pager` must not move afterwards. */
MUST_USE struct error *pager_open(const struct args *args, struct pager *pager);

/** Shows the text, and waits for the pager to end. Accepts a zeroed `pager`. */
void pager_close(struct pager *pager);
