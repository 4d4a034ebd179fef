#include "profile/metric.h"

#include "base/text.h"

static struct metric_view stored_view(const struct profile *profile, metric_id id)
{
    const struct metric *metric = &profile->metrics.items[id];
    return (struct metric_view){.name = profile_text(profile, metric->name),
                                .unit = profile_text(profile, metric->unit),
                                .flags = metric->flags,
                                .first = id,
                                .second = id};
}

static bool find_stored(const struct profile *profile, const char *name, metric_id *id)
{
    for (*id = 0; *id < profile->metrics.count; ++*id)
        if (text_equal(stored_view(profile, *id).name, name))
            return true;
    return false;
}

void profile_metric_views(const struct profile *profile, metric_view_vec *views)
{
    metric_id unused;
    struct metric_view wall = {.name = METRIC_WALL, .unit = UNIT_NANOSECONDS};
    if (find_stored(profile, METRIC_CPU, &wall.first) &&
        find_stored(profile, METRIC_OFF_CPU, &wall.second) &&
        !find_stored(profile, METRIC_WALL, &unused))
        VEC_PUSH(views, wall);
    for (metric_id id = 0; id < profile->metrics.count; id++)
        VEC_PUSH(views, stored_view(profile, id));
    if (profile->metrics.count && !find_stored(profile, METRIC_SAMPLES, &unused)) {
        struct metric_view samples = stored_view(profile, 0);
        samples.name = METRIC_SAMPLES;
        samples.unit = UNIT_COUNT;
        samples.counts = true;
        VEC_PUSH(views, samples);
    }
}

struct error *profile_metric_view(const struct profile *profile, const char *name,
                                  struct metric_view *view)
{
    CLEANUP(vec_deinit) metric_view_vec views = {0};
    CLEANUP(buffer_deinit) struct buffer names = {0};
    profile_metric_views(profile, &views);
    VEC_EACH (offered, &views) {
        if (!name || text_equal(offered->name, name)) {
            *view = *offered;
            return NULL;
        }
        buffer_printf(&names, "%s%s", names.size ? ", " : "", offered->name);
    }
    if (!views.count)
        return error_new(ERROR_NOT_FOUND, "the profile is empty: it has no metrics");
    return error_new(ERROR_NOT_FOUND, "the profile has no metric '%s'; it has %s", name,
                     buffer_text(&names));
}

struct metric_total profile_total(const struct profile *profile, const struct metric_view *view)
{
    struct metric_total total = {0};
    VEC_EACH (sample, &profile->samples) {
        total.value += metric_view_value(view, sample);
        total.count += metric_view_has(view, sample) ? sample->count : 0;
    }
    return total;
}

static bool add_fits(uint64_t *total, uint64_t amount)
{
    return !__builtin_add_overflow(*total, amount, total) && *total <= INT64_MAX;
}

struct error *profile_check_totals(const struct profile *profile)
{
    if (profile->metrics.count > MAX_METRICS)
        return error_new(ERROR_LIMIT, "more than the limit of %d metrics", MAX_METRICS);
    uint64_t weight = 0;
    uint64_t count = 0;
    uint64_t calls = 0;
    uint64_t cost = 0;
    bool fits = true;
    VEC_EACH (sample, &profile->samples)
        fits &= add_fits(&weight, sample->weight) && add_fits(&count, sample->count) &&
                sample->time_ns <= INT64_MAX;
    VEC_EACH (arc, &profile->arcs)
        fits &= add_fits(&calls, arc->calls) && add_fits(&cost, arc->cost);
    return fits ? NULL : error_new(ERROR_LIMIT, "its values add up to more than the limit of 2^63");
}

/** For a snapshot's sample, the latest time seen so far of its metric and process. */
static uint64_t *latest_snapshot(const struct profile *profile, struct map *latest,
                                 const struct sample *sample)
{
    if (!(profile->metrics.items[sample->metric].flags & METRIC_SNAPSHOT))
        return NULL;
    return map_slot(latest, pair_key(sample->metric, profile->threads.items[sample->thread].pid));
}

void profile_keep_last_snapshots(struct profile *profile)
{
    CLEANUP(map_deinit) struct map latest = {0};
    VEC_EACH (sample, &profile->samples) {
        uint64_t *time_ns = latest_snapshot(profile, &latest, sample);
        if (time_ns)
            *time_ns = MAX(*time_ns, sample->time_ns);
    }
    if (!latest.entries.count)
        return;
    size_t kept = 0;
    VEC_EACH (sample, &profile->samples) {
        const uint64_t *time_ns = latest_snapshot(profile, &latest, sample);
        if (!time_ns || *time_ns == sample->time_ns)
            profile->samples.items[kept++] = *sample;
    }
    profile->samples.count = kept;
}
