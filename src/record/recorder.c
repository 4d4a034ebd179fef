#include "record/recorder.h"

#include "profile/facts.h"
#include "profile/metric.h"
#include "record/process_notes.h"
#include "record/sample_stack.h"
#include "record/source_lines.h"

/** Calls between two places that have yet to be named. */
struct pending_arc {
    location_id caller;
    location_id callee;
    uint64_t count;
};

struct known_metric {
    const struct raw_metric *raw;
    metric_id id;
};

struct recorder {
    struct recorder_options options;
    struct code_files files;
    struct tasks tasks;
    struct code_finder code;
    struct sample_stacks stacks;
    struct process_notes notes, previous_notes;
    uint64_t now_ns; // of the latest event

    // Of the present profile.
    struct profile *profile;
    bool has_origin;
    uint64_t origin_ns;
    VEC(struct known_metric) metrics;
    VEC(struct pending_arc) arcs;
    struct map arc_ends; // by key: the caller's location and the callee's
    struct map site_by_key;
    VEC(struct sample) sites; // each a stack, a thread and its labels
    frame_id frames_with_source;
    uint64_t lost, throttled;
};

static bool find_code(void *context, pid_t pid, uint64_t address, struct code_region *region)
{
    struct recorder *recorder = context;
    struct process *process = tasks_thread(&recorder->tasks, pid, pid)->process;
    tasks_complete_mappings(&recorder->tasks, process, recorder->now_ns);
    const struct mapping *mapping = address_space_find(&process->space, address);
    if (mapping)
        *region = (struct code_region){mapping->start, mapping->end, mapping->bias,
                                       mapping->mapped_ns, code_file_table(mapping->file)};
    return mapping;
}

static void start_profile(struct recorder *recorder)
{
    recorder->profile = profile_create();
    sample_stacks_restart(&recorder->stacks, recorder->profile);
    recorder->has_origin = false;
    recorder->metrics.count = recorder->sites.count = 0;
    map_deinit(&recorder->arc_ends);
    map_deinit(&recorder->site_by_key);
    recorder->frames_with_source = 1;
    recorder->lost = recorder->throttled = 0;
}

struct recorder *recorder_create(const struct recorder_options *options)
{
    struct recorder *recorder = xcalloc(1, sizeof(*recorder));
    recorder->options = *options;
    recorder->files.live = options->live;
    recorder->files.debug = options->debug;
    recorder->tasks.files = &recorder->files;
    recorder->code = (struct code_finder){find_code, recorder};
    recorder->stacks = (struct sample_stacks){&recorder->tasks, &recorder->code};
    start_profile(recorder);
    return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    sample_stacks_deinit(&recorder->stacks);
    tasks_deinit(&recorder->tasks);
    code_files_deinit(&recorder->files);
    process_notes_deinit(&recorder->notes);
    process_notes_deinit(&recorder->previous_notes);
    vec_deinit(&recorder->metrics);
    vec_deinit(&recorder->arcs);
    map_deinit(&recorder->arc_ends);
    map_deinit(&recorder->site_by_key);
    vec_deinit(&recorder->sites);
    profile_destroy(recorder->profile);
    free(recorder);
}

void recorder_set_origin(struct recorder *recorder, uint64_t time_ns)
{
    recorder->has_origin = true;
    recorder->origin_ns = time_ns;
}

static uint64_t profile_time(struct recorder *recorder, uint64_t time_ns)
{
    if (!recorder->has_origin)
        recorder_set_origin(recorder, time_ns);
    uint64_t elapsed_ns = time_ns - MIN(time_ns, recorder->origin_ns);
    recorder->profile->duration_ns = MAX(recorder->profile->duration_ns, elapsed_ns);
    return elapsed_ns;
}

