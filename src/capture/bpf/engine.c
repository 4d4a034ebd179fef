#include "capture/bpf/engine.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/bpf/source.h"
#include "capture/bpf/triggers.h"

#define SLOTS_PER_CPU 2         // a counter's interrupt may come during a switch
#define MIN_RING_SIZE (8 * MIB) // several copies of the deepest stack

static const uint8_t SAMPLER_IMAGE[] = {
#include "capture/bpf/sampler_bpf.h"
};

struct ebpf_engine {
    struct ebpf_source base;
    bool times_waits;
    struct ebpf_triggers triggers;
    int sweep_link_fd; // borrowed from `base.links`
};

static struct error *follow_scheduler(struct ebpf_engine *engine)
{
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
    int program_fd = ebpf_program_fd(engine->base.object, "on_tick");
    TRY(ebpf_triggers_open(&engine->triggers, program_fd, target));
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
        sweep == EBPF_SWEEP_CLOSE ? 0 : monotonic_ns() + EBPF_LONG_WAIT_NS;
}

static void set_enabled(struct source *source, bool enabled)
{
    struct ebpf_engine *engine = (struct ebpf_engine *)source;
    ebpf_triggers_set_enabled(&engine->triggers, enabled);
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
    ebpf_triggers_deinit(&engine->triggers);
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

static struct error *init(struct ebpf_engine *engine, const struct capture_options *options)
{
    static const char *const cpu_programs[] = {"on_tick", NULL};
    static const char *const wall_programs[] = {"on_tick", "on_switch", "on_wakeup", "sweep_waits",
                                                NULL};
    engine->times_waits = options->wall;
    const struct ebpf_source_options source_options = {
        .ops = &OPS,
        .image = {SAMPLER_IMAGE, sizeof(SAMPLER_IMAGE), SLOTS_PER_CPU, MIN_RING_SIZE},
        .programs = options->wall ? wall_programs : cpu_programs,
        .target_kind = options->target.kind,
    };
    TRY(ebpf_source_init(&engine->base, &source_options));
    engine->base.control->period_ns = sampling_period_ns(options->frequency_hz);
    TRY(ebpf_triggers_plan(&engine->triggers, options));
    engine->base.decoder = ebpf_decoder_create(engine->triggers.metrics.items);
    engine->base.source.user_only = engine->triggers.triggers.items[0].attr.exclude_kernel;
    return NULL;
}

struct error *ebpf_engine_create(const struct capture_options *options, struct source **out)
{
    struct ebpf_engine *engine = xcalloc(1, sizeof(*engine));
    struct error *err = init(engine, options);
    if (err)
        destroy(&engine->base.source);
    else
        *out = &engine->base.source;
    return err;
}
