#include "capture/bpf/engine.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/bpf/source.h"
#include "capture/perf/open.h"

// Waits still open are reported this often, for the timeline and in case the recorder is killed.
#define WAIT_REPORT_INTERVAL_NS (100 * NS_PER_MS)

static const uint8_t SAMPLER_IMAGE[] = {
#include "capture/bpf/sampler_bpf.h"
};

struct ebpf_engine {
    struct ebpf_source base;
    uint64_t period_ns;
    bool times_waits;
    VEC(int) clock_fds;
    int sweep_link_fd; // borrowed from `base.links`
};

/** One clock per CPU, and not per thread, so that a thread shorter than a period gets its share. */
static struct error *open_clocks(struct ebpf_engine *engine, const struct capture_target *target)
{
    const struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attr),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = engine->period_ns,
        .disabled = 1,
        .exclude_idle = 1,
    };
    int program_fd = ebpf_program_fd(engine->base.object, "on_tick");
    CLEANUP(vec_deinit) u32_vec cpus = {0};
    perf_online_cpus(&cpus);
    VEC_EACH (cpu, &cpus) {
        int fd = perf_open(&attr, -1, (int)*cpu, 0);
        if (fd < 0)
            return perf_explain(errno, target);
        VEC_PUSH(&engine->clock_fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) != 0)
            return error_errno(errno, "cannot attach eBPF to the clock of CPU %u", *cpu);
    }
    return NULL;
}

static struct error *follow_scheduler(struct ebpf_engine *engine)
{
    engine->base.control->short_wait_ns = engine->period_ns;
    TRY(ebpf_source_hook(&engine->base, "on_switch"));
    TRY(ebpf_source_hook(&engine->base, "on_wakeup"));
    TRY(ebpf_source_hook(&engine->base, "sweep_waits"));
    engine->sweep_link_fd = bpf_link__fd(VEC_LAST(&engine->base.links));
    return NULL;
}

static struct error *attach(struct source *source, const struct capture_target *target)
{
    struct ebpf_engine *engine = (struct ebpf_engine *)source;
    TRY(ebpf_source_attach(source, target));
    TRY(open_clocks(engine, target));
    return engine->times_waits ? follow_scheduler(engine) : NULL;
}

/** Runs the sweep over every thread. It writes nothing, so a read ends when it does. */
static void sweep_waits(struct ebpf_engine *engine, enum ebpf_sweep sweep)
{
    engine->base.control->sweep = sweep;
    CLEANUP(close_p) int fd = bpf_iter_create(engine->sweep_link_fd);
    char nothing;
    while (fd >= 0 && read(fd, &nothing, 1) < 0 && (errno == EAGAIN || errno == EINTR))
        continue;
    engine->base.source.wake_ns =
        sweep == EBPF_SWEEP_CLOSE ? 0 : monotonic_ns() + WAIT_REPORT_INTERVAL_NS;
}

static void set_enabled(struct source *source, bool enabled)
{
    struct ebpf_engine *engine = (struct ebpf_engine *)source;
    VEC_EACH (fd, &engine->clock_fds)
        ioctl(*fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    if (!engine->times_waits || engine->base.control->tracks_waits == enabled)
        return;
    engine->base.control->tracks_waits = enabled;
    sweep_waits(engine, enabled ? EBPF_SWEEP_OPEN : EBPF_SWEEP_CLOSE);
}

static void drain(struct source *source, const struct event_sink *sink)
{
    if (source->wake_ns && monotonic_ns() >= source->wake_ns)
        sweep_waits((struct ebpf_engine *)source, EBPF_SWEEP_REPORT);
    ebpf_source_drain(source, sink);
}

static void finish(struct source *source, const struct event_sink *sink)
{
    set_enabled(source, false);
    ebpf_source_drain(source, sink);
}

static void destroy(struct source *source)
{
    struct ebpf_engine *engine = (struct ebpf_engine *)source;
    VEC_EACH (fd, &engine->clock_fds)
        close(*fd);
    vec_deinit(&engine->clock_fds);
    ebpf_source_deinit(&engine->base);
    free(engine);
}

static const struct source_ops OPS = {
    .name = "bpf",
    .attach = attach,
    .set_enabled = set_enabled,
    .drain = drain,
    .finish = finish,
    .review = ebpf_source_review,
    .unwound = ebpf_source_unwound,
    .destroy = destroy,
};

struct error *ebpf_engine_create(const struct capture_options *options, struct source **out)
{
    static const char *const cpu_programs[] = {"on_tick", NULL};
    static const char *const wall_programs[] = {"on_tick", "on_switch", "on_wakeup", "sweep_waits",
                                                NULL};
    const struct ebpf_source_options source_options = {
        .ops = &OPS,
        .image = {SAMPLER_IMAGE, sizeof(SAMPLER_IMAGE)},
        .programs = options->wall ? wall_programs : cpu_programs,
        .target_kind = options->target.kind,
        .metrics = &raw_metric_cpu,
        .metric_count = 1,
    };
    struct ebpf_engine *engine = xcalloc(1, sizeof(*engine));
    engine->period_ns = sampling_period_ns(options->frequency_hz);
    engine->times_waits = options->wall;
    struct error *err = ebpf_source_init(&engine->base, &source_options);
    if (err)
        destroy(&engine->base.source);
    else
        *out = &engine->base.source;
    return err;
}
