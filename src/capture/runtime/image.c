#include "capture/runtime/image.h"

#include <string.h>

#include "base/clock.h"
#include "capture/runtime/heap_ledger.h"
#include "capture/runtime/image_threads.h"
#include "channel/ring.h"

#define COUNTS_INTERVAL_NS NS_PER_SECOND
// Caps on what a process claims, so that the profile's sums cannot overflow.
#define MAX_WEIGHT_NS (3600 * NS_PER_SECOND)
#define MAX_CLOCK_NS ((uint64_t)1 << 60)
#define MAX_COUNT_STEP ((uint64_t)1 << 40)

enum {
    MAX_OPEN_REGIONS = 1 << 16,
    MAX_THREADS = 1 << 18,
    MAX_INVITED_THREADS = 1 << 12,             // an agent must stay small while threads come and go
    WORDS_PER_BATCH = CHANNEL_RING_WORDS / 16, // after which waiting writers get their room
};

struct counted_arc {
    uint64_t key; // the recorder's
    uint64_t counter;
    uint64_t reported;
};

struct image {
    struct image_context *context;
    pid_t pid;
    char name[CHANNEL_NAME_SIZE];
    struct channel_reader reader;
    bool is_corrupt;
    uint64_t start_ns;
    uint64_t now_ns;
    uint64_t complete_ns; // all that was begun before this time has been read
    struct {
        uint64_t position;
        uint64_t time_ns;
    } milestone; // the next such time, and how far the ring must be read for it

    struct image_threads threads;
    struct heap_ledger *heap; // NULL without --heap
    VEC(struct counted_arc) arcs;
    uint64_t counts_due_ns;
    uint32_t open_regions;
    uint64_t earlier_clock_ns; // the main thread's CPU time that earlier images accounted for
    uint64_t lost[CHANNEL_LOSS_COUNT];
};

/** A record that has been copied out, with a time that is possible. */
struct delivery {
    struct image *image;
    const void *record;
    size_t tail_size; // in bytes, past the fixed part
    uint32_t own_tid;
    uint64_t time_ns;
    const struct event_sink *sink;
};

static bool has_feature(const struct image *image, enum channel_feature feature)
{
    return image->context->features & feature;
}

static struct raw_event process_event(const struct image *image, enum raw_event_kind kind,
                                      uint64_t time_ns)
{
    return (struct raw_event){
        .kind = kind, .pid = image->pid, .tid = image->pid, .time_ns = time_ns};
}

static struct image_thread *sender(const struct delivery *in)
{
    return image_threads_get(&in->image->threads, in->own_tid);
}

static struct raw_event thread_event(const struct delivery *in, enum raw_event_kind kind)
{
    struct raw_event event = process_event(in->image, kind, in->time_ns);
    event.tid = sender(in)->tid;
    return event;
}

static bool was_enabled(const struct delivery *in)
{
    const struct image_context *context = in->image->context;
    return context->is_enabled == (in->time_ns >= context->switched_ns);
}

static void warn(const struct image *image, const char *problem, const struct event_sink *sink)
{
    CLEANUP(free_p) char *text = xasprintf("%s %s", image->name, problem);
    struct raw_event event = process_event(image, RAW_WARNING, image->now_ns);
    event.warning = text;
    event_emit(sink, &event);
}

static void copy_name(char to[CHANNEL_NAME_SIZE], const char from[CHANNEL_NAME_SIZE])
{
    memcpy(to, from, CHANNEL_NAME_SIZE - 1);
    to[CHANNEL_NAME_SIZE - 1] = '\0';
}

static void on_module(const struct delivery *in)
{
    const struct channel_module *module = in->record;
    if (!in->image->context->tells_mappings || module->start >= module->end ||
        module->build_id_size > RAW_BUILD_ID_MAX || !memchr(module->path, '\0', in->tail_size))
        return;
    struct raw_event event = thread_event(in, RAW_MAPPING);
    event.mapping = (struct raw_mapping){.start = module->start,
                                         .end = module->end,
                                         .file_offset = module->file_offset,
                                         .path = module->path,
                                         .build_id_size = (uint8_t)module->build_id_size};
    memcpy(event.mapping.build_id, module->build_id, module->build_id_size);
    event_emit(in->sink, &event);
}

