#include "inspect/trace.h"

#include <poll.h>

#include "base/clock.h"
#include "capture/launch.h"
#include "cli/debug_files.h"
#include "cli/findings.h"
#include "cli/messages.h"
#include "cli/signal_relay.h"
#include "cli/trace_report.h"
#include "cli/wrapping.h"

#define PATIENCE_NS NS_PER_SECOND // before saying that a name has not matched

enum {
    STEP_MS = 100,
    TEXT_ROWS = 5,
    JSON_ROWS = 100,
};

static const struct cli_option trace_options[] = {
    {"pid", 'p', "PID[,PID...]", "Trace running processes, and those that they start"},
    USER_OPTION,
    {"duration", 'd', "DURATION", "Stop after this long (default: at the end, or on Ctrl-C)"},
    {"args", 0, NULL, "Count the commonest values of integer and string arguments"},
    {"rows", 'n', "ROWS", "How many stacks and values to list (default: 5; in JSON, 100)"},
    FINDINGS_OPTIONS,
    {"no-ptrace", 0, NULL, "For a command that uses ptrace itself; its first calls are missed"},
    {"full-names", 0, NULL, "Do not shorten templates and parameters"},
    DEBUG_FILE_OPTIONS,
    {0},
};

struct tracing {
    struct debug_files debug;
    u32_vec pids;
    uint64_t duration_ns; // 0 for the whole run
    uint64_t row_limit;
    struct session_options options;
    struct signal_relay signals;
    struct findings findings;
    struct trace *trace;
    struct session *session;
    struct launch *launch; // NULL with -p
};

static void tracing_deinit(struct tracing *tracing)
{
    session_destroy(tracing->session);
    trace_destroy(tracing->trace);
    findings_deinit(&tracing->findings);
    signal_relay_close(&tracing->signals);
    vec_deinit(&tracing->pids);
    debug_files_deinit(&tracing->debug);
}

static struct error *read_options(const struct args *args, struct tracing *tracing)
{
    TRY(args_expect_operands(args, 1, SIZE_MAX));
    TRY(args_pids(args, "pid", &tracing->pids));
    if (!tracing->pids.count == !args->wrapped)
        return error_hint(error_new(ERROR_USAGE, "give either a command or -p PID"),
                          "for example: sonde trace malloc -- ./main");
    TRY(wrapping_require_for(args, "user"));
    TRY(args_duration(args, "duration", &tracing->duration_ns));
    if (args_has(args, "duration") && !tracing->duration_ns)
        return error_new(ERROR_USAGE, "--duration must be more than 0");
    tracing->row_limit = args_has(args, "json") ? JSON_ROWS : TEXT_ROWS;
    TRY(args_number(args, "rows", 1, UINT32_MAX, &tracing->row_limit));
    TRY(debug_files_init(&tracing->debug, args));
    tracing->options = (struct session_options){
        .capture.target = {args->wrapped ? TARGET_COMMAND : TARGET_PROCESSES,
                           (const pid_t *)tracing->pids.items, tracing->pids.count},
        .command = args->wrapped,
        .user = args_text(args, "user", NULL),
        .command_mask = &tracing->signals.original_mask,
        .debug = tracing->debug.options,
    };
    return NULL;
}

static struct error *start(struct tracing *tracing, struct args *args)
{
    TRY(findings_init(&tracing->findings, args));
    TRY(signal_relay_open(&tracing->signals));
    const struct trace_options options = {args->operands, args_has(args, "args"),
                                          args_has(args, "no-ptrace"), tracing->debug.options,
                                          tracing->pids};
    TRY(trace_create(&options, &tracing->trace));
    trace_fill_options(tracing->trace, &tracing->options);
    TRY(session_create(&tracing->options, &tracing->session, &args->exit_status));
    tracing->launch = session_launch(tracing->session);
    if (tracing->launch)
        signal_relay_add_witness(&tracing->signals);
    struct error *err = session_start(tracing->session);
    if (err && tracing->launch)
        args->exit_status = launch_status(tracing->launch);
    if (!tracing->launch)
        cli_note("tracing; Ctrl-C ends it");
    return err;
}

/** While a command runs, a signal is the command's to act on. Otherwise it ends the trace. */
static bool is_interrupted(struct tracing *tracing)
{
    for (;;) {
        bool command_runs = tracing->launch && !launch_poll(tracing->launch);
        int number =
            signal_relay_next(&tracing->signals, command_runs ? launch_pid(tracing->launch) : 0);
        if (!number || (number != SIGCHLD && !command_runs))
            return number;
    }
}

