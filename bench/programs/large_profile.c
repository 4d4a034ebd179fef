/**
 * Writes a profile of the size that a busy server gives: a million timed samples on 16 threads, in
 * 200,000 distinct stacks. Link it with Sonde's core library.
 */
#include "base/random.h"
#include "profile/metric.h"
#include "profile/sonde_file.h"

enum {
    SAMPLES = 1000000,
    STACKS = 200000,
    FUNCTIONS = 10000,
    MODULES = 50,
    THREADS = 16,
    MAX_NEW_FRAMES = 6,
    PERIOD_NS = 1000000,
};

// Low numbers are likelier, as a few functions and paths take most of a real program's time.
static uint32_t skewed_below(struct random *random, size_t bound)
{
    return (uint32_t)random_below(random, random_below(random, bound) + 1);
}

static void add_functions(struct profile *profile, u32_vec *locations)
{
    for (unsigned i = 0; i < FUNCTIONS; i++) {
        CLEANUP(free_p) char *name = xasprintf("part%u::Worker::step%u", i % MODULES, i);
        VEC_PUSH(locations, profile_location_named(profile, 0, name));
    }
}

// Each stack branches off an earlier one.
static void add_stacks(struct profile *profile, struct random *random, u32_vec *leaves)
{
    CLEANUP(vec_deinit) u32_vec locations = {0};
    add_functions(profile, &locations);
    profile_stack(profile, 0, profile_location_named(profile, 0, "main"));
    while (leaves->count < STACKS) {
        size_t known = profile->stacks.count;
        stack_id stack = 1 + (stack_id)random_below(random, known - 1);
        for (uint64_t left = 1 + random_below(random, MAX_NEW_FRAMES); left > 0; left--)
            stack = profile_stack(profile, stack, locations.items[skewed_below(random, FUNCTIONS)]);
        if (stack >= known)
            VEC_PUSH(leaves, stack);
    }
}

int main(void)
{
    struct random random = {1};
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    CLEANUP(vec_deinit) u32_vec leaves = {0};
    add_stacks(profile, &random, &leaves);
    metric_id cpu = profile_metric(profile, METRIC_CPU, UNIT_NANOSECONDS, 0);
    string_id name = profile_string(profile, "server");
    for (uint32_t i = 0; i < SAMPLES; i++) {
        struct sample sample = {
            .time_ns = (uint64_t)(i / THREADS) * PERIOD_NS,
            .weight = PERIOD_NS,
            .count = 1,
            .stack = leaves.items[i % (SAMPLES / STACKS) ? skewed_below(&random, STACKS)
                                                         : i / (SAMPLES / STACKS)],
            .thread = profile_thread(profile, (struct thread){1, 1 + i % THREADS, name, name}),
            .metric = cpu,
        };
        profile_add_sample(profile, sample);
    }
    CLEANUP(error_destroy_p) struct error *err = sonde_file_write(profile, stdout);
    return err != NULL;
}
