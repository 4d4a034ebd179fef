#include "runtime/gperftools/profiler.h"

#include "runtime/gperftools/run.h"
#include "runtime/next.h"
#include "runtime/stack/loader.h"
#include "runtime/startup.h"
#include "runtime/text.h"
#include "runtime/timer/sampler.h"
#include "runtime/timer/signal.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/** The process that writes to CPUPROFILE itself. Its descendants add "_PID" to the name. */
#define OWNER_VARIABLE "SONDE_CPUPROFILE_PID"

enum {
    DEFAULT_FREQUENCY_HZ = 100
};

static char base_path[PATH_MAX];
static unsigned toggled_runs;
static struct {
    char *entry;
    char *placeholder;
} hidden;

/** 0 if the variable is unset, or not a number. */
static uint64_t number_variable(const char *name)
{
    const char *text = system_variable(name);
    if (!text)
        return 0;
    uint64_t number = text_read_number(&text, 10);
    return *text ? 0 : number;
}

static bool start_timers(void)
{
    static struct lock lock;
    runtime_start();
    uint64_t frequency_hz = number_variable("CPUPROFILE_FREQUENCY");
    lock_acquire(&lock);
    timer_start_for_listener(frequency_hz ? frequency_hz : DEFAULT_FREQUENCY_HZ, run_add_sample);
    lock_release(&lock);
    return timer_is_started();
}

int ProfilerStartWithOptions(const char *path, const struct ProfilerOptions *options)
{
    return path && start_timers() && run_start(path, options, false);
}

int ProfilerStart(const char *path)
{
    return ProfilerStartWithOptions(path, NULL);
}

void ProfilerStop(void)
{
    run_stop();
}

void ProfilerFlush(void)
{
    run_flush();
}

/** Needed only by a thread that blocked all signals before the first profile began. */
void ProfilerRegisterThread(void)
{
    if (timer_is_started())
        timer_signal_unblock();
}

int ProfilingIsEnabledForAllThreads(void)
{
    struct ProfilerState state;
    run_describe(&state);
    return state.enabled;
}

void ProfilerGetCurrentState(struct ProfilerState *state)
{
    run_describe(state);
}

void ProfilerEnable(void)
{
}

void ProfilerDisable(void)
{
}

static void add_pid_to_base_path(void)
{
    struct text path = {.bytes = base_path, .size = sizeof(base_path)};
    while (base_path[path.length])
        path.length++;
    text_add(&path, "_");
    text_add_number(&path, (uint64_t)getpid(), 10);
}

/** Each run goes to a file of its own: NAME.0, NAME.1 and so on. */
static void toggle(int signal_number)
{
    static char bytes[PATH_MAX];
    (void)signal_number;
    if (run_stop())
        return;
    struct text path = text_over(bytes, sizeof(bytes));
    text_add(&path, base_path);
    text_add(&path, ".");
    text_add_number(&path, toggled_runs++, 10);
    run_start(bytes, NULL, false);
}

static void toggle_on_signal(uint64_t number)
{
    struct sigaction action = {.sa_handler = toggle, .sa_flags = SA_RESTART};
    if (number >= NSIG || number == TIMER_SIGNAL || sigaction((int)number, &action, NULL) != 0)
        fputs("sonde: CPUPROFILESIGNAL must be the number of a signal that can be caught\n",
              stderr);
}

/** True for the first process that sees CPUPROFILE, and for what it goes on to execute. */
static bool claim_name(void)
{
    uint64_t owner = number_variable(OWNER_VARIABLE);
    if (owner)
        return owner == (uint64_t)getpid();
    char bytes[sizeof("2147483647")];
    struct text pid = text_over(bytes, sizeof(bytes));
    text_add_number(&pid, (uint64_t)getpid(), 10);
    NEXT(setenv)(OWNER_VARIABLE, bytes, 1); // libc's: a shell's own is not ready yet
    return true;
}

void profiler_hide_variable(void)
{
    static char placeholder[] = "SONDE_HIDDEN=";
    if (!system_variable("CPUPROFILE") || !loader_has_library("profiler.so"))
        return;
    for (char **entry = environ; *entry && !hidden.entry; entry++) {
        if (strncmp(*entry, "CPUPROFILE=", strlen("CPUPROFILE=")) == 0) {
            hidden.entry = *entry;
            hidden.placeholder = *entry = placeholder;
        }
    }
}

static void reveal_variable(void)
{
    for (char **entry = environ; hidden.entry && entry && *entry; entry++) {
        if (*entry == hidden.placeholder)
            *entry = hidden.entry;
    }
}

void profiler_start_from_environment(void)
{
    reveal_variable();
    const char *name = system_variable("CPUPROFILE");
    if (!name || !*name || !start_timers())
        return;
    struct text path = text_over(base_path, sizeof(base_path));
    text_add_absolute_path(&path, name);
    bool is_owner = claim_name();
    if (!is_owner)
        add_pid_to_base_path();
    if (system_variable("CPUPROFILESIGNAL"))
        toggle_on_signal(number_variable("CPUPROFILESIGNAL"));
    else
        run_start(base_path, NULL, !is_owner);
}

void profiler_after_fork(void)
{
    if (base_path[0])
        add_pid_to_base_path();
    run_after_fork();
}

__attribute__((destructor)) static void on_unload(void)
{
    if (timer_is_started())
        run_stop();
}