static void note_misses(const struct tracing *tracing)
{
    CLEANUP(vec_deinit) string_vec misses = {0};
    trace_list_misses(tracing->trace, &misses);
    if (findings_allow_messages(&tracing->findings))
        VEC_EACH (pattern, &misses)
            cli_note("nothing matches %s so far; a library or a child process still may", *pattern);
}

static void trace_until_done(struct tracing *tracing)
{
    uint64_t start_ns = monotonic_ns();
    uint64_t length_ns = tracing->duration_ns ?: UINT64_MAX;
    bool has_checked_matches = false;
    while (!session_target_ended(tracing->session) && !is_interrupted(tracing)) {
        uint64_t elapsed_ns = monotonic_ns() - start_ns;
        if (elapsed_ns >= length_ns)
            break;
        if (elapsed_ns >= PATIENCE_NS && !has_checked_matches) {
            has_checked_matches = true;
            note_misses(tracing);
        }
        int wait_ms = (int)MIN((length_ns - elapsed_ns) / NS_PER_MS + 1, STEP_MS);
        session_step(tracing->session, wait_ms, tracing->signals.fd);
    }
    session_stop(tracing->session);
}

static struct error *report(struct tracing *tracing, const struct args *args)
{
    struct profile *profile = session_profile(tracing->session);
    profile_name_the_rest(profile);
    CLEANUP(trace_summary_deinit) struct trace_summary summary = {0};
    TRY(trace_summarize(tracing->trace, profile, &summary));
    bool full_names = args_has(args, "full-names");
    CLEANUP(names_deinit) struct names names;
    names_init(&names, profile, full_names);
    struct trace_report written = {
        &summary, profile, &names, full_names, args_has(args, "args"), tracing->row_limit};
    const struct terminal *terminal = &tracing->findings.terminal;
    if (tracing->findings.is_json)
        trace_report_write_json(&written, terminal->out);
    else
        trace_report_write_text(&written, terminal);
    fflush(terminal->out);
    findings_warn(&tracing->findings, profile);
    return findings_finish(&tracing->findings, profile);
}

static void wait_for_command(struct tracing *tracing)
{
    if (findings_allow_messages(&tracing->findings) && !launch_poll(tracing->launch))
        cli_note("the trace has ended; waiting for the command");
    while (!launch_poll(tracing->launch) && !is_interrupted(tracing) &&
           !launch_poll(tracing->launch))
        poll(&(struct pollfd){tracing->signals.fd, POLLIN}, 1, STEP_MS);
}

static struct error *run_trace(struct args *args)
{
    CLEANUP(tracing_deinit) struct tracing tracing = {.signals = SIGNAL_RELAY_INIT};
    TRY(read_options(args, &tracing));
    struct error *err = start(&tracing, args);
    if (err && !args->exit_status)
        return err;
    if (err) {
        cli_print_error(err);
        return NULL;
    }
    trace_until_done(&tracing);
    err = report(&tracing, args);
    if (!tracing.launch)
        return err;
    wait_for_command(&tracing);
    args->exit_status = launch_status(tracing.launch);
    return err;
}

const struct command trace_command = {
    .name = "trace",
    .summary = "Count and time the calls of functions, system calls and static tracepoints",
    .usage = "FUNCTION... [OPTIONS] (-- COMMAND... | -p PID)",
    .description =
        "Gives exact call counts, latencies, the commonest calling stacks and, with --args, the "
        "commonest arguments. The program needs no change, and only its own processes are probed. "
        "It needs root, or CAP_BPF and CAP_PERFMON.\n\n"
        "FUNCTION is a name in the program or its libraries, syscall:NAME, or usdt:PROVIDER:NAME. "
        "Each may be a glob. A probe costs microseconds a call, so use `sonde record` for code "
        "that runs millions of times.",
    .examples = "sudo sonde trace parse_request --args -- ./server\n"
                "sudo sonde trace 'sqlite3_prepare*' syscall:fsync -p 4242 -d 10s\n"
                "sudo sonde trace malloc -o callers.html -- ./main",
    .groups = {{"Options", trace_options}},
    .wraps_command = true,
    .run = run_trace,
};
