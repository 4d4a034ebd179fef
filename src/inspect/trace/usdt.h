/* Static tracepoints, as <sys/sdt.h> describes them in a file's .note.stapsdt. */
#pragma once

#include "base/cursor.h"
#include "inspect/trace/probe.h"

/** The strings are borrowed from the notes. */
struct usdt_site {
    const char *provider;
    const char *name;
    const char *arguments; // such as "-4@%edi 8@-16(%rbp)"
    uint64_t address;      // as linked
    uint64_t semaphore;    // the address of a counter that turns the tracepoint on, or 0
};

/** Reads up to the next site. False at the end of the notes, or where they are damaged. */
bool usdt_next(struct cursor *notes, struct usdt_site *site);

/** Appends the arguments whose operands are understood. */
void usdt_parameters(const char *arguments, parameter_vec *parameters);
