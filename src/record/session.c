#include "record/session.h"

#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/perf/event_names.h"
#include "profile/facts.h"
#include "profile/metric.h"
#include "record/coverage.h"
#include "record/engine_choice.h"
#include "record/event_filter.h"
#include "record/process_notes.h"
#include "record/recorder.h"
#include "record/target.h"

enum {
    DEFAULT_FREQUENCY_HZ = 999,
    LONGEST_WAIT_MS = 50, // for the ends that no descriptor tells of
};

struct session {
    struct session_options options;
    struct target target;
    struct attachment attached;
    struct recorder *recorder;
    struct cpu_account *account;
    struct event_filter filter;
    VEC(struct raw_metric) metrics; // those asked for, the default first
    char *description;
    char *executable;
    bool sampling;
    bool target_ended;
    bool told_of_survivors;
    uint64_t stopped_ns;

    // When the present profile began.
    uint64_t began_ns;
    uint64_t began_real_ns;
    struct cpu_time charged_before;
};

static const struct source *engine_source(const struct session *session)
{
    return capture_sources(session->attached.capture)->items[0];
}

/** The rate that was asked for, unless the engine cannot reach it. */
static uint32_t true_frequency_hz(const struct session *session)
{
    return MIN(session->options.capture.frequency_hz,
               engine_source(session)->tick_hz ?: UINT32_MAX);
}

static void list_metrics(struct session *session)
{
    const struct capture_options *capture = &session->options.capture;
    if (capture->heap)
        VEC_PUSH(&session->metrics, (struct raw_metric){METRIC_ALLOCATED, RAW_UNIT_BYTES,
                                                        .is_exact = !capture->heap_interval_bytes});
    for (size_t i = 0; i < capture->event_count; i++) {
        struct perf_event_kind kind;
        CLEANUP(error_destroy_p) struct error *err = perf_event_parse(capture->events[i], &kind);
        bool is_clock = !err && perf_event_is_clock(&kind);
        VEC_PUSH(&session->metrics,
                 is_clock ? raw_metric_cpu : (struct raw_metric){.name = capture->events[i]});
    }
    if (!capture->event_count)
        VEC_PUSH(&session->metrics, raw_metric_cpu);
    if (capture->wall)
        VEC_PUSH(&session->metrics, raw_metric_off_cpu);
}

static void begin_profile(struct session *session)
{
    session->began_ns = monotonic_ns();
    session->began_real_ns = clock_ns(CLOCK_REALTIME);
    session->charged_before = cpu_account_charged(session->account);
    session->filter.seen_ns = session->filter.passed_ns = 0;
    recorder_set_origin(session->recorder, session->began_ns);
    VEC_EACH (metric, &session->metrics)
        recorder_declare_metric(session->recorder, metric);
}

static void prepare_recording(struct session *session)
{
    const struct session_options *options = &session->options;
    const struct capture_target *target = &options->capture.target;
    session->recorder = recorder_create(&(struct recorder_options){
        .live = true,
        .keep_source = options->keep_source,
        .note_processes = target->kind != TARGET_COMMAND,
        .debug = options->debug,
    });
    VEC_EACH (pid, &session->target.pids)
        recorder_load_process(session->recorder, *pid);
    session->account = cpu_account_create(target);
    session->description = target_describe(options);
    // A region is heard of only after it has opened, so sampling goes on between regions.
    session->filter.by_regions = options->capture.start_paused && target->kind == TARGET_COMMAND;
    if (target->kind == TARGET_CGROUP && !engine_source(session)->filters_cgroup)
        session->filter.cgroup = target->cgroup_path;
    session->filter.engine = engine_source(session);
    list_metrics(session);
    begin_profile(session);
}

struct error *session_create(const struct session_options *options, struct session **out,
                             int *shell_status)
{
    CLEANUP(session_destroy_p) struct session *session = xcalloc(1, sizeof(*session));
    session->options = *options;
    struct capture_options *capture = &session->options.capture;
    if (!capture->frequency_hz) {
        capture->frequency_hz = DEFAULT_FREQUENCY_HZ;
        capture->frequency_is_default = true;
    }
    int ignored_status;
    TRY(target_prepare(&session->target, &session->options, shell_status ?: &ignored_status));
    TRY(engine_choice_attach(&session->options, &session->attached));
    raise_open_file_limit();
    malloc_trim(0); // loading eBPF programs leaves megabytes of freed heap behind
    prepare_recording(session);
    *out = TAKE(session);
    return NULL;
}

