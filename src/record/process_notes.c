#include "record/process_notes.h"

#include <string.h>

enum {
    MAX_ANCESTORS = 16
};

static const char *keep(struct process_notes *notes, const char *text)
{
    return arena_copy_text(&notes->arena, text, strlen(text));
}

/** NULL if the process has ended. */
static const char *read_cgroup(struct process_notes *notes, pid_t pid)
{
    CLEANUP(free_p) char *cgroup = proc_cgroup(pid);
    // Version 1 shows a process that is ending in the root.
    bool has_ended = !*cgroup || (strcmp(cgroup, "/") == 0 && !proc_is_running(pid));
    return has_ended ? NULL : keep(notes, cgroup);
}

/** A process that has ended was most likely in the cgroup of its nearest living ancestor. */
static const char *find_cgroup(struct process_notes *notes, const struct tasks *tasks,
                               const struct process *process)
{
    const char *cgroup = read_cgroup(notes, process->pid);
    for (int step = 0; !cgroup && step < MAX_ANCESTORS; step++) {
        process = tasks_find_process(tasks, process->parent);
        if (!process)
            break;
        uint64_t *known = map_slot(&notes->ancestor_cgroups, (uint64_t)process->pid);
        if (!*known)
            *known = (uintptr_t)read_cgroup(notes, process->pid);
        cgroup = (const char *)(uintptr_t)*known;
    }
    return cgroup ?: "";
}

void process_notes_add(struct process_notes *notes, const struct tasks *tasks,
                       const struct process *process)
{
    struct process_note *note = arena_alloc(&notes->arena, sizeof(*note));
    note->name = keep(notes, process->name);
    note->executable = keep(notes, process->executable ? process->executable->path : "");
    note->cgroup = find_cgroup(notes, tasks, process);
    *map_slot(&notes->by_pid, (uint64_t)process->pid) = (uintptr_t)note;
}

const struct process_note *process_notes_find(const struct process_notes *notes, pid_t pid)
{
    const uint64_t *note = map_find(&notes->by_pid, (uint64_t)pid);
    return note ? (const void *)(uintptr_t)*note : NULL;
}

void process_notes_deinit(struct process_notes *notes)
{
    map_deinit(&notes->by_pid);
    map_deinit(&notes->ancestor_cgroups);
    arena_deinit(&notes->arena);
    *notes = (struct process_notes){0};
}
