#include "capture/ptrace/map_watch.h"

#include <string.h>

#include "base/clock.h"
#include "channel/protocol.h"

// The mappings are read again after this many times what that last cost; or sooner, if the size of
// the process has changed. One library may replace another with no such change.
enum {
    REST_PER_COST = 100,
    REST_PER_COST_IF_RESIZED = 10,
};

struct comparison {
    const struct map *before;
    struct map now;
    struct raw_event event;
    const struct event_sink *sink;
};

static void emit_if_new(void *context, const struct raw_mapping *mapping)
{
    struct comparison *comparison = context;
    uint64_t hash = hash_pair(hash_pair(mapping->start, mapping->end),
                              hash_pair(mapping->file_offset, mapping->inode));
    *map_slot(&comparison->now, hash) = 1;
    if (map_find(comparison->before, hash))
        return;
    comparison->event.mapping = *mapping;
    event_emit(comparison->sink, &comparison->event);
}

/** A program that has its channel may have set labels between its start and this first sight. */
static void emit_exec(const struct roster_thread *thread, const char *maps, uint64_t time_ns,
                      const struct event_sink *sink)
{
    struct proc_stat leader = thread->stat;
    proc_thread_stat(thread->pid, thread->pid, &leader);
    bool has_channel = strstr(maps, "/memfd:" CHANNEL_FILE_NAME " (deleted)");
    event_emit(sink, &(struct raw_event){RAW_EXEC, thread->pid, thread->pid, time_ns,
                                         .comm = leader.name, .keeps_labels = has_channel});
}

static void read_mappings(struct map_watch *watch, const struct roster_thread *thread,
                          bool is_new_program, uint64_t time_ns, const struct event_sink *sink)
{
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    bool was_read = proc_read(&text, "/proc/%d/task/%d/maps", thread->pid, thread->tid);
    if (is_new_program)
        emit_exec(thread, was_read ? text.data : "", time_ns, sink);
    if (!was_read)
        return;
    struct comparison comparison = {
        .before = &watch->mappings,
        .event = {RAW_MAPPING, thread->pid, thread->tid, time_ns},
        .sink = sink,
    };
    proc_parse_maps(text.data, emit_if_new, &comparison);
    map_deinit(&watch->mappings);
    watch->mappings = comparison.now;
    watch->virtual_size = thread->stat.virtual_size;
    watch->read_ns = time_ns;
    watch->read_cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
}

void map_watch_update(struct map_watch *watch, const struct roster_thread *thread, uint64_t time_ns,
                      const struct event_sink *sink)
{
    const struct proc_stat *stat = &thread->stat;
    uint64_t program = hash_pair(stat->stack_start, stat->code_end);
    bool is_new_program = program != watch->program;
    if (is_new_program) {
        map_watch_deinit(watch);
        *watch = (struct map_watch){.program = program};
    }
    bool resized = stat->virtual_size != watch->virtual_size;
    uint64_t rest_ns = watch->read_cost_ns * (resized ? REST_PER_COST_IF_RESIZED : REST_PER_COST);
    if (is_new_program || time_ns - watch->read_ns >= rest_ns)
        read_mappings(watch, thread, is_new_program, time_ns, sink);
}

void map_watch_deinit(struct map_watch *watch)
{
    map_deinit(&watch->mappings);
}
