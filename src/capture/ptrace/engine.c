#include "capture/ptrace/engine.h"

#include <errno.h>

#include "base/clock.h"
#include "capture/live_stack.h"
#include "capture/ptrace/map_watch.h"
#include "capture/ptrace/thread_stop.h"

// A thread on another CPU stops this soon. One that has to wait for a CPU is seen to later.
#define PROMPT_STOP_NS (25 * NS_PER_US)
#define LONGEST_RECHECK_NS NS_PER_MS

struct traced_process {
    struct map_watch maps;
    uint32_t thread_count; // of those that have been sampled
};

struct traced_thread {
    struct roster_thread base;
    struct traced_process *process; // NULL until it is sampled
    struct thread_stop stop;
    uint64_t requested_ns;
    struct proc_schedstat sampled; // at its last sample
};

struct ptrace_engine {
    struct source source;
    struct roster roster;
    struct map processes; // by pid
    VEC(struct traced_thread *) stopping;
    uint64_t period_ns;
    uint64_t round_ns; // when the next is due; 0 while sampling is off
    struct buffer stack, interrupted_stack;
    const struct event_sink *sink; // during a drain
};

static struct raw_event event_of(const struct traced_thread *thread, enum raw_event_kind kind,
                                 uint64_t time_ns)
{
    return (struct raw_event){kind, thread->base.pid, thread->base.tid, time_ns};
}

static void describe(struct ptrace_engine *engine, struct traced_thread *thread, uint64_t time_ns)
{
    if (!thread->process) {
        uint64_t *slot = map_slot(&engine->processes, (uint64_t)thread->base.pid);
        if (!*slot)
            *slot = (uintptr_t)xcalloc(1, sizeof(struct traced_process));
        thread->process = (void *)(uintptr_t)*slot;
        thread->process->thread_count++;
    }
    map_watch_update(&thread->process->maps, &thread->base, time_ns, engine->sink);
    roster_tell_name(&thread->base, time_ns, engine->sink);
}

static void leave_process(struct ptrace_engine *engine, struct traced_thread *thread)
{
    if (!thread->process || --thread->process->thread_count > 0)
        return;
    map_remove(&engine->processes, (uint64_t)thread->base.pid);
    map_watch_deinit(&thread->process->maps);
    free(thread->process);
}

static void copy_stacks(struct ptrace_engine *engine, const struct roster_thread *thread,
                        uint64_t thread_pointer, struct raw_sample *sample)
{
    struct stack_tops tops = {thread->stat.stack_start, thread_pointer};
    struct unwind_stack stack =
        live_stack_copy(thread->tid, sample->regs.value[UNWIND_REG_SP], tops, &engine->stack);
    sample->stack_kind = RAW_STACK_COPY;
    sample->stack_address = stack.address;
    sample->stack = stack.data;
    sample->stack_size = stack.size;
    struct interrupted_code code;
    if (live_stack_find_interrupted(&stack, &code))
        sample->interrupted =
            live_stack_copy(thread->tid, code.sp, tops, &engine->interrupted_stack);
}

static void sample_stopped(struct ptrace_engine *engine, struct traced_thread *thread)
{
    struct roster_thread *base = &thread->base;
    struct raw_event event = event_of(thread, RAW_SAMPLE, monotonic_ns());
    struct user_regs_struct raw;
    if (!thread_stop_registers(&thread->stop, &event.sample.regs, &raw))
        return;
    // One that had just blocked is not where it spends CPU time, which goes to its next sample.
    if (thread_stop_resume_wait(&thread->stop, &raw) || !engine->round_ns)
        return;
    roster_look(&engine->roster, base);
    base->at_rest = false;
    uint64_t weight = base->sched.run_ns - MIN(base->sched.run_ns, thread->sampled.run_ns);
    thread->sampled = base->sched;
    if (base->ended || !weight)
        return;
    describe(engine, thread, event.time_ns);
    copy_stacks(engine, base, raw.fs_base, &event.sample);
    thread_stop_release(&thread->stop);
    event.sample.values[0] = (struct raw_value){&raw_metric_cpu, 1, weight};
    event.sample.value_count = 1;
    event_emit(engine->sink, &event);
}

/** False while the thread has yet to stop. */
static bool finish_stop(struct ptrace_engine *engine, struct traced_thread *thread,
                        uint64_t deadline_ns)
{
    if (thread_stop_wait(&thread->stop, deadline_ns)) {
        sample_stopped(engine, thread);
        thread_stop_release(&thread->stop);
    }
    return thread->stop.state == THREAD_RELEASED;
}

static void finish_late_stops(struct ptrace_engine *engine)
{
    size_t kept = 0;
    VEC_EACH (thread, &engine->stopping)
        if (!finish_stop(engine, *thread, 0))
            engine->stopping.items[kept++] = *thread;
    engine->stopping.count = kept;
}

