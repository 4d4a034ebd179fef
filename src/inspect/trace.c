#include "inspect/trace.h"

#include <pthread.h>

#include "base/text.h"
#include "capture/cpu_account.h"
#include "capture/procfs.h"
#include "inspect/trace/follower.h"
#include "inspect/trace/hit_cost.h"
#include "inspect/trace/placement.h"
#include "profile/facts.h"

// Probes are said to dominate when they take this share of the CPU time, and this much in all.
#define DOMINANT_SHARE 0.25
#define NOTICEABLE_HITS 10000

struct trace {
    struct ebpf_tracer tracer;
    bool avoids_ptrace;
    bool is_command;
    struct follower *follower;
    struct cpu_account *account;
    struct cpu_time charged; // that the target took while it was traced

    pthread_mutex_t lock; // the follower's thread shares what follows
    struct catalog catalog;
    struct placement placement;
    bool has_ended;
    bool was_late; // a process ran for a while without its uprobes
};

/** Whether calls may have been missed. */
static bool update_process(struct trace *trace, pid_t pid)
{
    pthread_mutex_lock(&trace->lock);
    bool was_behind = trace->has_ended || placement_update(&trace->placement, pid);
    pthread_mutex_unlock(&trace->lock);
    return was_behind;
}

static void on_hold(void *trace, pid_t pid)
{
    update_process(trace, pid);
}

static bool is_hold_signal(void *context, pid_t tid, int signal)
{
    const struct trace *trace = context;
    return signal == EBPF_HOLD_SIGNAL && ebpf_tracer_take_hold(&trace->tracer, tid);
}

static size_t count_inlined(const struct trace *trace, const struct pattern *pattern)
{
    size_t count = 0;
    if (pattern->kind == PROBE_FUNCTION)
        VEC_EACH (file, &trace->placement.files)
            count += traced_file_count_inlined(*file, pattern->text);
    return count;
}

static struct error *explain_miss(const struct trace *trace, const struct pattern *pattern)
{
    if (pattern->kind == PROBE_USDT)
        return error_hint(
            error_new(ERROR_NOT_FOUND, "no static tracepoint matches %s", pattern->text),
            "write it as usdt:PROVIDER:NAME; `readelf -n PROGRAM` lists them");
    size_t copies = count_inlined(trace, pattern);
    if (copies)
        return error_hint(
            error_new(ERROR_NOT_FOUND,
                      "%s was inlined at %zu %s, and has no code of its own to probe",
                      pattern->text, copies, copies == 1 ? "place" : "places"),
            "trace its caller, mark it noinline, or see its cost with `sonde record`");
    struct error *err = error_new(
        ERROR_NOT_FOUND, "no function in the program or its libraries matches %s", pattern->text);
    if (trace->catalog.warnings.count)
        return error_hint(err, "%s", trace->catalog.warnings.items[0]);
    return error_hint(err, "a stripped file names only the functions that it exports (see "
                           "--debug-dir), and an inlined function may have no name left");
}

void trace_list_misses(struct trace *trace, string_vec *misses)
{
    pthread_mutex_lock(&trace->lock);
    VEC_EACH (pattern, &trace->catalog.patterns)
        if (!pattern->has_matched)
            VEC_PUSH(misses, pattern->text);
    pthread_mutex_unlock(&trace->lock);
}

static struct error *check_for_matches(struct trace *trace)
{
    CLEANUP(vec_deinit) string_vec misses = {0};
    trace_list_misses(trace, &misses);
    bool has_matches = misses.count < trace->catalog.patterns.count;
    return has_matches ? NULL : explain_miss(trace, trace->catalog.patterns.items);
}

static struct error *follow_command(struct trace *trace, pid_t pid)
{
    if (trace->avoids_ptrace)
        return NULL;
    trace->placement.options.holds_at_loads = true;
    struct follower_hooks hooks = {on_hold, is_hold_signal, trace};
    return error_hint(error_wrap(follower_create(pid, hooks, &trace->follower),
                                 "cannot hold the command while it gets its probes"),
                      "allow ptrace, or use --no-ptrace and lose the first calls");
}

