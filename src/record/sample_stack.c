#include "record/sample_stack.h"

#include "base/clock.h"
#include "capture/source.h"
#include "profile/facts.h"
#include "unwind/walk.h"

enum {
    MAX_FRAMES = 1 << 16
};

struct walked {
    const uint64_t *pcs;
    size_t count;
    enum unwind_stop stop;
};

void sample_stacks_restart(struct sample_stacks *stacks, struct profile *profile)
{
    stacks->builder = (struct stack_builder){.profile = profile};
    stacks->tally = (struct stack_tally){0};
}

void sample_stacks_carry_over(struct sample_stacks *stacks, struct importer *importer)
{
    struct map kept = {0};
    VEC_EACH (entry, &stacks->known.entries) {
        uint32_t used_s = (uint32_t)(entry->value >> 32);
        if (used_s + RAW_STACK_KEY_LIFE_S >= stacks->now_s)
            *map_slot(&kept, entry->key) =
                pair_key(used_s, import_stack(importer, (stack_id)entry->value));
    }
    map_deinit(&stacks->known);
    stacks->known = kept;
}

void sample_stacks_deinit(struct sample_stacks *stacks)
{
    map_deinit(&stacks->known);
    vec_deinit(&stacks->pcs);
    free(TAKE(stacks->cache));
}

static struct walked walk_copy(struct sample_stacks *stacks, struct process *process,
                               const struct raw_event *event)
{
    const struct raw_sample *sample = &event->sample;
    if (!stacks->cache)
        stacks->cache = xcalloc(1, sizeof(*stacks->cache));
    VEC_RESERVE(&stacks->pcs, MAX_FRAMES);
    struct unwind_space space = address_space_for_unwinding(&process->space, stacks->cache);
    struct unwind_memory memory = {
        .stack = {sample->stack, sample->stack_size, sample->stack_address},
        .interrupted = sample->interrupted,
    };
    struct unwind_result result =
        unwind_walk(&space, &memory, &sample->regs, stacks->pcs.items, MAX_FRAMES);
    return (struct walked){stacks->pcs.items, result.depth, result.stop};
}

static bool improve_rules(const struct process *process, struct walked walked)
{
    if (!walked.count || (walked.stop != UNWIND_NO_RULE && walked.stop != UNWIND_NO_MAPPING))
        return false;
    uint64_t last = walked.pcs[walked.count - 1];
    const struct mapping *mapping = address_space_find(&process->space, last);
    return mapping && code_file_improve_table(mapping->file, last - mapping->bias);
}

static struct walked find_user_frames(struct sample_stacks *stacks, struct process *process,
                                      const struct raw_event *event)
{
    const struct raw_sample *sample = &event->sample;
    tasks_complete_mappings(stacks->tasks, process, event->time_ns);
    if (sample->stack_kind != RAW_STACK_COPY) {
        bool has_cause = sample->stop > UNWIND_REACHED_ROOT && sample->stop < UNWIND_STOP_COUNT;
        enum unwind_stop cause = has_cause ? sample->stop : UNWIND_STACK_END;
        return (struct walked){sample->user_pcs, sample->user_pc_count,
                               sample->stack_kind == RAW_STACK_WHOLE ? UNWIND_REACHED_ROOT : cause};
    }
    struct walked walked = walk_copy(stacks, process, event);
    if (walked.stop == UNWIND_NO_MAPPING && !process->in_exec &&
        tasks_look_for_mappings(stacks->tasks, process, event->time_ns))
        walked = walk_copy(stacks, process, event);
    if (improve_rules(process, walked))
        walked = walk_copy(stacks, process, event);
    if (event->source && event->source->ops->unwound)
        event->source->ops->unwound(event->source, event, walked.pcs, walked.count, stacks->code);
    return walked;
}

static stack_id no_user_stack(struct sample_stacks *stacks)
{
    stacks->tally.no_user_stack++;
    return stack_builder_no_user_stack(&stacks->builder);
}

