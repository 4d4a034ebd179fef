#include "analysis/contents.h"

static void count_tasks(const struct profile *profile, struct contents *contents)
{
    CLEANUP(free_p) bool *sampled = xcalloc(profile->threads.count, sizeof *sampled);
    VEC_EACH (sample, &profile->samples)
        sampled[sample->thread] = true;
    CLEANUP(map_deinit) struct map processes = {0};
    CLEANUP(map_deinit) struct map threads = {0};
    for (thread_id id = 1; id < profile->threads.count; id++) {
        const struct thread *thread = &profile->threads.items[id];
        if (!sampled[id])
            continue;
        // Where a source gives no IDs, names tell tasks apart.
        map_slot(&processes, thread->pid ?: pair_key(thread->process_name, 0));
        map_slot(&threads, thread->tid ?: pair_key(thread->name, 0));
    }
    contents->processes = processes.entries.count;
    contents->threads = threads.entries.count;
}

struct contents contents_of(const struct profile *profile)
{
    struct contents contents = {0};
    count_tasks(profile, &contents);
    CLEANUP(map_deinit) struct map listed = {0};
    VEC_EACH (label, &profile->labels) {
        if (label->key && (*map_slot(&listed, label->key))++ == 0)
            VEC_PUSH(&contents.label_keys, profile_text(profile, label->key));
    }
    VEC_EACH (arc, &profile->arcs)
        contents.calls += arc->calls;
    return contents;
}

void contents_deinit(struct contents *contents)
{
    vec_deinit(&contents->label_keys);
}
