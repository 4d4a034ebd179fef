/* A query on a real store, whose oldest hour expires just before it is added up. */
#include "unit.h"

#include <ftw.h>
#include <stdio.h>

#include "base/clock.h"
#include "fleet/server/merge.h"

#define FIRST_HOUR_S DAY_S
#define SECOND_HOUR_S (FIRST_HOUR_S + HOUR_S)

static const struct store_ops *real_ops;
static struct horizons next_horizons;

static struct error *expire_and_sum(struct store *store, const struct sum_request *request,
                                    struct sums *sums)
{
    TRY(real_ops->expire(store, next_horizons));
    return real_ops->sum(store, request, sums);
}

static void upload_a_sample(struct store *store, int64_t time_s)
{
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    struct sample sample = {
        .stack = profile_stack(profile, 0, profile_location_named(profile, 0, "main")),
        .metric = profile_metric(profile, "cpu", "nanoseconds", 0),
        .count = 1,
        .weight = 1,
    };
    profile_add_sample(profile, sample);
    CLEANUP(batch_deinit) struct batch batch = {.upload_id = 1, .time_s = time_s};
    assert_ok(batch_fill(&batch, profile, &(label_vec){0}));
    const struct batch *batches[] = {&batch};
    assert_ok(store->ops->write(store, 0, batches, 1));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void check_answer(struct horizons horizons, int64_t start_s, uint64_t sample_count)
{
    char folder[] = "/tmp/sonde-expiry-XXXXXX";
    assert_non_null(mkdtemp(folder));
    struct store *store = NULL;
    assert_ok(sqlite_store_open(folder, &store));
    upload_a_sample(store, FIRST_HOUR_S + 10 * MINUTE_S);
    upload_a_sample(store, SECOND_HOUR_S + 10 * MINUTE_S);
    assert_ok(store->ops->roll_up(store));

    real_ops = store->ops;
    next_horizons = horizons;
    struct store_ops ops = *real_ops;
    ops.sum = expire_and_sum;
    store->ops = &ops;
    struct query query = {"", {FIRST_HOUR_S + MINUTE_S, SECOND_HOUR_S + HOUR_S}, UINT64_MAX};
    CLEANUP(profile_destroy_p) struct profile *profile = NULL;
    assert_ok(merge_query(store, &query, &(string_vec){0}, &profile));
    store_destroy(store);
    assert_int_equal(nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS), 0);

    assert_int_equal(profile->start_ns / NS_PER_SECOND, start_s);
    assert_int_equal(profile->samples.items[0].count, sample_count);
}

TEST(detail_that_expires_midway_is_read_by_the_hour)
{
    check_answer((struct horizons){.detail_s = SECOND_HOUR_S}, FIRST_HOUR_S, 2);
}

TEST(an_hour_that_expires_midway_leaves_the_stated_range)
{
    check_answer((struct horizons){SECOND_HOUR_S, SECOND_HOUR_S}, SECOND_HOUR_S, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(detail_that_expires_midway_is_read_by_the_hour),
        cmocka_unit_test(an_hour_that_expires_midway_leaves_the_stated_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
