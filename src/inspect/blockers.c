#include "inspect/blockers.h"

#include <linux/futex.h>
#include <sys/syscall.h>

/** How glibc's pthread_mutex_t begins. Static initialisers make this part of its ABI. */
struct glibc_mutex {
    uint32_t lock;
    uint32_t count;
    int32_t owner;
    uint32_t users;
};

enum {
    MUTEX_CONTENDED = 2,
    LOCK_PI2 = 13,
    HIGHEST_TID = 1 << 22,
};

static pid_t outer_tid(const struct snapshot *snapshot, pid_t inner_tid)
{
    VEC_EACH (thread, &snapshot->threads)
        if (thread->inner_tid == inner_tid)
            return thread->status.tid;
    return 0;
}

static struct blocker find_blocker(const struct snapshot *snapshot,
                                   const struct thread_snapshot *thread)
{
    uint64_t address = thread->syscall_arguments[0];
    int operation = (int)thread->syscall_arguments[1] & FUTEX_CMD_MASK;
    uint32_t expected = (uint32_t)thread->syscall_arguments[2];
    bool inherits_priority = operation == FUTEX_LOCK_PI || operation == LOCK_PI2;
    struct glibc_mutex mutex;
    if ((operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET && !inherits_priority) ||
        thread_read_memory(thread->status.tid, address, &mutex, sizeof(mutex)) != sizeof(mutex))
        return (struct blocker){0};

    // Robust and priority-inheriting mutexes keep the owner in the lock word too.
    bool word_names_owner =
        (mutex.lock & FUTEX_WAITERS) && (pid_t)(mutex.lock & FUTEX_TID_MASK) == mutex.owner;
    bool is_mutex = (expected == MUTEX_CONTENDED || word_names_owner) && mutex.users;
    pid_t owner = is_mutex ? outer_tid(snapshot, mutex.owner) : 0;
    if (owner)
        return (struct blocker){.kind = BLOCKER_MUTEX, .tid = owner, .address = address};
    // With no thread to vouch for it, the memory must look like nothing but a mutex. Rust's locks
    // wait for the same value, but by FUTEX_WAIT_BITSET with no time limit.
    bool waits_as_glibc = operation == FUTEX_WAIT || thread->syscall_arguments[3];
    if (is_mutex && waits_as_glibc && mutex.users == 1 && mutex.owner > 0 &&
        mutex.owner <= HIGHEST_TID)
        return (struct blocker){BLOCKER_MUTEX, mutex.owner, address, .is_absent = true};

    // pthread_join() waits on the word that holds the ID, which the kernel clears by a shared wake.
    bool shared = !(thread->syscall_arguments[1] & FUTEX_PRIVATE_FLAG);
    pid_t joined = shared && expected == mutex.lock ? outer_tid(snapshot, (pid_t)expected) : 0;
    if (joined && joined != thread->status.tid)
        return (struct blocker){.kind = BLOCKER_JOIN, .tid = joined};
    return (struct blocker){0};
}

void blockers_find(struct snapshot *snapshot)
{
    VEC_EACH (thread, &snapshot->threads)
        if (thread->status.syscall == SYS_futex)
            thread->status.blocker = find_blocker(snapshot, thread);
}
