#include "symbolize/unit_compile.h"

#include "symbolize/demangle.h"
#include "symbolize/die.h"
#include "symbolize/scope_names.h"
#include "symbolize/unit_table.h"

#define MAX_DEPTH 1024
#define AT_GNU_DISCRIMINATOR 0x2136 // of a call; elfutils has no name for it

/** The files of one line table, each added to the strings when it is first used. */
struct file_table {
    struct line_program program;
    uint32_t *strings;
};

/** A stretch of code, as offsets, and the scope or the run of lines that it belongs to. */
struct stretch {
    uint32_t start;
    uint32_t end;
    uint32_t index;
    uint32_t count; // of lines
};

/** Holds from `start` up to the next one's. */
struct unit_line {
    uint32_t start;
    struct source_position position;
};

/** The innermost scope from `start` up to the next one's. */
struct unit_span {
    uint32_t start;
    uint32_t scope;
};

/** The function or inlined call that an entry is inside. */
struct enclosing {
    uint32_t scope; // 0 if none has code
    Dwarf_Die *die;
};

struct compiler {
    struct debug_unit *unit;
    uint64_t base;
    bool has_scoped_names;

    VEC(struct unit_line) lines;
    VEC(struct unit_span) spans;
    VEC(struct unit_scope) scopes;
    VEC(struct unit_function) functions;
    struct buffer strings;

    VEC(struct file_table) file_tables; // the unit's own comes first
    struct map file_table_of_unit;
    struct map function_of_entry;
    struct scope_names scope_names;
    VEC(struct stretch) stretches;
    range_vec ranges;
    struct buffer text;
};

static uint32_t add_string(struct compiler *compiler, const char *text)
{
    size_t offset = compiler->strings.size;
    if (!*text || offset > INT32_MAX)
        return 0;
    buffer_append(&compiler->strings, text, strlen(text) + 1);
    return (uint32_t)offset;
}

static struct file_table *file_table_of(struct compiler *compiler, Dwarf_CU *owner)
{
    uint64_t *number = map_slot(&compiler->file_table_of_unit, (uintptr_t)owner);
    if (!*number) {
        struct file_table table;
        debug_unit_line_program(compiler->unit, owner, &table.program);
        table.strings = xcalloc(table.program.files.count + 1, sizeof(*table.strings));
        VEC_PUSH(&compiler->file_tables, table);
        *number = compiler->file_tables.count;
    }
    return &compiler->file_tables.items[*number - 1];
}

static uint32_t file_string(struct compiler *compiler, struct file_table *table, uint64_t file)
{
    if (file >= table->program.files.count)
        return 0;
    if (!table->strings[file]) {
        line_program_path(&table->program, file, &compiler->text);
        table->strings[file] = add_string(compiler, buffer_text(&compiler->text));
    }
    return table->strings[file];
}

static int compare_stretches(const void *left, const void *right)
{
    const struct stretch *a = left;
    const struct stretch *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->index, b->index);
}

static void add_sequence(void *context, const struct line_row *rows, size_t count)
{
    struct compiler *compiler = context;
    const struct debug_reader *reader = compiler->unit->reader;
    uint64_t end = rows[count - 1].address;
    if (!debug_reader_is_code(reader, rows[0].address) || !debug_reader_is_code(reader, end - 1))
        return;
    size_t first = compiler->lines.count;
    for (const struct line_row *row = rows; row < rows + count - 1; row++) {
        // Of several rows at one address, the last describes the instruction.
        if (row[1].address <= row->address)
            continue;
        struct source_position position = {
            file_string(compiler, compiler->file_tables.items, row->file), row->line,
            row->discriminator};
        if (compiler->lines.count == first ||
            memcmp(&position, &VEC_LAST(&compiler->lines).position, sizeof(position)) != 0)
            VEC_PUSH(&compiler->lines,
                     (struct unit_line){(uint32_t)(row->address - compiler->base), position});
    }
    VEC_PUSH(&compiler->lines, (struct unit_line){.start = (uint32_t)(end - compiler->base)});
    VEC_PUSH(&compiler->stretches,
             (struct stretch){compiler->lines.items[first].start, VEC_LAST(&compiler->lines).start,
                              (uint32_t)first, (uint32_t)(compiler->lines.count - first)});
}

static void compile_lines(struct compiler *compiler)
{
    line_program_run(&file_table_of(compiler, compiler->unit->root.cu)->program, add_sequence,
                     compiler);
    VEC_SORT(&compiler->stretches, compare_stretches);
    CLEANUP(free_p) struct unit_line *unsorted = compiler->lines.items;
    compiler->lines = (__typeof__(compiler->lines)){0};
    uint32_t covered_to = 0;
    VEC_EACH (sequence, &compiler->stretches) {
        if (sequence->start < covered_to)
            continue;
        covered_to = sequence->end;
        for (uint32_t row = 0; row < sequence->count; row++)
            VEC_PUSH(&compiler->lines, unsorted[sequence->index + row]);
    }
    compiler->stretches.count = 0;
}

