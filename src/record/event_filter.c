#include "record/event_filter.h"

#include "base/clock.h"
#include "capture/cgroup.h"

// Events come late, so a process stays a member for this long after it was last known to be one.
#define MEMBERSHIP_GRACE_NS (250 * NS_PER_MS)
#define FORGET_MEMBER_NS (60 * NS_PER_SECOND)

void event_filter_refresh(struct event_filter *filter)
{
    if (!filter->cgroup)
        return;
    CLEANUP(vec_deinit) pid_vec pids = {0};
    cgroup_list_processes(filter->cgroup, &pids);
    uint64_t now_ns = monotonic_ns();
    VEC_EACH (pid, &pids)
        *map_slot(&filter->members, (uint64_t)*pid) = now_ns;
    // Backwards, since a removal moves the last entry into the gap.
    for (size_t i = filter->members.entries.count; i-- > 0;) {
        struct map_entry member = filter->members.entries.items[i];
        if (member.value + FORGET_MEMBER_NS < now_ns)
            map_remove(&filter->members, member.key);
    }
}

static bool is_member(const struct event_filter *filter, pid_t pid, uint64_t time_ns)
{
    const uint64_t *known_ns = map_find(&filter->members, (uint64_t)pid);
    return known_ns && time_ns <= *known_ns + MEMBERSHIP_GRACE_NS;
}

static void follow_fork(struct event_filter *filter, const struct raw_event *event)
{
    if (event->pid != event->tid || !is_member(filter, event->fork.parent_pid, event->time_ns))
        return;
    uint64_t *known_ns = map_slot(&filter->members, (uint64_t)event->pid);
    *known_ns = MAX(*known_ns, monotonic_ns());
}

static void set_region(struct event_filter *filter, const struct raw_event *event, bool open)
{
    if (open && !filter->open_regions.entries.count)
        filter->opened_ns = event->time_ns;
    if (open)
        *map_slot(&filter->open_regions, (uint64_t)event->pid) = 1;
    else
        map_remove(&filter->open_regions, (uint64_t)event->pid);
}

static uint64_t cpu_weight(const struct event_filter *filter, const struct raw_event *event)
{
    const struct raw_sample *sample = &event->sample;
    bool is_cpu = sample->value_count && raw_metric_is_cpu(sample->values[0].metric);
    return is_cpu && event->source == filter->engine ? sample->values[0].weight : 0;
}

/** States, such as the memory that is held, are true whenever they are taken. */
static void keep_snapshots_only(struct raw_sample *sample)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < sample->value_count; i++)
        if (sample->values[i].metric->is_snapshot)
            sample->values[kept++] = sample->values[i];
    sample->value_count = kept;
}

/** False if nothing is left. What the program counts itself may be told late, and is kept. */
static bool cut_at_end(const struct event_filter *filter, struct raw_event *event)
{
    struct raw_value *value = &event->sample.values[0];
    if (!event->sample.value_count || value->metric->unit != RAW_UNIT_NANOSECONDS)
        return true;
    uint64_t excess_ns = event->time_ns - filter->end_ns;
    if (event->sample.wait == RAW_WAIT_NONE || value->weight <= excess_ns) {
        event->sample.value_count = 0;
        return event->sample.stack_key;
    }
    value->weight -= excess_ns;
    event->time_ns = filter->end_ns;
    return true;
}

static bool admit_sample(struct event_filter *filter, struct raw_event *event)
{
    struct raw_sample *sample = &event->sample;
    if (event->pid == filter->held_pid && event->time_ns < filter->released_ns)
        return false;
    if (filter->cgroup && !is_member(filter, event->pid, event->time_ns))
        return false;
    filter->seen_ns += cpu_weight(filter, event);
    if (filter->end_ns && event->time_ns > filter->end_ns && !cut_at_end(filter, event))
        return false;
    if (filter->by_regions && !filter->open_regions.entries.count) {
        keep_snapshots_only(sample);
        return sample->value_count || sample->stack_key || sample->wait != RAW_WAIT_NONE;
    }
    if (filter->by_regions && sample->wait != RAW_WAIT_NONE)
        sample->values[0].weight =
            MIN(sample->values[0].weight, event->time_ns - filter->opened_ns);
    filter->passed_ns += cpu_weight(filter, event);
    return true;
}

bool event_filter_admit(struct event_filter *filter, struct raw_event *event)
{
    switch (event->kind) {
    case RAW_SAMPLE:
        return admit_sample(filter, event);
    case RAW_FORK:
        follow_fork(filter, event);
        return true;
    case RAW_REGION:
        set_region(filter, event, event->region_opens);
        return true;
    case RAW_EXIT:
        if (event->pid == event->tid)
            set_region(filter, event, false);
        return true;
    default:
        // Only the new program has a name and mappings to tell of.
        if (event->pid == filter->held_pid &&
            (event->kind == RAW_EXEC || event->kind == RAW_MAPPING))
            filter->held_pid = 0;
        return true;
    }
}

void event_filter_deinit(struct event_filter *filter)
{
    map_deinit(&filter->members);
    map_deinit(&filter->open_regions);
}
