#include "base/text.h"
#include "capture/procfs.h"
#include "cli/backtrace_view.h"
#include "cli/debug_files.h"
#include "cli/messages.h"
#include "cli/pager.h"
#include "inspect/thread_groups.h"
#include "profile/facts.h"
#include "report/json_values.h"

static const struct cli_option stacks_options[] = {
    {"pid", 'p', "PID", "The same as giving PID alone"},
    {"args", 0, NULL, "Print the arguments of each frame"},
    {"locals", 0, NULL, "Print the local variables of each frame, and its arguments"},
    {"json", 0, NULL, "Write JSON"},
    {"full-names", 0, NULL, "Do not shorten templates and parameters"},
    DEBUG_FILE_OPTIONS,
    {0},
};

struct stacks_report {
    const struct backtraces *backtraces;
    struct backtrace_view view;
    thread_groups groups;
    thread_groups deadlocks;
};

static void stacks_report_deinit(struct stacks_report *report)
{
    backtrace_view_deinit(&report->view);
    thread_groups_deinit(&report->groups);
    thread_groups_deinit(&report->deadlocks);
}

static void write_deadlock(const struct stacks_report *report, const u32_vec *circle)
{
    const struct terminal *terminal = &report->view.terminal;
    terminal_blank_line(terminal);
    terminal_line(terminal, TINT_RED, "Deadlock:");
    VEC_EACH (at, circle) {
        const struct thread_status *status = &report->backtraces->threads.items[*at].status;
        CLEANUP(buffer_deinit) struct buffer wait = {0};
        buffer_append_blocker(&wait, &status->blocker);
        terminal_line(terminal, TINT_RED, "  thread %d (%s) %s", status->tid, status->name,
                      buffer_text(&wait));
    }
}

static void write_text(const struct stacks_report *report)
{
    const struct backtraces *all = report->backtraces;
    const struct terminal *terminal = &report->view.terminal;
    terminal_line(terminal, TINT_NONE, "Process %d (%s): %zu thread%s, held for %s", all->pid,
                  all->name, all->threads.count, all->threads.count == 1 ? "" : "s",
                  format_duration(all->held_ns).text);
    VEC_EACH (circle, &report->deadlocks)
        write_deadlock(report, circle);
    VEC_EACH (group, &report->groups) {
        terminal_blank_line(terminal);
        if (group->count > 1)
            terminal_line(terminal, TINT_NONE, "%zu threads share this stack:", group->count);
        VEC_EACH (at, group)
            backtrace_write_thread(&report->view, &all->threads.items[*at].status);
        const struct thread_backtrace *first = &all->threads.items[group->items[0]];
        backtrace_write_frames(&report->view, first, first->frames.count);
    }
}

static json_t *groups_json(const struct backtraces *all, const thread_groups *groups)
{
    json_t *list = json_array();
    VEC_EACH (group, groups) {
        json_t *tids = json_array();
        VEC_EACH (at, group)
            json_array_append_new(tids, json_integer(all->threads.items[*at].status.tid));
        json_array_append_new(list, tids);
    }
    return list;
}

static void write_json(const struct stacks_report *report, json_t *warnings)
{
    const struct backtraces *all = report->backtraces;
    json_t *threads = json_array();
    VEC_EACH (thread, &all->threads)
        json_array_append_new(threads, backtrace_thread_json(&report->view, thread));
    json_t *object = json_pack("{s:i,s:o,s:o,s:o,s:o,s:o,s:O}", "pid", all->pid, "name",
                               json_text(all->name), "held_ns", json_count(all->held_ns), "threads",
                               threads, "groups", groups_json(all, &report->groups), "deadlocks",
                               groups_json(all, &report->deadlocks), "warnings", warnings);
    json_write_and_release(object, stdout);
}

/** The ID of a thread stands for its process, as it does for gdb. */
static struct error *parse_target(const struct args *args, pid_t *pid)
{
    const char *text = args_text(args, "pid", NULL);
    TRY(args_expect_operands(args, !text, !text));
    text = text ?: args->operands.items[0];
    uint64_t number;
    if (!parse_u64(text, &number) || !number || number > INT32_MAX)
        return error_hint(error_new(ERROR_USAGE, "'%s' is not a process ID", text),
                          "`pgrep NAME` finds a process by name");
    proc_status_number((pid_t)number, "Tgid", 10, &number);
    *pid = (pid_t)number;
    return NULL;
}

static struct error *run_stacks(struct args *args)
{
    struct backtrace_request request = {.locals = args_has(args, "locals")};
    request.arguments = request.locals || args_has(args, "args");
    TRY(parse_target(args, &request.pid));
    CLEANUP(debug_files_deinit) struct debug_files debug = {0};
    TRY(debug_files_init(&debug, args));
    CLEANUP(pager_close) struct pager pager = {0};
    TRY(pager_open(args, &pager));

    CLEANUP(inspector_deinit) struct inspector inspector;
    inspector_init(&inspector, &debug.options);
    if (request.arguments)
        TRY(inspector_warm_up(&inspector, &request));
    CLEANUP(backtraces_deinit) struct backtraces backtraces = {0};
    TRY(backtraces_take(&inspector, &request, &backtraces));
    backtrace_check_debug_information(inspector.profile);
    if (backtraces.refused_count)
        profile_warn(inspector.profile,
                     "Left out %zu of the threads, which could not be traced. If a debugger or "
                     "strace has them, detach it.",
                     backtraces.refused_count);

    CLEANUP(stacks_report_deinit) struct stacks_report report = {&backtraces};
    backtrace_view_init(&report.view, inspector.profile, args_has(args, "full-names"),
                        pager.terminal);
    thread_groups_by_stack(&backtraces, &report.groups);
    thread_groups_deadlocked(&backtraces, &report.deadlocks);
    VEC_EACH (warning, &inspector.profile->warnings)
        cli_warn("%s", profile_text(inspector.profile, *warning));
    json_auto_t *warnings = backtrace_warnings_json(inspector.profile);
    if (args_has(args, "json"))
        write_json(&report, warnings);
    else
        write_text(&report);
    return NULL;
}

const struct command stacks_command = {
    .name = "stacks",
    .summary = "Print what every thread of a process is doing right now",
    .usage = "PID [OPTIONS]",
    .description =
        "Stops all threads for an instant, copies their stacks, lets them go on, and prints the "
        "stacks with inlined frames, files and lines. Equal stacks are grouped. For a thread that "
        "waits for a pthread mutex it names the owner, and it reports deadlocks.\n\n"
        "With --args or --locals the threads are held until the values have been read.",
    .examples = "sonde stacks $(pgrep -n server)\n"
                "sonde stacks 4242 --args",
    .groups = {{"Options", stacks_options}, {"Display", display_options}},
    .run = run_stacks,
};
