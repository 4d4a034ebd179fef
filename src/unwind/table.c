#include "unwind/table.h"

#include "unwind/compact_x86_64.h"
#include "unwind/region.h"

/* The start-up code of ld.so and of musl is well under this long. */
enum {
    MAX_ENTRY_CODE_SIZE = 96
};

static const struct unwind_rule UNCOVERED = {.kind = UNWIND_RULE_UNCOVERED};

bool unwind_table_function(const struct unwind_table *table, uint64_t address, uint64_t *start,
                           uint64_t *end)
{
    struct unwind_region region;
    unwind_region_find(table, address, &region);
    if (region.kind == REGION_GAP)
        return false;
    *start = region.start;
    *end = region.end;
    return true;
}

bool unwind_table_gap(const struct unwind_table *table, uint64_t address, uint64_t *start,
                      uint64_t *end)
{
    struct unwind_region region;
    unwind_region_find(table, address, &region);
    *start = region.start;
    *end = region.end;
    return region.kind == REGION_GAP;
}

static void entry_rows(const struct cfi_entry *entry, uint64_t start, uint64_t end,
                       unwind_row_fn *emit, void *context)
{
    struct cfi_program program;
    cfi_program_init(&program, entry);
    for (uint64_t address = start; address < end; address = program.end) {
        if (!cfi_program_seek(&program, address)) {
            emit(context, address, UNCOVERED);
            return;
        }
        emit(context, address, cfi_compact(&program));
    }
}

/* Returns where the rule that it emits ends. */
static uint64_t gap_row(const struct unwind_table *table, const struct unwind_region *gap,
                        uint64_t address, unwind_row_fn *emit, void *context)
{
    uint64_t entry = table->sections.entry;
    /* Only a lone piece of code counts: in a file without any rules, functions follow the entry. */
    bool has_entry = entry != 0 && entry >= gap->start && entry < gap->end &&
                     gap->end - entry <= MAX_ENTRY_CODE_SIZE;
    bool is_entry = has_entry && address >= entry;
    emit(context, address, is_entry ? (struct unwind_rule){.kind = UNWIND_RULE_ROOT} : UNCOVERED);
    return has_entry && !is_entry ? entry : gap->end;
}

void unwind_table_rows(const struct unwind_table *table, uint64_t start, uint64_t end,
                       unwind_row_fn *emit, void *context)
{
    while (start < end) {
        struct unwind_region region;
        unwind_region_find(table, start, &region);
        uint64_t stop = region.end < end ? region.end : end;
        if (region.kind == REGION_ENTRY)
            entry_rows(&region.entry, start, stop, emit, context);
        else if (region.kind == REGION_GO)
            go_function_rows(&region.go, start, stop, emit, context);
        else
            stop = gap_row(table, &region, start, emit, context);
        start = stop;
    }
}

static void keep_rule(void *context, uint64_t address, struct unwind_rule rule)
{
    (void)address;
    *(struct unwind_rule *)context = rule;
}

struct unwind_rule unwind_table_rule(const struct unwind_table *table, uint64_t address)
{
    struct unwind_rule rule = UNCOVERED;
    unwind_table_rows(table, address, address + 1, keep_rule, &rule);
    return rule;
}
