#include "runtime/gperftools/run.h"

#include "runtime/gperftools/profile_file.h"
#include "runtime/text.h"
#include "runtime/timer/sampler.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static struct lock lock;                    // for all but the samples
static struct stack_counts *_Atomic counts; // NULL between runs
static _Atomic unsigned adding_threads;

static struct {
    char name[PROFILER_NAME_SIZE]; // as it was given
    char path[PATH_MAX];           // absolute: the program may change its directory
    struct ProfilerOptions options;
    bool is_optional;
    time_t start_time;
    _Atomic uint64_t samples;
    atomic_bool is_full;
} run;

static void complain(const char *problem, const char *detail)
{
    const char *parts[] = {"sonde: ", problem, run.path, detail, "\n"};
    struct iovec pieces[sizeof(parts) / sizeof(*parts)];
    for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++)
        pieces[i] = (struct iovec){(void *)parts[i], strlen(parts[i])};
    SYSTEM_CALL(SYS_writev, STDERR_FILENO, pieces, sizeof(pieces) / sizeof(*pieces));
}

static bool write_file(struct stack_counts *stacks)
{
    if (run.is_optional && run.samples == 0)
        return true;
    int error = profile_file_write(run.path, stacks, timer_period_ns());
    if (error == -EPERM) {
        complain("cannot write the CPU profile ",
                 ": it is protected, or leads through another user's symbolic link or FIFO");
    } else if (error) {
        char bytes[sizeof(" (errno 2147483647)")];
        struct text detail = text_over(bytes, sizeof(bytes));
        text_add(&detail, " (errno ");
        text_add_number(&detail, (uint64_t)-error, 10);
        text_add(&detail, ")");
        complain("cannot write the CPU profile ", bytes);
    }
    return !error;
}

static bool begin_counting(bool is_optional)
{
    run.is_optional = is_optional;
    run.start_time = time(NULL);
    run.samples = 0;
    run.is_full = false;
    struct stack_counts *stacks = stack_counts_create();
    if (!stacks)
        complain("no memory for the CPU profile ", "");
    if (!stacks || !write_file(stacks)) {
        stack_counts_destroy(stacks);
        return false;
    }
    counts = stacks;
    return true;
}

bool run_start(const char *path, const struct ProfilerOptions *options, bool is_optional)
{
    uint64_t mask = lock_acquire_masked(&lock);
    bool has_started = false;
    if (!counts) {
        struct text name = text_over(run.name, sizeof(run.name));
        struct text absolute = text_over(run.path, sizeof(run.path));
        text_add(&name, path);
        text_add_absolute_path(&absolute, path);
        run.options = options ? *options : (struct ProfilerOptions){0};
        has_started = !absolute.is_cut && begin_counting(is_optional);
    }
    lock_release_masked(&lock, mask);
    return has_started;
}

bool run_stop(void)
{
    uint64_t mask = lock_acquire_masked(&lock);
    struct stack_counts *stacks = atomic_exchange(&counts, NULL);
    if (stacks) {
        while (adding_threads)
            system_yield();
        write_file(stacks);
        if (run.is_full)
            complain("too many distinct stacks: samples are missing from ", "");
        stack_counts_destroy(stacks);
    }
    lock_release_masked(&lock, mask);
    return stacks != NULL;
}

void run_flush(void)
{
    uint64_t mask = lock_acquire_masked(&lock);
    if (counts)
        write_file(counts);
    lock_release_masked(&lock, mask);
}

void run_describe(struct ProfilerState *state)
{
    uint64_t mask = lock_acquire_masked(&lock);
    *state = (struct ProfilerState){0};
    if (counts) {
        state->enabled = 1;
        state->start_time = run.start_time;
        state->samples_gathered = run.samples < INT_MAX ? (int)run.samples : INT_MAX;
        memcpy(state->profile_name, run.name, sizeof(run.name));
    }
    lock_release_masked(&lock, mask);
}

static bool passes_filter(void)
{
    return !run.options.filter_in_thread ||
           run.options.filter_in_thread(run.options.filter_in_thread_arg);
}

void run_add_sample(const struct trace *trace, uint64_t periods)
{
    adding_threads++;
    struct stack_counts *stacks = counts;
    if (stacks && passes_filter()) {
        if (stack_counts_add(stacks, trace, periods))
            run.samples += periods;
        else
            run.is_full = true;
    }
    adding_threads--;
}

void run_after_fork(void)
{
    lock_release(&lock);
    adding_threads = 0;
    if (!counts)
        return;
    stack_counts_destroy(atomic_exchange(&counts, NULL));
    struct text path = {.bytes = run.path, .size = sizeof(run.path), .length = strlen(run.path)};
    text_add(&path, "_");
    text_add_number(&path, (uint64_t)getpid(), 10);
    if (!path.is_cut)
        begin_counting(true);
}
