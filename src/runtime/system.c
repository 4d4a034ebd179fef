#include "runtime/system.h"

#include "runtime/next.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    YIELDS_BEFORE_SLEEP = 16,
    LOCK_SLEEP_NS = 50000,
    RECENT_CYCLES = 4096,
};

static PER_THREAD uint32_t thread_id;
static PER_THREAD uint64_t random_state;
static PER_THREAD uint64_t last_time_ns;
static PER_THREAD uint64_t refreshed_cycles;

static __typeof__(&clock_gettime) read_clock = clock_gettime;

void system_start(void)
{
    // Sanitizers and fake clocks replace the public name, but not this one of glibc's.
    read_clock = lookup_quietly(RTLD_NEXT, "__clock_gettime") ?: (void *)clock_gettime;
}

void *system_map(size_t size)
{
    long address = SYSTEM_CALL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return address < 0 ? NULL : (void *)address;
}

void system_unmap(void *pages, size_t size)
{
    if (pages)
        SYSTEM_CALL(SYS_munmap, pages, size);
}

bool system_can_read(uint64_t address)
{
    // The kernel fetches the set before it rejects the operation.
    const int no_such_operation = -1;
    uint64_t page = address & -(uint64_t)PAGE_BYTES;
    return page &&
           SYSTEM_CALL(SYS_rt_sigprocmask, no_such_operation, page, 0, sizeof(uint64_t)) == -EINVAL;
}

uint32_t system_thread_id(void)
{
    if (!thread_id)
        thread_id = (uint32_t)SYSTEM_CALL(SYS_gettid, 0);
    return thread_id;
}

uint64_t system_time_ns(void)
{
    struct timespec now;
    read_clock(CLOCK_MONOTONIC, &now);
    last_time_ns = (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
    return last_time_ns;
}

uint64_t system_recent_time_ns(void)
{
    uint64_t cycles = system_cycles();
    if (cycles - refreshed_cycles < RECENT_CYCLES)
        return last_time_ns;
    refreshed_cycles = cycles;
    return system_time_ns();
}

void system_yield(void)
{
    SYSTEM_CALL(SYS_sched_yield, 0);
}

uint64_t system_random(void)
{
    if (!random_state)
        random_state = hash_mix(system_time_ns(), system_thread_id());
    random_state += 0x9e3779b97f4a7c15;
    return hash_mix(hash_mix(random_state >> 32, random_state), 0);
}

const char *system_variable(const char *name)
{
    if (!environ || getauxval(AT_SECURE))
        return NULL;
    size_t length = strlen(name);
    for (char **entry = environ; *entry; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    }
    return NULL;
}

void system_after_fork(void)
{
    thread_id = 0;
    random_state = 0;
}

void lock_acquire(struct lock *lock)
{
    for (int tries = 0; atomic_exchange_explicit(&lock->held, true, memory_order_acquire);) {
        // Yielding alone never lets a holder of lower priority run.
        if (tries < YIELDS_BEFORE_SLEEP) {
            tries++;
            system_yield();
        } else {
            SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = LOCK_SLEEP_NS});
        }
    }
}

void lock_release(struct lock *lock)
{
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

uint64_t lock_acquire_masked(struct lock *lock)
{
    uint64_t all = UINT64_MAX;
    uint64_t mask = 0;
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof(mask));
    lock_acquire(lock);
    return mask;
}

void lock_release_masked(struct lock *lock, uint64_t mask)
{
    lock_release(lock);
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof(mask));
}
