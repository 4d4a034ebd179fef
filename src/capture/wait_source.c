#include "capture/wait_source.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "capture/live_stack.h"
#include "capture/roster.h"
#include "capture/wait_reason.h"

#define SHORTEST_PERIOD_NS (500 * NS_PER_US)
#define LONGEST_PERIOD_NS (10 * NS_PER_MS)
#define LONGEST_TURN_NS NS_PER_MS // then the engine's rings are drained, before a round goes on
#define RUN_PIECE_NS (20 * NS_PER_MS)
#define LONGEST_PIECE_NS NS_PER_SECOND // a longer wait is given in pieces, as it goes on

enum {
    MOST_GAPS_FOR_A_NEW_WAIT = 2,
    MOST_PERIODS_CARRIED = 20,
    PERIODS_OF_CHANCE = 2,
};

struct wait {
    enum raw_wait reason; // RAW_WAIT_NONE while there is none
    uint64_t sp, pc;      // 0 if they cannot be had
    uint8_t *stack;
    size_t stack_size;
    uint64_t weight;
    uint64_t sightings;
};

struct watched_thread {
    struct roster_thread base;
    uint64_t looked_ns;            // 0 until the first look
    struct proc_schedstat counted; // at that look
    /** Time neither run nor queued, and not yet given to a wait. Negative if too much was. */
    int64_t blocked_ns;
    uint64_t queued_ns; // not yet emitted
    uint64_t run_ns;    // likewise
    bool has_stack;     // an earlier wait has given the recorder one
    struct wait wait;
};

struct wait_source {
    struct source source;
    struct roster roster;
    uint64_t period_ns;
    uint64_t engine_period_ns;
    uint64_t tick_ns;
    uint64_t enabled_ns;
    size_t next_thread; // in the present round
    uint64_t round_cost_ns;
    bool enabled;
    bool has_open_waits;
    bool told_of_refusal;
    struct buffer stack;
    struct map unsampled;          // for `review`: by thread, the time run less the time sampled
    const struct event_sink *sink; // during a drain
};

static struct raw_event wait_event(const struct watched_thread *thread, enum raw_wait reason,
                                   uint64_t weight, uint64_t count)
{
    return (struct raw_event){
        .kind = RAW_SAMPLE,
        .pid = thread->base.pid,
        .tid = thread->base.tid,
        .time_ns = thread->looked_ns,
        .sample = {.values = {{&raw_metric_off_cpu, MAX(count, 1), weight}},
                   .value_count = 1,
                   .wait = reason,
                   .stack_kind = RAW_STACK_LAST},
    };
}

static void emit_wait(struct wait_source *source, struct watched_thread *thread)
{
    struct wait *wait = &thread->wait;
    if (!wait->weight)
        return;
    struct raw_event event = wait_event(thread, wait->reason, wait->weight, wait->sightings);
    struct raw_sample *sample = &event.sample;
    sample->stack_kind = wait->pc ? RAW_STACK_COPY : RAW_STACK_TRUNCATED;
    unwind_regs_set(&sample->regs, UNWIND_REG_SP, wait->sp);
    unwind_regs_set(&sample->regs, UNWIND_REG_PC, wait->pc);
    sample->stack_address = wait->sp;
    sample->stack = wait->stack;
    sample->stack_size = wait->stack_size;
    event_emit(source->sink, &event);
    wait->weight = wait->sightings = 0;
    thread->has_stack = true;
}

/** The wait for a CPU goes to where the thread was last seen, running or blocked. */
static void emit_queued(struct wait_source *source, struct watched_thread *thread)
{
    if (!thread->queued_ns)
        return;
    struct raw_event event =
        wait_event(thread, RAW_WAIT_CPU, thread->queued_ns, thread->queued_ns / source->period_ns);
    event_emit(source->sink, &event);
    thread->queued_ns = 0;
}

/** Beside an engine that misses system time. `review` takes off what the engine did sample. */
static void emit_run(struct wait_source *source, struct watched_thread *thread)
{
    struct raw_event event = wait_event(thread, RAW_WAIT_NONE, thread->run_ns, 1);
    event.sample.values[0].metric = &raw_metric_cpu;
    event.sample.stack_kind = RAW_STACK_NONE;
    if (source->source.user_only && thread->run_ns)
        event_emit(source->sink, &event);
    thread->run_ns = 0;
}

/** Moves up to `most_ns` of the blocked time to the wait, or takes back what it got too much. */
static void settle(struct watched_thread *thread, uint64_t most_ns)
{
    int64_t moved_ns =
        MAX(MIN(thread->blocked_ns, (int64_t)most_ns), -(int64_t)thread->wait.weight);
    thread->wait.weight += (uint64_t)moved_ns;
    thread->blocked_ns -= moved_ns;
}

static void close_wait(struct wait_source *source, struct watched_thread *thread, uint64_t tail_ns)
{
    if (thread->wait.reason == RAW_WAIT_NONE)
        return;
    settle(thread, tail_ns);
    emit_wait(source, thread);
    free(thread->wait.stack);
    thread->wait = (struct wait){0};
}

