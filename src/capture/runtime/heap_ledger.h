/*
 * The heap of one process, kept in the recorder so that it outlives a crash.
 *
 * Allocations are summed by site: a stack, a thread and its labels. The recorder learns each site
 * once, under a key. After that it gets the sums of each tenth of a second, and now and then the
 * snapshots `peak` and `leaked`. Every update takes constant time.
 */
#pragma once

#include "capture/runtime/sent_stack.h"

struct heap_ledger;

/** A block that is freed within this time counts as `churn`. */
#define HEAP_CHURN_NS 1000000

enum heap_metric {
    HEAP_ALLOCATED,
    HEAP_ALLOCATIONS,
    HEAP_PEAK,
    HEAP_LEAKED,
    HEAP_CHURN,
    HEAP_METRIC_COUNT,
};

/** The metrics, in that order, for a mean distance between samples; 0 means exact. */
const struct raw_metric *heap_metrics(uint64_t interval_bytes);

struct heap_allocation {
    uint64_t time_ns;
    uint64_t address;
    uint64_t size;
    pid_t tid;
    uint64_t labels; // tells the thread's sets of labels apart
    uint64_t stack_key;
    struct sent_stack stack; // frames are needed only the first time that the key is given
    bool is_counted;         // false while recording is off: only the snapshots include it
};

/** Site keys are drawn from `*last_key`, which must outlive the ledger. */
struct heap_ledger *heap_ledger_create(pid_t pid, uint64_t interval_bytes, uint64_t *last_key);
void heap_ledger_destroy(struct heap_ledger *ledger);

/** False if the stack is unknown, or a limit has been reached. */
bool heap_ledger_allocate(struct heap_ledger *ledger, const struct heap_allocation *allocation,
                          const struct event_sink *sink);

/** An unknown address is ignored. */
void heap_ledger_free(struct heap_ledger *ledger, uint64_t address, uint64_t time_ns,
                      const struct event_sink *sink);

/** After exec: every block is gone, and the peak stands. */
void heap_ledger_clear(struct heap_ledger *ledger, uint64_t time_ns, const struct event_sink *sink);

/** Emits the sums that the recorder does not have yet. */
void heap_ledger_flush(struct heap_ledger *ledger, const struct event_sink *sink);

/** Emits whatever is due by now, or everything if this `is_last`. */
void heap_ledger_report(struct heap_ledger *ledger, uint64_t now_ns, bool is_last,
                        const struct event_sink *sink);
