#include "fleet/server/match.h"

#include "base/clock.h"
#include "fleet/selector.h"

struct finder {
    struct selector *selector; // NULL takes the series of lost samples, and only those
    struct series_list *list;
    struct map seen;
};

static struct error *consider_series(void *context, uint64_t key, struct bytes body)
{
    struct finder *finder = context;
    if ((*map_slot(&finder->seen, key))++)
        return NULL;
    if (finder->seen.entries.count > MAX_QUERY_SERIES)
        return error_hint(error_new(ERROR_LIMIT, "the query must look at more than %s series",
                                    format_count(MAX_QUERY_SERIES).text),
                          "add a condition with '=' to the selector");
    TRY(series_list_add(finder->list, key, body));
    struct series *series = &VEC_LAST(&finder->list->series);
    bool wanted = text_equal(series->metric, METRIC_LOST) == !finder->selector;
    if (wanted && finder->selector)
        TRY(selector_matches(finder->selector, &series->labels, &wanted));
    if (!wanted) {
        vec_deinit(&series->labels);
        finder->list->series.count--;
    }
    return NULL;
}

static struct error *find(const struct match *match, struct selector *selector,
                          struct series_list *list)
{
    CLEANUP(vec_deinit) u64_vec terms = {0};
    if (selector)
        selector_terms(selector, &terms);
    else
        VEC_PUSH(&terms, metric_term(METRIC_LOST));
    struct finder finder = {.selector = selector, .list = list};
    struct error *err = match->store->ops->find_series(
        match->store, &match->scope, &terms, (struct entry_sink){consider_series, &finder});
    map_deinit(&finder.seen);
    return err;
}

static struct time_range fit_range(struct time_range range, struct horizons horizons)
{
    if (range.from_s < horizons.detail_s)
        range.from_s = MAX(time_floor(range.from_s, HOUR_S), horizons.data_s);
    if (range.to_s < horizons.detail_s)
        range.to_s = MAX(time_ceil(range.to_s, HOUR_S), range.from_s);
    return range;
}

static struct error *match_find(struct store *store, const struct query *query, struct match *match)
{
    if (query->range.from_s >= query->range.to_s)
        return error_new(ERROR_USAGE, "the range from %s to %s is empty",
                         time_format(query->range.from_s).text,
                         time_format(query->range.to_s).text);
    CLEANUP(selector_destroy_p) struct selector *selector = NULL;
    TRY(selector_parse(query->selector, &selector));
    match->store = store;
    match->scope.deadline_ns = query->deadline_ns;
    TRY(store->ops->horizons(store, &match->scope.horizons));
    match->scope.range = fit_range(query->range, match->scope.horizons);
    return find(match, selector, &match->list);
}

static void match_deinit(struct match *match)
{
    series_list_deinit(&match->list);
}

/** Stores move their horizons before they delete, so steady horizons prove a whole answer. */
static bool has_expired(const struct store_scope *scope, struct horizons now)
{
    bool moved = now.data_s != scope->horizons.data_s || now.detail_s != scope->horizons.detail_s;
    return moved && scope->range.from_s < now.detail_s;
}

static struct error *read_until_whole(struct store *store, const struct query *query,
                                      match_reader *reader, void *context)
{
    for (;;) {
        CLEANUP(match_deinit) struct match match = {0};
        TRY(match_find(store, query, &match));
        CLEANUP(error_destroy_p) struct error *err = reader(&match, context);
        if (err && (err->kind == ERROR_SYSTEM || err->kind == ERROR_LIMIT))
            return TAKE(err);
        struct horizons now = {0};
        TRY(store->ops->horizons(store, &now));
        if (!has_expired(&match.scope, now))
            return TAKE(err);
        TRY(store_check_limits(&match.scope, 0));
    }
}

struct error *match_read(struct store *store, const struct query *query, match_reader *reader,
                         void *context)
{
    struct error *err = read_until_whole(store, query, reader, context);
    // A database that is cut off at the deadline only seems to be away.
    if (err && err->kind == ERROR_SYSTEM && !err->hint && monotonic_ns() > query->deadline_ns)
        return error_hint(err, "narrow the query, or raise the server's --query-timeout");
    return err;
}

struct error *match_find_lost(const struct match *match, struct series_list *lost)
{
    return find(match, NULL, lost);
}

struct error *match_sum(const struct match *match, struct sum_request request, struct sums *sums)
{
    request.scope = match->scope;
    return request.series.count ? match->store->ops->sum(match->store, &request, sums) : NULL;
}
