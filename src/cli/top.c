#include <unistd.h>

#include "analysis/accounting.h"
#include "base/clock.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/pager.h"
#include "cli/record_options.h"
#include "cli/screen.h"
#include "cli/signal_relay.h"
#include "cli/top_view.h"
#include "profile/merge.h"
#include "report/report.h"

#define FIRST_REFRESH_NS (300 * NS_PER_MS)
#define SHORTEST_INTERVAL_NS (50 * NS_PER_MS)
#define DEFAULT_INTERVAL_NS NS_PER_SECOND
#define DEFAULT_WINDOW_NS (10 * NS_PER_SECOND)

enum {
    STEP_MS = 100, // the longest that a signal waits
    MAX_SLICES = 600,
};

static const struct cli_option options[] = {
    {"pid", 'p', "PID[,PID...]", "Watch running processes, and what they start from now on"},
    {"all", 'a', NULL, "Watch every process in this PID namespace and those below it"},
    {"cgroup", 0, "PATH", "Watch the processes of a cgroup, v1 or v2"},
    {"interval", 0, "DURATION", "Refresh this often (1s)"},
    {"window", 0, "DURATION", "Show the samples of this much of the latest time (10s)"},
    {"frequency", 'F', "HZ", "Samples for each second of CPU time (default: 999)"},
    {"engine", 0, "ENGINE", "How to sample (default: the best that is allowed)",
     .choices = "auto|bpf|perf|ptrace"},
    {"wall", 0, NULL, "Also show where threads wait, and why"},
    {"focus", 0, "REGEX", "Keep only the samples with a matching function on the stack"},
    {"ignore", 0, "REGEX", "Drop the samples with a matching function on the stack"},
    {"hide", 0, "REGEX", "Take matching functions out of stacks, charging their callers"},
    {"full-names", 0, NULL, "Show template arguments and parameters in full"},
    DEBUG_FILE_OPTIONS,
    {0},
};

struct top {
    const struct args *args;
    struct record_plan plan;
    uint64_t interval_ns;
    size_t slices_kept;
    struct signal_relay signals;
    struct session *session;
    VEC(struct profile *) slices; // an interval each, oldest first
    struct input shown;
    struct analysis *analysis;
    char *notice;
    struct top_view view;
};

static void forget_shown(struct top *top)
{
    live_table_update(&top->view.table, NULL);
    analysis_destroy(TAKE(top->analysis));
    input_deinit(&top->shown);
    free(TAKE(top->notice));
}

static void top_deinit(struct top *top)
{
    screen_close();
    session_destroy(top->session);
    forget_shown(top);
    live_table_deinit(&top->view.table);
    VEC_EACH (slice, &top->slices)
        profile_destroy(*slice);
    vec_deinit(&top->slices);
    signal_relay_close(&top->signals);
    record_plan_deinit(&top->plan);
}

static struct error *read_options(const struct args *args, struct top *top)
{
    TRY(args_expect_operands(args, 0, 0));
    if (args_has(args, "pid") + args_has(args, "all") + args_has(args, "cgroup") != 1)
        return error_new(ERROR_USAGE, "give one of -p PID, -a and --cgroup PATH");
    uint64_t window_ns = DEFAULT_WINDOW_NS;
    TRY(args_duration(args, "interval", &top->interval_ns));
    TRY(args_duration(args, "window", &window_ns));
    if (top->interval_ns < SHORTEST_INTERVAL_NS)
        return error_new(ERROR_USAGE, "--interval must be at least 50ms");
    top->slices_kept = MAX(window_ns / top->interval_ns, 1);
    if (top->slices_kept > MAX_SLICES)
        return error_new(ERROR_LIMIT, "--window may be at most %d times --interval", MAX_SLICES);
    return record_plan_read(args, &top->plan);
}

