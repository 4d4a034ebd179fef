/* Demangling, and the symbol tables that come as text. */
#include "../unit.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbolize/demangle.h"
#include "symbolize/text_maps.h"

TEST(symbols_are_taken_apart)
{
    static const struct demangled cases[] = {
        {"main", "main", "main", ""},
        {"parse.part.0.cold", "parse", "parse", ".part.0.cold"},
        {"parse.partial", "parse.partial", "parse.partial", ""},
        {"memcpy@@GLIBC_2.14", "memcpy", "memcpy", ""},
        {"puts@plt", "puts@plt", "puts@plt", ""},
        {"_Znwm@plt", "operator new(unsigned long)@plt", "_Znwm@plt", ""},
        {"_ZN2ns1fEi.isra.0", "ns::f(int)", "_ZN2ns1fEi", ".isra.0"},
        {"_Z4taski.resume", "task(int)", "_Z4taski", ".resume"},
        {"_Z4taskPZ4taskiE14_Z4taski.Frame.actor", "task(int)", "_Z4taski", ".actor"},
        {"_ZN3app4main17h0123456789abcdefE", "app::main", "_ZN3app4main17h0123456789abcdefE", ""},
        {"_RNvCs1234_3app4main.llvm.77", "app::main", "_RNvCs1234_3app4main", ".llvm.77"},
        {"_Znonsense", "_Znonsense", "_Znonsense", ""},
    };
    CLEANUP(demangler_deinit) struct demangler demangler = {0};
    for (size_t turn = 0; turn < 2 * ARRAY_SIZE(cases); turn++) {
        const struct demangled *expected = &cases[turn % ARRAY_SIZE(cases)];
        struct demangled found = demangler_get(&demangler, expected->symbol);
        assert_string_equal(found.name, expected->name);
        assert_string_equal(found.linkage_name, expected->linkage_name);
        assert_string_equal(found.clone_suffix, expected->clone_suffix);
    }
}

TEST(a_symbol_past_the_limit_stays_mangled)
{
    CLEANUP(demangler_deinit) struct demangler demangler = {0};
    CLEANUP(free_p) char *symbol = xasprintf("_RNvCs1234_3app9000f%08999d", 0);
    assert_string_equal(demangler_get(&demangler, symbol).name, symbol);
    CLEANUP(free_p) char *shorter = xasprintf("_RNvCs1234_3app8000f%07999d", 0);
    assert_memory_equal(demangler_get(&demangler, shorter).name, "app::f0", 7);
}

static const char *name_at(const struct symtab *symtab, uint64_t address)
{
    const struct symbol *symbol = symtab_find(symtab, address);
    return symbol ? symbol->name : "";
}

TEST(a_kernel_symbol_ends_at_the_next)
{
    static const char text[] = "ffffffff81000000 T _stext\n"
                               "ffffffff81000000 T startup\n"
                               "ffffffff81000100 t second\n"
                               "0000000000000000 T hidden\n"
                               "ffffffff82000000 D data\n"
                               "ffffffffc0000000 t in_module\t[driver]\n";
    CLEANUP(symtab_deinit) struct symtab symtab = {0};
    symtab_add_kallsyms(&symtab, text, strlen(text));
    symtab_finish(&symtab);
    assert_string_equal(name_at(&symtab, 0xffffffff810000ff), "startup");
    assert_string_equal(name_at(&symtab, 0xffffffff81000100), "second");
    assert_string_equal(name_at(&symtab, 0xffffffff82000000), "");
    assert_string_equal(name_at(&symtab, 0xffffffffc0000010), "in_module");
    assert_string_equal(name_at(&symtab, 0xffffffffc1000000), "");
    assert_string_equal(name_at(&symtab, 1), "");
}

TEST(the_latest_line_of_a_perf_map_wins)
{
    static const char text[] = "1000 100 old code\n0x1080 0x10 new code\n2000 10 unfinish";
    CLEANUP(symtab_deinit) struct symtab symtab = {0};
    assert_int_equal(symtab_add_perf_map(&symtab, text, strlen(text)), strstr(text, "2000") - text);
    symtab_finish(&symtab);
    assert_string_equal(name_at(&symtab, 0x1080), "new code");
    assert_string_equal(name_at(&symtab, 0x1090), "old code");
    assert_string_equal(name_at(&symtab, 0x1100), "");
    assert_string_equal(name_at(&symtab, 0x2000), "");
}

TEST(a_symbol_is_found_however_the_others_are_spread)
{
    static const uint64_t starts[] = {0x1000, 0x1010, 0x1020, 0x1400, 0x9000, UINT64_MAX - 0x20};
    CLEANUP(symtab_deinit) struct symtab symtab = {0};
    symtab_finish(&symtab);
    assert_null(symtab_find(&symtab, starts[0]));
    for (size_t count = 1; count <= ARRAY_SIZE(starts); count++) {
        symtab_add(&symtab, (struct symbol){starts[count - 1], "function", .size = 8});
        symtab_finish(&symtab);
        for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
            const struct symbol *expected = i < count ? &symtab.symbols.items[i] : NULL;
            assert_null(symtab_find(&symtab, starts[i] - 1));
            assert_ptr_equal(symtab_find(&symtab, starts[i]), expected);
            assert_ptr_equal(symtab_find(&symtab, starts[i] + 7), expected);
            assert_null(symtab_find(&symtab, starts[i] + 8));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_are_taken_apart),
        cmocka_unit_test(a_symbol_past_the_limit_stays_mangled),
        cmocka_unit_test(a_kernel_symbol_ends_at_the_next),
        cmocka_unit_test(the_latest_line_of_a_perf_map_wins),
        cmocka_unit_test(a_symbol_is_found_however_the_others_are_spread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
