#include "cli/trace_report.h"

#include "analysis/short_name.h"
#include "base/text.h"
#include "report/quantity.h"
#include "report/table.h"

enum {
    DETAILED_PROBES = 5,
    LISTED_IDLE_PROBES = 10,
    SHOWN_FRAMES = 10,
    BAR_WIDTH = 40,
    CALLS_WIDTH = 11,
};

enum overview_column {
    CALLS,
    TOTAL,
    MEAN,
    MEDIAN,
    P90,
    P99,
    LONGEST,
    NAME,
    MODULE
};

/** The caller frees it. */
static char *probe_name(const struct trace_report *report, const struct probe *probe)
{
    char *name = xstrdup(probe->name);
    if (!report->full_names && probe->kind == PROBE_FUNCTION)
        short_name(probe->name, NAME_PARAMETERS, name);
    return name;
}

static void add_overview_row(const struct trace_report *report, const struct probe_summary *probe,
                             struct table *table)
{
    CLEANUP(free_p) char *name = probe_name(report, probe->probe);
    table_add_row(table);
    table_set(table, CALLS, TINT_BOLD, format_count(probe->totals.calls).text);
    table_set(table, NAME, TINT_NONE, name);
    table_set(table, MODULE, TINT_FAINT, path_basename(probe->probe->module));
    if (!probe->timed_calls)
        return;
    const uint64_t times_ns[] = {
        [TOTAL] = probe->totals.total_ns,
        [MEAN] = probe->totals.total_ns / probe->timed_calls,
        [MEDIAN] = probe_summary_percentile_ns(probe, 0.5),
        [P90] = probe_summary_percentile_ns(probe, 0.9),
        [P99] = probe_summary_percentile_ns(probe, 0.99),
        [LONGEST] = probe->totals.longest_ns,
    };
    for (size_t column = TOTAL; column <= LONGEST; column++)
        table_set(table, column, TINT_NONE, format_duration(times_ns[column]).text);
}

static void write_overview(const struct trace_report *report, const struct terminal *terminal)
{
    static const struct column columns[] = {
        {"calls"}, {"total", .drop_order = 4}, {"mean", .drop_order = 3},
        {"p50"},   {"p90", .drop_order = 2},   {"p99"},
        {"max"},   {"probe", COLUMN_NAME},     {"module", COLUMN_TEXT, 1},
        {0},
    };
    CLEANUP(table_deinit) struct table table = {columns};
    const struct trace_summary *summary = report->summary;
    size_t listed = 0;
    while (listed < summary->probes.count &&
           (summary->probes.items[listed].totals.calls || listed < LISTED_IDLE_PROBES))
        add_overview_row(report, &summary->probes.items[listed++], &table);
    table_write(&table, terminal);
    if (listed < summary->probes.count)
        terminal_line(terminal, TINT_FAINT, "%zu more were never called.",
                      summary->probes.count - listed);
}

static void write_histogram(const struct probe_summary *probe, const struct terminal *terminal)
{
    uint64_t most = 0;
    VEC_EACH (bin, &probe->histogram)
        most = MAX(most, bin->calls);
    if (most)
        terminal_line(terminal, TINT_FAINT, "  Latency");
    CLEANUP(buffer_deinit) struct buffer bar = {0};
    VEC_EACH (bin, &probe->histogram) {
        bar.size = 0;
        for (uint64_t filled = 0; filled < bin->calls * BAR_WIDTH; filled += most)
            buffer_append_text(&bar, "█");
        terminal_line(terminal, TINT_NONE, "  %*s  from %7s%s%s", CALLS_WIDTH,
                      format_count(bin->calls).text, format_duration(bin->from_ns).text,
                      bar.size ? "  " : "", buffer_text(&bar));
    }
    CLEANUP(free_p) char *note = probe_summary_latency_note(probe);
    if (note)
        terminal_paragraph(terminal, TINT_YELLOW, "  ", note);
}

/** A row of calls and their share, or for 0 calls a line that goes on from one. */
static void write_share(const struct probe_summary *probe, uint64_t calls, const char *text,
                        const struct terminal *terminal)
{
    double share = (double)calls / (double)probe->totals.calls;
    terminal_line(terminal, TINT_NONE, "  %*s %6s  %s", CALLS_WIDTH,
                  calls ? format_count(calls).text : "", calls ? format_percent(share).text : "",
                  text);
}

