/*
 * The little that the library needs from the system. It runs inside malloc and in signal handlers,
 * so all of this is async-signal-safe, is no cancellation point, and leaves errno alone.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

/** Part of the library's interface. All else is hidden. */
#define EXPORT __attribute__((visibility("default")))

/** The other models of thread-local storage may call malloc on first use. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)

enum {
    PAGE_BYTES = 4096,
    NS_PER_SECOND = 1000000000,
};

long system_call6(long number, long a, long b, long c, long d, long e, long f);

/** Makes a system call with one to six arguments. Returns its result, or minus the error. */
#define SYSTEM_CALL(...) SYSTEM_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...) \
    system_call6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/** Takes the loader's lock, unlike the rest. */
void system_start(void);

/** Zeroed pages that cost nothing until touched, or NULL. */
void *system_map(size_t size);
void system_unmap(void *pages, size_t size);

/** Whether reading the page of `address` would succeed just now. Costs a system call. */
bool system_can_read(uint64_t address);

uint32_t system_thread_id(void);
uint64_t system_time_ns(void);

/** The thread's last system_time_ns() if that is at most a few microseconds old. Much cheaper. */
uint64_t system_recent_time_ns(void);

/** A count that rises by about one in each cycle of the processor. */
uint64_t system_cycles(void);

void system_yield(void);

/** Uniform bits, from a generator of the calling thread's own. */
uint64_t system_random(void);

/** Like secure_getenv(), which programs such as bash replace with one that is not ready yet. */
const char *system_variable(const char *name);

/** In the child: forgets the parent's thread id and random state. */
void system_after_fork(void);

/** Adds `value` to a running hash. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/** All zero is unlocked. A signal handler may take it only if others hold it with signals off. */
struct lock {
    atomic_bool held;
};

void lock_acquire(struct lock *lock);
void lock_release(struct lock *lock);

/** Blocks all signals, then locks. Returns the mask to pass to the release. */
uint64_t lock_acquire_masked(struct lock *lock);
void lock_release_masked(struct lock *lock, uint64_t mask);
