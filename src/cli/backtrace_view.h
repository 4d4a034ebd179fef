/** Backtraces as text and as JSON, for `stacks` and `pause`. */
#pragma once

#include <jansson.h>

#include "analysis/names.h"
#include "inspect/backtrace.h"
#include "report/terminal.h"

struct backtrace_view {
    const struct profile *profile;
    struct names names;
    bool *is_own; // by frame
    struct terminal terminal;
};

void backtrace_view_init(struct backtrace_view *view, const struct profile *profile,
                         bool full_names, struct terminal terminal);
void backtrace_view_deinit(struct backtrace_view *view);

/** "Thread 12 (worker): sleeping in futex, waiting for…". */
void backtrace_write_thread(const struct backtrace_view *view, const struct thread_status *status);

/** Appends "waits for mutex 0x…, held by thread 13" or the like. */
void buffer_append_blocker(struct buffer *text, const struct blocker *blocker);

/** Appends "FUNCTION  at FILE:LINE", with `arguments` unless that is NULL. */
void buffer_append_frame(struct buffer *text, const struct backtrace_view *view, frame_id frame,
                         const variable_vec *arguments);

/** The first `count` frames from the leaf, and why the stack is cut, if it is. */
void backtrace_write_frames(const struct backtrace_view *view,
                            const struct thread_backtrace *thread, size_t count);

json_t *backtrace_frame_json(const struct backtrace_view *view, frame_id frame);
json_t *backtrace_thread_json(const struct backtrace_view *view,
                              const struct thread_backtrace *thread);

/** Warns in `profile` of the user's own modules that lack the DWARF for lines and values. */
void backtrace_check_debug_information(struct profile *profile);

json_t *backtrace_warnings_json(const struct profile *profile);
