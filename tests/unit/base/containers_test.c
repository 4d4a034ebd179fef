#include "unit.h"

#include <stdio.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/interner.h"
#include "base/random.h"

TEST(map_agrees_with_an_array_under_random_changes)
{
    enum {
        KEYS = 500,
        STEPS = 200000
    };
    uint64_t model[KEYS] = {0};
    CLEANUP(map_deinit) struct map map = {0};
    struct random random = {1};
    for (uint64_t step = 1; step <= STEPS; step++) {
        uint64_t key = random_below(&random, KEYS);
        const uint64_t *found = map_find(&map, key);
        assert_int_equal(found ? *found : 0, model[key]);
        model[key] = random_below(&random, 2) ? step : 0;
        if (model[key])
            *map_slot(&map, key) = step;
        else
            map_remove(&map, key);
    }
}

TEST(interned_strings_keep_their_numbers_and_addresses)
{
    enum {
        COUNT = 20000
    };
    CLEANUP(interner_deinit) struct interner interner = {0};
    const char *first = interner_text(&interner, interner_add(&interner, "0", 1));
    for (unsigned i = 0; i < 2 * COUNT; i++) {
        char text[16];
        size_t length = (size_t)snprintf(text, sizeof(text), "%u", i % COUNT);
        assert_int_equal(interner_add(&interner, text, length), i % COUNT);
    }
    assert_ptr_equal(first, interner_text(&interner, 0));
    assert_string_equal(interner_text(&interner, 1234), "1234");
}

TEST(a_resized_vector_gains_zeros)
{
    CLEANUP(vec_deinit) u32_vec numbers = {0};
    VEC_PUSH(&numbers, 7);
    VEC_RESIZE(&numbers, 1000);
    uint32_t sum = 0;
    VEC_EACH (number, &numbers)
        sum += *number;
    assert_int_equal(sum, 7);
}

TEST(varints_round_trip_and_a_short_read_fails_for_good)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    for (unsigned shift = 0; shift < 64; shift++)
        buffer_append_uleb128(&bytes, UINT64_MAX >> shift);
    struct cursor in = cursor_over(bytes.data, bytes.size);
    for (unsigned shift = 0; shift < 64; shift++)
        assert_int_equal(cursor_uleb128(&in), UINT64_MAX >> shift);
    assert_false(in.failed);
    assert_int_equal(cursor_u32(&in), 0);
    cursor_seek(&in, 0);
    assert_true(in.failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array_under_random_changes),
        cmocka_unit_test(interned_strings_keep_their_numbers_and_addresses),
        cmocka_unit_test(a_resized_vector_gains_zeros),
        cmocka_unit_test(varints_round_trip_and_a_short_read_fails_for_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