static void take_slice(struct top *top)
{
    if (top->slices.count == top->slices_kept) {
        profile_destroy(top->slices.items[0]);
        memmove(top->slices.items, top->slices.items + 1,
                --top->slices.count * sizeof *top->slices.items);
    }
    struct profile *slice = session_take_profile(top->session);
    profile_name_the_rest(slice);
    profile_sum_samples(slice);
    VEC_PUSH(&top->slices, slice);
}

static struct error *show_window(struct top *top)
{
    CLEANUP(profile_destroy_p) struct profile *window = profile_create();
    VEC_EACH (slice, &top->slices)
        TRY(profile_merge(window, *slice));
    forget_shown(top);
    CLEANUP(error_destroy_p) struct error *err = input_adopt(top->args, TAKE(window), &top->shown);
    if (err && err->kind == ERROR_NOT_FOUND) { // what is sought may yet run
        top->notice = xstrdup(err->message);
        return NULL;
    }
    TRY(TAKE(err));
    top->analysis = input_analyse(&top->shown);
    live_table_update(&top->view.table, top->analysis);
    CLEANUP(warnings_deinit) warning_vec warnings = {0};
    warnings_find(top->analysis, &warnings);
    if (warnings.count)
        top->notice = xstrdup(warnings.items[0]);
    else if (top->analysis->population.total == 0 && !top->plan.session.capture.wall)
        top->notice = xstrdup("No CPU time was sampled. --wall shows where threads wait.");
    return NULL;
}

static bool told_to_stop(struct top *top)
{
    for (int number; (number = signal_relay_next(&top->signals, 0));) {
        if (number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2)
            return true;
    }
    return false;
}

static struct error *watch(struct top *top)
{
    uint64_t refresh_ns = monotonic_ns() + MIN(top->interval_ns, FIRST_REFRESH_NS);
    top_view_draw(&top->view, NULL);
    while (!top->view.done && !told_to_stop(top) && !session_target_ended(top->session)) {
        session_step(top->session, STEP_MS, STDIN_FILENO);
        bool changed = top_view_take_keys(&top->view);
        if (monotonic_ns() >= refresh_ns) {
            take_slice(top);
            if (!top->view.paused)
                TRY(show_window(top));
            refresh_ns = monotonic_ns() + top->interval_ns;
            changed = true;
        }
        if (changed)
            top_view_draw(&top->view, top->notice);
    }
    return NULL;
}

// The screen is gone by now, so the last of the target's work is left in its place.
static struct error *say_last_words(struct top *top)
{
    cli_note("the target has ended");
    top->slices_kept++;
    take_slice(top);
    TRY(show_window(top));
    struct terminal terminal = terminal_of(stdout);
    if (top->analysis)
        report_write_summary(top->analysis, &terminal);
    return NULL;
}

static struct error *run(struct args *args)
{
    CLEANUP(top_deinit)
    struct top top = {args, .interval_ns = DEFAULT_INTERVAL_NS, .signals = SIGNAL_RELAY_INIT};
    TRY(read_options(args, &top));
    TRY(screen_check());
    TRY(signal_relay_open(&top.signals));
    top.plan.session.debug.on_download = NULL; // its progress would be drawn over the table
    TRY(session_create(&top.plan.session, &top.session, NULL));
    TRY(session_start(top.session));
    TRY(screen_open());
    struct error *err = watch(&top);
    screen_close();
    bool ended = session_target_ended(top.session);
    session_stop(top.session);
    return err || !ended ? err : say_last_words(&top);
}

const struct command top_command = {
    .name = "top",
    .summary = "Show the costliest functions of running processes, live",
    .usage = "[OPTIONS] (-p PID[,PID...] | -a | --cgroup PATH)",
    .description =
        "Keys: s and t sort by self and by total cost. b groups by line, file, module, thread or "
        "process in turn. The arrows, or j and k, choose a row; Enter lists its callers, and the "
        "left arrow goes back. p or the space bar pauses the table, and q quits.",
    .examples = "sonde top -p 4242\n"
                "sudo sonde top -a",
    .groups = {{"Options", options}},
    .run = run,
};