static void on_thread_start(const struct delivery *in)
{
    struct raw_event event = thread_event(in, RAW_FORK);
    event.fork.parent_pid = event.pid;
    event.fork.parent_tid = event.pid; // its true parent may have ended by now
    if (event.tid != event.pid)
        event_emit(in->sink, &event);
}

static void on_thread_end(const struct delivery *in)
{
    struct raw_event event = thread_event(in, RAW_EXIT);
    image_threads_remove(&in->image->threads, in->own_tid);
    // The main thread stands for the process, until that ends.
    if (event.tid != event.pid)
        event_emit(in->sink, &event);
}

static void on_thread_name(const struct delivery *in)
{
    char name[CHANNEL_NAME_SIZE];
    copy_name(name, ((const struct channel_thread_name *)in->record)->name);
    struct raw_event event = thread_event(in, RAW_COMM);
    event.comm = name;
    event_emit(in->sink, &event);
}

static struct raw_event cpu_sample(const struct delivery *in, uint64_t weight_ns)
{
    struct raw_event event = thread_event(in, RAW_SAMPLE);
    event.sample = (struct raw_sample){
        .values = {{&raw_metric_cpu, 1, MIN(weight_ns, MAX_WEIGHT_NS)}}, .value_count = 1};
    return event;
}

/** Most starts take less than a period, so they are saved up until they fill one. */
static void on_startup(const struct delivery *in)
{
    const struct channel_startup *startup = in->record;
    int64_t *saved_ns = &in->image->context->startup_ns;
    if (!was_enabled(in) || !startup->period_ns || startup->period_ns > MAX_WEIGHT_NS)
        return;
    *saved_ns += (int64_t)MIN(startup->clock_ns, MAX_CLOCK_NS) -
                 (int64_t)MIN(in->image->earlier_clock_ns, MAX_CLOCK_NS);
    *saved_ns = MAX(*saved_ns, -(int64_t)MAX_WEIGHT_NS);
    if (*saved_ns < (int64_t)startup->period_ns)
        return;
    uint64_t left_ns = (uint64_t)*saved_ns % startup->period_ns;
    struct raw_event event = cpu_sample(in, (uint64_t)*saved_ns - left_ns);
    *saved_ns = (int64_t)left_ns;
    event_emit(in->sink, &event);
}

static void on_sample(const struct delivery *in)
{
    const struct channel_sample *sample = in->record;
    if (!in->tail_size || !was_enabled(in))
        return;
    struct raw_event event = cpu_sample(in, sample->weight_ns);
    struct sent_stack stack = {sample->frames, in->tail_size / sizeof(uint64_t), sample->stop};
    sent_stack_describe(&stack, &event.sample);
    event_emit(in->sink, &event);
}

static void on_allocation(const struct delivery *in)
{
    const struct channel_allocation *record = in->record;
    const struct image_thread *thread = sender(in);
    struct heap_allocation allocation = {
        .time_ns = in->time_ns,
        .address = record->address,
        .size = record->size,
        .tid = thread->tid,
        .labels = thread->labels_hash,
        .stack_key = record->stack_key,
        .stack = {record->frames, in->tail_size / sizeof(uint64_t),
                  record->stack_key & CHANNEL_STOP_MASK},
        .is_counted = was_enabled(in),
    };
    in->image->context->saw_allocation = true;
    if (!heap_ledger_allocate(in->image->heap, &allocation, in->sink))
        in->image->context->lost[CHANNEL_LOST_HEAP_EVENTS]++;
}

static void on_free(const struct delivery *in)
{
    const struct channel_free *record = in->record;
    heap_ledger_free(in->image->heap, record->address, in->time_ns, in->sink);
}

static void on_own_allocator(const struct delivery *in)
{
    in->image->context->saw_allocation = true; // no other reason need be guessed
    warn(in->image,
         "has a malloc of its own, which --heap cannot see. Link the allocator as a shared "
         "library, or use the system's.",
         in->sink);
}