/** What no wait explains was taken by interrupts, a hypervisor or a tracer, with the thread ready.
 */
static void count_as_queued(struct watched_thread *thread, uint64_t doubtful_ns)
{
    if (thread->blocked_ns <= (int64_t)doubtful_ns)
        return;
    thread->queued_ns += (uint64_t)thread->blocked_ns - doubtful_ns;
    thread->blocked_ns = (int64_t)doubtful_ns;
}

static void tell_of_refusal(struct wait_source *source)
{
    if (source->told_of_refusal)
        return;
    source->told_of_refusal = true;
    event_emit(source->sink,
               &(struct raw_event){.kind = RAW_WARNING,
                                   .time_ns = monotonic_ns(),
                                   .warning = "Some waits have no stack, since reading one takes "
                                              "the right to trace the process. Record with sudo."});
}

/** False if the thread runs after all. */
static bool read_system_call(struct wait_source *source, struct watched_thread *thread,
                             struct wait *wait)
{
    char *text = roster_read(&source->roster, &thread->base, THREAD_SYSCALL);
    if (!text && (errno == EACCES || errno == EPERM)) {
        tell_of_refusal(source);
        wait->reason = RAW_WAIT_OTHER;
        return true;
    }
    struct proc_syscall call;
    if (!text || !proc_parse_syscall(text, &call))
        return false;
    wait->reason = wait_reason_of_syscall(call.number);
    wait->sp = call.sp;
    wait->pc = call.pc;
    return true;
}

static bool open_wait(struct wait_source *source, struct watched_thread *thread)
{
    struct roster_thread *base = &thread->base;
    struct wait wait = {.sightings = 1};
    if (!read_system_call(source, thread, &wait))
        return false;
    if (base->stat.state == 'T' || base->stat.state == 't')
        wait.reason = RAW_WAIT_STOPPED;
    else if (base->stat.state == 'D' && wait.reason == RAW_WAIT_OTHER)
        wait.reason = RAW_WAIT_IO;
    source->stack.size = 0;
    if (wait.pc)
        live_stack_copy(base->tid, wait.sp, (struct stack_tops){base->stat.stack_start},
                        &source->stack);
    // The copy counts only if the thread has not run meanwhile.
    if (roster_look(&source->roster, base) && base->sched.slices != thread->counted.slices)
        return false;
    wait.stack = source->stack.size ? xmemdup(source->stack.data, source->stack.size) : NULL;
    wait.stack_size = source->stack.size;
    thread->wait = wait;
    return true;
}

/** Returns the time since the last look. */
static uint64_t update_ledger(struct wait_source *source, struct watched_thread *thread,
                              uint64_t now_ns)
{
    const struct proc_schedstat *sched = &thread->base.sched;
    if (!thread->looked_ns) {
        bool is_new = thread->base.born_ns > source->enabled_ns;
        thread->looked_ns = is_new ? MIN(roster_birth_ns(&thread->base), now_ns) : now_ns;
        thread->counted = is_new ? (struct proc_schedstat){0} : *sched;
    }
    uint64_t gap_ns = now_ns - thread->looked_ns;
    uint64_t queued_ns = sched->queued_ns - thread->counted.queued_ns;
    thread->blocked_ns += (int64_t)(gap_ns - (sched->run_ns - thread->counted.run_ns) - queued_ns);
    thread->queued_ns += queued_ns;
    thread->run_ns += sched->run_ns - thread->counted.run_ns;
    thread->counted = *sched;
    return gap_ns;
}

static void close_ledger(struct wait_source *source, struct watched_thread *thread)
{
    // The accounts of a running thread lag by up to a tick.
    uint64_t doubtful_ns = thread->wait.reason == RAW_WAIT_NONE ? source->tick_ns : 0;
    close_wait(source, thread, 0);
    count_as_queued(thread, doubtful_ns);
    emit_queued(source, thread);
    emit_run(source, thread);
    thread->looked_ns = 0;
    thread->blocked_ns = 0;
    thread->base.at_rest = false;
}

static void follow_change(struct wait_source *source, struct watched_thread *thread,
                          uint64_t gap_ns, uint64_t now_ns)
{
    close_wait(source, thread, gap_ns / 2);
    thread->looked_ns = now_ns;
    roster_tell_name(&thread->base, now_ns, source->sink);
    bool was_sampled = thread->has_stack || thread->counted.run_ns > 2 * source->tick_ns;
    if (thread->queued_ns >= source->period_ns && was_sampled)
        emit_queued(source, thread);
    if (thread->run_ns >= RUN_PIECE_NS)
        emit_run(source, thread);
    if (!thread->base.at_rest || !open_wait(source, thread)) {
        thread->base.at_rest = false;
        return;
    }
    settle(thread, gap_ns * MOST_GAPS_FOR_A_NEW_WAIT);
    count_as_queued(thread, source->period_ns * MOST_PERIODS_CARRIED);
}

