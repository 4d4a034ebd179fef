/** Turning an interval's recording into what an agent sends. */
#pragma once

#include "fleet/labels.h"
#include "profile/profile.h"
#include "record/session.h"

#define LABEL_EXECUTABLE "executable"

/** An agent's own labels leave room for those of workloads and threads. */
enum {
    MAX_AGENT_LABELS = 16
};

struct upload_options {
    label_vec labels; // for every sample; they override the others
    /** Fills `process`, or gives false for one to leave out. */
    bool (*choose)(void *context, const struct profile *recording, const struct thread *thread,
                   struct session_process *process);
    void *context;
};

/**
 * The samples of `recording`, labelled by workload and added up over threads and time. It keeps
 * within a server's limits on labels and series, and holds no source text and no command line.
 */
struct profile *upload_build(const struct profile *recording, const struct upload_options *options);