static void on_arc(const struct delivery *in)
{
    const struct channel_arc *arc = in->record;
    struct image *image = in->image;
    if (arc->counter >= CHANNEL_MAX_COUNTERS || image->arcs.count == CHANNEL_MAX_COUNTERS)
        return;
    image->context->saw_call = true;
    VEC_PUSH(&image->arcs, (struct counted_arc){++image->context->last_key, arc->counter});
    struct raw_event event = thread_event(in, RAW_ARC);
    event.arc.caller_pc = arc->caller;
    event.arc.callee_pc = arc->callee;
    event.arc.key = image->context->last_key;
    event_emit(in->sink, &event);
}

static void on_label(const struct delivery *in)
{
    const char *key = ((const struct channel_label *)in->record)->text;
    size_t key_size = strnlen(key, in->tail_size) + 1;
    if (key_size == 1 || key_size >= in->tail_size || key_size > CHANNEL_MAX_LABEL + 1 ||
        !memchr(key + key_size, '\0', MIN(in->tail_size - key_size, CHANNEL_MAX_LABEL + 1)))
        return;
    struct raw_event event = thread_event(in, RAW_LABEL);
    event.label.key = key;
    event.label.value = key[key_size] ? key + key_size : NULL;
    // The main thread stands in for one whose id is unknown, but must not get its labels.
    bool is_stand_in = event.tid == event.pid && in->own_tid != in->image->threads.own_pid;
    if (!is_stand_in && image_thread_set_label(sender(in), key, event.label.value))
        event_emit(in->sink, &event);
    else
        in->image->context->lost[CHANNEL_LOST_OTHER]++;
}

static void emit_region(struct image *image, bool opens, uint64_t time_ns,
                        const struct event_sink *sink)
{
    // The sums so far belong on this side of the boundary.
    if (image->heap)
        heap_ledger_flush(image->heap, sink);
    struct raw_event event = process_event(image, RAW_REGION, time_ns);
    event.region_opens = opens;
    event_emit(sink, &event);
}

static void on_region_start(const struct delivery *in)
{
    if (!in->image->context->is_invited && in->image->open_regions < MAX_OPEN_REGIONS &&
        in->image->open_regions++ == 0)
        emit_region(in->image, true, in->time_ns, in->sink);
}

static void on_region_stop(const struct delivery *in)
{
    if (in->image->open_regions > 0 && --in->image->open_regions == 0)
        emit_region(in->image, false, in->time_ns, in->sink);
}

#define BARE sizeof(struct channel_record)

static const struct handler {
    void (*handle)(const struct delivery *in);
    size_t fixed_size;
    enum channel_feature feature; // 0 if it needs none
} handlers[] = {
    [CHANNEL_MODULE] = {on_module, sizeof(struct channel_module)},
    [CHANNEL_THREAD_START] = {on_thread_start, BARE, CHANNEL_FEATURE_TIMER},
    [CHANNEL_THREAD_END] = {on_thread_end, BARE, CHANNEL_FEATURE_TIMER},
    [CHANNEL_THREAD_NAME] = {on_thread_name, sizeof(struct channel_thread_name),
                             CHANNEL_FEATURE_TIMER},
    [CHANNEL_STARTUP] = {on_startup, sizeof(struct channel_startup), CHANNEL_FEATURE_TIMER},
    [CHANNEL_SAMPLE] = {on_sample, sizeof(struct channel_sample), CHANNEL_FEATURE_TIMER},
    [CHANNEL_ALLOCATION] = {on_allocation, sizeof(struct channel_allocation), CHANNEL_FEATURE_HEAP},
    [CHANNEL_FREE] = {on_free, sizeof(struct channel_free), CHANNEL_FEATURE_HEAP},
    [CHANNEL_OWN_ALLOCATOR] = {on_own_allocator, BARE, CHANNEL_FEATURE_HEAP},
    [CHANNEL_ARC] = {on_arc, sizeof(struct channel_arc), CHANNEL_FEATURE_CALLS},
    [CHANNEL_LABEL] = {on_label, sizeof(struct channel_label)},
    [CHANNEL_REGION_START] = {on_region_start, BARE},
    [CHANNEL_REGION_STOP] = {on_region_stop, BARE},
};

