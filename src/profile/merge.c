#include "profile/merge.h"

#include "base/text.h"
#include "profile/facts.h"
#include "profile/metric.h"

static char *metric_names(const struct profile *profile)
{
    struct buffer names = {0};
    VEC_EACH (metric, &profile->metrics)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", profile_text(profile, metric->name));
    return buffer_release(&names);
}

static struct error *merge_metrics(struct importer *importer)
{
    struct profile *into = importer->into;
    const struct profile *from = importer->from;
    CLEANUP(free_p) char *ours = metric_names(into);
    size_t known = into->metrics.count;
    bool shared = !known || !from->metrics.count;
    for (metric_id id = 0; id < from->metrics.count; id++) {
        struct metric theirs = from->metrics.items[id];
        metric_id merged = import_metric(importer, id);
        struct metric *metric = &into->metrics.items[merged];
        if (metric->unit != import_string(importer, theirs.unit))
            return error_new(ERROR_USAGE, "one measures %s in %s, the other in %s",
                             profile_text(from, theirs.name), profile_text(into, metric->unit),
                             profile_text(from, theirs.unit));
        metric->flags &= theirs.flags | ~(uint32_t)METRIC_EXACT;
        shared |= merged < known;
    }
    CLEANUP(free_p) char *theirs = metric_names(from);
    return shared ? NULL
                  : error_new(ERROR_USAGE, "they share no metric: one has %s, the other %s", ours,
                              theirs);
}

/** Puts `into` on the earlier clock, and returns how much later `from` starts. */
static uint64_t align_clocks(struct profile *into, const struct profile *from)
{
    if (!into->start_ns)
        into->start_ns = from->start_ns;
    if (from->start_ns && from->start_ns < into->start_ns) {
        uint64_t shift = into->start_ns - from->start_ns;
        VEC_EACH (sample, &into->samples)
            sample->time_ns += shift;
        VEC_EACH (point, &into->gauges)
            point->time_ns += shift;
        into->start_ns = from->start_ns;
        into->duration_ns += shift;
    }
    uint64_t offset = from->start_ns ? from->start_ns - into->start_ns : 0;
    into->duration_ns = MAX(into->duration_ns, offset + from->duration_ns);
    return offset;
}

static void merge_statements(struct profile *into, const struct profile *from)
{
    VEC_EACH (fact, &from->facts)
        if (!profile_fact(into, profile_text(from, fact->key)))
            profile_set_fact(into, profile_text(from, fact->key), profile_text(from, fact->value));
    VEC_EACH (counter, &from->counters)
        profile_add_to_counter(into, profile_text(from, counter->key), counter->value);
    VEC_EACH (warning, &from->warnings)
        profile_warn(into, "%s", profile_text(from, *warning));
}

static void merge_rows(struct importer *importer, uint64_t offset_ns)
{
    struct profile *into = importer->into;
    VEC_EACH (sample, &importer->from->samples) {
        profile_add_sample(into, import_sample(importer, *sample));
        VEC_LAST(&into->samples).time_ns += offset_ns;
    }
    VEC_EACH (arc, &importer->from->arcs) {
        bool has_metric = arc->metric < importer->from->metrics.count;
        VEC_PUSH(&into->arcs, {.caller = import_frame(importer, arc->caller),
                               .callee = import_function(importer, arc->callee),
                               .calls = arc->calls,
                               .cost = arc->cost,
                               .metric = has_metric ? import_metric(importer, arc->metric) : 0});
    }
    VEC_EACH (point, &importer->from->gauges)
        VEC_PUSH(&into->gauges, {.time_ns = point->time_ns + offset_ns,
                                 .value = point->value,
                                 .name = import_string(importer, point->name),
                                 .pid = point->pid});
    VEC_EACH (line, &importer->from->source_lines) {
        string_id file = import_string(importer, line->file);
        profile_set_source_line(into, file, line->line, import_string(importer, line->text));
    }
}

/** Two runs may share a PID. Giving their snapshots one time keeps either from replacing the other.
 */
static void level_snapshots(struct profile *profile)
{
    VEC_EACH (sample, &profile->samples)
        if (profile->metrics.items[sample->metric].flags & METRIC_SNAPSHOT)
            sample->time_ns = profile->duration_ns;
}

struct error *profile_merge(struct profile *into, const struct profile *from)
{
    CLEANUP(importer_deinit) struct importer importer;
    importer_init(&importer, into, from);
    TRY(merge_metrics(&importer));
    merge_rows(&importer, align_clocks(into, from));
    merge_statements(into, from);
    level_snapshots(into);
    into->stacks_estimated |= from->stacks_estimated;
    return profile_check_totals(into);
}

static bool same_subject(const struct sample *a, const struct sample *b)
{
    return a->stack == b->stack && a->thread == b->thread && a->labels == b->labels &&
           a->metric == b->metric;
}

void profile_sum_samples(struct profile *profile)
{
    CLEANUP(hash_index_deinit) struct hash_index index = {0};
    struct sample *sums = profile->samples.items;
    uint32_t count = 0;
    VEC_EACH (sample, &profile->samples) {
        uint64_t hash = hash_pair(pair_key(sample->stack, sample->thread),
                                  pair_key(sample->labels, sample->metric));
        struct hash_probe probe = hash_index_probe(&index, hash);
        uint32_t at = 0;
        bool found = false;
        while (!found && hash_probe_next(&probe, &at))
            found = same_subject(&sums[at], sample);
        if (found) {
            sums[at].weight += sample->weight;
            sums[at].count += sample->count;
        } else {
            hash_index_add(&index, hash, count);
            sums[count] = *sample;
            sums[count++].time_ns = 0;
        }
    }
    profile->samples.count = count;
}
