/* What a trace found, probe by probe. */
#pragma once

#include "base/arena.h"
#include "inspect/trace/catalog.h"
#include "profile/profile.h"

struct latency_bin {
    uint64_t from_ns; // [from_ns, to_ns)
    uint64_t to_ns;
    uint64_t calls;
};

struct calling_stack {
    stack_id stack; // in the profile; the probe's own place is its leaf
    uint64_t calls;
};

struct argument_value {
    const char *text; // as in source code: a string has quotes; not made printable
    uint64_t calls;
};

struct argument_values {
    const char *name;
    VEC(struct argument_value) values; // the commonest first
};

struct probe_summary {
    const struct probe *probe;
    struct ebpf_probe_totals totals;
    uint64_t timed_calls;
    VEC(struct latency_bin) histogram; // a bin for each doubling, from the first in use to the last
    VEC(struct calling_stack) stacks;  // the commonest first
    VEC(struct argument_values) arguments;
};

/** Zero-initialised is empty. */
struct trace_summary {
    VEC(struct probe_summary) probes; // the most called first
    struct arena texts;
};

/** `summary` borrows from `catalog`. */
void trace_summary_init(struct trace_summary *summary, const struct catalog *catalog,
                        const struct profile *profile);
void trace_summary_deinit(struct trace_summary *summary);

/** Whether the kernel's table of values was so full that some calls' values left it. */
bool trace_summary_lost_values(const struct trace_summary *summary);

/** The latency that `share` of the timed calls stay within, right to 1 part in 16. */
uint64_t probe_summary_percentile_ns(const struct probe_summary *probe, double share);

/** Why some or all of its calls have no latency, for the caller to free; NULL if none is owed. */
char *probe_summary_latency_note(const struct probe_summary *probe);
