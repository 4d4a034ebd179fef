/** Whose code a line is, and what it costs, on stacks as each toolchain names them. */
#include "unit.h"

#include "analysis/hotspots.h"

struct step {
    const char *function, *file;
    uint32_t line;
};

// Root first, up to a step with no function.
static void add_stack(struct profile *profile, uint64_t count, const struct step *steps)
{
    profile_metric(profile, METRIC_CPU, UNIT_NANOSECONDS, 0);
    stack_id stack = 0;
    for (; steps->function; steps++) {
        struct function function = {.name = profile_string(profile, steps->function),
                                    .file = profile_string(profile, steps->file)};
        frame_id frame = profile_frame(profile, (struct frame){profile_function(profile, function),
                                                               function.file, steps->line});
        stack = profile_stack(profile, stack, profile_location_of(profile, &frame, 1));
    }
    profile_add_sample(profile, (struct sample){.weight = count, .count = count, .stack = stack});
}

#define ADD_STACK(profile, count, ...) add_stack(profile, count, (struct step[]){__VA_ARGS__, {0}})

static void assert_only_hotspot(const struct profile *profile, const char *function, uint64_t cost)
{
    struct metric_view metric;
    assert_ok(profile_metric_view(profile, METRIC_CPU, &metric));
    CLEANUP(analysis_destroy_p) struct analysis *analysis = analysis_create(profile, &metric, true);
    CLEANUP(hotspots_deinit) hotspot_vec hotspots = {0};
    hotspots_find(analysis, 5, &hotspots);
    assert_int_equal(hotspots.count, 1);
    VEC_EACH (spot, &hotspots) {
        function_id found = profile->frames.items[spot->line.frame].function;
        assert_string_equal(analysis_name(analysis, found), function);
        assert_int_equal(spot->cost, cost);
    }
}

TEST(trimmed_go_paths_still_tell_libraries_apart)
{
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    ADD_STACK(profile, 10, {"runtime.main", "runtime/proc.go", 250},
              {"main.main", "app/main.go", 9}, {"app/util.Rank", "app/util/rank.go", 4},
              {"example.com/lib.Order", "example.com/lib@v1.2.0/order.go", 7},
              {"sort.Sort", "sort/sort.go", 48});
    assert_only_hotspot(profile, "app/util.Rank", 10);
}

TEST(rust_without_lines_is_told_by_its_names)
{
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    const char *own = "<app::Word as core::fmt::Display>::fmt";
    ADD_STACK(profile, 10, {"app::main"}, {own}, {"<&T as core::fmt::Display>::fmt"},
              {"hashbrown::map::HashMap<K,V>::insert"});
    assert_only_hotspot(profile, own, 10);
}

TEST(code_with_no_line_is_not_charged_to_its_caller)
{
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    ADD_STACK(profile, 10, {"main", "/usr/src/app/a.c", 9}, {"sum", "/usr/src/app/a.c", 0});
    assert_only_hotspot(profile, "sum", 10);
}

TEST(functions_that_share_a_line_share_its_entry)
{
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    ADD_STACK(profile, 4, {"rank", "/tmp/a.cpp", 5}, {"std::sort", "/usr/include/c++/12/a.h", 1});
    ADD_STACK(profile, 6, {"rank", "/tmp/a.cpp", 5}, {"std::sort", "/usr/include/c++/12/a.h", 1},
              {"rank::{lambda#1}", "/tmp/a.cpp", 5});
    assert_only_hotspot(profile, "rank", 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trimmed_go_paths_still_tell_libraries_apart),
        cmocka_unit_test(rust_without_lines_is_told_by_its_names),
        cmocka_unit_test(code_with_no_line_is_not_charged_to_its_caller),
        cmocka_unit_test(functions_that_share_a_line_share_its_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