static const char *function_name(struct compiler *compiler, Dwarf_Die *die)
{
    const char *linkage_name = die_linkage_name(die);
    if (symbol_is_mangled(linkage_name))
        return linkage_name;
    const char *name = die_text(die, DW_AT_name);
    if (!*name)
        return linkage_name;
    if (!compiler->has_scoped_names)
        return name;
    compiler->text.size = 0;
    scope_names_qualify(&compiler->scope_names, die, &compiler->text);
    return buffer_text(&compiler->text);
}

static uint32_t add_function(struct compiler *compiler, Dwarf_Die *scope)
{
    Dwarf_Die origin;
    Dwarf_Die *die = die_reference(scope, DW_AT_abstract_origin, &origin) ? &origin : scope;
    uint64_t *index = map_slot(&compiler->function_of_entry, (uintptr_t)die->addr);
    if (*index)
        return (uint32_t)*index;

    const char *name = function_name(compiler, die);
    struct unit_function function = {demangler_key(name), add_string(compiler, name)};
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    if (dwarf_formudata(die_attribute(die, DW_AT_decl_file, &attribute), &number) == 0)
        function.file = file_string(compiler, file_table_of(compiler, attribute.cu), number);
    if (dwarf_formudata(die_attribute(die, DW_AT_decl_line, &attribute), &number) == 0)
        function.line = (uint32_t)number;
    *index = compiler->functions.count;
    VEC_PUSH(&compiler->functions, function);
    return (uint32_t)*index;
}

/** Adds a function or an inlined copy, and returns its scope; 0 if it has no code. */
static uint32_t add_scope(struct compiler *compiler, Dwarf_Die *die, uint32_t parent)
{
    debug_unit_code_of(compiler->unit, die, &compiler->ranges);
    if (!compiler->ranges.count)
        return 0;
    struct unit_scope scope = {.parent = parent, .function = add_function(compiler, die)};
    if (parent) {
        uint64_t file = die_number(die, DW_AT_call_file, UINT64_MAX);
        scope.call = (struct source_position){
            .file = file_string(compiler, compiler->file_tables.items, file),
            .line = (uint32_t)die_number(die, DW_AT_call_line, 0),
            .discriminator = (uint32_t)die_number(die, AT_GNU_DISCRIMINATOR, 0),
        };
    }
    uint32_t index = (uint32_t)compiler->scopes.count;
    VEC_PUSH(&compiler->scopes, scope);
    VEC_EACH (range, &compiler->ranges)
        VEC_PUSH(&compiler->stretches,
                 (struct stretch){(uint32_t)(range->start - compiler->base),
                                  (uint32_t)(range->end - compiler->base), index});
    return index;
}

static bool is_rejoined_piece(const struct compiler *compiler, Dwarf_Die *die,
                              struct enclosing outer)
{
    uint32_t line = compiler->functions.items[compiler->scopes.items[outer.scope].function].line;
    uint64_t call_line = die_number(die, DW_AT_call_line, 0);
    return (!call_line || call_line == line) && die_is_rejoined_piece(die, outer.die);
}

/** Adds what `die` is. Returns whether code may lie below it, and then inside what. */
static bool visit_entry(struct compiler *compiler, Dwarf_Die *die, struct enclosing *inside)
{
    switch (dwarf_tag(die)) {
    case DW_TAG_subprogram:
        if (dwarf_hasattr(die, DW_AT_declaration))
            return false;
        *inside = (struct enclosing){add_scope(compiler, die, 0), die};
        return true; // even with no code of its own, it may hold a local class or a lambda
    case DW_TAG_inlined_subroutine:
        if (inside->scope && !is_rejoined_piece(compiler, die, *inside))
            *inside = (struct enclosing){add_scope(compiler, die, inside->scope), die};
        return inside->scope;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return compiler->has_scoped_names;
    case DW_TAG_lexical_block:
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_try_block:
    case DW_TAG_catch_block:
        return true;
    default:
        return false;
    }
}

static void visit_children(struct compiler *compiler, Dwarf_Die *parent, struct enclosing outer,
                           int depth)
{
    DIE_EACH_CHILD (child, parent) {
        struct enclosing inner = outer;
        if (visit_entry(compiler, &child, &inner) && depth < MAX_DEPTH)
            visit_children(compiler, &child, inner, depth + 1);
    }
}

