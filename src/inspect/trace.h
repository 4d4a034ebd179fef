/*
 * Counting and timing calls in an unmodified program. A trace is a source for a recording session,
 * whose profile gets the calling stacks:
 *
 *     trace_create(), trace_fill_options(), the whole session, trace_summarize(), trace_destroy()
 */
#pragma once

#include "inspect/trace/summary.h"
#include "record/session.h"

/** All is borrowed for as long as the trace lives. */
struct trace_options {
    string_vec patterns; // FUNCTION, syscall:NAME or usdt:PROVIDER:NAME; each may be a glob
    bool wants_arguments;
    bool avoids_ptrace;
    struct debug_options debug;
    u32_vec pids; // empty for a command
};

struct trace;

MUST_USE struct error *trace_create(const struct trace_options *options, struct trace **out);

/** After the session has been destroyed. */
void trace_destroy(struct trace *trace);
DEFINE_CLEANUP(trace_destroy, struct trace *)

/** Makes a session with these options run the trace, in place of an engine. */
void trace_fill_options(struct trace *trace, struct session_options *options);

/** Appends the patterns that have matched nothing so far. */
void trace_list_misses(struct trace *trace, string_vec *misses);

/**
 * Once the session has stopped. Adds to its profile the warnings that the user must see. It is an
 * error if no pattern matched anything.
 */
MUST_USE struct error *trace_summarize(struct trace *trace, struct profile *profile,
                                       struct trace_summary *summary);
