/* Stands in for gperftools' CPU profiler: its functions, its variables and its file format. */
#pragma once

#include "runtime/system.h"

/**
 * If the program also links gperftools, whose constructor runs before ours, keeps CPUPROFILE from
 * it until profiler_start_from_environment(). Both would write the same file otherwise.
 */
void profiler_hide_variable(void);

/** Honours CPUPROFILE and CPUPROFILESIGNAL. */
void profiler_start_from_environment(void);

/** In the child: continues a running profile in a file of the child's own. */
void profiler_after_fork(void);

/* The interface of <gperftools/profiler.h>. */

enum {
    PROFILER_NAME_SIZE = 1024
};

struct ProfilerOptions {
    int (*filter_in_thread)(void *argument); // in the signal handler; 0 drops the sample
    void *filter_in_thread_arg;
};

struct ProfilerState {
    int enabled;
    time_t start_time;
    char profile_name[PROFILER_NAME_SIZE];
    int samples_gathered;
};

EXPORT int ProfilerStart(const char *path);
EXPORT int ProfilerStartWithOptions(const char *path, const struct ProfilerOptions *options);
EXPORT void ProfilerStop(void);
EXPORT void ProfilerFlush(void);
EXPORT void ProfilerRegisterThread(void);
EXPORT int ProfilingIsEnabledForAllThreads(void);
EXPORT void ProfilerGetCurrentState(struct ProfilerState *state);
/** These two do nothing in gperftools either. */
EXPORT void ProfilerEnable(void);
EXPORT void ProfilerDisable(void);
