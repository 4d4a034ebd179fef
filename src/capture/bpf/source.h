/*
 * What every source of eBPF samples has in common: following the target in the kernel, reading the
 * ring, and paging rules in. A source embeds this first, and adds whatever triggers its samples.
 * It needs capture/perf/sideband.h beside it.
 */
#pragma once

#include "capture/bpf/decoder.h"
#include "capture/bpf/loader.h"
#include "capture/bpf/protocol.h"
#include "capture/bpf/ring.h"
#include "capture/source.h"

struct ebpf_source {
    struct source source;
    struct bpf_object *object;
    volatile struct ebpf_control *control;
    struct ebpf_ring ring;
    struct ebpf_decoder *decoder; // for the embedder to create
    struct pager *pager;
    VEC(struct bpf_link *) links;
    int cgroup_fd;
    uint64_t reported_losses;
    const struct event_sink *sink; // during a drain
};

struct ebpf_source_options {
    const struct source_ops *ops;
    struct ebpf_image image;     // built on capture/bpf/kernel/sample.h
    const char *const *programs; // the source's own, to be loaded; NULL ends the list
    enum target_kind target_kind;
};

/** Needs ebpf_source_deinit() even if it fails. */
MUST_USE struct error *ebpf_source_init(struct ebpf_source *source,
                                        const struct ebpf_source_options *options);
void ebpf_source_deinit(struct ebpf_source *source);

/** Attaches a program to the hook that its section names, until the source ends. */
MUST_USE struct error *ebpf_source_hook(struct ebpf_source *source, const char *program);

/* For struct source_ops, or to be called from there. */
MUST_USE struct error *ebpf_source_attach(struct source *source,
                                          const struct capture_target *target);
void ebpf_source_drain(struct source *source, const struct event_sink *sink);
bool ebpf_source_review(struct source *source, struct raw_event *event,
                        const struct code_finder *code);
void ebpf_source_unwound(struct source *source, const struct raw_event *event, const uint64_t *pcs,
                         size_t pc_count, const struct code_finder *code);
