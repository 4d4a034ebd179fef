#include "fleet/server/merge.h"

#include "base/clock.h"
#include "fleet/server/stack_loader.h"
#include "profile/facts.h"
#include "profile/metric.h"

/** Series that the result does not tell apart. */
struct group {
    const struct series *first;
    labels_id labels;
    u64_vec keys;
    struct sums by_stack;
};

struct merger {
    const struct match *match;
    struct profile *profile;
    VEC(struct group) groups;
    struct map stacks; // stored key to stack_id
};

static void merger_deinit(struct merger *merger)
{
    VEC_EACH (group, &merger->groups) {
        vec_deinit(&group->keys);
        sums_deinit(&group->by_stack);
    }
    vec_deinit(&merger->groups);
    map_deinit(&merger->stacks);
    profile_destroy(merger->profile);
}

static labels_id kept_labels_of(struct profile *profile, const struct series *series,
                                const string_vec *kept)
{
    labels_id labels = 0;
    VEC_EACH (key, kept)
        labels = profile_labels_with(profile, labels, profile_string(profile, *key),
                                     profile_string(profile, labels_get(&series->labels, *key)));
    return labels;
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return series_compare_metrics(a->first, b->first);
}

static struct error *form_groups(struct merger *merger, const string_vec *kept_labels)
{
    CLEANUP(map_deinit) struct map numbers = {0};
    VEC_EACH (series, &merger->match->list.series) {
        labels_id labels = kept_labels_of(merger->profile, series, kept_labels);
        uint64_t kind = hash_pair(label_term(series->metric, series->unit), series->flags);
        uint64_t *number = map_slot(&numbers, hash_pair(kind, labels));
        size_t position = *number ? *number - 1 : merger->groups.count;
        if (position >= merger->groups.count)
            VEC_PUSH(&merger->groups, (struct group){.first = series, .labels = labels});
        *number = position + 1;
        VEC_PUSH(&merger->groups.items[position].keys, series->key);
    }
    if (merger->groups.count > MAX_MERGE_GROUPS)
        return error_hint(error_new(ERROR_LIMIT, "the metrics and kept labels make over %d groups",
                                    MAX_MERGE_GROUPS),
                          "narrow the selector, or keep fewer labels");
    VEC_SORT(&merger->groups, compare_groups);
    return NULL;
}

static struct error *sum_groups(struct merger *merger)
{
    size_t point_count = 0;
    VEC_EACH (group, &merger->groups) {
        struct sum_request request = {.series = group->keys,
                                      .by = SUM_BY_STACK,
                                      .latest_only = group->first->flags & METRIC_SNAPSHOT};
        TRY(match_sum(merger->match, request, &group->by_stack));
        point_count += group->by_stack.points.count;
        TRY(store_check_limits(&merger->match->scope, point_count));
        VEC_EACH (point, &group->by_stack.points)
            map_slot(&merger->stacks, point->key);
    }
    return NULL;
}

/** Uploaders may give one name two units, and those must never be added. */
static metric_id metric_of(struct profile *profile, const struct series *series)
{
    metric_id id = profile_metric(profile, series->metric, series->unit, series->flags);
    if (text_equal(profile_text(profile, profile->metrics.items[id].unit), series->unit))
        return id;
    CLEANUP(free_p) char *name = xasprintf("%s/%s", series->metric, series->unit);
    return profile_metric(profile, name, series->unit, series->flags);
}

static void add_samples(struct merger *merger)
{
    VEC_EACH (group, &merger->groups) {
        if (!group->by_stack.points.count)
            continue;
        struct sample sample = {.labels = group->labels,
                                .metric = metric_of(merger->profile, group->first)};
        VEC_EACH (point, &group->by_stack.points) {
            sample.stack = (stack_id)*map_slot(&merger->stacks, point->key);
            sample.count = point->count;
            sample.weight = point->weight;
            profile_add_sample(merger->profile, sample);
        }
    }
}

static const char *root_counter(const struct profile *profile, location_id root)
{
    const struct function *function =
        profile_frame_function(profile, profile_location_frames(profile, root)[0]);
    const char *name = profile_text(profile, function->name);
    if (text_equal(name, FRAME_TRUNCATED))
        return COUNTER_TRUNCATED_PREFIX "unrecorded";
    return text_equal(name, FRAME_NO_USER_STACK) ? COUNTER_NO_USER_STACK : COUNTER_WHOLE_STACKS;
}