static metric_id metric_of(struct recorder *recorder, const struct raw_metric *raw)
{
    static const char *const units[] = {[RAW_UNIT_COUNT] = UNIT_COUNT,
                                        [RAW_UNIT_NANOSECONDS] = UNIT_NANOSECONDS,
                                        [RAW_UNIT_BYTES] = UNIT_BYTES};
    VEC_EACH (known, &recorder->metrics)
        if (known->raw == raw)
            return known->id;
    uint32_t flags = (raw->is_exact ? METRIC_EXACT : 0) | (raw->is_snapshot ? METRIC_SNAPSHOT : 0);
    metric_id id = profile_metric(recorder->profile, raw->name, units[raw->unit], flags);
    VEC_PUSH(&recorder->metrics, (struct known_metric){raw, id});
    return id;
}

void recorder_declare_metric(struct recorder *recorder, const struct raw_metric *metric)
{
    metric_of(recorder, metric);
}

static thread_id thread_of(struct recorder *recorder, struct task *task)
{
    struct process *process = task->process;
    if (recorder->options.note_processes && !process->described) {
        process->described = true;
        process_notes_add(&recorder->notes, &recorder->tasks, process);
    }
    struct profile *profile = recorder->profile;
    if (!task->thread)
        task->thread =
            profile_thread(profile, (struct thread){(uint32_t)process->pid, (uint32_t)task->tid,
                                                    profile_string(profile, task->name),
                                                    profile_string(profile, process->name)});
    return task->thread;
}

static labels_id with_label(struct profile *profile, labels_id labels, const char *key,
                            const char *value)
{
    return profile_labels_with(profile, labels, profile_string(profile, key),
                               profile_string(profile, value));
}

static void mark_wait(struct recorder *recorder, enum raw_wait wait, struct sample *sample)
{
#define REASON(name)             \
    {                            \
        name, "[wait: " name "]" \
    }
    static const struct {
        const char *label, *frame;
    } reasons[] = {
        [RAW_WAIT_SLEEP] = REASON("sleep"), [RAW_WAIT_IO] = REASON("io"),
        [RAW_WAIT_LOCK] = REASON("lock"),   [RAW_WAIT_CHILD] = REASON("child"),
        [RAW_WAIT_CPU] = REASON("cpu"),     [RAW_WAIT_STOPPED] = REASON("stopped"),
        [RAW_WAIT_OTHER] = REASON("other"),
    };
#undef REASON
    sample->labels =
        with_label(recorder->profile, sample->labels, LABEL_WAIT_REASON, reasons[wait].label);
    sample->stack =
        stack_builder_named_frame(&recorder->stacks.builder, sample->stack, reasons[wait].frame);
}

/** The stack, thread and labels of a sample. A known site's process may be long gone. */
static struct sample place_sample(struct recorder *recorder, const struct raw_event *event)
{
    const struct raw_sample *raw = &event->sample;
    const uint64_t *site =
        raw->key_is_site ? map_find(&recorder->site_by_key, raw->stack_key) : NULL;
    if (site)
        return recorder->sites.items[*site];
    struct task *task = tasks_thread(&recorder->tasks, event->pid, event->tid);
    struct sample sample = {.stack = sample_stacks_resolve(&recorder->stacks, task, event),
                            .labels = task->labels};
    if (raw->value_count || raw->key_is_site)
        sample.thread = thread_of(recorder, task);
    if (raw->key_is_site) {
        *map_slot(&recorder->site_by_key, raw->stack_key) = recorder->sites.count;
        VEC_PUSH(&recorder->sites, sample);
    }
    return sample;
}

static void add_sample(struct recorder *recorder, const struct raw_event *event)
{
    const struct raw_sample *raw = &event->sample;
    struct sample sample = place_sample(recorder, event);
    if (!raw->value_count)
        return;
    sample.time_ns = profile_time(recorder, event->time_ns);
    if (raw->wait != RAW_WAIT_NONE) {
        mark_wait(recorder, raw->wait, &sample);
        sample.time_ns -= MIN(sample.time_ns, raw->values[0].weight);
    }
    for (const struct raw_value *value = raw->values; value < raw->values + raw->value_count;
         value++) {
        sample.metric = metric_of(recorder, value->metric);
        sample.weight = value->weight;
        sample.count = value->count;
        profile_add_sample(recorder->profile, sample);
    }
}

