/*
 * Every row that readelf derives from a file's call frame information, against ours. It checks the
 * libraries that it has loaded and a few with hand-written code, or else the files that it is
 * given.
 */
#include "loaded_code.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "unwind/program.h"
#include "unwind/region.h"

enum {
    MAX_COLUMNS = 64
};

static const char *const REGISTER_NAMES[UNWIND_REG_COUNT] = {
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
    "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "ra"};

struct comparison {
    const struct unwind_table *table;
    const char *path;
    uint64_t start; // of the function being listed; 0 in a common entry
    uint64_t end;
    int columns[MAX_COLUMNS]; // the register of each, or -1
    size_t column_count;
};

static string_vec given_paths;
static size_t row_count, complex_count, mismatch_count;

static struct short_text describe_cfa(const struct cfi_row *row)
{
    struct short_text out = {"exp"};
    if (row->cfa.kind == CFI_IN_REGISTER && row->cfa.operand < UNWIND_RIP)
        snprintf(out.text, sizeof(out.text), "%s%+d", REGISTER_NAMES[row->cfa.operand],
                 row->cfa_offset);
    return out;
}

static struct short_text describe_location(struct cfi_location location)
{
    static const char *const words[] = {
        [CFI_UNSPECIFIED] = "u",     [CFI_UNDEFINED] = "u",       [CFI_SAME] = "s",
        [CFI_AT_OFFSET] = "c",       [CFI_IS_OFFSET] = "v",       [CFI_IN_REGISTER] = "r",
        [CFI_AT_EXPRESSION] = "exp", [CFI_IS_EXPRESSION] = "vexp"};
    struct short_text out;
    if (location.kind == CFI_AT_OFFSET || location.kind == CFI_IS_OFFSET)
        snprintf(out.text, sizeof(out.text), "%s%+d", words[location.kind], location.operand);
    else if (location.kind == CFI_IN_REGISTER)
        snprintf(out.text, sizeof(out.text), "r%d", location.operand);
    else
        snprintf(out.text, sizeof(out.text), "%s", words[location.kind]);
    return out;
}

static void expect(const struct comparison *comparison, uint64_t address, const char *ours,
                   const char *theirs)
{
    if (!text_equal(ours, theirs) && mismatch_count++ < 20)
        print_error("%s at 0x%" PRIx64 ": %s, but readelf has %s\n", comparison->path, address,
                    ours, theirs);
}

/** `cells` has readelf's text for each register. */
static void compare_compact(const struct comparison *comparison, uint64_t address, const char *cfa,
                            const char *const *cells)
{
    struct unwind_rule rule = unwind_table_rule(comparison->table, address);
    complex_count += rule.kind == UNWIND_RULE_COMPLEX;
    if (rule.kind == UNWIND_RULE_COMPLEX)
        return;
    if (rule.kind == UNWIND_RULE_ROOT || rule.kind == UNWIND_RULE_SIGNAL) {
        expect(comparison, address, rule.kind == UNWIND_RULE_ROOT ? "u" : "exp", cells[UNWIND_RIP]);
        return;
    }
    struct cfi_row row = {.cfa_offset = rule.cfa_offset};
    if (rule.kind == UNWIND_RULE_SP || rule.kind == UNWIND_RULE_FP)
        row.cfa = (struct cfi_location){CFI_IN_REGISTER,
                                        rule.kind == UNWIND_RULE_SP ? UNWIND_RSP : UNWIND_RBP};
    struct cfi_location fp = {rule.fp_offset ? CFI_AT_OFFSET : CFI_UNSPECIFIED, rule.fp_offset};
    if (rule.kind == UNWIND_RULE_REALIGNED)
        fp.kind = CFI_AT_EXPRESSION;
    const char *their_fp = text_equal(cells[UNWIND_RBP], "s") ? "u" : cells[UNWIND_RBP];
    expect(comparison, address, describe_cfa(&row).text, cfa);
    expect(comparison, address, describe_location(fp).text, their_fp);
    expect(comparison, address, "c-8", cells[UNWIND_RIP]);
}

/** A register's number is followed by its name in brackets, which is left out. */
static char *next_cell(char **rest)
{
    char *cell;
    do
        cell = strtok_r(NULL, " \n", rest);
    while (cell && cell[0] == '(');
    return cell;
}

static void compare_row(const struct comparison *comparison, uint64_t address, char **rest)
{
    const char *cfa = next_cell(rest);
    const char *cells[UNWIND_REG_COUNT];
    for (size_t reg = 0; reg < UNWIND_REG_COUNT; reg++)
        cells[reg] = "u";
    for (size_t i = 0; i < comparison->column_count; i++) {
        const char *cell = next_cell(rest);
        if (comparison->columns[i] >= 0)
            cells[comparison->columns[i]] = cell;
    }
    row_count++;
    struct unwind_region region;
    unwind_region_find(comparison->table, address, &region);
    struct cfi_program program;
    if (region.kind == REGION_ENTRY)
        cfi_program_init(&program, &region.entry);
    if (region.kind != REGION_ENTRY || !cfi_program_seek(&program, address)) {
        expect(comparison, address, "no rule", cfa);
        return;
    }
    expect(comparison, address, describe_cfa(&program.row).text, cfa);
    for (size_t reg = 0; reg < UNWIND_REG_COUNT; reg++)
        expect(comparison, address, describe_location(program.row.regs[reg]).text, cells[reg]);
    compare_compact(comparison, address, cfa, cells);
}

static void read_heading(struct comparison *comparison, char **rest)
{
    next_cell(rest); // the CFA
    comparison->column_count = 0;
    for (const char *name; comparison->column_count < MAX_COLUMNS && (name = next_cell(rest));) {
        int reg = UNWIND_RIP;
        while (reg >= 0 && !text_equal(REGISTER_NAMES[reg], name))
            reg--;
        comparison->columns[comparison->column_count++] = reg;
    }
}

/** readelf lists a row again when an advance of 0 follows it: only the last one counts. */
static bool is_superseded(const char *line, const char *next_line)
{
    const size_t address_length = 16;
    return next_line && strncmp(line, next_line, address_length) == 0;
}

static void read_line(struct comparison *comparison, char *line)
{
    char *rest = strstr(line, " pc=");
    if (rest) {
        comparison->start = strtoull(rest + strlen(" pc="), &rest, 16);
        comparison->end = strtoull(rest + strlen(".."), NULL, 16);
    } else if (strstr(line, " CIE") || strstr(line, " ZERO")) {
        comparison->start = 0;
    } else if (comparison->start) {
        const char *first = strtok_r(line, " \n", &rest);
        uint64_t address = first && strlen(first) == 16 ? strtoull(first, NULL, 16) : 0;
        if (first && text_equal(first, "LOC"))
            read_heading(comparison, &rest);
        else if (address >= comparison->start && address < comparison->end)
            compare_row(comparison, address, &rest);
    }
}

static void compare_file(const char *path)
{
    CLEANUP(elf_file_destroy_p) struct elf_file *elf = open_elf(path);
    if (!elf || !elf_file_is_64_bit(elf) || elf_file_is_go(elf))
        return;
    CLEANUP(free_p) struct unwind_table *table = elf_unwind_table_create(elf, NULL);
    struct comparison comparison = {table, path};
    setenv("FILE_TO_LIST", path, true);
    // NOLINTNEXTLINE(cert-env33-c): the command is fixed.
    FILE *listing = popen("LC_ALL=C readelf -wN --debug-dump=frames-interp \"$FILE_TO_LIST\"", "r");
    assert_non_null(listing);
    char lines[2][1024];
    const char *next = fgets(lines[0], sizeof(lines[0]), listing);
    for (size_t i = 0; next; i ^= 1) {
        next = fgets(lines[i ^ 1], sizeof(lines[0]), listing);
        if (!is_superseded(lines[i], next))
            read_line(&comparison, lines[i]);
    }
    pclose(listing);
}

TEST(rules_equal_those_of_readelf)
{
    VEC_EACH (path, &given_paths)
        compare_file(*path);
    if (!given_paths.count) {
        CLEANUP(loaded_code_deinit) loaded_code code = loaded_code_read();
        VEC_EACH (file, &code)
            compare_file(elf_file_path(file->elf));
        compare_file("/usr/lib/x86_64-linux-gnu/libstdc++.so.6");
        compare_file("/usr/lib/x86_64-linux-gnu/libcrypto.so.3");
        compare_file("/usr/lib/x86_64-linux-gnu/libmvec.so.1");
    }
    print_message("%zu rows, of which %zu have no compact rule\n", row_count, complex_count);
    assert_true(row_count > 10000);
    assert_true(complex_count < row_count / 50);
    assert_int_equal(mismatch_count, 0);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        VEC_PUSH(&given_paths, argv[i]);
    const struct CMUnitTest tests[] = {cmocka_unit_test(rules_equal_those_of_readelf)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
