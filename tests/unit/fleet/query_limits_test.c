/* The limits that take too much data to reach through a real store. */
#include "unit.h"

#include "fleet/server/merge.h"

struct huge_store {
    struct store store;
    uint64_t series_count;
    uint64_t stack_count;
};

static struct error *no_horizons(struct store *store, struct horizons *horizons)
{
    (void)store;
    *horizons = (struct horizons){0};
    return NULL;
}

static struct error *many_series(struct store *store, const struct store_scope *scope,
                                 const u64_vec *terms, struct entry_sink sink)
{
    (void)scope, (void)terms;
    CLEANUP(buffer_deinit) struct buffer body = {0};
    series_encode(&(struct series){.metric = "cpu", .unit = "nanoseconds"}, &body);
    for (uint64_t key = 0; key < ((struct huge_store *)store)->series_count; key++)
        TRY(sink.visit(sink.context, key, buffer_bytes(&body)));
    return NULL;
}

static struct error *many_stacks(struct store *store, const struct sum_request *request,
                                 struct sums *sums)
{
    (void)request;
    VEC_RESIZE(&sums->points, ((struct huge_store *)store)->stack_count);
    return NULL;
}

static struct error *ask(uint64_t series_count, uint64_t stack_count)
{
    static const struct store_ops ops = {
        .horizons = no_horizons, .find_series = many_series, .sum = many_stacks};
    struct huge_store huge = {{.ops = &ops}, series_count, stack_count};
    struct query query = {"", {0, HOUR_S}, UINT64_MAX};
    CLEANUP(profile_destroy_p) struct profile *profile = NULL;
    return merge_query(&huge.store, &query, &(string_vec){0}, &profile);
}

TEST(a_query_is_limited_in_series)
{
    assert_error(ask(MAX_QUERY_SERIES + 1, 1), "more than 1,000,000 series");
}

TEST(a_query_is_limited_in_stacks)
{
    assert_error(ask(1, MAX_QUERY_POINTS + 1), "more than 5,000,000 distinct stacks");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_query_is_limited_in_series),
        cmocka_unit_test(a_query_is_limited_in_stacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