void session_destroy(struct session *session)
{
    if (!session)
        return;
    attachment_deinit(&session->attached);
    recorder_destroy(session->recorder);
    cpu_account_destroy(session->account);
    event_filter_deinit(&session->filter);
    target_deinit(&session->target);
    vec_deinit(&session->metrics);
    free(session->description);
    free(session->executable);
    free(session);
}

static void set_sampling(struct session *session, bool sampling)
{
    session->sampling = sampling;
    cpu_account_set_open(session->account, sampling);
    capture_set_enabled(session->attached.capture, sampling);
}

void session_set_enabled(struct session *session, bool enabled)
{
    if (session->stopped_ns)
        return;
    if (session->filter.by_regions)
        capture_inject(session->attached.capture, &(struct raw_event){.kind = RAW_REGION,
                                                                      .time_ns = monotonic_ns(),
                                                                      .region_opens = enabled});
    else if (enabled != session->sampling)
        set_sampling(session, enabled);
}

void session_set_deadline(struct session *session, uint64_t end_ns)
{
    session->filter.end_ns = end_ns;
}

struct error *session_start(struct session *session)
{
    const struct session_options *options = &session->options;
    begin_profile(session);
    event_filter_refresh(&session->filter);
    set_sampling(session, session->filter.by_regions ||
                              !(options->start_disabled || options->capture.start_paused));
    if (!session->attached.launch)
        return NULL;
    TRY(launch_release(session->attached.launch));
    session->filter.held_pid = session->attached.command_pid;
    session->filter.released_ns = monotonic_ns();
    return NULL;
}

static bool passes_review(const struct session *session, struct raw_event *event)
{
    const struct code_finder *code = recorder_code_finder(session->recorder);
    bool passes = true;
    VEC_EACH (source, capture_sources(session->attached.capture))
        if ((*source)->ops->review)
            passes &= (*source)->ops->review(*source, event, code);
    return passes;
}

static void note_executable(struct session *session)
{
    const struct capture_target *target = &session->options.capture.target;
    const char *path =
        target->pid_count ? recorder_executable(session->recorder, target->pids[0]) : NULL;
    if (path) {
        free(session->executable);
        session->executable = xstrdup(path);
    }
}

static void add_ready_events(struct session *session)
{
    CLEANUP(event_queue_deinit) struct event_queue queue = {0};
    capture_take(session->attached.capture, &queue);
    if (queue.events.count)
        event_filter_refresh(&session->filter);
    VEC_EACH (queued, &queue.events) {
        struct raw_event *event = &(*queued)->event;
        if (passes_review(session, event) && event_filter_admit(&session->filter, event))
            recorder_add(session->recorder, event);
    }
    note_executable(session);
}

static void notify(const struct session *session, const char *text)
{
    if (session->options.notice)
        session->options.notice(text);
}

static bool command_has_ended(struct session *session)
{
    struct launch *launch = session->attached.launch;
    if (!launch_poll(launch))
        return false;
    const struct session_options *options = &session->options;
    if (!launch_has_survivors(launch) || !(options->follow || options->follow_while_busy))
        return true;
    if (!session->told_of_survivors)
        notify(session, options->follow
                            ? "the command has ended; recording the processes that it left behind"
                            : "the command has ended; recording the processes that it left "
                              "behind while they are busy");
    session->told_of_survivors = true;
    return !options->follow && target_survivors_are_idle(&session->target, session->account);
}

void session_step(struct session *session, int timeout_ms, int wake_fd)
{
    struct launch *launch = session->attached.launch;
    struct pollfd watched[] = {
        {capture_ready_fd(session->attached.capture), POLLIN},
        {wake_fd, POLLIN},
        {launch ? launch_exit_fd(launch) : -1, POLLIN},
    };
    bool watches_pids = session->target.pids.count > 0;
    bool must_look = watches_pids || (launch && launch_exit_fd(launch) < 0);
    if (must_look && (timeout_ms < 0 || timeout_ms > LONGEST_WAIT_MS))
        timeout_ms = LONGEST_WAIT_MS;
    poll(watched, ARRAY_SIZE(watched), timeout_ms);
    cpu_account_watch(session->account);
    add_ready_events(session);
    if (launch)
        session->target_ended = command_has_ended(session);
    else if (watches_pids)
        session->target_ended = target_processes_ended(&session->target);
}

