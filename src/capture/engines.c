#include "capture/engines.h"

#include <string.h>

#include "capture/bpf/engine.h"
#include "capture/perf/engine.h"
#include "capture/perf/sideband.h"
#include "capture/ptrace/engine.h"
#include "capture/runtime/source.h"
#include "capture/wait_source.h"

const struct engine engines[] = {
    {.name = "bpf",
     .create = ebpf_engine_create,
     .gives = "kernel frames, far deeper stacks and true shares for short threads, at less cost",
     .needs_sideband = true,
     .takes_events = true,
     .times_waits = true},
    {.name = "perf",
     .create = perf_engine_create,
     .gives = "any rate, static programs and hardware events, with no signals or stops",
     .needs_sideband = true,
     .takes_events = true},
    {.name = "timer",
     .create = timer_engine_create,
     .gives = "every thread of a dynamically linked command, short ones too, without stopping any",
     .caveat = "it samples on the kernel's tick, and uses one real-time signal"},
    {.name = "ptrace",
     .create = ptrace_engine_create,
     .gives = "static programs and running processes, without perf events",
     .caveat = "it stops threads for a moment, which can interrupt a wait"},
    {0},
};

const struct engine *engine_find(const char *name)
{
    const struct engine *engine = engines;
    while (engine->name && strcmp(engine->name, name) != 0)
        engine++;
    return engine->name ? engine : NULL;
}

static struct error *take_own_source(const struct capture_options *options, struct source **out)
{
    *out = options->own_source;
    return NULL;
}

const struct engine own_engine = {
    .name = "bpf", .create = take_own_source, .needs_sideband = true, .takes_events = true};

struct error *engine_add_sources(const struct engine *engine, const struct capture_options *options,
                                 struct capture *capture)
{
    if (options->event_count && !engine->takes_events)
        return error_hint(
            error_new(ERROR_USAGE, "the %s engine samples only CPU time", engine->name),
            "-e needs the bpf or the perf engine");
    TRY(capture_add(capture, engine->create, options));
    if (engine->needs_sideband)
        TRY(capture_add(capture, perf_sideband_create, options));
    if (options->wall && !engine->times_waits) {
        TRY(capture_add(capture, wait_source_create, options));
        const source_vec *sources = capture_sources(capture);
        VEC_LAST(sources)->user_only = sources->items[0]->user_only && !options->event_count;
    }
    if (engine->create != timer_engine_create)
        TRY(capture_add(capture,
                        engine->needs_sideband ? runtime_source_create
                                               : runtime_source_create_with_mappings,
                        options));
    return NULL;
}
