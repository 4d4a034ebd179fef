/** What a format claims to keep comes back from it, for seeded random profiles and call graphs. */
#include "../profile/random_profile.h"
#include "../unit.h"
#include "format/format.h"
#include "format/writers.h"

enum {
    SEEDS = 60,
    SAMPLES = 150,
    NODES = 12,
};

enum detail {
    LEAF = 0,
    CALLERS = 1 << 0,
    LINES = 1 << 1,
    ALL_ELSE = 1 << 2,
};

static struct profile *read_text(const char *bytes, size_t size)
{
    struct profile *profile = NULL;
    assert_ok(format_read_memory(bytes, size, NULL, &profile));
    assert_int_equal(profile->warnings.count, 0);
    return profile;
}

static struct profile *through(format_writer *writer, const struct profile *profile)
{
    struct write_options options = {.metric_given = true};
    assert_ok(profile_metric_view(profile, NULL, &options.metric));
    CLEANUP(free_p) char *bytes = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&bytes, &size);
    assert_ok(writer(profile, &options, out));
    fclose(out);
    return read_text(bytes, size);
}

/** It stays the same when samples that are alike in `detail` are split or added up. */
static uint64_t weighted_hash(const struct profile *profile, unsigned detail)
{
    uint64_t sum = 0;
    CLEANUP(vec_deinit) u32_vec frames = {0};
    VEC_EACH (sample, &profile->samples) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        profile_stack_frames(profile, sample->stack, &frames);
        for (size_t i = detail & CALLERS ? 0 : frames.count - 1; i < frames.count; i++) {
            struct frame frame = profile->frames.items[frames.items[i]];
            buffer_printf(&text, "%s:%u:%u;", profile_function_name(profile, frame.function),
                          detail & LINES ? frame.line : 0, detail & ALL_ELSE ? frame.inlined : 0);
        }
        if (detail & ALL_ELSE)
            buffer_printf(
                &text, "%u %s", profile->threads.items[sample->thread].tid,
                profile_text(profile, profile_label_value(profile, sample->labels, "kind")));
        sum += hash_bytes(text.data, text.size) *
               (sample->weight + (detail & ALL_ELSE ? sample->count << 32 : 0));
    }
    return sum;
}

static void assert_keeps(format_writer *writer, unsigned detail)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        CLEANUP(profile_destroy_p) struct profile *profile = random_profile(seed, SAMPLES);
        CLEANUP(profile_destroy_p) struct profile *once = through(writer, profile);
        CLEANUP(profile_destroy_p) struct profile *twice = through(writer, once);
        assert_int_equal(weighted_hash(once, detail), weighted_hash(profile, detail));
        assert_int_equal(weighted_hash(twice, detail), weighted_hash(profile, detail));
    }
}

TEST(pprof_keeps_stacks_lines_inlines_threads_labels_and_counts)
{
    assert_keeps(pprof_write, CALLERS | LINES | ALL_ELSE);
}

TEST(folded_keeps_stacks)
{
    assert_keeps(folded_write, CALLERS);
}

TEST(callgrind_keeps_the_self_cost_of_each_line)
{
    assert_keeps(callgrind_write, LEAF | LINES);
}

static uint64_t cost_below(const struct profile *profile, const char *name)
{
    uint64_t total = 0;
    CLEANUP(vec_deinit) u32_vec frames = {0};
    VEC_EACH (sample, &profile->samples) {
        profile_stack_frames(profile, sample->stack, &frames);
        VEC_EACH (frame, &frames)
            if (!strcmp(profile_function_name(profile, profile->frames.items[*frame].function),
                        name))
                total += sample->weight;
    }
    return total;
}

TEST(stacks_estimated_from_a_graph_with_no_cycle_have_its_totals)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct random random = {seed};
        CLEANUP(buffer_deinit) struct buffer folded = {0};
        for (int line = 0; line < SAMPLES; line++) {
            buffer_append_text(&folded, "f0");
            for (int node = 1; node < NODES; node++)
                if (!random_below(&random, 3))
                    buffer_printf(&folded, ";f%d", node);
            buffer_printf(&folded, " %" PRIu64 "000000\n", 1 + random_below(&random, SAMPLES));
        }
        CLEANUP(profile_destroy_p) struct profile *profile = read_text(folded.data, folded.size);
        CLEANUP(profile_destroy_p) struct profile *estimate = through(callgrind_write, profile);
        assert_true(estimate->stacks_estimated);
        uint64_t whole = cost_below(profile, "f0"), slack = whole / 1000;
        assert_int_equal(cost_below(estimate, "f0"), whole);
        for (int node = 1; node < NODES; node++) {
            CLEANUP(free_p) char *name = xasprintf("f%d", node);
            uint64_t truth = cost_below(profile, name);
            assert_in_range(cost_below(estimate, name), truth - slack, truth + slack);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pprof_keeps_stacks_lines_inlines_threads_labels_and_counts),
        cmocka_unit_test(folded_keeps_stacks),
        cmocka_unit_test(callgrind_keeps_the_self_cost_of_each_line),
        cmocka_unit_test(stacks_estimated_from_a_graph_with_no_cycle_have_its_totals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
