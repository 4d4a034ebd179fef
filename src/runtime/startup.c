#include "runtime/startup.h"

#include "runtime/calls/arcs.h"
#include "runtime/calls/hooks.h"
#include "runtime/gperftools/profiler.h"
#include "runtime/heap/allocator.h"
#include "runtime/heap/cxx_hooks.h"
#include "runtime/heap/sampler.h"
#include "runtime/next.h"
#include "runtime/stack/modules.h"
#include "runtime/stack/trace.h"
#include "runtime/system.h"
#include "runtime/timer/sampler.h"
#include "runtime/timer/signal.h"
#include "runtime/writer.h"

#include <errno.h>
#include <sys/auxv.h>
#include <unistd.h>

static _Atomic enum {
    NOT_STARTED,
    STARTING,
    STARTED
} state;

static void start_features(void)
{
    allocator_resolve();
    system_start();
    timer_signal_prime_hooks();
    profiler_hide_variable();
    // The recorder takes the first module for the program's.
    if (writer_start())
        modules_find(getauxval(AT_ENTRY));
    if (writer_has_feature(CHANNEL_FEATURE_HEAP))
        heap_start(writer_setting(CHANNEL_SETTING_HEAP_INTERVAL));
    call_hooks_start(writer_has_feature(CHANNEL_FEATURE_CALLS));
    if (writer_has_feature(CHANNEL_FEATURE_TIMER))
        timer_start_for_recorder(writer_setting(CHANNEL_SETTING_FREQUENCY));
}

bool runtime_start(void)
{
    if (LIKELY(atomic_load_explicit(&state, memory_order_acquire) == STARTED))
        return true;
    __typeof__(+state) expected = NOT_STARTED;
    if (!environ || !atomic_compare_exchange_strong(&state, &expected, STARTING))
        return false;
    int saved_errno = errno;
    start_features();
    errno = saved_errno;
    state = STARTED;
    return true;
}

/** The child has one thread, so each part resets its locks instead of taking them for the fork. */
static void restart_in_child(void)
{
    system_after_fork();
    trace_after_fork();
    arcs_after_fork();
    heap_after_fork();
    writer_after_fork();
    modules_after_fork();
    profiler_after_fork();
    timer_after_fork();
}

/** Linking pthread_atfork() would bind to a name that musl lacks, and stop its programs dead. */
static void register_fork_handler(void)
{
    int (*at_fork)(void (*)(void), void (*)(void), void (*)(void), void *) =
        lookup_quietly(RTLD_NEXT, "__register_atfork");
    if (!at_fork)
        at_fork = dlsym(RTLD_NEXT, "pthread_atfork");
    at_fork(NULL, NULL, restart_in_child, NULL);
}

/** Also does the part of the start that may allocate, and so cannot be done from a hook. */
__attribute__((constructor)) static void on_load(void)
{
    int saved_errno = errno;
    runtime_start();
    heap_suspend();
    register_fork_handler();
    heap_check_hooks();
    cxx_hooks_start();
    profiler_start_from_environment();
    heap_resume();
    errno = saved_errno;
}
