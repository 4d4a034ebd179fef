#include "record/process_notes.h"

#include <string.h>

enum {
    MAX_ANCESTORS = 16
};

static const char *keep(struct process_notes *notes, const char *text)
{
    return arena_copy_text(&notes->arena, text, strlen(text));
}

/** A process that has ended was most likely in the cgroup of its nearest living ancestor. */
static char *find_cgroup(const struct tasks *tasks, const struct process *process)
{
    for (int step = 0; process && step < MAX_ANCESTORS; step++) {
        if (proc_is_running(process->pid))
            return proc_cgroup(process->pid);
        process = tasks_find_process(tasks, process->parent);
    }
    return xstrdup("");
}

void process_notes_add(struct process_notes *notes, const struct tasks *tasks,
                       const struct process *process)
{
    CLEANUP(free_p) char *cgroup = find_cgroup(tasks, process);
    struct process_note *note = arena_alloc(&notes->arena, sizeof(*note));
    note->name = keep(notes, process->name);
    note->executable = keep(notes, process->executable ? process->executable->path : "");
    note->cgroup = keep(notes, cgroup);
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
    arena_deinit(&notes->arena);
    *notes = (struct process_notes){0};
}
