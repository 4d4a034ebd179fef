/* Starts each new thread through a function that gives it a timer. */
#include "runtime/next.h"
#include "runtime/startup.h"
#include "runtime/system.h"
#include "runtime/timer/sampler.h"
#include "runtime/writer.h"

#include <pthread.h>
#include <threads.h>

enum {
    MAX_STARTING_THREADS = 16384
};

struct thread_job {
    void *(*posix_main)(void *argument);
    thrd_start_t c11_main;
    void *argument;
};

/** Carries a job to its thread. Freeing a block instead would make malloc set up for the thread. */
static struct handover {
    atomic_bool taken;
    struct thread_job job;
} handovers[MAX_STARTING_THREADS];

/** NULL if the thread is to start as it would without the library. */
static struct handover *hand_over(struct thread_job job)
{
    runtime_start();
    if (!timer_is_started())
        return NULL;
    for (size_t i = 0; i < MAX_STARTING_THREADS; i++) {
        struct handover *handover = &handovers[i];
        if (!handover->taken && !atomic_exchange(&handover->taken, true)) {
            handover->job = job;
            return handover;
        }
    }
    writer_count_loss(CHANNEL_LOST_THREADS);
    return NULL;
}

static struct thread_job take_over(struct handover *handover)
{
    struct thread_job job = handover->job;
    handover->taken = false;
    timer_add_thread(job.posix_main ? (uint64_t)job.posix_main : (uint64_t)job.c11_main);
    return job;
}

static void *run_posix_thread(void *handover)
{
    struct thread_job job = take_over(handover);
    return job.posix_main(job.argument);
}

static int run_c11_thread(void *handover)
{
    struct thread_job job = take_over(handover);
    return job.c11_main(job.argument);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*thread_main)(void *), void *argument)
{
    struct handover *handover =
        hand_over((struct thread_job){.posix_main = thread_main, .argument = argument});
    if (!handover)
        return NEXT(pthread_create)(thread, attributes, thread_main, argument);
    int error = NEXT(pthread_create)(thread, attributes, run_posix_thread, handover);
    if (error)
        handover->taken = false;
    return error;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t thread_main, void *argument)
{
    struct handover *handover =
        hand_over((struct thread_job){.c11_main = thread_main, .argument = argument});
    if (!handover)
        return NEXT(thrd_create)(thread, thread_main, argument);
    int result = NEXT(thrd_create)(thread, run_c11_thread, handover);
    if (result != thrd_success)
        handover->taken = false;
    return result;
}
