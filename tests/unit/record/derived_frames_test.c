/* Entries made by analysing code, against those that the compiler wrote for the same code. */
#include "../unit.h"

#include "base/memory.h"
#include "binary/disassemble.h"
#include "record/derived_frames.h"
#include "record/elf_unwind.h"

#include <dlfcn.h>

struct tally {
    const struct unwind_table *true_table;
    const struct unwind_table *derived;
    size_t calls;
    size_t known;
    size_t wrong;
};

static bool is_plain(struct unwind_rule rule)
{
    return rule.kind == UNWIND_RULE_SP || rule.kind == UNWIND_RULE_FP;
}

/** At calls: elsewhere, compilers leave registers marked as saved after they have been restored. */
static void compare_rules(void *context, const struct instruction *instruction)
{
    struct tally *tally = context;
    struct unwind_rule truth = unwind_table_rule(tally->true_table, instruction->address.value);
    struct unwind_rule derived = unwind_table_rule(tally->derived, instruction->address.value);
    if (!instruction->is_call || !is_plain(truth))
        return;
    tally->calls++;
    tally->known += is_plain(derived);
    // A frame may be described from either register.
    tally->wrong += derived.kind == truth.kind && memcmp(&derived, &truth, sizeof(truth)) != 0;
}

static void check_file(const char *path)
{
    CLEANUP(elf_file_destroy_p) struct elf_file *elf = NULL;
    assert_ok(elf_file_open(path, &elf));
    struct unwind_table table;
    unwind_table_init(&table, &(struct unwind_sections){0}, NULL, 0);
    CLEANUP(buffer_deinit) struct buffer frames = {0};
    derived_frames_append(&frames, elf, &table, UINT64_MAX);
    struct unwind_sections sections = {.debug_frame = {(uint8_t *)frames.data, frames.size}};
    size_t length = unwind_index_length(&sections);
    CLEANUP(free_p) struct unwind_index_entry *index = xcalloc(length, sizeof(*index));
    unwind_table_init(&table, &sections, index, length);

    CLEANUP(free_p) struct unwind_table *true_table = elf_unwind_table_create(elf, NULL);
    struct tally tally = {true_table, &table};
    struct elf_section text;
    assert_true(elf_file_section(elf, ".text", &text));
    assert_ok(disassemble(elf, text.address, text.size, compare_rules, &tally));
    assert_true(tally.calls > 1000);
    assert_true(tally.known > tally.calls * 8 / 10);
    // Nothing is seen to reach the landing pads of exceptions, which code without entries lacks.
    assert_true(tally.wrong < tally.calls / 50);
}

TEST(the_c_library_gets_the_rules_that_its_compiler_gave_it)
{
    Dl_info library;
    assert_true(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &library));
    check_file(library.dli_fname);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_c_library_gets_the_rules_that_its_compiler_gave_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