/** An upload's counters cover all of its series, so they are worked out again from the roots. */
static void count_whole_stacks(struct profile *profile)
{
    CLEANUP(free_p) location_id *roots = xcalloc(profile->stacks.count, sizeof(*roots));
    for (size_t i = 1; i < profile->stacks.count; i++) {
        struct stack_node node = profile->stacks.items[i];
        roots[i] = node.parent ? roots[node.parent] : node.location;
    }
    CLEANUP(map_deinit) struct map counts = {0};
    VEC_EACH (sample, &profile->samples)
        if (sample->stack)
            *map_slot(&counts, roots[sample->stack]) += sample->count;
    VEC_EACH (root, &counts.entries) {
        profile_add_to_counter(profile, COUNTER_STACKS, root->value);
        profile_add_to_counter(profile, root_counter(profile, (location_id)root->key), root->value);
    }
}

static uint64_t host_term(const struct series *series)
{
    return label_term(LABEL_HOST, labels_get(&series->labels, LABEL_HOST));
}

/** Nobody knows whose samples were lost, so all of those on the matching hosts are stated. */
static struct error *count_lost_samples(struct merger *merger)
{
    CLEANUP(map_deinit) struct map hosts = {0};
    VEC_EACH (series, &merger->match->list.series)
        map_slot(&hosts, host_term(series));
    CLEANUP(series_list_deinit) struct series_list lost = {0};
    TRY(match_find_lost(merger->match, &lost));
    CLEANUP(vec_deinit) u64_vec keys = {0};
    VEC_EACH (series, &lost.series)
        if (map_find(&hosts, host_term(series)))
            VEC_PUSH(&keys, series->key);
    CLEANUP(sums_deinit) struct sums sums = {0};
    TRY(match_sum(merger->match, (struct sum_request){.series = keys, .by = SUM_BY_SERIES}, &sums));
    profile_set_counter(merger->profile, COUNTER_LOST, points_total(&sums.points).count);
    return NULL;
}

static void describe_query(struct profile *profile, const struct query *query,
                           struct time_range range)
{
    profile->start_ns = (uint64_t)range.from_s * NS_PER_SECOND;
    profile->duration_ns = (uint64_t)(range.to_s - range.from_s) * NS_PER_SECOND;
    const char *selector = *query->selector ? query->selector : "{}";
    profile_set_fact(profile, FACT_COMMAND, selector);
    profile_set_fact(profile, FACT_SELECTOR, selector);
    if (range.from_s != query->range.from_s || range.to_s != query->range.to_s)
        profile_warn(profile,
                     "This covers %s to %s, not the range asked for: the server keeps older "
                     "samples by the hour or not at all. See its --retention and "
                     "--detail-retention.",
                     time_format(range.from_s).text, time_format(range.to_s).text);
}

struct merge_job {
    const struct query *query;
    const string_vec *kept_labels;
    struct profile *result;
};

static struct error *merge_match(const struct match *match, void *context)
{
    struct merge_job *job = context;
    const struct query *query = job->query;
    CLEANUP(merger_deinit) struct merger merger = {.match = match, .profile = profile_create()};
    TRY(form_groups(&merger, job->kept_labels));
    TRY(sum_groups(&merger));
    if (!merger.stacks.entries.count)
        return error_hint(error_new(ERROR_NOT_FOUND, "no samples match %s from %s to %s",
                                    *query->selector ? query->selector : "{}",
                                    time_format(query->range.from_s).text,
                                    time_format(query->range.to_s).text),
                          "try a longer range, or see what there is with 'sonde query --services'");
    TRY(load_stacks(match, merger.profile, &merger.stacks));
    add_samples(&merger);
    TRY(profile_check_totals(merger.profile));
    count_whole_stacks(merger.profile);
    TRY(count_lost_samples(&merger));
    describe_query(merger.profile, query, match->scope.range);
    profile_destroy(job->result);
    job->result = TAKE(merger.profile);
    return NULL;
}

struct error *merge_query(struct store *store, const struct query *query,
                          const string_vec *kept_labels, struct profile **out)
{
    struct merge_job job = {.query = query, .kept_labels = kept_labels};
    struct error *err = match_read(store, query, merge_match, &job);
    if (err)
        profile_destroy(job.result);
    else
        *out = job.result;
    return err;
}