static struct task *thread_of_event(struct recorder *recorder, const struct raw_event *event)
{
    return tasks_thread(&recorder->tasks, event->pid, event->tid ? event->tid : event->pid);
}

static struct pending_arc place_arc(struct recorder *recorder, const struct raw_event *event)
{
    const uint64_t *ends = map_find(&recorder->arc_ends, event->arc.key);
    if (ends)
        return (struct pending_arc){(location_id)(*ends >> 32), (location_id)*ends,
                                    event->arc.count};
    struct process *process = thread_of_event(recorder, event)->process;
    tasks_complete_mappings(&recorder->tasks, process, event->time_ns);
    struct stack_builder *builder = &recorder->stacks.builder;
    struct pending_arc arc = {.count = event->arc.count};
    if (address_space_find(&process->space, event->arc.caller_pc))
        arc.caller = stack_builder_runtime_location(builder, &process->space, event->arc.caller_pc);
    arc.callee = stack_builder_runtime_location(builder, &process->space, event->arc.callee_pc);
    if (event->arc.key)
        *map_slot(&recorder->arc_ends, event->arc.key) = pair_key(arc.caller, arc.callee);
    return arc;
}

static void add_arc(struct recorder *recorder, const struct raw_event *event)
{
    struct pending_arc arc = place_arc(recorder, event);
    if (arc.count)
        VEC_PUSH(&recorder->arcs, arc);
}

static void add_gauge(struct recorder *recorder, const struct raw_event *event)
{
    struct profile *profile = recorder->profile;
    VEC_PUSH(&profile->gauges,
             (struct gauge_point){profile_time(recorder, event->time_ns), event->gauge.level,
                                  profile_string(profile, event->gauge.name),
                                  (uint32_t)event->pid});
}

static void set_label(struct recorder *recorder, const struct raw_event *event)
{
    struct task *task = tasks_claimed_thread(&recorder->tasks, event->pid, event->tid);
    const char *key = event->label.key;
    if (task)
        task->labels =
            key ? with_label(recorder->profile, task->labels, key, event->label.value) : 0;
}

void recorder_add(struct recorder *recorder, struct raw_event *event)
{
    recorder->now_ns = event->time_ns;
    tasks_apply(&recorder->tasks, event);
    switch (event->kind) {
    case RAW_SAMPLE:
        add_sample(recorder, event);
        break;
    case RAW_LOST:
        recorder->lost += event->lost.samples;
        recorder->throttled += event->lost.throttles;
        break;
    case RAW_LABEL:
        set_label(recorder, event);
        break;
    case RAW_ARC:
        add_arc(recorder, event);
        break;
    case RAW_GAUGE:
        add_gauge(recorder, event);
        break;
    case RAW_WARNING:
        profile_warn(recorder->profile, "%s", event->warning);
        break;
    default:
        break;
    }
}

bool recorder_load_process(struct recorder *recorder, pid_t pid)
{
    struct process *process = tasks_thread(&recorder->tasks, pid, pid)->process;
    tasks_complete_mappings(&recorder->tasks, process, recorder->now_ns);
    CLEANUP(vec_deinit) pid_vec tids = {0};
    proc_list_threads(pid, &tids);
    VEC_EACH (tid, &tids)
        tasks_thread(&recorder->tasks, pid, *tid);
    return process->space.mappings.count > 0;
}

const struct code_finder *recorder_code_finder(const struct recorder *recorder)
{
    return &recorder->code;
}

const char *recorder_executable(const struct recorder *recorder, pid_t pid)
{
    const struct process *process = tasks_find_process(&recorder->tasks, pid);
    return process && process->executable ? process->executable->path : NULL;
}

