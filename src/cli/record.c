#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/launch.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/pager.h"
#include "cli/record_options.h"
#include "cli/record_output.h"
#include "cli/serve.h"
#include "cli/signal_relay.h"
#include "profile/facts.h"
#include "report/report.h"

#define APPEND_INTERVAL_NS (900 * NS_PER_MS)

enum {
    COMMAND_POLL_MS = 200,
};

struct recording {
    struct record_plan plan;
    struct signal_relay signals;
    struct http_listener *listener;
    struct record_output *output;
    struct session *session;
    struct launch *launch; // NULL unless a command is wrapped
    bool sampling;
    bool interrupted;
};

static void recording_deinit(struct recording *recording)
{
    session_destroy(recording->session);
    record_output_destroy(recording->output);
    http_listener_destroy(recording->listener);
    signal_relay_close(&recording->signals);
    record_plan_deinit(&recording->plan);
}

static void print_notice(const char *text)
{
    cli_note("%s", text);
}

/** The command's process while it runs, else 0. */
static pid_t running_command(const struct recording *recording)
{
    return recording->launch && !launch_poll(recording->launch) ? launch_pid(recording->launch) : 0;
}

static void set_sampling(struct recording *recording, bool sampling)
{
    recording->sampling = sampling;
    session_set_enabled(recording->session, sampling);
}

/** While a command runs, a signal is the command's to act on. Otherwise it ends the recording. */
static void handle_signals(struct recording *recording)
{
    for (;;) {
        pid_t command = running_command(recording);
        int number = signal_relay_next(&recording->signals, command);
        if (!number)
            return;
        if (number == SIGUSR2) {
            set_sampling(recording, !recording->sampling);
            if (!recording->plan.quiet)
                cli_note(recording->sampling ? "sampling" : "paused");
        } else if (number != SIGUSR1 && !command) {
            recording->interrupted = true;
        }
    }
}

static uint64_t later_by(uint64_t time_ns, uint64_t span_ns)
{
    return time_ns + MIN(span_ns, UINT64_MAX - time_ns);
}

static struct error *append_news(struct recording *recording)
{
    return record_output_append(recording->output, session_profile(recording->session));
}

static struct error *record_until_done(struct recording *recording)
{
    const struct record_plan *plan = &recording->plan;
    uint64_t start_ns = monotonic_ns();
    uint64_t begin_ns = later_by(start_ns, plan->delay_ns);
    uint64_t end_ns = plan->duration_ns ? later_by(begin_ns, plan->duration_ns) : UINT64_MAX;
    uint64_t enable_ns = plan->delay_ns ? begin_ns : UINT64_MAX;
    uint64_t append_ns = start_ns;
    session_set_deadline(recording->session, end_ns);
    recording->sampling = !plan->delay_ns && !plan->session.capture.start_paused;
    while (!recording->interrupted && !session_target_ended(recording->session)) {
        uint64_t now_ns = monotonic_ns();
        if (now_ns >= end_ns)
            break;
        if (now_ns >= enable_ns) {
            enable_ns = UINT64_MAX;
            set_sampling(recording, true);
        }
        if (now_ns >= append_ns) {
            append_ns = now_ns + APPEND_INTERVAL_NS;
            TRY(append_news(recording));
            if (!recording->launch && !plan->quiet)
                cli_progress("%s, %" PRIu64 " s; Ctrl-C ends it",
                             recording->sampling ? "recording" : "paused",
                             (now_ns - start_ns) / NS_PER_SECOND);
            continue;
        }
        uint64_t wait_ns = MIN(append_ns, MIN(enable_ns, end_ns)) - now_ns;
        session_step(recording->session, (int)(wait_ns / NS_PER_MS) + 1, recording->signals.fd);
        handle_signals(recording);
    }
    return NULL;
}

static void warn_of_what_is_missing(const struct recording *recording, struct profile *profile)
{
    if (!recording->launch || running_command(recording))
        return;
    int number = launch_signal(recording->launch);
    if (number && sigabbrev_np(number))
        profile_warn(profile, "The command was ended by SIG%s: this is its run up to then.",
                     sigabbrev_np(number));
    if (launch_has_survivors(recording->launch))
        profile_warn(profile, "The command left processes running, and the rest of their work is "
                              "left out. Record with --follow to wait for them.");
}

static void suggest_next_step(const struct recording *recording)
{
    const char *path = recording->plan.output;
    if (recording->listener || !record_output_is_profile(recording->output))
        cli_note("wrote %s", path);
    else if (text_equal(path, DEFAULT_PROFILE_PATH))
        cli_note("wrote %s; next: `sonde report`, or `sonde view` for the flame graph", path);
    else
        cli_note("wrote %s; next: `sonde report %s`, or `sonde view %s`", path, path, path);
}

