#include "unit.h"

#include "analysis/names.h"
#include "analysis/short_name.h"

TEST(names_lose_their_templates_and_parameters)
{
    static const char *const cases[][2] = {
        {"main", "main"},
        {"ns::Shape::area(double, int) const", "ns::Shape::area"},
        {"void std::sort<int*>(int*, int*)", "std::sort<>"},
        {"std::vector<int, std::allocator<int> >::push_back(int&&)", "std::vector<>::push_back"},
        {"Less::operator()(int, int) const", "Less::operator()"},
        {"operator<(Key const&, Key const&)", "operator<"},
        {"Log& operator<< <int>(Log&, int)", "operator<< <>"},
        {"Ptr<Node>::operator->() const", "Ptr<>::operator->"},
        {"Value::operator unsigned long() const", "Value::operator unsigned long"},
        {"operator new[](unsigned long)", "operator new[]"},
        {"(anonymous namespace)::parse(char const*)", "(anonymous namespace)::parse"},
        {"run(int)::{lambda(int, long)#2}::operator()(int, long) const",
         "run::{lambda#2}::operator()"},
        {"name[abi:cxx11](int)", "name"},
        {"void call<void (*)(int)>(void (*)(int))", "call<>"},
        {"int pick<((1)>(2))>(int)", "pick<>"},
        {"<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop",
         "<alloc::vec::Vec<> as core::ops::drop::Drop>::drop"},
        {"core::slice::<impl [T]>::sort::<u32>", "core::slice::<impl [T]>::sort::<>"},
        {"app::main::{{closure}}", "app::main::{{closure}}"},
        {"main.(*Server).handle", "main.(*Server).handle"},
        {"run (main.py:3)", "run (main.py:3)"},
        {"unbalanced<(", "unbalanced<("},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(free_p) char *shortened = xstrdup(cases[i][0]);
        short_name(cases[i][0], NAME_BARE, shortened);
        assert_string_equal(shortened, cases[i][1]);
    }
}

TEST(different_functions_keep_what_tells_them_apart)
{
    static const char *const cases[][2] = {
        {"draw(int)", "draw(int)"},
        {"draw(double)", "draw(double)"},
        {"Box::get() const", "Box::get() const"},
        {"Box::get()", "Box::get()"},
        {"int parse<int>(char const*)", "parse<int>"},
        {"long parse<long>(char const*)", "parse<long>"},
        {"void f<A<int> >()", "void f<A<int> >()"},
        {"void f<A<long> >()", "void f<A<long> >()"},
        {"alone(int)", "alone"},
        {"alone(int)", "alone"},
    };
    const char *names[ARRAY_SIZE(cases)];
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        names[i] = cases[i][0];
    CLEANUP(interner_deinit) struct interner storage = {0};
    names_shorten(names, ARRAY_SIZE(names), &storage);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_string_equal(names[i], cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lose_their_templates_and_parameters),
        cmocka_unit_test(different_functions_keep_what_tells_them_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
