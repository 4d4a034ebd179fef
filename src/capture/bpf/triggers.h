/*
 * The perf events that run the sampling program. Each is tied to a CPU and not to a thread, so a
 * thread that lives for less than a period gets its share all the same.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/vec.h"
#include "capture/source.h"

struct ebpf_trigger {
    struct perf_event_attr attr;
    uint64_t cookie; // see ebpf_trigger_cookie()
};

/** Zero-initialised is empty. */
struct ebpf_triggers {
    VEC(struct raw_metric) metrics; // by the numbers in the cookies
    VEC(struct ebpf_trigger) triggers;
    VEC(int) event_fds;
    VEC(int) link_fds;
};

/** Chooses the events that the options ask for, and checks that this machine has them. */
MUST_USE struct error *ebpf_triggers_plan(struct ebpf_triggers *triggers,
                                          const struct capture_options *options);

/** Opens them on every CPU, switched off. */
MUST_USE struct error *ebpf_triggers_open(struct ebpf_triggers *triggers, int program_fd,
                                          const struct capture_target *target);

void ebpf_triggers_set_enabled(const struct ebpf_triggers *triggers, bool enabled);
void ebpf_triggers_deinit(struct ebpf_triggers *triggers);
