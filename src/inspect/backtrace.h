/**
 * The named stacks of a running process at one instant.
 *
 * Threads are held only while their registers and stacks are copied, unless variables are wanted:
 * those can point anywhere, so they are read before the threads go on.
 */
#pragma once

#include "inspect/snapshot.h"
#include "record/address_space.h"

struct variable {
    const char *name;
    const char *value;
};

typedef VEC(struct variable) variable_vec;

struct backtrace_frame {
    frame_id frame;
    uint64_t pc; // in the process
    variable_vec arguments;
    variable_vec locals;
};

struct thread_backtrace {
    struct thread_status status;
    stack_id stack;
    enum unwind_stop stop;
    VEC(struct backtrace_frame) frames; // leaf first, inlined ones included
};

struct backtraces {
    pid_t pid;
    char name[THREAD_NAME_SIZE];
    uint64_t held_ns;
    size_t refused_count;                 // threads left out because they may not be traced
    VEC(struct thread_backtrace) threads; // in order of ID
    struct arena texts;
};

void backtraces_deinit(struct backtraces *backtraces);

/** What is kept from one backtrace to the next: open files, and the profile that has the names. */
struct inspector {
    struct profile *profile;
    struct code_files files;
    struct map value_readers; // by the ID of a code file
};

void inspector_init(struct inspector *inspector, const struct debug_options *debug);
void inspector_deinit(struct inspector *inspector);

struct backtrace_request {
    pid_t pid;
    pid_t only_tid; // 0 for every thread
    bool arguments;
    bool locals;
};

/** `out` must be zeroed, and needs backtraces_deinit() whatever the outcome. */
MUST_USE struct error *backtraces_take(struct inspector *inspector,
                                       const struct backtrace_request *request,
                                       struct backtraces *out);

/** Reads the debug information that the request is likely to need, while the process runs on. */
MUST_USE struct error *inspector_warm_up(struct inspector *inspector,
                                         const struct backtrace_request *request);
