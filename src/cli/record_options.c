#include "cli/record_options.h"

#include "base/text.h"
#include "cli/input.h"
#include "cli/wrapping.h"

#define DEFAULT_HEAP_INTERVAL (128 * KIB)

enum {
    MAX_FREQUENCY_HZ = 100000,
    MAX_EVENTS = 32,
};

const struct cli_option record_target_options[] = {
    {"pid", 'p', "PID[,PID...]", "Attach to running processes, and what they start from now on"},
    {"all", 'a', NULL, "Record every process in this PID namespace and those below it"},
    {"cgroup", 0, "PATH", "Record the processes of a cgroup, v1 or v2"},
    USER_OPTION,
    {"follow", 0, NULL, "Wait for all that the command leaves running, even while it is idle"},
    {"duration", 'd', "DURATION", "Stop recording after this long; a command runs on"},
    {"delay", 0, "DURATION", "Start sampling only after this long"},
    {"paused", 0, NULL, "Sample nothing until SIGUSR2, which toggles, or the program's own call"},
    {0},
};

const struct cli_option record_sampling_options[] = {
    {"frequency", 'F', "HZ", "Samples for each second of CPU time (default: 999)"},
    {"event", 'e', "EVENT[,EVENT...]", "Sample these events, by perf's names, instead of CPU time",
     .suggestions = "cpu-clock|page-faults|major-faults|context-switches|cpu-migrations|cycles|"
                    "instructions|cache-misses|branch-misses|LLC-load-misses"},
    {"engine", 0, "ENGINE", "How to sample (default: the best that is allowed)",
     .choices = "auto|bpf|perf|timer|ptrace"},
    {"wall", 0, NULL, "Also record where threads wait, and why"},
    {"heap", 0, "BYTES|all", "Also sample allocations, one in so many bytes (default: 128K)",
     .value_optional = true},
    {"calls", 0, NULL, "Also count calls, in code built with -pg or -finstrument-functions"},
    {0},
};

const struct cli_option record_output_options[] = {
    {"output", 'o', "FILE",
     "Where to write (default: " DEFAULT_PROFILE_PATH
     "); .html, .svg, .dot, .folded and .pb.gz choose that format"},
    {"serve", 0, "[HOST]:PORT", "Serve the viewer once the recording ends"},
    {"no-source", 0, NULL, "Keep no source lines in the profile"},
    DEBUG_FILE_OPTIONS,
    {"quiet", 'q', NULL, "Print only warnings and errors"},
    {0},
};

static struct error *read_target(const struct args *args, struct record_plan *plan)
{
    struct capture_target *target = &plan->session.capture.target;
    bool has_command = args->wrapped;
    if (args->operands.count)
        return error_hint(error_new(ERROR_USAGE, "unexpected '%s'", args->operands.items[0]),
                          "put -- before the command: sonde record -- %s%s",
                          args->operands.items[0], args->operands.count > 1 ? " ..." : "");
    TRY(args_pids(args, "pid", &plan->pids));
    target->pids = (const pid_t *)plan->pids.items;
    target->pid_count = plan->pids.count;
    target->cgroup_path = args_text(args, "cgroup", NULL);
    int given =
        has_command + args_has(args, "pid") + args_has(args, "all") + args_has(args, "cgroup");
    if (given != 1)
        return error_hint(
            error_new(ERROR_USAGE, given ? "more than one target is given" : "nothing to record"),
            "give one of: -- COMMAND, -p PID, -a, --cgroup PATH");
    target->kind = has_command           ? TARGET_COMMAND
                   : target->pid_count   ? TARGET_PROCESSES
                   : target->cgroup_path ? TARGET_CGROUP
                                         : TARGET_SYSTEM;
    static const char *const for_commands[] = {"user", "follow", "heap", "calls"};
    for (size_t i = 0; i < ARRAY_SIZE(for_commands); i++)
        TRY(wrapping_require_for(args, for_commands[i]));
    plan->session.command = args->wrapped;
    plan->session.user = args_text(args, "user", NULL);
    plan->session.follow = args_has(args, "follow");
    plan->session.follow_while_busy = true;
    return NULL;
}

static struct error *read_timing(const struct args *args, struct record_plan *plan)
{
    TRY(args_duration(args, "duration", &plan->duration_ns));
    TRY(args_duration(args, "delay", &plan->delay_ns));
    if (args_has(args, "duration") && !plan->duration_ns)
        return error_new(ERROR_USAGE, "--duration must be more than 0");
    plan->session.capture.start_paused = args_has(args, "paused");
    plan->session.start_disabled = plan->delay_ns > 0;
    if (plan->session.capture.start_paused && plan->delay_ns)
        return error_new(ERROR_USAGE, "--paused and --delay both say when to start; give one");
    return NULL;
}

static struct error *read_events(const struct args *args, struct record_plan *plan)
{
    CLEANUP(vec_deinit) string_vec lists = {0};
    args_all(args, "event", &lists);
    VEC_EACH (list, &lists) {
        CLEANUP(free_p) char *copy = xstrdup(*list);
        for (char *rest = copy, *name; (name = strsep(&rest, ","));)
            VEC_PUSH(&plan->events, xstrdup(name));
    }
    if (plan->events.count > MAX_EVENTS)
        return error_new(ERROR_LIMIT, "at most %d events can be sampled at once", MAX_EVENTS);
    plan->session.capture.events = (const char *const *)plan->events.items;
    plan->session.capture.event_count = plan->events.count;
    return NULL;
}

static struct error *read_heap(const struct args *args, struct capture_options *capture)
{
    capture->heap = args_has(args, "heap");
    const char *interval = args_text(args, "heap", NULL);
    if (!capture->heap || (interval && text_equal(interval, "all")))
        return NULL;
    capture->heap_interval_bytes = DEFAULT_HEAP_INTERVAL;
    if (interval && *interval)
        TRY(args_size(args, "heap", &capture->heap_interval_bytes));
    if (!capture->heap_interval_bytes)
        return error_hint(error_new(ERROR_USAGE, "--heap cannot sample every 0 bytes"),
                          "--heap=all takes every allocation");
    return NULL;
}

struct error *record_plan_read(const struct args *args, struct record_plan *plan)
{
    struct capture_options *capture = &plan->session.capture;
    TRY(read_target(args, plan));
    TRY(read_timing(args, plan));
    TRY(read_events(args, plan));
    TRY(read_heap(args, capture));
    uint64_t frequency_hz = 0;
    TRY(args_number(args, "frequency", 1, MAX_FREQUENCY_HZ, &frequency_hz));
    capture->frequency_hz = (uint32_t)frequency_hz;
    capture->wall = args_has(args, "wall");
    capture->calls = args_has(args, "calls");
    plan->session.engine = args_text(args, "engine", NULL);
    plan->session.keep_source = !args_has(args, "no-source");
    TRY(debug_files_init(&plan->debug_files, args));
    plan->session.debug = plan->debug_files.options;
    plan->output = args_text(args, "output", DEFAULT_PROFILE_PATH);
    plan->serve = args_text(args, "serve", NULL);
    plan->quiet = args_has(args, "quiet");
    return NULL;
}

void record_plan_deinit(struct record_plan *plan)
{
    VEC_EACH (name, &plan->events)
        free(*name);
    vec_deinit(&plan->events);
    vec_deinit(&plan->pids);
    debug_files_deinit(&plan->debug_files);
}
