/*
 * The interface of an engine, and of any second source of events that runs beside one.
 *
 * A source embeds `struct source` as its first member. Two threads call it. The reader thread
 * does nothing but `drain`, so that slow unwinding and naming never overflow a ring; the
 * recording thread makes every other call. `drain` never overlaps `attach`, `set_enabled`,
 * `finish` or `destroy`; it does overlap `review` and `unwound`.
 *
 * Order of calls: create, `attach`, then `set_enabled`, `drain` and the hooks, `finish`, `destroy`.
 */
#pragma once

#include "base/error.h"
#include "capture/event.h"
#include "unwind/table.h"

struct environment;

enum target_kind {
    TARGET_COMMAND,   // pids[0], forked but held before exec, and its descendants
    TARGET_PROCESSES, // running processes, and the threads and processes that they start
    TARGET_SYSTEM,    // everything in Sonde's PID namespace and those below it
    TARGET_CGROUP,
};

struct capture_target {
    enum target_kind kind;
    const pid_t *pids; // for a command, known only at `attach`
    size_t pid_count;
    const char *program;     // TARGET_COMMAND: the file that will be executed
    const char *cgroup_path; // TARGET_CGROUP: its folder in a cgroup file system, v1 or v2
};

/** Outlives every source made with it. */
struct capture_options {
    struct capture_target target;
    uint32_t frequency_hz;
    bool frequency_is_default; // the user chose no rate, so an engine may choose a better one
    bool wall;                 // also give `off-cpu`
    const char *const *events; // -e, by perf's names; none means the CPU clock
    size_t event_count;

    /** Optional: made by the caller, to run in place of an engine. It gives the `events`. */
    struct source *own_source;

    bool heap;
    uint64_t heap_interval_bytes; // mean distance between samples; 0 takes every allocation
    bool calls;
    bool start_paused; // --paused: the program may start and stop regions itself

    /** TARGET_COMMAND: the command's environment, which a source may edit while it is created. */
    struct environment *environment;
    uid_t command_uid; // TARGET_COMMAND: whom the command runs as
    gid_t command_gid;
};

/** A stretch of code as it is mapped at the time of the event in hand. */
struct code_region {
    uint64_t start;
    uint64_t end;
    uint64_t bias;                    // runtime address minus ELF address
    uint64_t mapped_ns;               // time of the event that mapped it; a fork keeps it
    const struct unwind_table *table; // NULL for code without rules; lives until the next event
};

/** The recorder's view of the processes, for the hooks. */
struct code_finder {
    bool (*find)(void *context, pid_t pid, uint64_t address, struct code_region *region);
    void *context;
};

struct source_ops {
    const char *name;

    /**
     * Starts watching the target, with sampling off. An error makes `auto` try the next engine.
     * The recorder reads from /proc the mappings and names that processes already have.
     */
    struct error *(*attach)(struct source *source, const struct capture_target *target);

    /**
     * Turns sampling on or off; process and mapping events flow regardless. A command is
     * released after the first call.
     */
    void (*set_enabled)(struct source *source, bool enabled);

    /**
     * Emits all that is ready, in any order, without blocking. Called when `poll_fd` is readable,
     * at `wake_ns`, and at least twice a second.
     */
    void (*drain)(struct source *source, const struct event_sink *sink);

    /** Optional. After the last `drain`: emits what is still open, such as waits and snapshots. */
    void (*finish)(struct source *source, const struct event_sink *sink);

    /**
     * Optional. Sees the events of all sources in time order, just before the recorder does. May
     * change its own samples, say to mark a walk with stale rules as truncated; false drops one.
     */
    bool (*review)(struct source *source, struct raw_event *event, const struct code_finder *code);

    /** Optional. The recorder unwound this source's RAW_STACK_COPY sample to these lookup PCs. */
    void (*unwound)(struct source *source, const struct raw_event *event, const uint64_t *pcs,
                    size_t pc_count, const struct code_finder *code);

    void (*destroy)(struct source *source);
};

struct source {
    const struct source_ops *ops;
    int poll_fd;         // readable when there is work, or -1; fixed once attached
    uint64_t wake_ns;    // if not 0, when `drain` is next due; `drain` and `set_enabled` may set it
    uint64_t held_ns;    // if not 0, `drain` could not reach all that happened after this time
    uint32_t tick_hz;    // if not 0, the kernel allows no higher rate
    bool user_only;      // time in the kernel is not sampled
    bool filters_cgroup; // it samples a TARGET_CGROUP alone; otherwise the session filters
};

/** Makes a source, before any command is forked. The error names the true cause and the remedy. */
typedef struct error *source_create_fn(const struct capture_options *options, struct source **out);

/**
 * The time between samples for a rate. A round rate is moved by about 1%, so that samples drift
 * through the phases of a periodic program instead of always landing on one.
 */
uint64_t sampling_period_ns(uint32_t frequency_hz);
