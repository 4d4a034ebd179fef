#include "capture/perf/sideband.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#include "capture/perf/decode.h"
#include "capture/perf/stream.h"

#define RING_SIZE (256 * KIB)
#define SMALL_RING_SIZE (64 * KIB) // leaves an ordinary user's locked memory to the samples
#define WAKEUP_BYTES (2 * KIB)     // files are best opened while their process lasts
#define MIN_RING_SIZE (16 * KIB)

struct sideband {
    struct source source;
    struct perf_stream stream;
};

static struct perf_event_attr sideband_attr(void)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attr),
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SIDEBAND_FIELDS,
        .sample_id_all = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .mmap = 1,
        .mmap2 = 1,
        .build_id = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .wakeup_watermark = WAKEUP_BYTES,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    // Build IDs in mapping records came with Linux 5.12.
    if (perf_probe(&attr) == EINVAL)
        attr.build_id = 0;
    return attr;
}

static struct error *attach(struct source *source, const struct capture_target *target)
{
    struct sideband *sideband = (struct sideband *)source;
    struct perf_event_attr attr = sideband_attr();
    struct perf_stream_options options = {
        .attrs = &attr,
        .attr_count = 1,
        .ring_size = geteuid() == 0 ? RING_SIZE : SMALL_RING_SIZE,
        .min_ring_size = MIN_RING_SIZE,
    };
    // A process may join a cgroup with its code mapped already. Also, beside none but a cgroup's
    // events, some kernels never start a clock that is for the whole CPU.
    const struct capture_target system = {TARGET_SYSTEM};
    TRY(perf_stream_open(&sideband->stream, &options,
                         target->kind == TARGET_CGROUP ? &system : target));
    source->poll_fd = sideband->stream.poll_fd;
    return NULL;
}

static void emit_record(void *sink, const void *record, size_t size)
{
    struct raw_event event;
    if (perf_decode_sideband(record, size, &event))
        event_emit(sink, &event);
}

static void drain(struct source *source, const struct event_sink *sink)
{
    struct event_sink destination = *sink;
    perf_stream_read(&((struct sideband *)source)->stream, emit_record, &destination);
}

static void destroy(struct source *source)
{
    perf_stream_deinit(&((struct sideband *)source)->stream);
    free(source);
}

struct error *perf_sideband_create(const struct capture_options *options, struct source **out)
{
    static const struct source_ops ops = {
        .name = "side-band", .attach = attach, .drain = drain, .destroy = destroy};
    (void)options;
    struct sideband *sideband = xmalloc(sizeof(*sideband));
    *sideband = (struct sideband){{.ops = &ops, .poll_fd = -1}, PERF_STREAM_INIT};
    *out = &sideband->source;
    return NULL;
}
