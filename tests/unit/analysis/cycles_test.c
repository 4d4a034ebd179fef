#include "unit.h"

#include "analysis/cycles.h"
#include "base/random.h"

enum {
    FUNCTIONS = 12, // with function 0, which is none
};

static void add_random_graph(struct profile *profile, struct random *random,
                             bool reaches[FUNCTIONS][FUNCTIONS])
{
    for (uint32_t line = 1; line < FUNCTIONS; line++)
        profile_function(profile, (struct function){profile_string(profile, "f"), .line = line});
    for (uint64_t arcs = random_below(random, 25); arcs > 0; arcs--) {
        function_id caller = 1 + (function_id)random_below(random, FUNCTIONS - 1);
        function_id callee = 1 + (function_id)random_below(random, FUNCTIONS - 1);
        frame_id frame = profile_frame(profile, (struct frame){caller});
        VEC_PUSH(&profile->arcs, (struct arc){frame, callee, .calls = 1});
        reaches[caller][callee] = true;
    }
    for (size_t via = 1; via < FUNCTIONS; via++)
        for (size_t from = 1; from < FUNCTIONS; from++)
            for (size_t to = 1; to < FUNCTIONS; to++)
                reaches[from][to] |= reaches[from][via] && reaches[via][to];
}

TEST(functions_share_a_cycle_exactly_when_they_reach_each_other)
{
    struct random random = {3};
    for (int trial = 0; trial < 500; trial++) {
        CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
        bool reaches[FUNCTIONS][FUNCTIONS] = {0};
        add_random_graph(profile, &random, reaches);
        CLEANUP(vec_deinit) u32_vec cycles = {0};
        cycles_find(profile, &cycles);
        for (size_t a = 1; a < FUNCTIONS; a++) {
            bool has_partner = false;
            for (size_t b = 1; b < FUNCTIONS; b++) {
                bool together = cycles.items[a] && cycles.items[a] == cycles.items[b];
                assert_true(a == b || together == (reaches[a][b] && reaches[b][a]));
                has_partner |= a != b && together;
            }
            assert_int_equal(has_partner, cycles.items[a] != 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_share_a_cycle_exactly_when_they_reach_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
