#include "capture/perf/engine.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "capture/perf/alternate_stack.h"
#include "capture/perf/decode.h"
#include "capture/perf/event_names.h"
#include "capture/perf/readings.h"
#include "capture/perf/regs_x86_64.h"
#include "capture/procfs.h"

// Each sample takes its full 64 KiB of a ring, however little of the stack is in use.
#define STACK_COPY_BYTES 65528
#define RING_SIZE (4 * MIB)
#define MIN_RING_SIZE (128 * KIB)
#define ALL_RINGS_SIZE (128 * MIB)

#define RESCALE_INTERVAL_NS (100 * NS_PER_MS)
#define HANDLER_SILENCE_NS (250 * NS_PER_MS)
#define HELD_RECHECK_NS (5 * NS_PER_MS)

// A thread's first sample comes a whole period into its life, so short threads get none. When
// this many end within the window, with few samples for each, new threads are sampled faster.
#define CHURN_WINDOW_NS (2 * NS_PER_SECOND)
enum {
    CHURN_THREAD_COUNT = 16,
    CHURN_MOST_SAMPLES = 5 * CHURN_THREAD_COUNT,
    CHURN_RATE_FACTOR = 10
};

struct sampled_event {
    struct raw_metric metric;
    bool is_clock;
    double scale; // for multiplexing
};

struct perf_engine {
    struct source source;
    VEC(struct perf_event_attr) attrs;
    VEC(struct sampled_event) events; // in step with `attrs`
    struct perf_stream stream;
    struct map event_of_id;
    const struct event_sink *sink; // during a drain
    uint64_t rescale_ns;
    uint64_t lost; // as the rings have told
    struct alternate_stacks alternate_stacks;
    uint64_t kernel_pcs[PERF_MAX_RECORD_SIZE / sizeof(uint64_t)];

    struct {
        bool watching;
        uint64_t window_start_ns;
        unsigned ended_threads;
        unsigned samples;
        uint64_t period_ns;       // the faster one
        _Atomic uint64_t from_ns; // when it took effect, or 0
    } churn;
};