/** False if no library would have written the record. */
static bool deliver(struct image *image, const struct channel_record *record,
                    const struct event_sink *sink)
{
    size_t size = record->words * sizeof(uint64_t);
    const struct handler *handler =
        record->kind < ARRAY_SIZE(handlers) ? &handlers[record->kind] : NULL;
    if (!handler || !handler->handle || size < handler->fixed_size)
        return false;
    if (handler->feature && !has_feature(image, handler->feature))
        return true;
    if (record->time_ns > image->now_ns)
        image->now_ns = monotonic_ns();
    uint64_t time_ns = MIN(MAX(record->time_ns, image->start_ns), image->now_ns);
    handler->handle(
        &(struct delivery){image, record, size - handler->fixed_size, record->tid, time_ns, sink});
    return true;
}

static void read_records(struct image *image, bool writers_gone, const struct event_sink *sink)
{
    uint64_t words[CHANNEL_MAX_RECORD_WORDS];
    struct channel_record *record = (struct channel_record *)words;
    struct channel_reader *reader = &image->reader;
    enum channel_read result;
    channel_read_begin(reader, writers_gone);
    uint64_t released = reader->position;
    while ((result = channel_read(reader, record)) == CHANNEL_READ_RECORD &&
           deliver(image, record, sink)) {
        if (reader->position - released >= WORDS_PER_BATCH) {
            channel_read_release(reader);
            released = reader->position;
        }
    }
    channel_read_release(reader);
    if (result == CHANNEL_READ_EMPTY)
        return;
    image->is_corrupt = true;
    reader->channel->closed = true;
    warn(image,
         "overwrote the memory that it shares with Sonde, so the rest of its run is missing. "
         "Look for a stray write in it.",
         sink);
}

/** How far a count in the channel has moved past `*seen`, which follows it. */
static uint64_t take_step(uint64_t count, uint64_t *seen)
{
    uint64_t step = count > *seen ? MIN(count - *seen, MAX_COUNT_STEP) : 0;
    *seen += step;
    return step;
}

static void report_counts(struct image *image, const struct event_sink *sink)
{
    const struct channel *channel = image->reader.channel;
    VEC_EACH (arc, &image->arcs) {
        struct raw_event event = process_event(image, RAW_ARC, image->now_ns);
        event.arc.key = arc->key;
        event.arc.count = take_step(
            __atomic_load_n(&channel->counters[arc->counter], __ATOMIC_RELAXED), &arc->reported);
        if (event.arc.count)
            event_emit(sink, &event);
    }
    for (size_t loss = 0; loss < CHANNEL_LOSS_COUNT; loss++) {
        struct raw_event event = process_event(image, RAW_LOST, image->now_ns);
        event.lost.samples = take_step(channel->lost[loss], &image->lost[loss]);
        image->context->lost[loss] += event.lost.samples;
        if (loss == CHANNEL_LOST_SAMPLES && event.lost.samples)
            event_emit(sink, &event);
    }
    image->counts_due_ns = image->now_ns + COUNTS_INTERVAL_NS;
}

static void note_progress(struct image *image, uint64_t began_ns)
{
    const struct channel_reader *reader = &image->reader;
    if (reader->position < image->milestone.position)
        return;
    image->complete_ns = reader->position >= reader->limit ? began_ns : image->milestone.time_ns;
    image->milestone.position = reader->limit;
    image->milestone.time_ns = began_ns;
}

uint64_t image_held_ns(const struct image *image)
{
    bool is_behind = image->reader.position < image->reader.limit && !image->is_corrupt;
    return is_behind ? MAX(image->complete_ns, image->start_ns) : 0;
}

