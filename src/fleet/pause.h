/** Lets a background thread sleep until a time, or until another thread has news for it. */
#pragma once

#include <pthread.h>

#include "base/clock.h"

struct pause {
    pthread_mutex_t lock;
    pthread_cond_t news;
};

static inline void pause_init(struct pause *pause)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&pause->news, &attributes);
    pthread_mutex_init(&pause->lock, NULL);
}

/** With the lock held, waits for news or for `until_ns` on the monotonic clock. */
static inline void pause_until(struct pause *pause, uint64_t until_ns)
{
    struct timespec until = timespec_from_ns(until_ns);
    pthread_cond_timedwait(&pause->news, &pause->lock, &until);
}
