#include "capture/runtime/image_threads.h"

#include <string.h>

#include "capture/procfs.h"

enum {
    MAX_LABELS = 32
};

static void destroy_thread(struct image_thread *thread)
{
    map_deinit(&thread->labels);
    free(thread);
}

void image_threads_deinit(struct image_threads *threads)
{
    VEC_EACH (entry, &threads->by_own_tid.entries)
        destroy_thread(image_threads_entry(entry));
    map_deinit(&threads->by_own_tid);
    threads->latest = NULL;
}

/** In a nested PID namespace, a thread that has already ended is taken for the main one. */
static pid_t translate(const struct image_threads *threads, uint32_t own_tid)
{
    if (own_tid == threads->own_pid || own_tid == 0 || own_tid > INT32_MAX)
        return threads->pid;
    if (threads->own_pid == (uint32_t)threads->pid)
        return (pid_t)own_tid;
    CLEANUP(vec_deinit) pid_vec tids = {0};
    proc_list_threads(threads->pid, &tids);
    uint64_t inner_tid;
    for (size_t i = tids.count; i-- > 0;)
        if (proc_status_number(tids.items[i], "NSpid", 10, &inner_tid) && inner_tid == own_tid)
            return tids.items[i];
    return threads->pid;
}

struct image_thread *image_threads_get(struct image_threads *threads, uint32_t own_tid)
{
    if (threads->latest && threads->latest_own_tid == own_tid)
        return threads->latest;
    // Only the timer reports the ends of threads. Forgetting them costs repeated labels at most.
    if (threads->by_own_tid.entries.count == threads->limit)
        image_threads_deinit(threads);
    uint64_t *slot = map_slot(&threads->by_own_tid, own_tid);
    if (!*slot) {
        struct image_thread *thread = xcalloc(1, sizeof(*thread));
        thread->tid = translate(threads, own_tid);
        *slot = (uintptr_t)thread;
    }
    threads->latest_own_tid = own_tid;
    threads->latest = (struct image_thread *)(uintptr_t)*slot;
    return threads->latest;
}

void image_threads_remove(struct image_threads *threads, uint32_t own_tid)
{
    destroy_thread(image_threads_get(threads, own_tid));
    map_remove(&threads->by_own_tid, own_tid);
    threads->latest = NULL;
}

bool image_thread_set_label(struct image_thread *thread, const char *key, const char *value)
{
    uint64_t key_hash = hash_bytes(key, strlen(key));
    uint64_t label_hash = value ? hash_pair(key_hash, hash_bytes(value, strlen(value))) : 0;
    const uint64_t *old = map_find(&thread->labels, key_hash);
    if (!old && value && thread->labels.entries.count == MAX_LABELS)
        return false;
    thread->labels_hash ^= label_hash ^ (old ? *old : 0);
    if (value)
        *map_slot(&thread->labels, key_hash) = label_hash;
    else if (old)
        map_remove(&thread->labels, key_hash);
    return true;
}