uint64_t image_drain(struct image *image, const struct event_sink *sink)
{
    if (image->is_corrupt)
        return 0;
    uint64_t position = image->reader.position;
    uint64_t began_ns = image->now_ns = monotonic_ns();
    read_records(image, false, sink);
    note_progress(image, began_ns);
    if (image->heap)
        heap_ledger_report(image->heap, image->now_ns, false, sink);
    if (image->now_ns >= image->counts_due_ns && !image->is_corrupt)
        report_counts(image, sink);
    return image->reader.position - position;
}

static void read_the_rest(struct image *image, bool writers_gone, const struct event_sink *sink)
{
    image->now_ns = monotonic_ns();
    if (!image->is_corrupt)
        read_records(image, writers_gone, sink);
    if (!image->is_corrupt)
        report_counts(image, sink);
}

/** Ends the regions, and all threads but the main one. */
static void close_image(struct image *image, uint64_t time_ns, const struct event_sink *sink)
{
    if (image->open_regions)
        emit_region(image, false, time_ns, sink);
    if (!has_feature(image, CHANNEL_FEATURE_TIMER))
        return;
    VEC_EACH (entry, &image->threads.by_own_tid.entries) {
        struct raw_event event = process_event(image, RAW_EXIT, time_ns);
        event.tid = image_threads_entry(entry)->tid;
        if (event.tid != event.pid)
            event_emit(sink, &event);
    }
}

void image_finish(struct image *image, bool still_runs, const struct event_sink *sink)
{
    read_the_rest(image, !still_runs, sink);
    if (image->heap)
        heap_ledger_report(image->heap, image->now_ns, true, sink);
    if (still_runs)
        return;
    close_image(image, image->now_ns, sink);
    struct raw_event event = process_event(image, RAW_EXIT, image->now_ns);
    if (has_feature(image, CHANNEL_FEATURE_TIMER))
        event_emit(sink, &event);
}

static void succeed(struct image *image, struct image *previous, const struct event_sink *sink)
{
    read_the_rest(previous, true, sink);
    close_image(previous, image->start_ns, sink);
    image->earlier_clock_ns = previous->reader.channel->main_clock_ns;
    image->heap = TAKE(previous->heap);
    if (image->heap)
        heap_ledger_clear(image->heap, image->start_ns, sink);
}

static void announce(const struct image *image, const struct event_sink *sink)
{
    if (has_feature(image, CHANNEL_FEATURE_TIMER)) {
        // A forked child starts afresh too: it announces its modules again.
        struct raw_event exec = process_event(image, RAW_EXEC, image->start_ns);
        exec.comm = image->name;
        event_emit(sink, &exec);
    } else if (image->context->tells_mappings) {
        // The engine will notice the exec too late to tell the old labels from the new.
        struct raw_event no_labels = process_event(image, RAW_LABEL, image->start_ns);
        event_emit(sink, &no_labels);
    }
}

struct image *image_create(struct image_context *context, pid_t pid,
                           const struct channel_hello *hello, struct channel *channel,
                           struct image *previous, const struct event_sink *sink)
{
    uint64_t now_ns = monotonic_ns();
    struct image *image = xmalloc(sizeof(*image));
    *image = (struct image){
        .context = context,
        .pid = pid,
        .reader = {.channel = channel},
        .start_ns = MIN(hello->time_ns, now_ns),
        .now_ns = now_ns,
        .threads = {.pid = pid,
                    .own_pid = hello->own_pid,
                    .limit = context->is_invited ? MAX_INVITED_THREADS : MAX_THREADS},
        .counts_due_ns = now_ns + COUNTS_INTERVAL_NS};
    copy_name(image->name, hello->name);
    if (previous)
        succeed(image, previous, sink);
    else if (has_feature(image, CHANNEL_FEATURE_HEAP))
        image->heap = heap_ledger_create(pid, context->heap_interval_bytes, &context->last_key);

    announce(image, sink);
    return image;
}

void image_destroy(struct image *image)
{
    if (!image)
        return;
    image_threads_deinit(&image->threads);
    heap_ledger_destroy(image->heap);
    vec_deinit(&image->arcs);
    free(image);
}

bool image_has_open_region(const struct image *image)
{
    return image->open_regions > 0;
}