const struct process_note *recorder_process_note(const struct recorder *recorder, pid_t pid)
{
    return process_notes_find(&recorder->notes, pid)
               ?: process_notes_find(&recorder->previous_notes, pid);
}

static void name_new_locations(struct recorder *recorder)
{
    VEC_EACH (file, &recorder->files.all)
        code_file_name_locations(*file, recorder->profile);
}

static frame_id innermost_frame(const struct profile *profile, location_id location)
{
    uint32_t count = profile->locations.items[location].frame_count;
    return count ? profile_location_frames(profile, location)[count - 1] : 0;
}

static void settle_arcs(struct recorder *recorder)
{
    struct profile *profile = recorder->profile;
    VEC_EACH (arc, &recorder->arcs) {
        if (!innermost_frame(profile, arc->callee) ||
            (arc->caller && !innermost_frame(profile, arc->caller)))
            profile_name_the_rest(profile);
        // The address is at the function's entry, where code inlined into it may begin too.
        frame_id callee = profile_location_frames(profile, arc->callee)[0];
        VEC_PUSH(&profile->arcs, (struct arc){.caller = innermost_frame(profile, arc->caller),
                                              .callee = profile->frames.items[callee].function,
                                              .calls = arc->count});
    }
    recorder->arcs.count = 0;
}

struct profile *recorder_profile(struct recorder *recorder)
{
    struct profile *profile = recorder->profile;
    name_new_locations(recorder);
    settle_arcs(recorder);
    if (recorder->options.keep_source)
        source_lines_store(profile, recorder->frames_with_source);
    recorder->frames_with_source = (frame_id)profile->frames.count;
    sample_stacks_state_tally(&recorder->stacks);
    profile_set_counter(profile, COUNTER_LOST, recorder->lost);
    profile_set_counter(profile, COUNTER_THROTTLED, recorder->throttled);
    return profile;
}

static labels_id carry_labels(const struct profile *from, labels_id labels, struct profile *to)
{
    labels_id carried = 0;
    for (; labels; labels = from->labels.items[labels].parent)
        carried = with_label(to, carried, profile_text(from, from->labels.items[labels].key),
                             profile_text(from, from->labels.items[labels].value));
    return carried;
}

/** Frees the tasks and files from the old profile's indices, and drops unused files. */
static void leave_profile(struct recorder *recorder, const struct profile *old)
{
    CLEANUP(importer_deinit) struct importer importer = {0};
    importer_init(&importer, recorder->profile, old);
    sample_stacks_carry_over(&recorder->stacks, &importer);
    VEC_EACH (entry, &recorder->tasks.threads.entries) {
        struct task *task = tasks_entry(entry);
        task->labels = carry_labels(old, task->labels, recorder->profile);
        task->last_user_stack = import_stack(&importer, task->last_user_stack);
        task->thread = 0;
        task->frames.count = 0;
        struct process *process = task->process;
        process->described = false;
        if (process->executable)
            process->executable->in_use = true;
        VEC_EACH (mapping, &process->space.mappings)
            mapping->file->in_use = true;
    }
    if (recorder->stacks.kernel)
        recorder->stacks.kernel->in_use = true;
    code_files_sweep(&recorder->files);
    VEC_EACH (file, &recorder->files.all) {
        (*file)->module = 0;
        (*file)->unnamed.count = 0;
    }
}

struct profile *recorder_take_profile(struct recorder *recorder)
{
    struct profile *profile = recorder_profile(recorder);
    profile_name_the_rest(profile);
    profile_keep_last_snapshots(profile);
    start_profile(recorder);
    leave_profile(recorder, profile);
    process_notes_deinit(&recorder->previous_notes);
    recorder->previous_notes = recorder->notes;
    recorder->notes = (struct process_notes){0};
    return profile;
}
