#include "unit.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/fit.h"

static void assert_fitted(const char *name, size_t columns, const char *expected)
{
    CLEANUP(buffer_deinit) struct buffer fitted = {0};
    buffer_append_fitted_place(&fitted, name, columns);
    assert_string_equal(buffer_text(&fitted), expected);
}

TEST(a_name_loses_its_least_telling_parts_first)
{
    const char *name = "outer::Container<long>::insert(long const&)";
    assert_fitted(name, 0, name);
    assert_fitted(name, 33, "outer::Container<long>::insert(…)");
    assert_fitted(name, 30, "outer::Container<…>::insert(…)");
    assert_fitted(name, 26, "…::Container<…>::insert(…)");
    assert_fitted(name, 19, "Contain…::insert(…)");
    assert_fitted(name, 12, "…::insert(…)");
    assert_fitted(name, 5, "inse…");
}

TEST(a_place_keeps_its_line)
{
    assert_fitted("long_file_name.cpp:123", 12, "long_fi…:123");
    assert_fitted("/usr/lib/gcc/cc1plus", 14, "…/gcc/cc1plus");
}

TEST(every_width_is_kept_to_with_whole_characters)
{
    static const char *const names[] = {
        "std::map<std::pair<int, char>, void (*)(int)>::operator[](int&&)",
        "<漢字::Vec<T> as 文字::Drop>::drop::{{closure}}",
        "bad\xff\x1b[31m(anonymous namespace)::x",
        "operator<<=",
    };
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        for (size_t columns = 1; columns < 70; columns++) {
            CLEANUP(buffer_deinit) struct buffer fitted = {0};
            buffer_append_fitted_name(&fitted, names[i], columns);
            assert_in_range(text_columns(buffer_text(&fitted)), 1, columns);
            char *printable = text_printable(buffer_text(&fitted));
            assert_string_equal(printable, buffer_text(&fitted));
            free(printable);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_loses_its_least_telling_parts_first),
        cmocka_unit_test(a_place_keeps_its_line),
        cmocka_unit_test(every_width_is_kept_to_with_whole_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
