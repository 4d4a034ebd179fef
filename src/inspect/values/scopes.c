#include "inspect/values/scopes.h"

#include "base/sorted.h"
#include "base/text.h"
#include "symbolize/die.h"
#include "symbolize/symbolizer_state.h"

#define MAX_DEPTH 256

struct function_range {
    uint64_t start;
    uint64_t end;
    size_t function;
};

struct indexed_unit {
    struct debug_unit unit;
    VEC(struct dwarf_function) functions;
    VEC(struct function_range) ranges; // sorted
};

struct value_reader {
    struct symbolizer *symbolizer;
    bool has_opened;
    struct debug_reader *dwarf; // NULL if the module has none
    unit_range_vec unit_ranges;
    VEC(struct indexed_unit *) units;
    struct map unit_numbers; // a unit's offset to its position in `units`, plus 1
};

struct value_reader *value_reader_create(struct symbolizer *symbolizer)
{
    struct value_reader *reader = xcalloc(1, sizeof(*reader));
    reader->symbolizer = symbolizer;
    return reader;
}

void value_reader_destroy(struct value_reader *reader)
{
    if (!reader)
        return;
    VEC_EACH (unit, &reader->units) {
        debug_unit_deinit(&(*unit)->unit);
        vec_deinit(&(*unit)->functions);
        vec_deinit(&(*unit)->ranges);
        free(*unit);
    }
    vec_deinit(&reader->units);
    vec_deinit(&reader->unit_ranges);
    map_deinit(&reader->unit_numbers);
    debug_reader_destroy(reader->dwarf);
    free(reader);
}

static void open_dwarf(struct value_reader *reader)
{
    reader->has_opened = true;
    struct symbolizer *symbolizer = reader->symbolizer;
    struct elf_file *debug_file = symbolizer_debug_file(symbolizer);
    struct debug_source source = {symbolizer->elf, debug_file ? debug_file : symbolizer->elf,
                                  &symbolizer->search};
    if (!source.dwarf || !elf_file_has_section(source.dwarf, ".debug_info"))
        return;
    reader->dwarf = debug_reader_create(&source, true);
    debug_reader_list_units(reader->dwarf, &reader->unit_ranges);
}

static void add_function(struct indexed_unit *indexed, Dwarf_Die *die)
{
    CLEANUP(vec_deinit) range_vec code = {0};
    debug_unit_code_of(&indexed->unit, die, &code);
    if (!code.count)
        return;
    VEC_EACH (range, &code)
        VEC_PUSH(&indexed->ranges,
                 (struct function_range){range->start, range->end, indexed->functions.count});
    VEC_PUSH(
        &indexed->functions,
        (struct dwarf_function){.unit = &indexed->unit, .die = *die, .entry = code.items->start});
}

static void find_functions(struct indexed_unit *indexed, Dwarf_Die *parent, int depth)
{
    DIE_EACH_CHILD (child, parent) {
        if (dwarf_tag(&child) == DW_TAG_subprogram)
            add_function(indexed, &child);
        if (dwarf_tag(&child) != DW_TAG_inlined_subroutine && depth < MAX_DEPTH)
            find_functions(indexed, &child, depth + 1);
    }
}

static int compare_ranges(const void *left, const void *right)
{
    const struct function_range *a = left;
    const struct function_range *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->function, b->function);
}

static struct dwarf_function *function_at(const struct indexed_unit *indexed, uint64_t address)
{
    size_t count = COUNT_UP_TO(indexed->ranges.items, indexed->ranges.count, start, address);
    if (!count || address >= indexed->ranges.items[count - 1].end)
        return NULL;
    return &indexed->functions.items[indexed->ranges.items[count - 1].function];
}

/** Compilers start a function's second row of lines where its arguments have been put in place. */
static void note_prologues(void *context, const struct line_row *rows, size_t count)
{
    for (size_t index = 0; index + 2 < count; index++) {
        struct dwarf_function *function = function_at(context, rows[index].address);
        if (function && function->entry == rows[index].address &&
            function == function_at(context, rows[index + 1].address))
            function->body = rows[index + 1].address;
    }
}

