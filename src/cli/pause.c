#include <poll.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/launch.h"
#include "capture/procfs.h"
#include "cli/debug_files.h"
#include "cli/findings.h"
#include "cli/messages.h"
#include "cli/pause_report.h"
#include "cli/signal_relay.h"
#include "cli/wrapping.h"
#include "profile/facts.h"
#include "record/source_lines.h"
#include "record/target.h"

#define DEFAULT_ATTACHED_NS (5 * NS_PER_SECOND)
#define LONGEST_WAIT_NS (100 * NS_PER_MS)

enum {
    DEFAULT_PAUSES = 20,
    MAX_PAUSES = 10000,
};

static const struct cli_option pause_options[] = {
    {"count", 'n', "COUNT", "How many pauses to report (default: 20)"},
    {"duration", 'd', "DURATION", "Spread them over this long (default: the run; with -p, 5s)"},
    {"pid", 'p', "PID", "Pause a running process"},
    USER_OPTION,
    {"args", 0, NULL, "Print the arguments of each frame, as is the default"},
    {"locals", 0, NULL, "Print the local variables of each frame too"},
    FINDINGS_OPTIONS,
    {"full-names", 0, NULL, "Do not shorten templates and parameters"},
    DEBUG_FILE_OPTIONS,
    {0},
};

struct pausing {
    uint64_t wanted;
    uint64_t duration_ns; // 0 for the whole run
    const char *user;     // whom to run the command as, or NULL
    struct backtrace_request request;
    struct signal_relay signals;
    struct launch *launch; // NULL with -p
    struct findings findings;
    struct inspector inspector;
    struct pauses pauses;
};

static void pausing_deinit(struct pausing *pausing)
{
    pauses_deinit(&pausing->pauses);
    inspector_deinit(&pausing->inspector);
    findings_deinit(&pausing->findings);
    launch_destroy(pausing->launch);
    signal_relay_close(&pausing->signals);
}

static struct error *read_options(const struct args *args, struct pausing *pausing)
{
    uint64_t pid = 0;
    TRY(args_expect_operands(args, 0, 0));
    TRY(args_number(args, "pid", 1, INT32_MAX, &pid));
    if (!pid == !args->wrapped)
        return error_hint(error_new(ERROR_USAGE, "give either a command or -p PID"),
                          "for example: sonde pause -- ./main");
    TRY(wrapping_require_for(args, "user"));
    pausing->user = args_text(args, "user", NULL);
    pausing->wanted = DEFAULT_PAUSES;
    pausing->duration_ns = pid ? DEFAULT_ATTACHED_NS : 0;
    TRY(args_number(args, "count", 1, MAX_PAUSES, &pausing->wanted));
    TRY(args_duration(args, "duration", &pausing->duration_ns));
    if (args_has(args, "duration") && !pausing->duration_ns)
        return error_new(ERROR_USAGE, "--duration must be more than 0");
    pausing->request = (struct backtrace_request){(pid_t)pid, .arguments = true,
                                                  .locals = args_has(args, "locals")};
    return NULL;
}

static struct error *start_command(struct pausing *pausing, char **command, int *shell_status)
{
    CLEANUP(free_p) char *program = NULL;
    TRY(launch_find_program(command[0], &program, shell_status));
    struct launch_options options = {command, program, .user = pausing->user,
                                     .signal_mask = &pausing->signals.original_mask};
    TRY(launch_create(&options, &pausing->launch));
    signal_relay_add_witness(&pausing->signals);
    pausing->request.pid = launch_pid(pausing->launch);
    struct error *err = launch_release(pausing->launch);
    if (err)
        *shell_status = launch_status(pausing->launch);
    return err;
}

static bool target_runs(const struct pausing *pausing)
{
    return pausing->launch ? !launch_poll(pausing->launch) : proc_is_running(pausing->request.pid);
}

/** False if the target ends first, or the user has had enough of a process that is not ours. */
static bool wait_until(struct pausing *pausing, uint64_t due_ns)
{
    while (target_runs(pausing)) {
        int number =
            signal_relay_next(&pausing->signals, pausing->launch ? pausing->request.pid : 0);
        if (number && number != SIGCHLD && !pausing->launch)
            return false;
        uint64_t now_ns = monotonic_ns();
        if (now_ns >= due_ns)
            return true;
        struct timespec nap = timespec_from_ns(MIN(due_ns - now_ns, LONGEST_WAIT_NS));
        ppoll(&(struct pollfd){pausing->signals.fd, POLLIN}, 1, &nap, NULL);
    }
    return false;
}

