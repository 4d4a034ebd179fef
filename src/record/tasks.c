#include "record/tasks.h"

#include <stdio.h>

#include "base/clock.h"

#define ENDED_THREAD_LIFE_NS NS_PER_SECOND
#define RELOAD_INTERVAL_NS (250 * NS_PER_MS)

static void set_name(char name[PROC_NAME_SIZE], const char *text)
{
    snprintf(name, PROC_NAME_SIZE, "%s", text);
}

static void *find(const struct map *map, pid_t id)
{
    const uint64_t *value = map_find(map, (uint64_t)id);
    return value ? (void *)(uintptr_t)*value : NULL;
}

struct process *tasks_find_process(const struct tasks *tasks, pid_t pid)
{
    return find(&tasks->processes, pid);
}

static void remove_thread(struct tasks *tasks, struct task *task)
{
    struct process *process = task->process;
    map_remove(&tasks->threads, (uint64_t)task->tid);
    vec_deinit(&task->frames);
    free(task);
    if (--process->thread_count > 0)
        return;
    if (tasks_find_process(tasks, process->pid) == process)
        map_remove(&tasks->processes, (uint64_t)process->pid);
    address_space_deinit(&process->space);
    free(process);
}

void tasks_deinit(struct tasks *tasks)
{
    while (tasks->threads.entries.count)
        remove_thread(tasks, tasks_entry(&VEC_LAST(&tasks->threads.entries)));
    map_deinit(&tasks->threads);
    map_deinit(&tasks->processes);
}

/** It displaces an earlier process with that id. The caller must give it a thread. */
static struct process *add_process(struct tasks *tasks, pid_t pid)
{
    struct process *process = xcalloc(1, sizeof(*process));
    process->pid = pid;
    *map_slot(&tasks->processes, (uint64_t)pid) = (uintptr_t)process;
    return process;
}

static struct task *add_thread(struct tasks *tasks, struct process *process, pid_t tid,
                               const char *name)
{
    struct task *task = xcalloc(1, sizeof(*task));
    task->tid = tid;
    task->process = process;
    set_name(task->name, name);
    process->thread_count++;
    struct task *earlier = find(&tasks->threads, tid);
    if (earlier)
        remove_thread(tasks, earlier);
    *map_slot(&tasks->threads, (uint64_t)tid) = (uintptr_t)task;
    return task;
}

/** For a thread that was there before the recording, or whose fork was lost. */
static struct task *discover_thread(struct tasks *tasks, struct process *process, pid_t tid)
{
    struct proc_stat stat;
    if (!tasks->files->live || !proc_thread_stat(process->pid, tid, &stat))
        return add_thread(tasks, process, tid, process->name);
    if (tid == process->pid) {
        set_name(process->name, stat.name);
        process->parent = stat.parent;
    }
    struct task *task = add_thread(tasks, process, tid, stat.name);
    task->ended_ns = stat.state == 'Z' ? monotonic_ns() : 0;
    return task;
}

struct task *tasks_thread(struct tasks *tasks, pid_t pid, pid_t tid)
{
    struct task *task = find(&tasks->threads, tid);
    if (task && task->process->pid == pid)
        return task;
    struct process *process = tasks_find_process(tasks, pid);
    if (!process) {
        process = add_process(tasks, pid);
        task = discover_thread(tasks, process, pid);
        if (tid == pid)
            return task;
    }
    return discover_thread(tasks, process, tid);
}

struct task *tasks_claimed_thread(struct tasks *tasks, pid_t pid, pid_t tid)
{
    struct task *known = find(&tasks->threads, tid);
    if (known && known->process->pid == pid)
        return known;
    if (known && !known->ended_ns)
        return NULL;
    struct task *task = tasks_thread(tasks, pid, tid);
    struct proc_stat stat;
    if (tid != pid && !proc_thread_stat(pid, tid, &stat))
        task->ended_ns = monotonic_ns(); // no event will say so
    return task;
}

static void find_executable(struct process *process)
{
    CLEANUP(free_p) char *path = proc_executable(process->pid);
    VEC_EACH (mapping, &process->space.mappings)
        if (strncmp(mapping->file->path, path, strlen(mapping->file->path)) == 0)
            process->executable = mapping->file;
}

void tasks_complete_mappings(struct tasks *tasks, struct process *process, uint64_t time_ns)
{
    if (process->mappings_known || !tasks->files->live)
        return;
    process->mappings_known = true;
    if (address_space_load(&process->space, tasks->files, process->pid, LOAD_REPLACING, time_ns))
        find_executable(process);
}

