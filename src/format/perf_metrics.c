#include "format/perf_metrics.h"

#include "base/text.h"
#include "capture/perf/event_names.h"
#include "format/span.h"
#include "profile/metric.h"

#define MODIFIERS "ukhIGHpPSDWebR"

static struct span bare_name(const char *event)
{
    CLEANUP(free_p) char *start = xstrndup(event, strcspn(event, ":/"));
    struct perf_event_kind kind;
    CLEANUP(error_destroy_p) struct error *unknown = perf_event_parse(start, &kind);
    if (!unknown)
        return (struct span){event, strlen(start)};
    const char *colon = strrchr(event, ':');
    bool has_modifiers = colon && colon > event && !colon[1 + strspn(colon + 1, MODIFIERS)];
    return has_modifiers ? span_between(event, colon) : span_of(event);
}

bool perf_name_is_clock(const char *event)
{
    struct span name = bare_name(event);
    return span_is(name, "cpu-clock") || span_is(name, "task-clock");
}

void perf_shorten_metric_names(struct profile *profile)
{
    CLEANUP(vec_deinit) u32_vec names = {0};
    CLEANUP(map_deinit) struct map uses = {0};
    string_id cpu = profile_string(profile, METRIC_CPU);
    VEC_EACH (metric, &profile->metrics) {
        struct span bare = bare_name(profile_text(profile, metric->name));
        bool is_cpu = text_equal(profile_text(profile, metric->unit), UNIT_NANOSECONDS) &&
                      !map_find(&uses, cpu);
        VEC_PUSH(&names, is_cpu ? cpu : profile_string_n(profile, bare.text, bare.length));
        ++*map_slot(&uses, VEC_LAST(&names));
    }
    for (size_t i = 0; i < names.count; i++)
        if (*map_slot(&uses, names.items[i]) == 1)
            profile->metrics.items[i].name = names.items[i];
}

bool perf_names_are_alike(const char *first, const char *second)
{
    struct span a = bare_name(first), b = bare_name(second);
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

void perf_renumber_metrics(struct profile *profile, const metric_id *new_ids)
{
    struct metric moved[MAX_METRICS];
    size_t count = 0;
    for (size_t id = profile->metrics.count; id-- > 0;) {
        moved[new_ids[id]] = profile->metrics.items[id];
        count = MAX(count, new_ids[id] + 1);
    }
    profile->metrics.count = 0;
    for (size_t id = 0; id < count; id++)
        VEC_PUSH(&profile->metrics, moved[id]);
    VEC_EACH (sample, &profile->samples)
        sample->metric = new_ids[sample->metric];
}
