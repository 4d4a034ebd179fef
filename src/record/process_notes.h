/* Facts about sampled processes, read while they run so as to outlast them. Zero is empty. */
#pragma once

#include "record/tasks.h"

struct process_note {
    const char *name;
    const char *executable; // "" if unknown
    const char *cgroup;     // "" if unknown
};

struct process_notes {
    struct map by_pid;
    struct map ancestor_cgroups; // by pid: one parent may have thousands of brief children
    struct arena arena;
};

void process_notes_add(struct process_notes *notes, const struct tasks *tasks,
                       const struct process *process);

/** NULL if there is none. */
const struct process_note *process_notes_find(const struct process_notes *notes, pid_t pid);

void process_notes_deinit(struct process_notes *notes);
