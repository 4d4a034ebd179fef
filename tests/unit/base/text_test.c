#include "unit.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

TEST(durations_and_sizes_read_as_people_type_them)
{
    uint64_t value = 0;
    assert_ok(parse_duration("1h30m", &value));
    assert_int_equal(value, 5400 * NS_PER_SECOND);
    assert_ok(parse_duration("0.29", &value));
    assert_int_equal(value, 290 * NS_PER_MS);
    assert_ok(parse_size("1.5MiB", &value));
    assert_int_equal(value, 1536 * KIB);
    const char *bad[] = {"", "-1s", "1x", "s", "1e3", "0x10", "99999999999999d"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_error(parse_duration(bad[i], &value), "not a duration");
}

TEST(outside_text_cannot_steer_a_terminal)
{
    CLEANUP(free_p) char *text = text_printable("caf\xc3\xa9\033[2J\xff\xc2\x9b\xc0\xaf");
    assert_string_equal(text, "caf\xc3\xa9\\x1b[2J\\xff\\xc2\\x9b\\xc0\\xaf");
}

TEST(quantities_are_short)
{
    assert_string_equal(format_duration(1250 * NS_PER_MS).text, "1.25 s");
    assert_string_equal(format_size(3584 * KIB).text, "3.50 MiB");
    assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_and_sizes_read_as_people_type_them),
        cmocka_unit_test(outside_text_cannot_steer_a_terminal),
        cmocka_unit_test(quantities_are_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