static void state_facts(struct profile *profile, char **command, pid_t pid)
{
    const struct session_options options = {
        .capture.target = {command ? TARGET_COMMAND : TARGET_PROCESSES, &pid, 1},
        .command = command,
    };
    CLEANUP(free_p) char *description = target_describe(&options);
    profile_set_fact(profile, FACT_COMMAND, description);
    struct utsname machine;
    if (uname(&machine) == 0) {
        profile_set_fact(profile, FACT_HOST, machine.nodename);
        profile_set_fact(profile, FACT_KERNEL, machine.release);
    }
    profile->start_ns = clock_ns(CLOCK_REALTIME);
}

static void take_pauses(struct pausing *pausing, const struct args *args)
{
    struct pauses *pauses = &pausing->pauses;
    struct profile *profile = pausing->inspector.profile;
    state_facts(profile, args->wrapped, pausing->request.pid);
    uint64_t began_ns = monotonic_ns();
    // A command may end before its duration, and then its pauses should still be complete.
    pauses_init(pauses, pausing->wanted, pausing->launch ? 0 : pausing->duration_ns);
    while (!pausing->duration_ns || pauses->next_ns < pausing->duration_ns) {
        if (!wait_until(pausing, pauses_due_ns(pauses)))
            break;
        pauses_take(pauses, &pausing->inspector, pausing->request);
        if (!pausing->launch)
            cli_progress("pause %zu of %zu", pauses->taken.count, pauses->wanted);
    }
    cli_progress_clear();
    profile->duration_ns = monotonic_ns() - began_ns;
    pauses_finish(pauses);
}

static void warn_of_missing_pauses(const struct pausing *pausing, struct profile *profile)
{
    const struct pauses *pauses = &pausing->pauses;
    if (pauses->last_refusal)
        profile_warn(profile, "Some pauses were refused, so part of the run is left out: %s.",
                     pauses->last_refusal->message);
    if (pauses->taken.count < pauses->wanted)
        profile_warn(profile, "%s after %zu of %zu pauses.",
                     target_runs(pausing) ? "Pausing ended" : "The process ended",
                     pauses->taken.count, pauses->wanted);
}

static struct error *report(struct pausing *pausing, const struct args *args)
{
    struct pauses *pauses = &pausing->pauses;
    struct profile *profile = pausing->inspector.profile;
    if (!pauses->taken.count && pauses->last_refusal)
        return TAKE(pauses->last_refusal);
    backtrace_check_debug_information(profile);
    warn_of_missing_pauses(pausing, profile);
    source_lines_store(profile, 1);
    pauses_add_samples(pauses, profile);

    CLEANUP(backtrace_view_deinit) struct backtrace_view view;
    backtrace_view_init(&view, profile, args_has(args, "full-names"), pausing->findings.terminal);
    json_auto_t *warnings = backtrace_warnings_json(profile);
    findings_warn(&pausing->findings, profile);
    if (args_has(args, "json"))
        pause_report_write_json(&view, pauses, warnings);
    else
        pause_report_write_text(&view, pauses);
    return findings_finish(&pausing->findings, profile);
}

static struct error *pause_command_line(struct pausing *pausing, struct args *args)
{
    struct error *err = start_command(pausing, args->wrapped, &args->exit_status);
    if (err && !args->exit_status)
        return err;
    if (err) {
        cli_print_error(err);
        return NULL;
    }
    take_pauses(pausing, args);
    err = report(pausing, args);
    if (target_runs(pausing) && findings_allow_messages(&pausing->findings))
        cli_note("waiting for the command");
    wait_until(pausing, UINT64_MAX);
    args->exit_status = launch_status(pausing->launch);
    return err;
}

static struct error *run_pause(struct args *args)
{
    CLEANUP(debug_files_deinit) struct debug_files debug = {0};
    TRY(debug_files_init(&debug, args));
    CLEANUP(pausing_deinit) struct pausing pausing = {.signals = SIGNAL_RELAY_INIT};
    inspector_init(&pausing.inspector, &debug.options);
    TRY(read_options(args, &pausing));
    TRY(findings_init(&pausing.findings, args));
    TRY(signal_relay_open(&pausing.signals));
    if (args->wrapped)
        return pause_command_line(&pausing, args);
    TRY(inspector_warm_up(&pausing.inspector, &pausing.request));
    take_pauses(&pausing, args);
    return report(&pausing, args);
}

const struct command pause_command = {
    .name = "pause",
    .summary = "Pause a program at random instants, and list the lines seen more than once",
    .usage = "[OPTIONS] (-- COMMAND... | -p PID)",
    .description =
        "Prints the stack, with lines and arguments, at each of a few random instants. A line that "
        "is on k of n stacks costs about k/n of the time, and its arguments show why it ran.\n\n"
        "Each pause looks at one running thread of the process and its children. If none is "
        "running, it takes the one that worked last, so waiting counts and idle threads do not.",
    .examples = "sonde pause -- ./main\n"
                "sonde pause -n 40 -d 10s -p 4242 --locals",
    .groups = {{"Options", pause_options}},
    .wraps_command = true,
    .run = run_pause,
};
