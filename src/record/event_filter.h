/*
 * Which samples belong in a recording, where the sources give more than was asked for: those of a
 * command before its exec, from outside a cgroup, and from outside the regions of interest.
 * It sees every event, in time order. Zero-initialised lets all pass.
 */
#pragma once

#include "base/hash.h"
#include "capture/event.h"

struct event_filter {
    const struct source *engine;
    uint64_t end_ns;      // no time after this passes, unless it is 0
    pid_t held_pid;       // a command that still runs Sonde's own code,
    uint64_t released_ns; // at the latest until then
    const char *cgroup;   // the folder of the cgroup whose members alone pass, or NULL
    bool by_regions;      // only what falls in a region passes; pid 0 opens one for the user

    // CPU time that the engine sampled in the target, and the part of it that passed.
    uint64_t seen_ns, passed_ns;

    struct map members;
    struct map open_regions;
    uint64_t opened_ns;
};

/** Reads the members of the cgroup anew. Call it before each batch of events. */
void event_filter_refresh(struct event_filter *filter);

/** False drops the event. A sample may lose values, or part of a wait. */
bool event_filter_admit(struct event_filter *filter, struct raw_event *event);

void event_filter_deinit(struct event_filter *filter);
