#include "cli/pause_report.h"

#include "analysis/population.h"
#include "inspect/pause_tally.h"
#include "report/json_values.h"
#include "report/quantity.h"

enum {
    MAX_VALUES_SHOWN = 3
};

static struct share share_of(const struct tallied_line *line, const struct pauses *pauses)
{
    size_t count = pauses->taken.count;
    return population_share(&(struct population){count, count, (double)count}, line->count);
}

static const char *source_of(const struct profile *profile, frame_id frame)
{
    const struct frame *place = &profile->frames.items[frame];
    const char *text = profile_source_line(profile, place->file, place->line);
    return text ? text + strspn(text, " \t") : NULL;
}

static void write_pause(const struct backtrace_view *view, const struct pauses *pauses, size_t at)
{
    const struct pause *pause = &pauses->taken.items[at];
    const struct thread_backtrace *thread = pause_thread(pause);
    CLEANUP(buffer_deinit) struct buffer choice = {0};
    if (pause->running_count > 1)
        buffer_printf(&choice, ", one of %zu running threads", pause->running_count);
    terminal_line(&view->terminal, TINT_NONE, "Pause %zu of %zu, at %s%s", at + 1,
                  pauses->taken.count, format_duration(pause->time_ns).text, buffer_text(&choice));
    backtrace_write_thread(view, &thread->status);
    backtrace_write_frames(view, thread, backtrace_depth_to_main(thread, view->profile));
    terminal_blank_line(&view->terminal);
}

static void write_values(const struct terminal *terminal, const char *verb,
                         const tallied_values_vec *list)
{
    for (size_t i = 0; i < MIN(list->count, MAX_VALUES_SHOWN); i++)
        terminal_line(terminal, list->items[i].count > 1 ? TINT_CYAN : TINT_FAINT,
                      "    %3zu× %s %s", list->items[i].count, verb, list->items[i].text);
    if (list->count > MAX_VALUES_SHOWN)
        terminal_line(terminal, TINT_FAINT, "         and %zu more",
                      list->count - MAX_VALUES_SHOWN);
}

static void write_line(const struct backtrace_view *view, const struct pauses *pauses,
                       const struct tallied_line *line)
{
    const struct terminal *terminal = &view->terminal;
    struct share share = share_of(line, pauses);
    CLEANUP(buffer_deinit) struct buffer place = {0};
    buffer_append_frame(&place, view, line->frame, NULL);
    terminal_line(terminal, TINT_BOLD, "%zu of %zu  %s", line->count, pauses->taken.count,
                  buffer_text(&place));
    const char *source = source_of(view->profile, line->frame);
    if (source)
        terminal_line(terminal, TINT_GREEN, "    | %s", source);
    terminal_line(terminal, TINT_NONE, "    %s (%s) of the time; speed-up without it %s (%s)",
                  format_percent(share.value).text, format_share_bounds(share).text,
                  format_speedup(share.value).text, format_speedup_bounds(share).text);
    write_values(terminal, "with", &line->arguments);
    write_values(terminal, "calls", &line->calls);
}

static void write_lines(const struct backtrace_view *view, const struct pauses *pauses,
                        const struct pause_tally *tally, bool own)
{
    bool first = true;
    VEC_EACH (line, &tally->lines) {
        if (view->is_own[line->frame] != own)
            continue;
        if (first) {
            terminal_line(&view->terminal, TINT_NONE, "Lines of %s seen on two or more pauses:",
                          own ? "your code" : "libraries");
            terminal_blank_line(&view->terminal);
        }
        first = false;
        write_line(view, pauses, line);
        terminal_blank_line(&view->terminal);
    }
}

void pause_report_write_text(const struct backtrace_view *view, const struct pauses *pauses)
{
    for (size_t at = 0; at < pauses->taken.count; at++)
        write_pause(view, pauses, at);
    CLEANUP(pause_tally_deinit) struct pause_tally tally;
    pause_tally_init(&tally, pauses, view->profile, view->names.of_function.items);
    write_lines(view, pauses, &tally, true);
    write_lines(view, pauses, &tally, false);
    if (!tally.lines.count && pauses->taken.count)
        terminal_line(&view->terminal, TINT_NONE, "No line was seen twice; take more with -n.");
}

static json_t *values_json(const tallied_values_vec *list)
{
    json_t *array = json_array();
    VEC_EACH (values, list)
        json_array_append_new(array, json_pack("{s:o,s:o}", "text", json_text(values->text),
                                               "count", json_count(values->count)));
    return array;
}

static json_t *line_json(const struct backtrace_view *view, const struct pauses *pauses,
                         const struct tallied_line *line)
{
    struct share share = share_of(line, pauses);
    json_t *object = backtrace_frame_json(view, line->frame);
    json_object_update_new(
        object, json_pack("{s:o,s:o,s:f,s:f,s:f,s:o,s:o,s:o,s:o,s:o}", "source",
                          json_text(source_of(view->profile, line->frame)), "count",
                          json_count(line->count), "share", share.value, "share_low",
                          share.bounds.low, "share_high", share.bounds.high, "speedup",
                          json_finite(speedup_without(share.value)), "speedup_low",
                          json_finite(speedup_without(share.bounds.low)), "speedup_high",
                          json_finite(speedup_without(share.bounds.high)), "args",
                          values_json(&line->arguments), "calls", values_json(&line->calls)));
    return object;
}

void pause_report_write_json(const struct backtrace_view *view, const struct pauses *pauses,
                             json_t *warnings)
{
    json_t *taken = json_array(), *lines = json_array();
    VEC_EACH (pause, &pauses->taken) {
        json_t *object =
            json_pack("{s:o,s:i,s:o}", "time_ns", json_count(pause->time_ns), "pid",
                      pause->backtraces.pid, "running_threads", json_count(pause->running_count));
        json_object_update_new(object, backtrace_thread_json(view, pause_thread(pause)));
        json_array_append_new(taken, object);
    }
    CLEANUP(pause_tally_deinit) struct pause_tally tally;
    pause_tally_init(&tally, pauses, view->profile, view->names.of_function.items);
    VEC_EACH (line, &tally.lines)
        json_array_append_new(lines, line_json(view, pauses, line));
    json_write_and_release(json_pack("{s:o,s:o,s:o,s:O}", "samples",
                                     json_count(pauses->taken.count), "pauses", taken, "lines",
                                     lines, "warnings", warnings),
                           view->terminal.out);
}