bool tasks_look_for_mappings(struct tasks *tasks, struct process *process, uint64_t time_ns)
{
    if (!tasks->files->live || time_ns < process->reload_ns)
        return false;
    uint64_t version = process->space.version;
    address_space_load(&process->space, tasks->files, process->pid, LOAD_GAPS_ONLY, time_ns);
    bool found = process->space.version != version;
    process->reload_ns = found ? 0 : time_ns + RELOAD_INTERVAL_NS;
    return found;
}

static void apply_mapping(struct tasks *tasks, const struct raw_event *event)
{
    const struct task *task = tasks_thread(tasks, event->pid, event->tid ? event->tid : event->pid);
    struct process *process = task->process;
    struct mapping_owner owner = {process->pid, task->tid, process->parent};
    address_space_map(&process->space, tasks->files, &event->mapping, &owner, event->time_ns);
    // exec maps the program before its loader and libraries.
    const struct mapping *mapped = address_space_find(&process->space, event->mapping.start);
    if (!process->executable && mapped && mapped->file->kind == MODULE_USER)
        process->executable = mapped->file;
}

static void apply_fork(struct tasks *tasks, const struct raw_event *event)
{
    if (event->fork.parent_pid <= 0 || event->fork.parent_tid == event->tid)
        return;
    struct task parent = *tasks_thread(tasks, event->fork.parent_pid, event->fork.parent_tid);
    struct process *process = parent.process;
    if (event->pid != process->pid) {
        tasks_complete_mappings(tasks, parent.process, event->time_ns);
        process = add_process(tasks, event->pid);
        process->parent = parent.process->pid;
        process->executable = parent.process->executable;
        process->mappings_known = parent.process->space.mappings.count > 0;
        set_name(process->name, parent.name);
        address_space_copy(&process->space, &parent.process->space);
    }
    add_thread(tasks, process, event->tid, parent.name);
}

static void apply_name(struct tasks *tasks, const struct raw_event *event)
{
    struct task *task = tasks_thread(tasks, event->pid, event->tid);
    set_name(task->name, event->comm);
    task->thread = 0;
    if (event->tid == event->pid)
        set_name(task->process->name, event->comm);
}

static void apply_exec(struct tasks *tasks, const struct raw_event *event)
{
    struct task *task = tasks_thread(tasks, event->pid, event->tid);
    // A thread that calls exec takes over the id of the main thread, which was seen to end.
    task->ended_ns = 0;
    if (!event->keeps_labels)
        task->labels = 0;
    task->last_user_stack = 0;
    struct process *process = task->process;
    address_space_deinit(&process->space);
    process->executable = NULL;
    process->mappings_known = process->in_exec = true;
    process->described = false;
    if (event->comm)
        apply_name(tasks, event);
}

static void forget_ended_threads(struct tasks *tasks, uint64_t now_ns)
{
    if (now_ns < tasks->swept_ns + ENDED_THREAD_LIFE_NS)
        return;
    tasks->swept_ns = now_ns;
    CLEANUP(vec_deinit) VEC(struct task *) ended = {0};
    VEC_EACH (entry, &tasks->threads.entries) {
        struct task *task = tasks_entry(entry);
        if (task->ended_ns && task->ended_ns + ENDED_THREAD_LIFE_NS < now_ns)
            VEC_PUSH(&ended, task);
    }
    VEC_EACH (task, &ended)
        remove_thread(tasks, *task);
}

static void apply_exit(struct tasks *tasks, const struct raw_event *event)
{
    struct task *task = find(&tasks->threads, event->tid);
    if (!task)
        return;
    task->ended_ns = event->time_ns;
    vec_deinit(&task->frames);
}

void tasks_apply(struct tasks *tasks, const struct raw_event *event)
{
    forget_ended_threads(tasks, event->time_ns);
    switch (event->kind) {
    case RAW_MAPPING:
        apply_mapping(tasks, event);
        break;
    case RAW_FORK:
        apply_fork(tasks, event);
        break;
    case RAW_EXEC:
        apply_exec(tasks, event);
        break;
    case RAW_EXIT:
        apply_exit(tasks, event);
        break;
    case RAW_COMM:
        apply_name(tasks, event);
        break;
    case RAW_LOST:
        VEC_EACH (entry, &tasks->processes.entries)
            ((struct process *)tasks_entry(entry))->mappings_known &= !event->lost.mappings;
        break;
    default:
        break;
    }
}
