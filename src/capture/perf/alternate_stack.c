#include "capture/perf/alternate_stack.h"

#include "base/clock.h"
#include "capture/live_stack.h"

static void release_held(struct handler_run *run, const struct event_sink *sink)
{
    VEC_EACH (queued, &run->held.events) {
        (*queued)->event.sample.interrupted = run->confirmed.stack;
        event_emit(sink, &(*queued)->event);
    }
    event_queue_deinit(&run->held);
}

static void run_deinit(struct handler_run *run)
{
    event_queue_deinit(&run->held);
    buffer_deinit(&run->latest.bytes);
    buffer_deinit(&run->confirmed.bytes);
}

static void end_run(struct alternate_stacks *stacks, struct handler_run *run,
                    const struct event_sink *sink)
{
    release_held(run, sink);
    run_deinit(run);
    *run = stacks->runs.items[--stacks->runs.count];
}

static struct handler_run *find_run(struct alternate_stacks *stacks, pid_t tid)
{
    VEC_EACH (run, &stacks->runs)
        if (run->tid == tid)
            return run;
    return NULL;
}

static void read_stack(struct handler_run *run, uint64_t sp)
{
    run->latest.stack = live_stack_copy(run->tid, sp, (struct stack_tops){0}, &run->latest.bytes);
    run->latest.time_ns = monotonic_ns();
}

static void confirm_and_read_again(struct handler_run *run, uint64_t sp)
{
    struct stack_reading spare = run->confirmed;
    run->confirmed = run->latest;
    run->latest = spare;
    read_stack(run, sp);
}

static struct handler_run *start_run(struct alternate_stacks *stacks, pid_t tid,
                                     const struct interrupted_code *code)
{
    struct handler_run run = {.tid = tid, .identity = code->identity};
    read_stack(&run, code->sp);
    VEC_PUSH(&stacks->runs, run);
    return &VEC_LAST(&stacks->runs);
}

void alternate_stacks_emit(struct alternate_stacks *stacks, struct raw_event *event,
                           const struct event_sink *sink)
{
    struct raw_sample *sample = &event->sample;
    struct unwind_stack copy = {sample->stack, sample->stack_size, sample->stack_address};
    struct interrupted_code code;
    bool is_alternate = live_stack_find_interrupted(&copy, &code);
    struct handler_run *run = find_run(stacks, event->tid);
    // Each CPU has its own ring, so an older sample may come after a newer one.
    if (run && (!is_alternate || run->identity != code.identity) && event->time_ns > run->seen_ns) {
        end_run(stacks, run, sink);
        run = NULL;
    }
    if (!is_alternate || (run && run->identity != code.identity)) {
        event_emit(sink, event);
        return;
    }
    if (!run)
        run = start_run(stacks, event->tid, &code);
    run->seen_ns = MAX(run->seen_ns, event->time_ns);
    if (event->time_ns > run->latest.time_ns)
        confirm_and_read_again(run, code.sp);
    event_queue_push(&run->held, event);
    if (run->confirmed.time_ns)
        release_held(run, sink);
}

bool alternate_stacks_expire(struct alternate_stacks *stacks, uint64_t time_ns,
                             const struct event_sink *sink)
{
    for (size_t i = stacks->runs.count; i-- > 0;) {
        struct handler_run *run = &stacks->runs.items[i];
        if (MAX(run->seen_ns, run->latest.time_ns) < time_ns)
            end_run(stacks, run, sink);
    }
    return stacks->runs.count > 0;
}

void alternate_stacks_deinit(struct alternate_stacks *stacks)
{
    VEC_EACH (run, &stacks->runs)
        run_deinit(run);
    vec_deinit(&stacks->runs);
}