static void look_at(struct wait_source *source, struct watched_thread *thread)
{
    bool changed = roster_look(&source->roster, &thread->base);
    uint64_t now_ns = monotonic_ns();
    if (thread->base.ended) {
        if (thread->wait.reason != RAW_WAIT_NONE)
            thread->wait.weight += (now_ns - thread->looked_ns) / 2;
        close_ledger(source, thread);
        return;
    }
    if (roster_is_held(&source->roster, &thread->base)) {
        thread->base.at_rest = false;
        thread->looked_ns = now_ns;
        thread->counted = thread->base.sched;
        return;
    }
    uint64_t gap_ns = update_ledger(source, thread, now_ns);
    if (changed) {
        follow_change(source, thread, gap_ns, now_ns);
        return;
    }
    settle(thread, gap_ns);
    thread->wait.sightings++;
    thread->looked_ns = now_ns;
    if (thread->wait.weight >= LONGEST_PIECE_NS)
        emit_wait(source, thread);
}

/** Goes on with the round. False if the deadline has cut it short. */
static bool look_at_all(struct wait_source *source, uint64_t deadline_ns)
{
    if (source->next_thread == 0)
        roster_search(&source->roster);
    while (source->next_thread < source->roster.threads.count) {
        look_at(source, (void *)source->roster.threads.items[source->next_thread++]);
        if (monotonic_ns() > deadline_ns)
            return false;
    }
    source->next_thread = 0;
    roster_sweep(&source->roster);
    return true;
}

static void drain(struct source *base, const struct event_sink *sink)
{
    struct wait_source *source = (struct wait_source *)base;
    source->sink = sink;
    if (source->enabled && monotonic_ns() >= base->wake_ns) {
        uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        bool is_done = look_at_all(source, monotonic_ns() + LONGEST_TURN_NS);
        source->has_open_waits = true;
        source->round_cost_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
        if (!is_done)
            return;
        base->wake_ns =
            roster_next_round_ns(&source->roster, source->period_ns, source->round_cost_ns);
        source->round_cost_ns = 0;
    } else if (!source->enabled && source->has_open_waits) {
        source->next_thread = 0;
        look_at_all(source, UINT64_MAX);
        VEC_EACH (thread, &source->roster.threads)
            close_ledger(source, (struct watched_thread *)*thread);
        source->has_open_waits = false;
    }
}

static bool review(struct source *base, struct raw_event *event, const struct code_finder *code)
{
    (void)code;
    struct wait_source *source = (struct wait_source *)base;
    struct raw_value *value = &event->sample.values[0];
    if (event->kind == RAW_FORK)
        map_remove(&source->unsampled, (uint64_t)event->tid);
    if (!base->user_only || event->kind != RAW_SAMPLE || !event->sample.value_count ||
        !raw_metric_is_cpu(value->metric))
        return true;
    uint64_t *unsampled_ns = map_slot(&source->unsampled, (uint64_t)event->tid);
    *unsampled_ns += event->source == base ? value->weight : -value->weight;
    if (event->source != base)
        return true;
    int64_t told_ns = (int64_t)(*unsampled_ns - PERIODS_OF_CHANCE * source->engine_period_ns);
    if (told_ns < (int64_t)source->engine_period_ns)
        return false;
    *value = (struct raw_value){&raw_metric_cpu, (uint64_t)told_ns / source->engine_period_ns,
                                (uint64_t)told_ns};
    *unsampled_ns -= value->weight;
    return true;
}

static void set_enabled(struct source *base, bool enabled)
{
    struct wait_source *source = (struct wait_source *)base;
    if (enabled)
        roster_search(&source->roster);
    source->enabled = enabled;
    source->enabled_ns = enabled ? monotonic_ns() : source->enabled_ns;
    base->wake_ns = enabled ? source->enabled_ns : 0;
}

static struct error *attach(struct source *base, const struct capture_target *target)
{
    return roster_init(&((struct wait_source *)base)->roster, target,
                       sizeof(struct watched_thread));
}

static void destroy(struct source *base)
{
    struct wait_source *source = (struct wait_source *)base;
    VEC_EACH (thread, &source->roster.threads)
        free(((struct watched_thread *)*thread)->wait.stack);
    roster_deinit(&source->roster);
    buffer_deinit(&source->stack);
    map_deinit(&source->unsampled);
    free(source);
}

struct error *wait_source_create(const struct capture_options *options, struct source **out)
{
    static const struct source_ops ops = {.name = "waits",
                                          .attach = attach,
                                          .set_enabled = set_enabled,
                                          .drain = drain,
                                          .review = review,
                                          .destroy = destroy};
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    uint64_t period_ns = sampling_period_ns(options->frequency_hz);
    struct wait_source *source = xmalloc(sizeof(*source));
    *source = (struct wait_source){
        .source = {.ops = &ops, .poll_fd = -1},
        .period_ns = MIN(MAX(period_ns, SHORTEST_PERIOD_NS), LONGEST_PERIOD_NS),
        .engine_period_ns = period_ns,
        .tick_ns = (uint64_t)tick.tv_nsec,
    };
    *out = &source->source;
    return NULL;
}
