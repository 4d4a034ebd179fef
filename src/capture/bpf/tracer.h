/*
 * The tracing programs and their maps. Its samples are calls, of the metric `calls`, each under the
 * label TRACER_PROBE_LABEL. A source embeds this first, and decides where the sites go.
 */
#pragma once

#include "capture/bpf/source.h"
#include "capture/bpf/trace_protocol.h"
#include "capture/bpf/uprobes.h"

#define TRACER_METRIC "calls"
#define TRACER_PROBE_LABEL "probe"

struct ebpf_tracer_options {
    const struct source_ops *ops;
    bool has_uprobes;
    bool has_syscalls;
    bool has_arguments;
    bool avoids_lists; // they cannot reach a process whose main thread has ended
};

struct ebpf_tracer {
    struct ebpf_source base;
    struct ebpf_tracer_options options;
    struct uprobe_request uprobe_request; // for the caller to complete
    /** To be placed second, and so run first, at sites that read text. Negative if there is none.
     */
    int fault_in_program_fd;

    // Shared with the kernel.
    volatile struct ebpf_tracing *tracing;
    struct ebpf_site *sites;
    const struct ebpf_probe_totals *totals;

    const char *_Atomic labels[EBPF_MAX_PROBES]; // borrowed; set each before its probe is placed
    struct raw_metric metrics[EBPF_MAX_PROBES];  // all alike: a sample's tells its probe
};

/** `tracer` starts zeroed, and needs ebpf_tracer_deinit() even if this fails. */
MUST_USE struct error *ebpf_tracer_init(struct ebpf_tracer *tracer,
                                        const struct ebpf_tracer_options *options);
void ebpf_tracer_deinit(struct ebpf_tracer *tracer);

/* For struct source_ops, or to be called from there. */
MUST_USE struct error *ebpf_tracer_attach(struct source *source,
                                          const struct capture_target *target);
void ebpf_tracer_set_enabled(struct source *source, bool enabled);
void ebpf_tracer_drain(struct source *source, const struct event_sink *sink);
void ebpf_tracer_finish(struct source *source, const struct event_sink *sink);

/** Whether the EBPF_HOLD_SIGNAL that stopped a thread came from a site. True once for each. */
bool ebpf_tracer_take_hold(const struct ebpf_tracer *tracer, pid_t tid);

typedef void ebpf_value_visitor(void *context, const struct ebpf_value *value, uint64_t calls);

void ebpf_tracer_each_value(const struct ebpf_tracer *tracer, ebpf_value_visitor *visit,
                            void *context);