static stack_id walk_user_stack(struct sample_stacks *stacks, struct task *task,
                                const struct raw_event *event)
{
    struct walked walked = find_user_frames(stacks, task->process, event);
    bool whole = walked.stop == UNWIND_REACHED_ROOT;
    // Inside exec and exit, the saved registers are those of a program that is gone.
    if (!whole && event->sample.kernel_pc_count && (task->process->in_exec || task->ended_ns))
        return no_user_stack(stacks);
    task->process->in_exec = false;
    stacks->tally.by_stop[walked.stop]++;
    stacks->tally.kernel_unwound += event->sample.unwound_in_kernel;
    return stack_builder_user_stack(&stacks->builder, task, walked.pcs, walked.count, whole);
}

static stack_id known_or_truncated(struct sample_stacks *stacks, stack_id known)
{
    return known ? known : stack_builder_truncated(&stacks->builder);
}

static bool measures_time(const struct raw_sample *sample)
{
    if (sample->key_is_site)
        return false;
    return !sample->value_count || sample->values[0].metric->unit == RAW_UNIT_NANOSECONDS;
}

static stack_id add_kernel_frames(struct sample_stacks *stacks, stack_id stack,
                                  const struct raw_sample *sample)
{
    if (sample->kernel_pc_count && !stacks->kernel)
        stacks->kernel = code_files_kernel(stacks->tasks->files);
    for (uint32_t i = sample->kernel_pc_count; i-- > 0;)
        stack = profile_stack(
            stacks->builder.profile, stack,
            stack_builder_location(&stacks->builder, stacks->kernel, sample->kernel_pcs[i]));
    return stack;
}

stack_id sample_stacks_resolve(struct sample_stacks *stacks, struct task *task,
                               const struct raw_event *event)
{
    const struct raw_sample *sample = &event->sample;
    uint64_t key = hash_pair((uintptr_t)event->source, sample->stack_key);
    stacks->now_s = (uint32_t)(event->time_ns / NS_PER_SECOND);
    stack_id stack;
    switch (sample->stack_kind) {
    case RAW_STACK_KNOWN: {
        uint64_t *known = map_find(&stacks->known, key);
        if (known)
            *known = pair_key(stacks->now_s, (stack_id)*known);
        return add_kernel_frames(stacks, known_or_truncated(stacks, known ? (stack_id)*known : 0),
                                 sample);
    }
    case RAW_STACK_LAST:
        stack = known_or_truncated(stacks, task->last_user_stack);
        break;
    case RAW_STACK_NONE:
        stack = no_user_stack(stacks);
        break;
    default:
        stack = walk_user_stack(stacks, task, event);
        if (measures_time(sample))
            task->last_user_stack = stack;
    }
    stack = add_kernel_frames(stacks, stack, sample);
    if (sample->stack_key && !sample->key_is_site)
        *map_slot(&stacks->known, key) = pair_key(stacks->now_s, stack);
    return stack;
}

void sample_stacks_state_tally(const struct sample_stacks *stacks)
{
    struct profile *profile = stacks->builder.profile;
    const struct stack_tally *tally = &stacks->tally;
    uint64_t sought = tally->no_user_stack;
    for (enum unwind_stop stop = UNWIND_REACHED_ROOT; stop < UNWIND_STOP_COUNT; stop++) {
        sought += tally->by_stop[stop];
        if (stop == UNWIND_REACHED_ROOT || !tally->by_stop[stop])
            continue;
        CLEANUP(free_p)
        char *key = xasprintf(COUNTER_TRUNCATED_PREFIX "%s", unwind_stop_describe(stop));
        profile_set_counter(profile, key, tally->by_stop[stop]);
    }
    profile_set_counter(profile, COUNTER_STACKS, sought);
    profile_set_counter(profile, COUNTER_WHOLE_STACKS, tally->by_stop[UNWIND_REACHED_ROOT]);
    profile_set_counter(profile, COUNTER_NO_USER_STACK, tally->no_user_stack);
    if (tally->kernel_unwound)
        profile_set_counter(profile, COUNTER_KERNEL_UNWOUND, tally->kernel_unwound);
}