static void write_stack(const struct trace_report *report, const struct probe_summary *probe,
                        const struct calling_stack *stack, const struct terminal *terminal)
{
    const struct profile *profile = report->profile;
    CLEANUP(vec_deinit) u32_vec frames = {0};
    CLEANUP(buffer_deinit) struct buffer line = {0};
    profile_stack_frames(profile, stack->stack, &frames);
    // A function's own frames say nothing of who called it.
    size_t own_frames =
        profile->locations.items[profile->stacks.items[stack->stack].location].frame_count;
    if (probe->probe->kind == PROBE_FUNCTION && frames.count > own_frames)
        frames.count -= own_frames;
    for (size_t shown = 0; shown < MIN(frames.count, SHOWN_FRAMES); shown++) {
        const struct frame *frame = &profile->frames.items[frames.items[frames.count - 1 - shown]];
        const char *name = report->names->of_function.items[frame->function];
        line.size = 0;
        buffer_printf(&line, "%s%s", shown ? "  from " : "", name);
        if (frame->line)
            buffer_printf(&line, "  %s:%u", path_basename(profile_text(profile, frame->file)),
                          frame->line);
        write_share(probe, shown ? 0 : stack->calls, buffer_text(&line), terminal);
        if (text_equal(name, "main"))
            return;
    }
    if (frames.count > SHOWN_FRAMES)
        write_share(probe, 0, "  ...", terminal);
}

static void write_stacks(const struct trace_report *report, const struct probe_summary *probe,
                         const struct terminal *terminal)
{
    uint64_t calls_left = probe->totals.calls;
    terminal_line(terminal, TINT_FAINT, "  Calling stacks");
    for (size_t i = 0; i < MIN(probe->stacks.count, report->row_limit); i++) {
        write_stack(report, probe, &probe->stacks.items[i], terminal);
        calls_left -= MIN(calls_left, probe->stacks.items[i].calls);
    }
    if (calls_left)
        write_share(probe, calls_left, "(others)", terminal);
}

static void write_arguments(const struct trace_report *report, const struct probe_summary *probe,
                            const struct terminal *terminal)
{
    if (probe->probe->is_untyped)
        terminal_paragraph(terminal, TINT_YELLOW, "  ",
                           "No debug information (-g) describes its arguments. Any shown "
                           "are registers, which it may not use.");
    else if (!probe->arguments.count)
        terminal_line(terminal, TINT_FAINT, "  No integer or string arguments could be located.");
    VEC_EACH (argument, &probe->arguments) {
        uint64_t calls_left = probe->totals.calls;
        terminal_line(terminal, TINT_FAINT, "  Argument %s", argument->name);
        for (size_t i = 0; i < MIN(argument->values.count, report->row_limit); i++) {
            const struct argument_value *value = &argument->values.items[i];
            write_share(probe, value->calls, value->text, terminal);
            calls_left -= MIN(calls_left, value->calls);
        }
        if (calls_left)
            write_share(probe, calls_left, "(others)", terminal);
    }
}

static void write_details(const struct trace_report *report, const struct probe_summary *probe,
                          const struct terminal *terminal)
{
    CLEANUP(free_p) char *name = probe_name(report, probe->probe);
    terminal_blank_line(terminal);
    terminal_line(terminal, TINT_BOLD, "%s: %s %s", name, format_count(probe->totals.calls).text,
                  probe->totals.calls == 1 ? "call" : "calls");
    write_histogram(probe, terminal);
    write_stacks(report, probe, terminal);
    if (report->has_arguments)
        write_arguments(report, probe, terminal);
}

void trace_report_write_text(const struct trace_report *report, const struct terminal *terminal)
{
    terminal_line(terminal, TINT_BOLD, "Traced for %s",
                  format_duration(report->profile->duration_ns).text);
    write_overview(report, terminal);
    size_t detailed = 0;
    VEC_EACH (probe, &report->summary->probes) {
        if (!probe->totals.calls)
            break;
        if (detailed++ < MAX(report->row_limit, DETAILED_PROBES)) {
            write_details(report, probe, terminal);
            continue;
        }
        terminal_blank_line(terminal);
        terminal_line(terminal, TINT_FAINT,
                      "For the details of the others, raise -n or use --json.");
        break;
    }
}
