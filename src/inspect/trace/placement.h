/* Which uprobes are in which process. No other process gets any. For one thread at a time. */
#pragma once

#include "inspect/trace/traced_file.h"

typedef VEC(struct traced_file *) traced_file_vec;

/** Set `options`, and zero the rest. */
struct placement {
    struct traced_file_options options;
    traced_file_vec files;
    VEC(struct probed_process *) processes;
    bool lacked_main_thread; // a process got probes after its main thread had ended
};

/** Brings a process's uprobes up to date. True if it lacked some, or has gone and may have. */
bool placement_update(struct placement *placement, pid_t pid);

/** Releases what is kept for a process, unless a thread of it still runs. */
void placement_forget(struct placement *placement, pid_t pid);

/** Takes every uprobe out. The files stay. */
void placement_clear(struct placement *placement);

void placement_deinit(struct placement *placement);
