#include "capture/engines.h"

#include "capture/bpf/engine.h"
#include "capture/perf/engine.h"
#include "capture/perf/sideband.h"
#include "capture/runtime/source.h"

const struct engine engines[] = {
    {.name = "bpf",
     .create = ebpf_engine_create,
     .gives = "kernel frames, stacks of any depth and true shares for short threads, at less cost",
     .needs_sideband = true,
     .takes_events = true,
     .times_waits = true},
    {.name = "perf",
     .create = perf_engine_create,
     .gives = "any rate, static programs and hardware events, with no signals or stops",
     .needs_sideband = true,
     .takes_events = true},
    {.name = "timer", .create = timer_engine_create, .gives = "sampling that never stops a thread"},
    {0},
};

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
    if (engine->create != timer_engine_create)
        TRY(capture_add(capture,
                        engine->needs_sideband ? runtime_source_create
                                               : runtime_source_create_with_mappings,
                        options));
    return NULL;
}