static struct error *attach(struct source *source, const struct capture_target *target)
{
    struct trace *trace = (struct trace *)source;
    TRY(ebpf_tracer_attach(source, target));
    trace->account = cpu_account_create(target);
    trace->is_command = target->kind == TARGET_COMMAND;
    if (!trace->tracer.options.has_uprobes)
        return NULL;
    raise_open_file_limit();
    if (trace->is_command)
        return follow_command(trace, target->pids[0]);
    for (size_t i = 0; i < target->pid_count; i++)
        update_process(trace, target->pids[i]);
    return check_for_matches(trace);
}

static void set_enabled(struct source *source, bool enabled)
{
    cpu_account_set_open(((struct trace *)source)->account, enabled);
    ebpf_tracer_set_enabled(source, enabled);
}

static void drain(struct source *source, const struct event_sink *sink)
{
    cpu_account_watch(((struct trace *)source)->account);
    ebpf_tracer_drain(source, sink);
}

/** Catches up with the processes that nothing holds. */
static bool review(struct source *source, struct raw_event *event, const struct code_finder *code)
{
    struct trace *trace = (struct trace *)source;
    bool is_birth = event->kind == RAW_FORK && event->pid == event->tid;
    bool is_load = event->kind == RAW_MAPPING && event->mapping.path[0] == '/';
    bool is_held = trace->placement.options.holds_at_loads && !trace->tracer.tracing->missed_holds;
    if (trace->tracer.options.has_uprobes && (is_birth || is_load) && !is_held)
        trace->was_late |= update_process(trace, event->pid);
    if (event->kind == RAW_EXIT) {
        pthread_mutex_lock(&trace->lock);
        placement_forget(&trace->placement, event->pid);
        pthread_mutex_unlock(&trace->lock);
    }
    return ebpf_source_review(source, event, code);
}

static void let_go(struct source *source)
{
    struct trace *trace = (struct trace *)source;
    pthread_mutex_lock(&trace->lock);
    trace->has_ended = true;
    placement_clear(&trace->placement);
    pthread_mutex_unlock(&trace->lock);
    follower_destroy(TAKE(trace->follower));
    cpu_account_destroy(TAKE(trace->account));
}

static void finish(struct source *source, const struct event_sink *sink)
{
    struct trace *trace = (struct trace *)source;
    trace->charged = cpu_account_charged(trace->account);
    let_go(source);
    ebpf_tracer_finish(source, sink);
}

static const struct source_ops OPS = {
    .name = "trace",
    .attach = attach,
    .set_enabled = set_enabled,
    .drain = drain,
    .finish = finish,
    .review = review,
    .unwound = ebpf_source_unwound,
    .destroy = let_go,
};

static bool any_lacks_main_thread(const u32_vec *pids)
{
    struct proc_stat stat;
    VEC_EACH (pid, pids)
        if (proc_thread_stat((pid_t)*pid, (pid_t)*pid, &stat) && stat.state == 'Z')
            return true;
    return false;
}

struct error *trace_create(const struct trace_options *options, struct trace **out)
{
    CLEANUP(trace_destroy_p) struct trace *trace = xcalloc(1, sizeof(*trace));
    pthread_mutex_init(&trace->lock, NULL);
    trace->avoids_ptrace = options->avoids_ptrace;
    struct catalog *catalog = &trace->catalog;
    *catalog = (struct catalog){&trace->tracer, options->wants_arguments};
    trace->placement.options = (struct traced_file_options){catalog, options->debug};
    VEC_EACH (pattern, &options->patterns)
        catalog_add_pattern(catalog, *pattern);
    const struct ebpf_tracer_options tracer_options = {
        .ops = &OPS,
        .has_uprobes = catalog_wants(catalog, PROBE_FUNCTION) || catalog_wants(catalog, PROBE_USDT),
        .has_syscalls = catalog_wants(catalog, PROBE_SYSCALL),
        .has_arguments = options->wants_arguments,
        .avoids_lists = any_lacks_main_thread(&options->pids),
    };
    TRY(error_wrap(ebpf_tracer_init(&trace->tracer, &tracer_options), "cannot trace"));
    TRY(catalog_add_syscalls(catalog));
    *out = TAKE(trace);
    return NULL;
}

