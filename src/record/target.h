/* What a session records: checked before an engine is chosen, and watched for its end. */
#pragma once

#include "capture/cpu_account.h"
#include "capture/procfs.h"
#include "record/session.h"

/** Zero-initialised is empty. */
struct target {
    char *program;
    char *cgroup;
    pid_vec pids;
    u64_vec start_ticks; // in step with `pids`

    // While a command's survivors are watched.
    uint64_t survivors_checked_ns;
    uint64_t survivors_used_ns;
    bool survivors_idle;
};

/** Finds the program, the user, the processes or the cgroup, and points `options` at them. */
MUST_USE struct error *target_prepare(struct target *target, struct session_options *options,
                                      int *shell_status);
void target_deinit(struct target *target);

/** For people: the command line, or what else was recorded. The caller frees it. */
char *target_describe(const struct session_options *options);

/** Whether every process that was given has ended. */
bool target_processes_ended(const struct target *target);

/** For a command that has ended: whether what it left behind has lately used next to no CPU. */
bool target_survivors_are_idle(struct target *target, struct cpu_account *account);
