/** Error bars and the noise test of `diff`, against simulations with fixed seeds. */
#include "unit.h"

#include <math.h>

#include "analysis/comparison.h"
#include "base/random.h"

enum {
    TRIALS = 2000,
    FUNCTIONS = 40,
};

static void assert_between(double value, double low, double high)
{
    if (!(value >= low && value <= high))
        fail_msg("%g is not between %g and %g", value, low, high);
}

TEST(three_of_ten_gives_the_beta_quantiles)
{
    struct interval bounds = share_interval(3, 10);
    assert_between(bounds.low, 0.10926, 0.10927);
    assert_between(bounds.high, 0.60974, 0.60975);
}

// Beta(1, b) has the quantile 1 - (1 - p)^(1/b).
TEST(no_hits_and_all_hits_match_the_closed_form)
{
    for (int power = 0; power <= 9; power++) {
        double samples = pow(10, power);
        double low = -expm1(log(0.975) / (samples + 1)), high = -expm1(log(0.025) / (samples + 1));
        assert_between(share_interval(0, samples).low / low, 0.999, 1.001);
        assert_between(share_interval(0, samples).high / high, 0.999, 1.001);
        assert_between((1 - share_interval(samples, samples).low) / high, 0.999, 1.001);
    }
}

TEST(student_matches_its_tables)
{
    assert_between(student_95(1), 12.705, 12.707);
    assert_between(student_95(4), 2.776, 2.777);
    assert_between(student_95(INFINITY), 1.9599, 1.9600);
}

static double coverage(double share, size_t samples, uint64_t heaviest, struct random *random)
{
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    profile_metric(profile, METRIC_CPU, UNIT_NANOSECONDS, 0);
    struct metric_view metric;
    assert_ok(profile_metric_view(profile, METRIC_CPU, &metric));
    size_t covered = 0;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        uint64_t hit = 0;
        profile->samples.count = 0;
        for (size_t i = 0; i < samples; i++) {
            uint64_t weight = random_below(random, 5) ? 1 : heaviest;
            profile_add_sample(profile, (struct sample){.weight = weight, .count = 1});
            hit += random_unit(random) <= share ? weight : 0;
        }
        struct population population = population_of(profile, &metric);
        struct interval bounds = population_share(&population, hit).bounds;
        covered += bounds.low <= share && share <= bounds.high;
    }
    return (double)covered / TRIALS;
}

TEST(intervals_cover_the_true_share_95_times_in_100)
{
    static const double shares[] = {0.05, 0.3, 0.5, 0.9};
    struct random random = {1};
    for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
        double few = coverage(shares[i], 20, 1, &random);
        double many = coverage(shares[i], 1000, 1, &random);
        double unequal = coverage(shares[i], 1000, 100, &random);
        print_message("share %.2f: %.3f of 20, %.3f of 1000, %.3f of 1000 unequal\n", shares[i],
                      few, many, unequal);
        assert_between(few, 0.90, 0.99); // so few samples allow only coarse steps
        assert_between(many, 0.93, 0.97);
        assert_between(unequal, 0.93, 0.97);
    }
}

static double random_normal(struct random *random)
{
    double radius = sqrt(-2 * log(random_unit(random)));
    return radius * cos(2 * M_PI * random_unit(random));
}

static uint64_t random_poisson(struct random *random, double mean)
{
    uint64_t count = 0;
    for (double time = -log(random_unit(random)); time < mean; count++)
        time -= log(random_unit(random));
    return count;
}

struct experiment {
    size_t runs[SIDE_COUNT];
    double spread; // of the whole run's speed
    double growth; // of the costliest function, on the new side
};

static void add_run(struct comparison *comparison, enum side side,
                    const struct experiment *experiment, struct random *random)
{
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    profile_metric(profile, METRIC_CPU, UNIT_NANOSECONDS, 0);
    stack_id root = profile_stack(profile, 0, profile_location_named(profile, 0, "main"));
    double pace = 1 + experiment->spread * random_normal(random);
    for (int i = 1; i <= FUNCTIONS; i++) {
        CLEANUP(free_p) char *name = xasprintf("f%d", i);
        double growth = side == SIDE_NEW && i == 1 ? experiment->growth : 0;
        uint64_t count = random_poisson(random, 500.0 / i * pace * (1 + growth));
        stack_id stack = profile_stack(profile, root, profile_location_named(profile, 0, name));
        profile_add_sample(profile,
                           (struct sample){.weight = count, .count = count, .stack = stack});
    }
    struct metric_view metric;
    assert_ok(profile_metric_view(profile, METRIC_CPU, &metric));
    CLEANUP(analysis_destroy_p) struct analysis *run = analysis_create(profile, &metric, true);
    assert_ok(comparison_add_run(comparison, side, run));
}

struct alarms {
    double total;  // the share of comparisons that call the total changed
    double rows;   // that mark any function
    double failed; // that trip a limit of 10%
};

static struct alarms count_alarms(struct experiment experiment)
{
    const int trials = 400;
    struct random random = {2};
    struct alarms alarms = {0};
    for (int trial = 0; trial < trials; trial++) {
        CLEANUP(comparison_destroy_p) struct comparison *comparison = comparison_create(false);
        for (enum side side = SIDE_BASE; side < SIDE_COUNT; side++) {
            for (size_t run = 0; run < experiment.runs[side]; run++)
                add_run(comparison, side, &experiment, &random);
        }
        comparison_finish(comparison, true);
        CLEANUP(vec_deinit) change_table rows = {0};
        comparison_rows(comparison, ORDER_BY_SELF, &rows);
        bool marked = false;
        VEC_EACH (row, &rows)
            marked |= row->self_significant || row->total_significant;
        struct verdict verdict = comparison_verdict(comparison);
        alarms.total += verdict.significant / (double)trials;
        alarms.rows += marked / (double)trials;
        alarms.failed += verdict_grew_over(&verdict, 0.1) / (double)trials;
    }
    print_message(
        "%zu and %zu runs, spread %.2f, growth %.1f: total %.3f, rows %.3f, failed %.3f\n",
        experiment.runs[0], experiment.runs[1], experiment.spread, experiment.growth, alarms.total,
        alarms.rows, alarms.failed);
    return alarms;
}

TEST(equal_runs_seldom_raise_an_alarm)
{
    static const struct experiment experiments[] = {
        {{1, 1}, 0}, {{2, 2}, 0.08}, {{5, 5}, 0.08}, {{5, 1}, 0.08}};
    for (size_t i = 0; i < ARRAY_SIZE(experiments); i++) {
        struct alarms alarms = count_alarms(experiments[i]);
        assert_between(alarms.total, 0, 0.08);
        assert_between(alarms.rows, 0, 0.08);
        assert_between(alarms.failed, 0, 0.01);
    }
}

TEST(a_function_that_doubles_is_caught)
{
    struct alarms alarms = count_alarms((struct experiment){{5, 5}, 0.03, .growth = 1});
    assert_between(alarms.rows, 0.99, 1.01);
    assert_between(alarms.failed, 0.95, 1.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(three_of_ten_gives_the_beta_quantiles),
        cmocka_unit_test(no_hits_and_all_hits_match_the_closed_form),
        cmocka_unit_test(student_matches_its_tables),
        cmocka_unit_test(intervals_cover_the_true_share_95_times_in_100),
        cmocka_unit_test(equal_runs_seldom_raise_an_alarm),
        cmocka_unit_test(a_function_that_doubles_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