static struct indexed_unit *index_unit(struct value_reader *reader, uint64_t offset)
{
    struct indexed_unit *indexed = xcalloc(1, sizeof(*indexed));
    if (!debug_unit_init(&indexed->unit, reader->dwarf, offset))
        return indexed;
    find_functions(indexed, &indexed->unit.root, 0);
    VEC_SORT(&indexed->ranges, compare_ranges);
    struct line_program lines;
    debug_unit_line_program(&indexed->unit, indexed->unit.root.cu, &lines);
    line_program_run(&lines, note_prologues, indexed);
    line_program_deinit(&lines);
    return indexed;
}

const struct dwarf_function *value_reader_function_at(struct value_reader *reader, uint64_t address)
{
    if (!reader->has_opened)
        open_dwarf(reader);
    const struct unit_range *range = unit_ranges_find(&reader->unit_ranges, address);
    if (!range)
        return NULL;
    uint64_t *number = map_slot(&reader->unit_numbers, range->unit);
    if (!*number) {
        VEC_PUSH(&reader->units, index_unit(reader, range->unit));
        *number = reader->units.count;
    }
    return function_at(reader->units.items[*number - 1], address);
}

bool value_reader_has_symbol(struct value_reader *reader, const char *name, uint64_t address)
{
    const struct symtab *symtab = &symbolizer_symbols(reader->symbolizer)->functions;
    const struct symbol *symbol = symtab_find(symtab, address);
    if (!symbol || symbol->start != address)
        return false;
    size_t count;
    const struct symbol *aliases = symtab_aliases(symtab, symbol, &count);
    for (size_t index = 0; index < count; index++) {
        const char *alias = aliases[index].name;
        if (text_starts_with(alias, name) && strcspn(alias, "@") == strlen(name))
            return true;
    }
    return false;
}

static bool covers(const struct debug_unit *unit, Dwarf_Die die, uint64_t address)
{
    CLEANUP(vec_deinit) range_vec code = {0};
    debug_unit_code_of(unit, &die, &code);
    VEC_EACH (range, &code) {
        if (address >= range->start && address < range->end)
            return true;
    }
    return false;
}

bool dwarf_function_covers(const struct dwarf_function *function, uint64_t address)
{
    return covers(function->unit, function->die, address);
}

/** Appends the scopes inside the last of `chain` that hold `address`. False if there are none. */
static bool descend(const struct debug_unit *unit, uint64_t address, die_vec *chain)
{
    Dwarf_Die parent = VEC_LAST(chain);
    DIE_EACH_CHILD (child, &parent) {
        int tag = dwarf_tag(&child);
        if ((tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine) ||
            chain->count == MAX_DEPTH)
            continue;
        bool holds_address = covers(unit, child, address);
        bool only_groups = tag == DW_TAG_lexical_block && !dwarf_hasattr(&child, DW_AT_ranges) &&
                           !dwarf_hasattr(&child, DW_AT_low_pc);
        VEC_PUSH(chain, child);
        if (((holds_address || only_groups) && descend(unit, address, chain)) || holds_address)
            return true;
        chain->count--;
    }
    return false;
}

bool dwarf_function_scopes(const struct dwarf_function *function, uint64_t address,
                           size_t inline_depth, die_vec *scopes)
{
    CLEANUP(vec_deinit) die_vec chain = {0};
    VEC_PUSH(&chain, function->die);
    descend(function->unit, address, &chain);
    Dwarf_Die *inner = NULL;
    for (size_t end = chain.count, start = end; start-- > 0;) {
        Dwarf_Die *scope = &chain.items[start];
        if (dwarf_tag(scope) == DW_TAG_lexical_block)
            continue;
        bool is_shown = !(inner && die_is_rejoined_piece(inner, scope)) &&
                        (!start || *die_text(scope, DW_AT_name) || *die_linkage_name(scope));
        if (is_shown && inline_depth-- == 0) {
            for (size_t index = start; index < end; index++)
                VEC_PUSH(scopes, chain.items[index]);
            return true;
        }
        inner = scope;
        end = start;
    }
    return false;
}