static void add_span(struct compiler *compiler, uint32_t start, uint32_t scope)
{
    if (compiler->spans.count && VEC_LAST(&compiler->spans).start >= start)
        VEC_LAST(&compiler->spans).scope = scope;
    else
        VEC_PUSH(&compiler->spans, (struct unit_span){start, scope});
}

/** Flattens nested stretches. A scope's index is above its parent's, so it sorts inside it. */
static void compile_spans(struct compiler *compiler)
{
    VEC_PUSH(&compiler->stretches, (struct stretch){.start = UINT32_MAX, .end = UINT32_MAX});
    VEC_SORT(&compiler->stretches, compare_stretches);
    CLEANUP(vec_deinit) VEC(struct stretch) open = {0};
    VEC_EACH (stretch, &compiler->stretches) {
        while (open.count && VEC_LAST(&open).end <= stretch->start) {
            uint32_t end = open.items[--open.count].end;
            add_span(compiler, end, open.count ? VEC_LAST(&open).index : 0);
        }
        add_span(compiler, stretch->start, stretch->index);
        VEC_PUSH(&open, *stretch);
    }
}

static bool language_has_scoped_names(Dwarf_Die *root)
{
    int language = dwarf_srclang(root);
    return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
           language != DW_LANG_C11 && language != DW_LANG_Go;
}

#define APPEND_ITEMS(block, vec) \
    buffer_append(block, (vec)->items, (vec)->count * sizeof(*(vec)->items))

typedef VEC(struct unit_row) row_vec;

/** A row starts wherever the line or the scope changes. */
static void merge_rows(const struct compiler *compiler, row_vec *rows)
{
    const struct unit_line *line = compiler->lines.items;
    const struct unit_span *span = compiler->spans.items;
    struct unit_row row = {0};
    for (size_t lines_left = compiler->lines.count, spans_left = compiler->spans.count;
         lines_left || spans_left;) {
        if (lines_left && (!spans_left || line->start <= span->start)) {
            row = (struct unit_row){line->start, row.scope, line->position};
            line++, lines_left--;
        } else {
            row = (struct unit_row){span->start, span->scope, row.position};
            span++, spans_left--;
        }
        if (rows->count && VEC_LAST(rows).start == row.start)
            rows->count--;
        VEC_PUSH(rows, row);
    }
}

static void write_block(const struct compiler *compiler, struct buffer *block)
{
    CLEANUP(vec_deinit) row_vec rows = {0};
    merge_rows(compiler, &rows);
    struct unit_header header = {
        .base = compiler->base,
        .function_count = (uint32_t)compiler->functions.count,
        .scope_count = (uint32_t)compiler->scopes.count,
        .row_count = (uint32_t)rows.count,
    };
    buffer_append(block, &header, sizeof(header));
    APPEND_ITEMS(block, &compiler->functions);
    APPEND_ITEMS(block, &compiler->scopes);
    APPEND_ITEMS(block, &rows);
    for (size_t index = 0; index < rows.count; index += UNIT_ROWS_PER_SIGNPOST)
        buffer_append(block, &(struct unit_signpost){rows.items[index].start},
                      sizeof(struct unit_signpost));
    buffer_append(block, compiler->strings.data, compiler->strings.size);
}

static void compiler_deinit(struct compiler *compiler)
{
    VEC_EACH (table, &compiler->file_tables) {
        line_program_deinit(&table->program);
        free(table->strings);
    }
    vec_deinit(&compiler->file_tables);
    vec_deinit(&compiler->lines);
    vec_deinit(&compiler->spans);
    vec_deinit(&compiler->scopes);
    vec_deinit(&compiler->functions);
    vec_deinit(&compiler->stretches);
    vec_deinit(&compiler->ranges);
    map_deinit(&compiler->file_table_of_unit);
    map_deinit(&compiler->function_of_entry);
    scope_names_deinit(&compiler->scope_names);
    buffer_deinit(&compiler->strings);
    buffer_deinit(&compiler->text);
}

void unit_compile(struct debug_unit *unit, struct buffer *block)
{
    CLEANUP(compiler_deinit)
    struct compiler compiler = {
        .unit = unit,
        .base = debug_reader_code_start(unit->reader),
        .has_scoped_names = language_has_scoped_names(&unit->root),
    };
    buffer_append_char(&compiler.strings, '\0');
    VEC_RESIZE(&compiler.scopes, 1);
    VEC_RESIZE(&compiler.functions, 1);
    compile_lines(&compiler);
    visit_children(&compiler, &unit->root, (struct enclosing){0}, 0);
    compile_spans(&compiler);
    write_block(&compiler, block);
}
