/*
 * The threads of a target, found and watched through /proc alone, for sources that the kernel
 * tells nothing. A thread that lives only between two looks is missed.
 */
#pragma once

#include "base/hash.h"
#include "base/random.h"
#include "capture/procfs.h"
#include "capture/source.h"

enum thread_file {
    THREAD_SCHEDSTAT,
    THREAD_STAT,
    THREAD_SYSCALL,
    THREAD_FILE_COUNT,
};

/** The first member of what a source keeps for each thread; the rest starts as zero. */
struct roster_thread {
    pid_t pid;
    pid_t tid;
    uint64_t born_ns; // roughly; 0 for one that was there before, or may have been
    bool ended;
    bool at_rest; // it was blocked at the last look; clear this to have the next one read all
    struct proc_schedstat sched;
    struct proc_stat stat;
    char told_name[PROC_NAME_SIZE];
    int fds[THREAD_FILE_COUNT];
};

/** Zero-initialised may be passed to roster_deinit(). Read `threads` directly. */
struct roster {
    VEC(struct roster_thread *) threads;

    const struct capture_target *target;
    size_t thread_size;
    struct map known_threads;
    struct map processes; // a set, as is the one above
    struct map strangers; // children that were there before
    uint64_t looked_ns;
    uint64_t search_ns;           // when a whole search is next due
    uint64_t last_id, earlier_id; // the newest at the last two looks
    int last_id_fd;
    int fd_budget;
    struct random random;
    struct buffer text;
};

MUST_USE struct error *roster_init(struct roster *roster, const struct capture_target *target,
                                   size_t thread_size);
void roster_deinit(struct roster *roster);

/** Adds the threads and processes that are new. */
void roster_search(struct roster *roster);

/** Frees the threads that have `ended`. */
void roster_sweep(struct roster *roster);

/**
 * Brings `sched`, `stat` and `ended` up to date. Returns false, at little cost, if the thread has
 * not run since it was last seen blocked.
 */
bool roster_look(struct roster *roster, struct roster_thread *thread);

/** The text of one of the thread's files, or NULL with errno set. Borrowed until the next call. */
char *roster_read(struct roster *roster, struct roster_thread *thread, enum thread_file file);

/** `born_ns`, put right by the start time in `stat`, which is coarse but never late. */
uint64_t roster_birth_ns(const struct roster_thread *thread);

/** Emits the name that the thread had at the last look, unless that has been done. */
void roster_tell_name(struct roster_thread *thread, uint64_t time_ns,
                      const struct event_sink *sink);

/** Whether the thread is a command that has yet to exec, and so runs Sonde's own code. */
bool roster_is_held(const struct roster *roster, const struct roster_thread *thread);

/**
 * A random instant for the next round, a period away on average; later if that is needed to keep
 * the rounds, of which the last took `cost_ns` of CPU time, to a fifth of a CPU.
 */
uint64_t roster_next_round_ns(struct roster *roster, uint64_t period_ns, uint64_t cost_ns);
