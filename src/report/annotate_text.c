#include <inttypes.h>

#include "report/annotate.h"
#include "report/fit.h"
#include "report/quantity.h"
#include "report/source_file.h"
#include "report/table.h"

#define GAP_MARK "⋮"
#define NOTABLE_CALLEE 0.05 // of its line's cost

enum {
    CONTEXT = 3,          // lines or instructions around those with a cost
    LONGEST_STRETCH = 25, // with no cost that is shown whole
    LONGEST_FUNCTION = 5000,
    CALLEES_SHOWN = 4,
};

enum annotate_column {
    SELF,
    TOTAL,
    BOUNDS,
    PLACE,
    CODE,
};

struct writer {
    const struct analysis *analysis;
    const struct annotate_request *request;
    const struct terminal *terminal;
    struct table table;
    struct source_file source;
    struct map files_noted;
    struct arena arena;
    string_vec notes;
};

static void add_note(struct writer *writer, char *text)
{
    VEC_PUSH(&writer->notes, arena_copy_text(&writer->arena, text, strlen(text)));
    free(text);
}

static void use_file(struct writer *writer, string_id name, uint32_t line)
{
    const struct profile *profile = writer->analysis->profile;
    struct source_file *source = &writer->source;
    if (source->profile && source->name == name)
        return;
    source_file_load(source, profile, name, writer->request->source_dirs);
    if (!name || (*map_slot(&writer->files_noted, name))++)
        return;
    if (source->state == SOURCE_CHANGED)
        add_note(writer, xasprintf("%s has changed since the recording. These are the lines as "
                                   "they were recorded.",
                                   source->path));
    else if (source->state == SOURCE_NEWER)
        add_note(writer, xasprintf("%s is newer than the profile, so its lines may have changed. "
                                   "Record again to be sure.",
                                   source->path));
    else if (source->state == SOURCE_MISSING && !source_file_line(source, line))
        add_note(writer, xasprintf("Cannot read %s. If it has moved, name its folder with "
                                   "--source-dir.",
                                   profile_text(profile, name)));
}

static void add_cost_row(struct writer *writer, struct cost cost)
{
    const struct population *population = &writer->analysis->population;
    struct table *table = &writer->table;
    double self = population_fraction(population, cost.self);
    table_add_row(table);
    if (cost.self)
        table_set(table, SELF, tint_of_share(self), format_percent(self).text);
    if (cost.total) {
        struct share total = population_share(population, cost.total);
        table_set(table, TOTAL, tint_of_share(total.value), format_percent(total.value).text);
        table_set(table, BOUNDS, TINT_FAINT, format_share_bounds(total).text);
    }
}

static void add_remark(struct writer *writer, enum tint tint, const char *text)
{
    table_add_row(&writer->table);
    table_set(&writer->table, CODE, tint, text);
}

static void add_source_row(struct writer *writer, uint32_t line, struct cost cost)
{
    CLEANUP(buffer_deinit) struct buffer code = {0};
    const char *text = line ? source_file_line(&writer->source, line) : "(code with no line)";
    buffer_append_untabbed(&code, text ?: "");
    CLEANUP(free_p) char *number = xasprintf("%u", line);
    add_cost_row(writer, cost);
    table_set(&writer->table, PLACE, TINT_FAINT, line ? number : "");
    table_set(&writer->table, CODE, cost.total ? TINT_BOLD : TINT_NONE, buffer_text(&code));
}

static void add_callees(struct writer *writer, const struct annotated_line *line)
{
    CLEANUP(buffer_deinit) struct buffer code = {0};
    buffer_append_untabbed(&code, source_file_line(&writer->source, line->line) ?: "");
    int indent = (int)strspn(buffer_text(&code), " ");
    for (size_t i = 0; i < MIN(line->callees.count, CALLEES_SHOWN); i++) {
        const struct line_callee *callee = &line->callees.items[i];
        if ((double)callee->cost < NOTABLE_CALLEE * (double)line->cost.total)
            break;
        double share = population_fraction(&writer->analysis->population, callee->cost);
        CLEANUP(free_p)
        char *text = xasprintf("%*s└ %s in %s%s", indent, "", format_percent(share).text,
                               analysis_name(writer->analysis, callee->function),
                               callee->inlined ? " (inlined)" : "");
        add_remark(writer, TINT_CYAN, text);
    }
}

