/* The threads that a process has named in its records, by the ids that it knows them under. */
#pragma once

#include <sys/types.h>

#include "base/hash.h"

struct image_thread {
    pid_t tid;         // in Sonde's PID namespace
    struct map labels; // the hash of each key, to that of the key and its value
    uint64_t labels_hash;
};

/** Set the two ids and the limit, and zero the rest. */
struct image_threads {
    pid_t pid;
    uint32_t own_pid;
    size_t limit; // with more threads than this, all are forgotten
    struct map by_own_tid;
    struct image_thread *latest;
    uint32_t latest_own_tid;
};

void image_threads_deinit(struct image_threads *threads);

/** The thread, which is added if new. Valid until another is asked for. */
struct image_thread *image_threads_get(struct image_threads *threads, uint32_t own_tid);

void image_threads_remove(struct image_threads *threads, uint32_t own_tid);

/** For going through `by_own_tid.entries`. */
static inline struct image_thread *image_threads_entry(const struct map_entry *entry)
{
    return (struct image_thread *)(uintptr_t)entry->value;
}

/** A NULL `value` removes the label. False if the thread has too many. */
bool image_thread_set_label(struct image_thread *thread, const char *key, const char *value);