static void request_stop(struct ptrace_engine *engine, struct traced_thread *thread)
{
    thread->requested_ns = monotonic_ns();
    int failure = thread_stop_request(&thread->stop, thread->base.tid);
    if (failure == EPERM) {
        // A thread that was asked to stop during exec does so under the main thread's id.
        thread->stop.state = THREAD_REQUESTED;
        finish_stop(engine, thread, 0);
        thread->stop.state = THREAD_RELEASED;
    } else if (!failure && !finish_stop(engine, thread, thread->requested_ns + PROMPT_STOP_NS)) {
        VEC_PUSH(&engine->stopping, thread);
    }
}

static void visit(struct ptrace_engine *engine, struct traced_thread *thread)
{
    struct roster_thread *base = &thread->base;
    if (thread->stop.state != THREAD_RELEASED)
        return;
    roster_look(&engine->roster, base);
    bool has_run = !base->sched.slices || base->sched.slices != thread->sampled.slices ||
                   base->sched.run_ns != thread->sampled.run_ns;
    bool is_ours = base->stat.state == 't' && base->tid == base->pid;
    if (!base->ended && (base->stat.state == 'R' || is_ours) && has_run &&
        !roster_is_held(&engine->roster, base))
        request_stop(engine, thread);
    if (!base->ended || thread->stop.state != THREAD_RELEASED) {
        base->ended = false;
        return;
    }
    struct raw_event event = event_of(thread, RAW_EXIT, monotonic_ns());
    event_emit(engine->sink, &event);
    leave_process(engine, thread);
}

static void run_round(struct ptrace_engine *engine)
{
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    roster_search(&engine->roster);
    VEC_EACH (thread, &engine->roster.threads) {
        (*thread)->ended = false; // only visit() may end one, as it lets go of it
        visit(engine, (struct traced_thread *)*thread);
        finish_late_stops(engine);
    }
    engine->round_ns = roster_next_round_ns(&engine->roster, engine->period_ns,
                                            clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    roster_sweep(&engine->roster);
}

static void drain(struct source *source, const struct event_sink *sink)
{
    struct ptrace_engine *engine = (struct ptrace_engine *)source;
    engine->sink = sink;
    finish_late_stops(engine);
    if (engine->round_ns && monotonic_ns() >= engine->round_ns)
        run_round(engine);
    source->wake_ns = engine->round_ns;
    if (!engine->stopping.count)
        return;
    uint64_t now_ns = monotonic_ns();
    uint64_t waited_ns = now_ns - VEC_LAST(&engine->stopping)->requested_ns;
    uint64_t recheck_ns = now_ns + MIN(waited_ns / 2, LONGEST_RECHECK_NS);
    source->wake_ns = MIN(recheck_ns, engine->round_ns ?: recheck_ns);
}

static void set_enabled(struct source *source, bool enabled)
{
    struct ptrace_engine *engine = (struct ptrace_engine *)source;
    source->wake_ns = engine->round_ns = enabled ? monotonic_ns() : 0;
    if (!enabled)
        return;
    roster_search(&engine->roster);
    VEC_EACH (thread, &engine->roster.threads) {
        roster_look(&engine->roster, *thread);
        ((struct traced_thread *)*thread)->sampled =
            (struct proc_schedstat){(*thread)->sched.run_ns};
    }
}

static struct error *attach(struct source *source, const struct capture_target *target)
{
    struct ptrace_engine *engine = (struct ptrace_engine *)source;
    TRY(roster_init(&engine->roster, target, sizeof(struct traced_thread)));
    for (size_t i = 0; i < target->pid_count; i++)
        TRY(thread_stop_check(target->pids[i]));
    return NULL;
}

static void destroy(struct source *source)
{
    struct ptrace_engine *engine = (struct ptrace_engine *)source;
    VEC_EACH (thread, &engine->roster.threads)
        leave_process(engine, (struct traced_thread *)*thread);
    roster_deinit(&engine->roster);
    map_deinit(&engine->processes);
    vec_deinit(&engine->stopping);
    buffer_deinit(&engine->stack);
    buffer_deinit(&engine->interrupted_stack);
    free(engine);
}

struct error *ptrace_engine_create(const struct capture_options *options, struct source **out)
{
    static const struct source_ops ops = {.name = "ptrace",
                                          .attach = attach,
                                          .set_enabled = set_enabled,
                                          .drain = drain,
                                          .destroy = destroy};
    if (options->target.kind == TARGET_SYSTEM || options->target.kind == TARGET_CGROUP)
        return error_new(ERROR_UNSUPPORTED,
                         "it records only a command, or processes given with -p");
    struct ptrace_engine *engine = xcalloc(1, sizeof(*engine));
    engine->source = (struct source){.ops = &ops, .poll_fd = -1};
    engine->period_ns = NS_PER_SECOND / options->frequency_hz;
    *out = &engine->source;
    return NULL;
}