// Lines `first` to `last`, which have no cost.
static void add_plain_lines(struct writer *writer, uint64_t first, uint64_t last)
{
    uint64_t longest = writer->request->all_lines ? LONGEST_FUNCTION : LONGEST_STRETCH;
    for (uint64_t line = first; line <= last; line++) {
        if (line == first + CONTEXT && last - first >= longest) {
            add_remark(writer, TINT_FAINT, GAP_MARK);
            line = last - CONTEXT + 1;
        }
        if (source_file_line(&writer->source, (uint32_t)line))
            add_source_row(writer, (uint32_t)line, (struct cost){0});
    }
}

// DWARF does not say where a function ends: take the first brace that is as far out as its head.
static uint64_t closing_line(const struct source_file *source, uint32_t head, uint32_t last_costly)
{
    const char *text = source_file_line(source, head);
    size_t depth = text ? strspn(text, " \t") : 0;
    for (uint32_t line = last_costly; text && line - last_costly < LONGEST_FUNCTION; line++) {
        text = source_file_line(source, line);
        size_t indent = text ? strspn(text, " \t") : 0;
        if (text && indent <= depth && (text[indent] == '}' || (line == head && strchr(text, '}'))))
            return line;
    }
    return (uint64_t)last_costly + CONTEXT;
}

static void add_file(struct writer *writer, const struct annotated_line *lines, size_t count)
{
    const struct profile *profile = writer->analysis->profile;
    const struct function *function = &profile->functions.items[writer->request->function];
    uint32_t last = lines[count - 1].line;
    use_file(writer, lines->file, last);
    if (lines->file != function->file && lines->file)
        add_remark(writer, TINT_FAINT, profile_text(profile, lines->file));
    uint32_t head = lines->file == function->file ? function->line : 0;
    uint64_t next = 0;
    for (const struct annotated_line *line = lines; line < lines + count; line++) {
        if (!next && line->line)
            next = head && head <= line->line ? head : line->line - MIN(line->line - 1, CONTEXT);
        if (line->line)
            add_plain_lines(writer, next, line->line - 1);
        add_source_row(writer, line->line, line->cost);
        add_callees(writer, line);
        next = line->line ? (uint64_t)line->line + 1 : 0;
    }
    if (next)
        add_plain_lines(writer, next, closing_line(&writer->source, head, last));
}

static void add_source(struct writer *writer)
{
    CLEANUP(annotated_lines_deinit) annotated_lines lines = {0};
    annotate_lines(writer->analysis, writer->request->function, &lines);
    for (size_t first = 0, end = 0; first < lines.count; first = end) {
        while (end < lines.count && lines.items[end].file == lines.items[first].file)
            end++;
        add_file(writer, &lines.items[first], end - first);
    }
    if (lines.count == 1 && lines.items->line == 0 &&
        !profile_function_is_kernel(writer->analysis->profile, writer->request->function))
        add_note(writer, xstrdup("This function has no line numbers. Build it with -g or install "
                                 "its debug package; --asm works without."));
}

static void add_line_heading(struct writer *writer, const struct listed_instruction *instruction)
{
    const struct interner *strings = &writer->analysis->profile->strings;
    const char *text = NULL;
    string_id file;
    if (interner_find(strings, instruction->file, strlen(instruction->file), &file)) {
        use_file(writer, file, instruction->line);
        text = source_file_line(&writer->source, instruction->line);
    }
    CLEANUP(buffer_deinit) struct buffer heading = {0};
    buffer_printf(&heading, "%s:%u", path_basename(instruction->file), instruction->line);
    if (*instruction->inlined)
        buffer_printf(&heading, " (in %s)", instruction->inlined);
    if (text) {
        buffer_append_text(&heading, "  ");
        buffer_append_untabbed(&heading, text + strspn(text, " \t"));
    }
    add_remark(writer, TINT_CYAN, buffer_text(&heading));
}

