/*
 * Raw events: what engines observe, before anything is unwound or named.
 *
 * Times are CLOCK_MONOTONIC nanoseconds. Process and thread ids are those of Sonde's own PID
 * namespace. Every pointer is borrowed for the call that receives the event, unless its comment
 * says otherwise.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "unwind/memory.h"
#include "unwind/regs_x86_64.h"
#include "unwind/rule.h"

/** What a value measures. Must outlive the recording; metrics of one name are the same metric. */
struct raw_metric {
    const char *name; // "cpu", "off-cpu", "allocated", "page-faults"
    enum raw_unit {
        RAW_UNIT_COUNT,
        RAW_UNIT_NANOSECONDS,
        RAW_UNIT_BYTES,
    } unit;
    bool is_snapshot; // a state: a process's rows with the latest time replace its others
    bool is_exact;    // counted in full, so it has no sampling error
};

extern const struct raw_metric raw_metric_cpu;
extern const struct raw_metric raw_metric_off_cpu;

bool raw_metric_is_cpu(const struct raw_metric *metric);

struct raw_value {
    const struct raw_metric *metric;
    uint64_t count;  // samples that this value stands for, usually 1
    uint64_t weight; // in the metric's unit
};

/**
 * Why a thread was off its CPU. Becomes the label `reason` and the stack's last frame. The time of
 * an `off-cpu` sample is when the wait ended, or was cut.
 */
enum raw_wait {
    RAW_WAIT_NONE,
    RAW_WAIT_SLEEP,
    RAW_WAIT_IO,
    RAW_WAIT_LOCK,
    RAW_WAIT_CHILD,
    RAW_WAIT_CPU,
    RAW_WAIT_STOPPED,
    RAW_WAIT_OTHER,
};

enum raw_stack_kind {
    RAW_STACK_NONE,      // no user stack: a kernel thread, exec or exit
    RAW_STACK_COPY,      // `regs` and `stack`, for the recorder to unwind
    RAW_STACK_WHOLE,     // `user_pcs`, which reach the root
    RAW_STACK_TRUNCATED, // `user_pcs`, which do not, for the cause in `stop`
    RAW_STACK_KNOWN,     // the stack that an earlier sample of this source gave `stack_key`
    RAW_STACK_LAST,      // the user stack of this thread's previous `cpu` or `off-cpu` sample
};

enum {
    RAW_SAMPLE_MAX_VALUES = 4,
    RAW_STACK_KEY_LIFE_S = 10, // a key used this recently outlasts the taking of a profile
};

/*
 * Lists of PCs run from the leaf to the root and hold lookup addresses: the leaf and a PC that a
 * signal interrupted as they are, a return address less one.
 */
struct raw_sample {
    struct raw_value values[RAW_SAMPLE_MAX_VALUES];
    uint32_t value_count; // 0 only to define a `stack_key`
    enum raw_wait wait;

    enum raw_stack_kind stack_kind;
    enum unwind_stop stop;
    struct unwind_regs regs;
    uint64_t stack_address; // of stack[0] in the process
    const uint8_t *stack;
    size_t stack_size;
    struct unwind_stack interrupted; // optional: the stack left for an alternate signal stack
    const uint64_t *user_pcs;
    uint32_t user_pc_count;
    const uint64_t *kernel_pcs;
    uint32_t kernel_pc_count;

    /**
     * If not 0, the recorder remembers this sample's stack under this key until a profile is
     * taken and the key has gone unused, even past dlclose, exec and exit. A later definition
     * replaces it.
     */
    uint64_t stack_key;
    bool key_is_site; // the key stands for the thread and its labels too, as they were then
    bool unwound_in_kernel;
    uint64_t generation; // the source's own, for its `review` hook
};

enum {
    RAW_BUILD_ID_MAX = 20
};

/** Executable memory. It replaces whatever the process had at those addresses. */
struct raw_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    const char *path; // as the process sees it; "[vdso]"; "" if anonymous
    uint64_t inode;   // 0 if unknown
    dev_t device;
    uint8_t build_id[RAW_BUILD_ID_MAX];
    uint8_t build_id_size; // 0 if unknown
};

enum raw_event_kind {
    RAW_SAMPLE,
    RAW_MAPPING,
    RAW_FORK,    // `tid` is new: a thread, or a process if `pid` differs from the parent's
    RAW_EXEC,    // the process has a new, empty address space; `comm` may be NULL
    RAW_EXIT,    // of the thread `tid`
    RAW_COMM,    // the thread has a new name
    RAW_LOST,    // a buffer overflowed, or the kernel throttled sampling
    RAW_LABEL,   // holds for the thread's later samples
    RAW_ARC,     // further calls from one place to another
    RAW_REGION,  // the program opens or closes a region of interest, for `--paused`
    RAW_GAUGE,   // a level in this process from now on, for the timeline
    RAW_WARNING, // something the user must know to read the profile; stored in it
};

struct source;

struct raw_event {
    enum raw_event_kind kind;
    pid_t pid;
    pid_t tid;
    uint64_t time_ns;
    /** Set by the capture: the source that gave this event, or NULL. */
    struct source *source;
    union {
        struct raw_sample sample;
        struct raw_mapping mapping;
        struct {
            pid_t parent_pid;
            pid_t parent_tid;
        } fork;
        struct {
            const char *comm;
            bool keeps_labels; // an exec that was noticed late: the labels are the new program's
        };
        struct {
            uint64_t samples;
            uint64_t throttles;
            bool mappings; // mapping events may be among the lost
        } lost;
        struct {
            const char *key;   // NULL removes all labels
            const char *value; // NULL removes the label
        } label;
        struct {
            uint64_t caller_pc; // lookup addresses
            uint64_t callee_pc;
            uint64_t count;
            /** If not 0: the first event with this key gives the two ends for all later ones. */
            uint64_t key;
        } arc;
        struct {
            const char *name; // must outlive the recording
            uint64_t level;
        } gauge;
        bool region_opens;
        const char *warning;
    };
};

/** Where events go. The callee copies what it keeps. */
struct event_sink {
    void (*emit)(void *context, const struct raw_event *event);
    void *context;
};

static inline void event_emit(const struct event_sink *sink, const struct raw_event *event)
{
    sink->emit(sink->context, event);
}
