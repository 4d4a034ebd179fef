/** The lines of a backtrace, as gdb, eu-stack, pstack and `sonde stacks` print them. */
#pragma once

#include "format/span.h"

/** What is absent is empty or 0. */
struct backtrace_line {
    uint32_t number; // UINT32_MAX where frames are not numbered
    struct span function, file, module;
    uint32_t line;
    uint64_t address;
    bool is_inlined;    // into the next frame
    bool holds_inlined; // the frame before it was inlined into it
};

bool backtrace_parse_frame(struct span line, struct backtrace_line *frame);

/** "ADDRESS FUNCTION (WORDS)", which Solaris's pstack prints below "--- lwp# 1 ---". */
bool backtrace_parse_lwp_frame(struct span line, struct backtrace_line *frame);

/** Removes a final "at FILE:LINE" or "from MODULE", which gdb may wrap onto a line of its own. */
bool backtrace_take_place(struct span *line, struct backtrace_line *frame);

/** A line that starts a thread. `tid` is 0 if it gives none. */
bool backtrace_parse_thread(struct span line, uint32_t *tid, struct span *name);

/** A line that names the process. */
bool backtrace_parse_process(struct span line, uint32_t *pid, struct span *name);
