#include "capture/perf/event_names.h"

#include <linux/perf_event.h>

#include "base/memory.h"
#include "base/text.h"

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
} named_events[] = {
    {"cycles", HARDWARE(CPU_CYCLES)},
    {"cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", HARDWARE(INSTRUCTIONS)},
    {"cache-references", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", HARDWARE(CACHE_MISSES)},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES)},
    {"cpu-clock", SOFTWARE(CPU_CLOCK)},
    {"task-clock", SOFTWARE(TASK_CLOCK)},
    {"page-faults", SOFTWARE(PAGE_FAULTS)},
    {"faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES)},
    {"cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS)},
};

static const char *const caches[PERF_COUNT_HW_CACHE_MAX] = {
    [PERF_COUNT_HW_CACHE_L1D] = "L1-dcache-", [PERF_COUNT_HW_CACHE_L1I] = "L1-icache-",
    [PERF_COUNT_HW_CACHE_LL] = "LLC-",        [PERF_COUNT_HW_CACHE_DTLB] = "dTLB-",
    [PERF_COUNT_HW_CACHE_ITLB] = "iTLB-",     [PERF_COUNT_HW_CACHE_BPU] = "branch-",
    [PERF_COUNT_HW_CACHE_NODE] = "node-",
};

static const char
    *const cache_outcomes[PERF_COUNT_HW_CACHE_OP_MAX][PERF_COUNT_HW_CACHE_RESULT_MAX] = {
        [PERF_COUNT_HW_CACHE_OP_READ] = {"loads", "load-misses"},
        [PERF_COUNT_HW_CACHE_OP_WRITE] = {"stores", "store-misses"},
        [PERF_COUNT_HW_CACHE_OP_PREFETCH] = {"prefetches", "prefetch-misses"},
};

// How a cache event's config is packed: perf_event_open(2).
enum {
    CACHE_OPERATION_SHIFT = 8,
    CACHE_RESULT_SHIFT = 16
};

static bool parse_cache_event(const char *name, struct perf_event_kind *kind)
{
    uint64_t cache = 0;
    while (cache < ARRAY_SIZE(caches) && !text_starts_with(name, caches[cache]))
        cache++;
    if (cache == ARRAY_SIZE(caches))
        return false;
    for (uint64_t operation = 0; operation < PERF_COUNT_HW_CACHE_OP_MAX; operation++) {
        for (uint64_t result = 0; result < PERF_COUNT_HW_CACHE_RESULT_MAX; result++) {
            if (!text_equal(name + strlen(caches[cache]), cache_outcomes[operation][result]))
                continue;
            kind->type = PERF_TYPE_HW_CACHE;
            kind->config =
                cache | operation << CACHE_OPERATION_SHIFT | result << CACHE_RESULT_SHIFT;
            return true;
        }
    }
    return false;
}

static bool parse_raw_event(const char *name, struct perf_event_kind *kind)
{
    if (name[0] != 'r' || !name[1] || name[1 + strspn(name + 1, "0123456789abcdefABCDEF")])
        return false;
    kind->type = PERF_TYPE_RAW;
    kind->config = strtoull(name + 1, NULL, 16);
    return true;
}

struct error *perf_event_parse(const char *name, struct perf_event_kind *kind)
{
    *kind = (struct perf_event_kind){.user_only = text_ends_with(name, ":u")};
    CLEANUP(free_p)
    char *bare = xstrndup(name, strlen(name) - (kind->user_only ? strlen(":u") : 0));
    for (size_t i = 0; i < ARRAY_SIZE(named_events); i++) {
        if (text_equal(bare, named_events[i].name)) {
            kind->type = named_events[i].type;
            kind->config = named_events[i].config;
            return NULL;
        }
    }
    if (parse_cache_event(bare, kind) || parse_raw_event(bare, kind))
        return NULL;
    return error_hint(error_new(ERROR_USAGE, "there is no event named %s", name),
                      "use one of perf's names, such as cpu-clock, page-faults, context-switches, "
                      "cycles, instructions, cache-misses, branch-misses or LLC-load-misses");
}

bool perf_event_is_clock(const struct perf_event_kind *kind)
{
    return kind->type == PERF_TYPE_SOFTWARE &&
           (kind->config == PERF_COUNT_SW_CPU_CLOCK || kind->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool perf_event_is_kernel_only(const struct perf_event_kind *kind)
{
    return kind->type == PERF_TYPE_SOFTWARE && (kind->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                kind->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}