static struct perf_event_attr sampling_attr(const struct perf_event_kind *kind, uint32_t rate_hz)
{
    bool is_clock = perf_event_is_clock(kind);
    return (struct perf_event_attr){
        .type = kind->type,
        .size = sizeof(struct perf_event_attr),
        .config = kind->config,
        .freq = !is_clock,
        .sample_period = is_clock ? sampling_period_ns(rate_hz) : rate_hz,
        .sample_type = PERF_SAMPLE_FIELDS,
        .read_format = perf_readings_format(),
        .sample_regs_user = perf_regs_mask(),
        .sample_stack_user = STACK_COPY_BYTES,
        .disabled = 1,
        .exclude_kernel = kind->user_only,
        .exclude_callchain_kernel = kind->user_only,
        .exclude_callchain_user = 1,
        .exclude_hv = 1,
        .exclude_idle = is_clock,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static struct error *add_event(struct perf_engine *engine, const char *name, uint32_t rate_hz,
                               const struct capture_target *target)
{
    struct perf_event_kind kind;
    TRY(perf_event_parse(name, &kind));
    struct perf_event_attr attr = sampling_attr(&kind, rate_hz);
    int failure = perf_probe(&attr);
    if (failure == EACCES || failure == EPERM) {
        kind.user_only = true;
        attr = sampling_attr(&kind, rate_hz);
        failure = perf_probe(&attr);
    }
    TRY(perf_explain_missing_counter(failure, name));
    if (failure)
        return perf_explain(failure, target);
    if (kind.user_only && perf_event_is_kernel_only(&kind))
        return error_hint(error_new(ERROR_UNSUPPORTED, "%s happen only in the kernel", name),
                          "use sudo, or see where threads wait with --wall");

    struct sampled_event event = {{.name = name}, perf_event_is_clock(&kind), .scale = 1};
    if (event.is_clock)
        event.metric = raw_metric_cpu;
    VEC_EACH (other, &engine->events)
        if (strcmp(other->metric.name, event.metric.name) == 0)
            return error_new(ERROR_USAGE, "%s is asked for twice", event.metric.name);
    engine->source.user_only |= kind.user_only;
    VEC_PUSH(&engine->events, event);
    VEC_PUSH(&engine->attrs, attr);
    return NULL;
}

static struct error *attach(struct source *source, const struct capture_target *target)
{
    struct perf_engine *engine = (struct perf_engine *)source;
    struct perf_stream_options options = {engine->attrs.items, engine->attrs.count, RING_SIZE,
                                          MIN_RING_SIZE, engine->churn.watching};
    size_t cpu_count = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    while (options.ring_size > MIN_RING_SIZE && options.ring_size * cpu_count > ALL_RINGS_SIZE)
        options.ring_size /= 2;
    TRY(perf_stream_open(&engine->stream, &options, target));
    VEC_EACH (descriptor, &engine->stream.descriptors)
        *map_slot(&engine->event_of_id, descriptor->id) = descriptor->attr_index;
    engine->churn.watching &= !engine->stream.follows_cpus;
    source->poll_fd = engine->stream.poll_fd;
    source->filters_cgroup = engine->stream.filters_cgroup;
    return NULL;
}

static void set_enabled(struct source *source, bool enabled)
{
    perf_stream_set_enabled(&((struct perf_engine *)source)->stream, enabled);
}

static void complete_sample(struct perf_engine *engine, struct raw_event *event,
                            const struct sampled_event *sampled, bool inherited)
{
    struct raw_sample *sample = &event->sample;
    struct raw_value *value = &sample->values[0];
    value->metric = &sampled->metric;
    value->weight = (uint64_t)((double)value->weight * sampled->scale);
    // A clock whose period is changed goes on reporting its first one.
    uint64_t faster_from_ns = engine->churn.from_ns;
    if (!inherited && faster_from_ns && event->time_ns > faster_from_ns)
        value->weight = engine->churn.period_ns;

    for (uint32_t i = 0; i < sample->kernel_pc_count; i++)
        engine->kernel_pcs[i] = sample->kernel_pcs[i] - (i > 0);
    sample->kernel_pcs = engine->kernel_pcs;
}

static void emit_record(void *context, const void *record, size_t size)
{
    struct perf_engine *engine = context;
    struct raw_event event;
    struct perf_sample_origin origin;
    if (!perf_decode_sample(record, size, &event, &origin))
        return;
    if (event.kind == RAW_SAMPLE) {
        const uint64_t *index = map_find(&engine->event_of_id, origin.id);
        if (!index)
            return;
        complete_sample(engine, &event, &engine->events.items[*index], origin.inherited);
    }
    engine->lost += event.kind == RAW_LOST ? event.lost.samples : 0;
    if (event.kind == RAW_SAMPLE)
        alternate_stacks_emit(&engine->alternate_stacks, &event, engine->sink);
    else
        event_emit(engine->sink, &event);
}

static void drain(struct source *source, const struct event_sink *sink)
{
    struct perf_engine *engine = (struct perf_engine *)source;
    uint64_t now_ns = monotonic_ns();
    if (now_ns >= engine->rescale_ns) {
        engine->rescale_ns = now_ns + RESCALE_INTERVAL_NS;
        for (uint32_t i = 0; i < engine->attrs.count; i++)
            if (engine->attrs.items[i].type != PERF_TYPE_SOFTWARE)
                engine->events.items[i].scale = perf_readings_scale(&engine->stream, i);
    }
    engine->sink = sink;
    perf_stream_read(&engine->stream, emit_record, engine);
    bool follows_handler =
        alternate_stacks_expire(&engine->alternate_stacks, now_ns - HANDLER_SILENCE_NS, sink);
    source->wake_ns = follows_handler ? now_ns + HELD_RECHECK_NS : 0;
}

static void finish(struct source *source, const struct event_sink *sink)
{
    struct perf_engine *engine = (struct perf_engine *)source;
    alternate_stacks_expire(&engine->alternate_stacks, UINT64_MAX, sink);
    // A ring tells of a loss only with its next record, which may never come.
    uint64_t lost = perf_readings_lost(&engine->stream);
    if (lost > engine->lost)
        event_emit(sink, &(struct raw_event){.kind = RAW_LOST,
                                             .time_ns = monotonic_ns(),
                                             .lost.samples = lost - engine->lost});
}

/** Raises the rate once threads come and go. */
static bool review(struct source *source, struct raw_event *event, const struct code_finder *code)
{
    (void)code;
    struct perf_engine *engine = (struct perf_engine *)source;
    if (!engine->churn.watching)
        return true;
    engine->churn.samples += event->kind == RAW_SAMPLE;
    if (event->kind != RAW_EXIT)
        return true;
    if (event->time_ns - engine->churn.window_start_ns > CHURN_WINDOW_NS ||
        engine->churn.samples > CHURN_MOST_SAMPLES) {
        engine->churn.window_start_ns = event->time_ns;
        engine->churn.ended_threads = engine->churn.samples = 0;
    }
    if (++engine->churn.ended_threads < CHURN_THREAD_COUNT)
        return true;
    engine->churn.watching = false;
    engine->churn.from_ns = monotonic_ns();
    VEC_EACH (descriptor, &engine->stream.descriptors)
        ioctl(descriptor->fd, PERF_EVENT_IOC_PERIOD, &engine->churn.period_ns);
    return true;
}

static void destroy(struct source *source)
{
    struct perf_engine *engine = (struct perf_engine *)source;
    perf_stream_deinit(&engine->stream);
    alternate_stacks_deinit(&engine->alternate_stacks);
    map_deinit(&engine->event_of_id);
    vec_deinit(&engine->attrs);
    vec_deinit(&engine->events);
    free(engine);
}

struct error *perf_engine_create(const struct capture_options *options, struct source **out)
{
    static const struct source_ops ops = {.name = "perf",
                                          .attach = attach,
                                          .set_enabled = set_enabled,
                                          .drain = drain,
                                          .finish = finish,
                                          .review = review,
                                          .destroy = destroy};
    struct perf_engine *engine = xcalloc(1, sizeof(*engine));
    engine->source = (struct source){.ops = &ops, .poll_fd = -1};
    engine->stream = PERF_STREAM_INIT;
    uint32_t limit_hz = perf_highest_rate_hz();
    uint32_t rate_hz = MIN(options->frequency_hz, limit_hz);
    engine->source.tick_hz = limit_hz;
    engine->churn.watching = options->frequency_is_default && !options->event_count;
    engine->churn.period_ns = sampling_period_ns(MIN(rate_hz * CHURN_RATE_FACTOR, limit_hz));

    struct error *err =
        options->event_count ? NULL : add_event(engine, "cpu-clock", rate_hz, &options->target);
    for (size_t i = 0; !err && i < options->event_count; i++)
        err = add_event(engine, options->events[i], rate_hz, &options->target);
    if (err)
        destroy(&engine->source);
    else
        *out = &engine->source;
    return err;
}
