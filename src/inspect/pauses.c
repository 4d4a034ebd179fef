#include "inspect/pauses.h"

#include "base/clock.h"
#include "inspect/busy_thread.h"
#include "profile/facts.h"
#include "profile/metric.h"

#define FIRST_SLOT_NS NS_PER_MS

static void choose_instant(struct pauses *pauses)
{
    pauses->next_ns =
        pauses->next_slot * pauses->slot_ns + random_below(&pauses->random, pauses->slot_ns);
}

void pauses_init(struct pauses *pauses, size_t wanted, uint64_t known_duration_ns)
{
    uint64_t now_ns = monotonic_ns();
    *pauses = (struct pauses){
        .wanted = wanted,
        .slot_ns = known_duration_ns ? MAX(known_duration_ns / wanted, 1) : FIRST_SLOT_NS,
        .start_ns = now_ns,
        .has_known_end = known_duration_ns,
        .random = {now_ns},
    };
    choose_instant(pauses);
}

void pauses_deinit(struct pauses *pauses)
{
    VEC_EACH (pause, &pauses->taken)
        backtraces_deinit(&pause->backtraces);
    vec_deinit(&pauses->taken);
    map_deinit(&pauses->run_ns);
    error_destroy(pauses->last_refusal);
}

static void merge_slots(struct pauses *pauses)
{
    size_t kept = 0;
    VEC_EACH (pause, &pauses->taken) {
        pause->slot /= 2;
        struct pause *last = kept ? &pauses->taken.items[kept - 1] : NULL;
        if (!last || last->slot != pause->slot) {
            pauses->taken.items[kept++] = *pause;
        } else if (random_below(&pauses->random, 2)) {
            backtraces_deinit(&pause->backtraces);
        } else {
            backtraces_deinit(&last->backtraces);
            *last = *pause;
        }
    }
    pauses->taken.count = kept;
    pauses->slot_ns *= 2;
    pauses->next_slot /= 2;
}

static bool try_pause(struct pauses *pauses, struct inspector *inspector,
                      struct backtrace_request request, struct error **refusal)
{
    struct busy_thread thread;
    if (!busy_thread_choose(request.pid, &pauses->run_ns, &pauses->random, &thread))
        return false;
    request.pid = thread.pid;
    request.only_tid = thread.tid;
    struct pause pause = {pauses->next_slot, pauses->next_ns, thread.running_count};
    struct error *err = backtraces_take(inspector, &request, &pause.backtraces);
    pauses->start_ns += pause.backtraces.held_ns;
    if (!err && pause.backtraces.threads.count && pause_thread(&pause)->frames.count) {
        VEC_PUSH(&pauses->taken, pause);
        return true;
    }
    backtraces_deinit(&pause.backtraces);
    if (err && err->kind != ERROR_NOT_FOUND) {
        error_destroy(*refusal);
        *refusal = TAKE(err);
    }
    error_destroy(err);
    return false;
}

void pauses_take(struct pauses *pauses, struct inspector *inspector,
                 struct backtrace_request request)
{
    // The chosen thread may end before it is stopped.
    enum {
        TRIES = 3
    };
    // Pauses that made up for lost time would all see the same instant.
    uint64_t late_ns = monotonic_ns() - pauses_due_ns(pauses);
    if (pauses->has_known_end && late_ns > pauses->slot_ns)
        pauses->start_ns += late_ns;
    CLEANUP(error_destroy_p) struct error *refusal = NULL;
    bool taken = false;
    for (int attempt = 0; attempt < TRIES && !taken; attempt++)
        taken = try_pause(pauses, inspector, request, &refusal);
    if (!taken && refusal) {
        error_destroy(pauses->last_refusal);
        pauses->last_refusal = TAKE(refusal);
    }
    if (++pauses->next_slot == 2 * pauses->wanted)
        merge_slots(pauses);
    choose_instant(pauses);
}

void pauses_finish(struct pauses *pauses)
{
    size_t count = pauses->taken.count, kept = 0;
    if (count <= pauses->wanted)
        return;
    // Systematic sampling: every pause has the same chance, and the survivors are evenly spaced.
    uint64_t credit = random_below(&pauses->random, count);
    VEC_EACH (pause, &pauses->taken) {
        credit += pauses->wanted;
        if (credit >= count) {
            credit -= count;
            pauses->taken.items[kept++] = *pause;
        } else {
            backtraces_deinit(&pause->backtraces);
        }
    }
    pauses->taken.count = kept;
}

void pauses_add_samples(const struct pauses *pauses, struct profile *profile)
{
    metric_id metric = profile_metric(profile, METRIC_SAMPLES, UNIT_COUNT, 0);
    profile_set_fact(profile, FACT_ENGINE, "pause");
    VEC_EACH (pause, &pauses->taken) {
        const struct thread_backtrace *backtrace = pause_thread(pause);
        struct thread thread = {
            .pid = (uint32_t)pause->backtraces.pid,
            .tid = (uint32_t)backtrace->status.tid,
            .name = profile_string(profile, backtrace->status.name),
            .process_name = profile_string(profile, pause->backtraces.name),
        };
        profile_add_sample(profile, (struct sample){.time_ns = pause->time_ns,
                                                    .weight = 1,
                                                    .count = 1,
                                                    .stack = backtrace->stack,
                                                    .thread = profile_thread(profile, thread),
                                                    .metric = metric});
        profile_add_to_counter(profile, COUNTER_STACKS, 1);
        profile_add_to_counter(profile, COUNTER_WHOLE_STACKS,
                               backtrace->stop == UNWIND_REACHED_ROOT);
    }
}
