/** Continuous recording: each interval's samples become one upload, with a series per workload. */
#pragma once

#include "fleet/agent/spool.h"
#include "fleet/agent/upload.h"
#include "fleet/remote.h"

struct agent_options {
    struct session_options session;
    string_vec names;   // glob patterns; if there are any, a process must match one
    string_vec cgroups; // paths in the v2 hierarchy; if there are any, a process must be under one
    label_vec labels;
    uint64_t interval_ns;
    const struct remote *remote;
    struct spool *spool;
    int stop_fd; // readable once the agent is to end
};

/** Records until it is told to stop or its processes have ended, and then sends the rest. */
MUST_USE struct error *agent_run(const struct agent_options *options);
