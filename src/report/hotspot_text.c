#include "report/hotspot_text.h"

#include "analysis/hotspots.h"
#include "analysis/waits.h"
#include "report/fit.h"
#include "report/quantity.h"

#define INDENT "    "

enum {
    MAX_NAME_COLUMNS = 48, // on a terminal
    OUTER_STEPS_SHOWN = 1,
    INNER_STEPS_SHOWN = 6,
    MAX_SOURCE_COLUMNS = 200,
};

struct writer {
    const struct analysis *analysis;
    const struct terminal *terminal;
    cost_table lines; // for each entry
};

static void append_name(const struct writer *writer, function_id function, struct buffer *out)
{
    buffer_append_fitted_name(out, analysis_name(writer->analysis, function),
                              writer->terminal->width ? MAX_NAME_COLUMNS : 0);
}

static void write_heading(const struct writer *writer, size_t number, const struct hotspot *spot)
{
    const struct profile *profile = writer->analysis->profile;
    const struct frame *frame = &profile->frames.items[spot->line.frame];
    CLEANUP(buffer_deinit) struct buffer place = {0};
    if (frame->line)
        buffer_printf(&place, "%s:%u in ", path_basename(profile_text(profile, frame->file)),
                      frame->line);
    append_name(writer, frame->function, &place);
    if (spot->library) {
        buffer_append_text(&place, ", calling ");
        append_name(writer, spot->library, &place);
    }
    terminal_line(writer->terminal, TINT_BOLD, "%2zu. %s", number, buffer_text(&place));
}

// The line's code without its indentation; false if there is none.
static bool append_code(const struct writer *writer, frame_id line, struct buffer *out)
{
    const char *text = cost_row_of_line(writer->analysis, line, (struct cost){0}).source;
    if (!text)
        return false;
    CLEANUP(buffer_deinit) struct buffer untabbed = {0};
    buffer_append_untabbed(&untabbed, text + strspn(text, " \t"));
    buffer_append_fitted_text(out, buffer_text(&untabbed), MAX_SOURCE_COLUMNS);
    return true;
}

static void write_loop_line(const struct writer *writer, struct hot_line line, const char *indent)
{
    const struct analysis *analysis = writer->analysis;
    CLEANUP(buffer_deinit) struct buffer code = {0};
    append_code(writer, line.frame, &code);
    terminal_line(writer->terminal, TINT_CYAN, INDENT "%5s %4u  %s%s",
                  format_percent(population_fraction(&analysis->population, line.cost)).text,
                  analysis->profile->frames.items[line.frame].line, indent, buffer_text(&code));
}

static void write_source(const struct writer *writer, const struct hotspot *spot)
{
    const struct frame *frames = writer->analysis->profile->frames.items;
    CLEANUP(buffer_deinit) struct buffer code = {0};
    if (spot->partner.frame) {
        bool partner_first = frames[spot->partner.frame].line < frames[spot->line.frame].line;
        write_loop_line(writer, partner_first ? spot->partner : spot->line, "");
        write_loop_line(writer, partner_first ? spot->line : spot->partner, INDENT);
    } else if (append_code(writer, spot->line.frame, &code)) {
        terminal_line(writer->terminal, TINT_CYAN, INDENT "%s", buffer_text(&code));
    }
}

static void write_gain(const struct writer *writer, const struct hotspot *spot,
                       const struct cost_row *line)
{
    const struct analysis *analysis = writer->analysis;
    struct share share = population_share(&analysis->population, spot->cost);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_share(&text, share);
    if (!metric_has_speedup(&analysis->metric)) {
        buffer_append_text(&text, ", ");
        buffer_append_amount(&text, &analysis->metric, spot->cost);
    } else {
        buffer_printf(&text, ", speed-up without it %s", format_speedup(share.value).text);
        if (!share.exact)
            buffer_printf(&text, " (%s)", format_speedup_bounds(share).text);
    }
    if (line->wait_reason_cost > line->cost.total / 2)
        buffer_printf(&text, "; mostly waiting (%s)", line->wait_reason);
    terminal_paragraph(writer->terminal, TINT_NONE, INDENT, buffer_text(&text));
}

// Recursion on one line makes one step.
static void list_steps(const u32_vec *path, u32_vec *steps)
{
    VEC_EACH (frame, path) {
        if (steps->count == 0 || VEC_LAST(steps) != *frame)
            VEC_PUSH(steps, *frame);
    }
}

static void write_path(const struct writer *writer, const struct hotspot *spot)
{
    CLEANUP(vec_deinit) u32_vec steps = {0};
    list_steps(&spot->path, &steps);
    if (steps.count < 2)
        return;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; i < steps.count; i++) {
        if (i == OUTER_STEPS_SHOWN && steps.count > OUTER_STEPS_SHOWN + 1 + INNER_STEPS_SHOWN) {
            i = steps.count - INNER_STEPS_SHOWN;
            buffer_printf(&text, " > (%zu more)", i - OUTER_STEPS_SHOWN);
        }
        const struct frame *frame = &writer->analysis->profile->frames.items[steps.items[i]];
        buffer_append_text(&text, i ? " > " : "");
        append_name(writer, frame->function, &text);
        if (frame->line)
            buffer_printf(&text, ":%u", frame->line);
    }
    terminal_paragraph(writer->terminal, TINT_FAINT, INDENT "via ", buffer_text(&text));
}

void hotspots_write(const struct analysis *analysis, size_t limit, const struct terminal *terminal)
{
    CLEANUP(hotspots_deinit) hotspot_vec hotspots = {0};
    hotspots_find(analysis, limit, &hotspots);
    if (hotspots.count == 0)
        return;
    struct writer writer = {analysis, terminal};
    VEC_EACH (spot, &hotspots)
        VEC_PUSH(&writer.lines, cost_row_of_line(analysis, spot->line.frame,
                                                 (struct cost){.total = spot->line.cost}));
    waits_describe_rows(analysis, &(struct table_request){BY_LINE}, &writer.lines);
    terminal_line(terminal, TINT_BOLD, "Where to look");
    for (size_t i = 0; i < hotspots.count; i++) {
        terminal_blank_line(terminal);
        write_heading(&writer, i + 1, &hotspots.items[i]);
        write_source(&writer, &hotspots.items[i]);
        write_gain(&writer, &hotspots.items[i], &writer.lines.items[i]);
        write_path(&writer, &hotspots.items[i]);
    }
    terminal_blank_line(terminal);
    const struct cost_row *first = writer.lines.items;
    if (first->line && !first->source) {
        terminal_paragraph(terminal, TINT_FAINT, "",
                           "To see these lines, name their folder with --source-dir.");
        terminal_blank_line(terminal);
    }
    vec_deinit(&writer.lines);
}