bool session_target_ended(const struct session *session)
{
    return session->target_ended;
}

void session_stop(struct session *session)
{
    if (session->stopped_ns)
        return;
    set_sampling(session, false);
    session->stopped_ns = monotonic_ns();
    capture_stop(session->attached.capture);
    add_ready_events(session);
}

static struct coverage measure_coverage(struct session *session)
{
    struct cpu_time charged = cpu_account_charged(session->account);
    charged.user_ns -= session->charged_before.user_ns;
    charged.system_ns -= session->charged_before.system_ns;
    const struct event_filter *filter = &session->filter;
    // The kernel knows nothing of regions. They take the share that they have of the samples.
    if (filter->by_regions || filter->passed_ns < filter->seen_ns) {
        double share = filter->seen_ns ? (double)filter->passed_ns / (double)filter->seen_ns : 0;
        charged.user_ns = (uint64_t)((double)charged.user_ns * share);
        charged.system_ns = (uint64_t)((double)charged.system_ns * share);
    }
    return (struct coverage){session_engine(session), engine_source(session)->user_only,
                             NS_PER_SECOND / true_frequency_hz(session), filter->passed_ns,
                             charged};
}

static bool samples_cpu_time(const struct session *session)
{
    VEC_EACH (metric, &session->metrics)
        if (raw_metric_is_cpu(metric))
            return true;
    return false;
}

static void state_facts(const struct session *session, struct profile *profile)
{
    profile->start_ns = session->began_real_ns;
    uint64_t end_ns = session->stopped_ns ?: monotonic_ns();
    end_ns = MIN(end_ns, session->filter.end_ns ?: end_ns);
    profile->duration_ns = MAX(profile->duration_ns, end_ns - MIN(end_ns, session->began_ns));
    profile_set_fact(profile, FACT_COMMAND, session->description);
    profile_set_fact(profile, FACT_ENGINE, session_engine(session));
    CLEANUP(free_p) char *frequency = xasprintf("%u", true_frequency_hz(session));
    profile_set_fact(profile, FACT_FREQUENCY, frequency);
    const struct capture_options *capture = &session->options.capture;
    CLEANUP(free_p) char *interval = xasprintf("%" PRIu64, capture->heap_interval_bytes);
    if (capture->heap && capture->heap_interval_bytes)
        profile_set_fact(profile, FACT_HEAP_INTERVAL, interval);
    struct utsname machine;
    if (uname(&machine) == 0) {
        profile_set_fact(profile, FACT_HOST, machine.nodename);
        profile_set_fact(profile, FACT_KERNEL, machine.release);
    }
    CLEANUP(free_p) char *folder = session->attached.launch ? getcwd(NULL, 0) : NULL;
    if (folder)
        profile_set_fact(profile, FACT_DIRECTORY, folder);
    if (session->executable)
        profile_set_fact(profile, FACT_EXECUTABLE, session->executable);
    if (engine_source(session)->user_only)
        profile_set_fact(profile, FACT_USER_ONLY, "yes");
}

struct profile *session_profile(struct session *session)
{
    struct coverage coverage = measure_coverage(session);
    struct profile *profile = recorder_profile(session->recorder);
    state_facts(session, profile);
    if (!samples_cpu_time(session))
        return profile;
    profile_set_counter(profile, COUNTER_CHARGED_USER_NS, coverage.charged.user_ns);
    profile_set_counter(profile, COUNTER_CHARGED_SYSTEM_NS, coverage.charged.system_ns);
    // Until the end, samples lag behind the accounts.
    if (session->stopped_ns)
        coverage_warn(profile, &coverage);
    return profile;
}

struct profile *session_take_profile(struct session *session)
{
    session_profile(session);
    struct profile *profile = recorder_take_profile(session->recorder);
    begin_profile(session);
    return profile;
}

const char *session_engine(const struct session *session)
{
    return session->attached.engine->name;
}

struct launch *session_launch(const struct session *session)
{
    return session->attached.launch;
}

bool session_describe_process(const struct session *session, pid_t pid, struct session_process *out)
{
    const struct process_note *note = recorder_process_note(session->recorder, pid);
    if (note)
        *out = (struct session_process){note->name, note->executable, note->cgroup};
    return note;
}