static struct error *print_summary(const struct recording *recording, const struct profile *profile)
{
    cli_progress_clear();
    if (recording->plan.quiet) {
        VEC_EACH (warning, &profile->warnings)
            cli_warn("%s", profile_text(profile, *warning));
        return NULL;
    }
    struct metric_view metric;
    TRY(profile_metric_view(profile, NULL, &metric));
    CLEANUP(analysis_destroy_p)
    struct analysis *analysis = analysis_create(profile, &metric, false);
    struct terminal terminal = terminal_of(stderr);
    terminal_blank_line(&terminal);
    report_write_summary(analysis, &terminal);
    suggest_next_step(recording);
    return NULL;
}

static struct error *record_and_report(struct recording *recording)
{
    struct error *err = record_until_done(recording);
    if (!recording->plan.quiet)
        cli_progress("naming the last addresses");
    session_stop(recording->session);
    if (err)
        return error_hint(err, "the recording ends here; what was written before can be read");
    struct profile *profile = session_profile(recording->session);
    warn_of_what_is_missing(recording, profile);
    TRY(record_output_finish(recording->output, profile));
    TRY(print_summary(recording, profile));
    // A signal that came while the profile was being finished is not meant for the server.
    handle_signals(recording);
    if (!recording->listener)
        return NULL;
    return serve_profile(recording->listener, profile, &(struct html_options){0}, false);
}

static void wait_for_command(struct recording *recording)
{
    if (running_command(recording) && !recording->plan.quiet)
        cli_note("the recording has ended; waiting for the command");
    for (pid_t command; (command = running_command(recording));) {
        struct pollfd watched[] = {{recording->signals.fd, POLLIN},
                                   {launch_exit_fd(recording->launch), POLLIN}};
        poll(watched, ARRAY_SIZE(watched), COMMAND_POLL_MS);
        signal_relay_next(&recording->signals, command);
    }
}

/** All that can fail before the target runs. */
static struct error *prepare(struct recording *recording, int *shell_status)
{
    struct record_plan *plan = &recording->plan;
    if (plan->serve)
        TRY(http_listener_open(plan->serve, &recording->listener));
    TRY(record_output_open(plan->output, plan->serve, &recording->output));
    TRY(signal_relay_open(&recording->signals));
    plan->session.command_mask = &recording->signals.original_mask;
    plan->session.notice = plan->quiet ? NULL : print_notice;
    TRY(session_create(&plan->session, &recording->session, shell_status));
    recording->launch = session_launch(recording->session);
    if (recording->launch)
        signal_relay_add_witness(&recording->signals);
    if (plan->session.capture.start_paused && !plan->quiet)
        cli_note("paused; to start or pause again: kill -USR2 %d", getpid());
    struct error *err = session_start(recording->session);
    if (err && recording->launch)
        *shell_status = launch_status(recording->launch);
    return err;
}

static struct error *run_record(struct args *args)
{
    CLEANUP(recording_deinit) struct recording recording = {.signals = SIGNAL_RELAY_INIT};
    TRY(record_plan_read(args, &recording.plan));
    struct error *err = prepare(&recording, &args->exit_status);
    if (err && !args->exit_status)
        return err;
    if (err) {
        cli_print_error(err);
        return NULL;
    }
    err = record_and_report(&recording);
    if (!recording.launch)
        return err;
    bool failed = err;
    if (failed)
        cli_print_error(err);
    wait_for_command(&recording);
    args->exit_status = failed ? EXIT_WRAPPER_FAILED : launch_status(recording.launch);
    return NULL;
}

const struct command record_command = {
    .name = "record",
    .summary = "Profile a command, running processes, a cgroup or the whole system",
    .usage = "[OPTIONS] (-- COMMAND... | -p PID[,PID...] | -a | --cgroup PATH)",
    .description =
        "Samples whole stacks, on the binary as it is, and writes a profile that holds its own "
        "names. When it ends it prints the top functions and how much of the CPU time was "
        "sampled. An older file is kept as FILE.old.\n\n"
        "A command keeps its input, output, terminal and signals, and its exit status is Sonde's: "
        "128 plus the signal if one ended it, 126 or 127 if it could not be run, and 125 if Sonde "
        "itself failed. Other targets are recorded until they end, for --duration, or until "
        "Ctrl-C.",
    .examples = "sonde record -- ./main\n"
                "sudo sonde record --serve :1234 -- ./main\n"
                "sonde record -p 4242 -d 30s --wall\n"
                "sudo sonde record -a -d 10s -o system.html",
    .groups = {{"What to record", record_target_options},
               {"What to measure", record_sampling_options},
               {"Output", record_output_options}},
    .wraps_command = true,
    .run = run_record,
};