void trace_destroy(struct trace *trace)
{
    if (!trace)
        return;
    placement_deinit(&trace->placement);
    ebpf_tracer_deinit(&trace->tracer);
    catalog_deinit(&trace->catalog);
    free(trace);
}

void trace_fill_options(struct trace *trace, struct session_options *options)
{
    static const char *const metrics[] = {TRACER_METRIC};
    options->capture.own_source = &trace->tracer.base.source;
    options->capture.events = metrics;
    options->capture.event_count = ARRAY_SIZE(metrics);
}

static void warn_of_patterns(const struct trace *trace, struct profile *profile)
{
    VEC_EACH (pattern, &trace->catalog.patterns) {
        CLEANUP(error_destroy_p)
        struct error *miss = pattern->has_matched ? NULL : explain_miss(trace, pattern);
        size_t copies = miss ? 0 : count_inlined(trace, pattern);
        if (miss)
            profile_warn(profile, "Not traced: %s.", miss->message);
        if (copies)
            profile_warn(profile, "%s was also inlined at %zu %s, and those calls are not counted.",
                         pattern->text, copies, copies == 1 ? "place" : "places");
    }
    if (trace->catalog.is_full)
        profile_warn(profile, "Only the first %zu matches were traced. Narrow the patterns.",
                     trace->catalog.probes.count);
    VEC_EACH (warning, &trace->catalog.warnings)
        profile_warn(profile, "%s", *warning);
    VEC_EACH (probe, &trace->catalog.probes)
        if (probe->refusal)
            profile_warn(profile, "Calls of %s are missing: the kernel refused to probe it (%s).",
                         probe->name,
                         strerrordesc_np(probe->refusal) ?: "an instruction that it cannot handle");
}

static void warn_of_cost(const struct trace *trace, struct profile *profile)
{
    uint64_t hits = trace->tracer.tracing->uprobe_hits;
    uint64_t cost_ns = hits >= NOTICEABLE_HITS ? uprobe_hit_cost_ns(&trace->tracer) : 0;
    uint64_t cpu_ns = trace->charged.user_ns + trace->charged.system_ns;
    // Some hits cost less than the one measured, but all are charged as time in the kernel. How the
    // time of another's process was split is not known once it has ended.
    uint64_t most_ns = trace->is_command ? trace->charged.system_ns : cpu_ns;
    double share = (double)MIN(hits * cost_ns, most_ns) / (double)MAX(cpu_ns, 1);
    if (share >= DOMINANT_SHARE)
        profile_warn(profile,
                     "Probes dominate the run time: %s hits of up to %s each took about %.0f%% of "
                     "the CPU time. The counts hold, but short latencies are mostly the probes' "
                     "own. Trace a function that is called less often, or use `sonde record`.",
                     format_count(hits).text, format_duration(cost_ns).text, 100 * share);
}

struct error *trace_summarize(struct trace *trace, struct profile *profile,
                              struct trace_summary *summary)
{
    if (!trace->was_late)
        TRY(check_for_matches(trace));
    profile->metrics.items[0].flags |= METRIC_EXACT;
    warn_of_patterns(trace, profile);
    warn_of_cost(trace, profile);
    if (trace->was_late)
        profile_warn(profile, "A new process or library ran before it got its probes, so calls "
                              "may be missing from its first moments.");
    if (trace->placement.lacked_main_thread)
        profile_warn(profile,
                     "Calls may be missing: a process's main thread had ended, and the "
                     "kernel keeps its probes only %s.",
                     trace->tracer.uprobe_request.as_list ? "in the files that it had by then"
                                                          : "until its next oldest thread ends");
    uint64_t lost = profile_counter(profile, COUNTER_LOST);
    if (lost)
        profile_warn(profile, "%s calling stacks were lost. Counts and latencies are not affected.",
                     format_count(lost).text);
    trace_summary_init(summary, &trace->catalog, profile);
    if (trace_summary_lost_values(summary))
        profile_warn(profile,
                     "Only %s distinct values of arguments are kept. The least recently seen were "
                     "dropped, so a value's count may be too low.",
                     format_count(EBPF_MAX_VALUES).text);
    return NULL;
}
