#include "unit.h"

#include "profile/filter.h"
#include "profile/merge.h"
#include "random_profile.h"

enum {
    SEEDS = 25,
    SAMPLES = 300
};

static uint64_t total(const struct profile *profile)
{
    struct metric_view view;
    assert_ok(profile_metric_view(profile, NULL, &view));
    return profile_total(profile, &view).value;
}

static uint64_t filtered_total(uint64_t seed, struct filter filter)
{
    CLEANUP(profile_destroy_p) struct profile *profile = random_profile(seed, SAMPLES);
    assert_ok(profile_filter(profile, &filter));
    return total(profile);
}

static uint64_t merged_fingerprint(uint64_t seed, const uint64_t order[3])
{
    CLEANUP(profile_destroy_p) struct profile *merged = profile_create();
    for (size_t i = 0; i < 3; i++) {
        CLEANUP(profile_destroy_p) struct profile *part = random_profile(seed + order[i], SAMPLES);
        part->start_ns = 1000 * (order[i] + 1);
        assert_ok(profile_merge(merged, part));
    }
    assert_int_equal(merged->samples.count, 3 * SAMPLES);
    return fingerprint(merged);
}

TEST(the_order_of_a_merge_does_not_matter)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        assert_int_equal(merged_fingerprint(seed, (uint64_t[]){0, 1, 2}),
                         merged_fingerprint(seed, (uint64_t[]){2, 0, 1}));
}

TEST(profiles_with_no_metric_in_common_do_not_merge)
{
    CLEANUP(profile_destroy_p) struct profile *cpu = random_profile(1, 1);
    CLEANUP(profile_destroy_p) struct profile *heap = profile_create();
    profile_metric(heap, METRIC_ALLOCATED, UNIT_BYTES, 0);
    assert_error(profile_merge(cpu, heap), "one has cpu, the other allocated");
}

TEST(opposite_filters_split_the_total)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t all = filtered_total(seed, (struct filter){0});
        uint64_t focused = filtered_total(seed, (struct filter){.focus = "^f[12]$"});
        assert_in_range(focused, 1, all - 1);
        assert_int_equal(all - focused, filtered_total(seed, (struct filter){.ignore = "^f[12]$"}));
        struct filter early = {.by_time = true, .to_ns = 400000};
        struct filter late = {.by_time = true, .from_ns = 400000, .to_ns = UINT64_MAX};
        assert_int_equal(all, filtered_total(seed, early) + filtered_total(seed, late));
        struct filter zero = {.labels = (const char *[]){"kind=v0"}, .label_count = 1};
        struct filter one = {.labels = (const char *[]){"kind=v1"}, .label_count = 1};
        assert_int_equal(all, filtered_total(seed, zero) + filtered_total(seed, one));
    }
}

TEST(hiding_and_summing_keep_the_total)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        CLEANUP(profile_destroy_p) struct profile *profile = random_profile(seed, SAMPLES);
        uint64_t before = total(profile);
        assert_ok(profile_filter(profile, &(struct filter){.hide = "f1", .no_inline = true}));
        profile_sum_samples(profile);
        assert_int_equal(total(profile), before);
        CLEANUP(vec_deinit) u32_vec frames = {0};
        VEC_EACH (sample, &profile->samples) {
            profile_stack_frames(profile, sample->stack, &frames);
            assert_true(frames.count > 0);
            VEC_EACH (id, &frames) {
                struct frame frame = profile->frames.items[*id];
                assert_false(frame.inlined);
                assert_null(strstr(profile_function_name(profile, frame.function), "f1"));
            }
        }
    }
}

TEST(a_filter_that_matches_nothing_says_what_there_is)
{
    CLEANUP(profile_destroy_p) struct profile *profile = random_profile(1, SAMPLES);
    assert_error(profile_filter(profile, &(struct filter){.focus = "f("}), "not a regular");
    assert_error(profile_filter(profile, &(struct filter){.thread = "9"}), "(2)");
    struct filter label = {.labels = (const char *[]){"kind=x"}, .label_count = 1};
    assert_error(profile_filter(profile, &label), "kind=v1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_order_of_a_merge_does_not_matter),
        cmocka_unit_test(profiles_with_no_metric_in_common_do_not_merge),
        cmocka_unit_test(opposite_filters_split_the_total),
        cmocka_unit_test(hiding_and_summing_keep_the_total),
        cmocka_unit_test(a_filter_that_matches_nothing_says_what_there_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