static void add_instruction(struct writer *writer, const struct listed_instruction *instruction,
                            const struct listed_instruction *previous)
{
    if (!previous || !text_equal(previous->host, instruction->host)) {
        CLEANUP(free_p) char *label = xasprintf("%s:", instruction->host);
        add_remark(writer, TINT_BOLD, label);
        previous = NULL;
    } else if (previous->address + previous->size != instruction->address) {
        add_remark(writer, TINT_FAINT, GAP_MARK);
    }
    if (instruction->line && (!previous || previous->line != instruction->line ||
                              !text_equal(previous->file, instruction->file) ||
                              !text_equal(previous->inlined, instruction->inlined)))
        add_line_heading(writer, instruction);
    CLEANUP(free_p) char *address = xasprintf("%" PRIx64, instruction->address);
    CLEANUP(free_p) char *code = xasprintf("    %s", instruction->text);
    add_cost_row(writer, instruction->cost);
    table_set(&writer->table, PLACE, TINT_FAINT, address);
    table_set(&writer->table, CODE, instruction->cost.total ? TINT_BOLD : TINT_NONE, code);
}

static void add_instructions(struct writer *writer)
{
    const struct listed_instruction *all = writer->request->listing->instructions.items;
    const struct listed_instruction *previous = NULL;
    size_t count = writer->request->listing->instructions.count;
    size_t stretch_start = 0, stretch_end = 0; // of instructions with no cost
    for (size_t i = 0; i < count; i++) {
        if (i >= stretch_end) {
            for (stretch_start = stretch_end = i;
                 stretch_end < count && !all[stretch_end].cost.total;)
                stretch_end++;
        }
        if (!writer->request->all_lines && stretch_end - stretch_start > LONGEST_STRETCH &&
            i >= stretch_start + CONTEXT && i + CONTEXT < stretch_end)
            continue;
        add_instruction(writer, &all[i], previous);
        previous = &all[i];
    }
}

static void write_heading(const struct writer *writer)
{
    const struct analysis *analysis = writer->analysis;
    function_id id = writer->request->function;
    const struct function *function = &analysis->profile->functions.items[id];
    struct cost cost = analysis->functions.items[id];
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_fitted_name(&text, analysis_name(analysis, id), writer->terminal->width);
    terminal_line(writer->terminal, TINT_BOLD, "%s", buffer_text(&text));

    text.size = 0;
    buffer_append_text(&text, "Total ");
    buffer_append_share(&text, population_share(&analysis->population, cost.total));
    buffer_printf(&text, ", self %s",
                  format_percent(population_fraction(&analysis->population, cost.self)).text);
    if (analysis->calls.items[id])
        buffer_printf(&text, ", %s calls", format_count(analysis->calls.items[id]).text);
    const char *place = function->file ? profile_text(analysis->profile, function->file)
                                       : analysis_module(analysis, id);
    if (*place)
        buffer_printf(&text, ", in %s", place);
    terminal_paragraph(writer->terminal, TINT_NONE, "", buffer_text(&text));
}

void annotate_write_text(const struct analysis *analysis, const struct annotate_request *request,
                         const struct terminal *terminal)
{
    const struct column columns[] = {
        [SELF] = {"Self", COLUMN_NUMBER},
        [TOTAL] = {"Total", COLUMN_NUMBER},
        [BOUNDS] = {"95% interval", COLUMN_NUMBER, 1},
        [PLACE] = {request->listing ? "Address" : "Line", COLUMN_NUMBER},
        [CODE] = {request->listing ? "Code" : "Source", COLUMN_TEXT},
        {0},
    };
    struct writer writer = {analysis, request, terminal, {.columns = columns}};
    if (request->listing)
        add_instructions(&writer);
    else
        add_source(&writer);

    write_heading(&writer);
    VEC_EACH (note, &writer.notes)
        terminal_paragraph(terminal, TINT_YELLOW, "Warning: ", *note);
    terminal_blank_line(terminal);
    table_write(&writer.table, terminal);

    table_deinit(&writer.table);
    source_file_deinit(&writer.source);
    map_deinit(&writer.files_noted);
    arena_deinit(&writer.arena);
    vec_deinit(&writer.notes);
}
