/** The kernel's records in a perf.data file, of whatever layout perf asked for, as raw events. */
#pragma once

#include "capture/event_queue.h"
#include "format/perf_header.h"

/** Set `header` and zero the rest. */
struct perf_records {
    struct perf_header *header;
    struct event_queue queue; // where the events go
    uint64_t latest_ns;

    // The symbol that perf noted to tell where the kernel was loaded.
    string_id kernel_symbol;
    uint64_t kernel_symbol_address;

    uint64_t chain_count;     // samples whose user stack the kernel or the CPU gave
    uint64_t shallow_count;   // those of them that stop at once
    uint64_t stackless_count; // samples that were recorded with no stack
    uint64_t foreign_count;   // stack copies of another architecture

    struct map last_counts; // by ID, for the members of a group that its leader samples
    u64_vec user_pcs, kernel_pcs;
    struct buffer scratch;
};

void perf_records_deinit(struct perf_records *records);

/** Queues the events of one record. False if it is damaged. */
bool perf_records_add(struct perf_records *records, struct perf_event_header record,
                      struct cursor body);
