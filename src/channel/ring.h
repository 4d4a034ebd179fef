/*
 * The ring of a channel: many writers, signal handlers among them, and one reader. No call locks
 * or waits.
 *
 * A writer reserves words by moving `head`, fills them, and publishes the record by storing its
 * kind. The reader takes records in the order of their reservation and zeroes them behind it.
 * Records never wrap: padding fills the ring's end.
 */
#pragma once

#include "channel/protocol.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    CHANNEL_MAX_RECORD_WORDS =
        sizeof(struct channel_allocation) / sizeof(uint64_t) + CHANNEL_MAX_FRAMES
};

/** A pending record of at least `size` bytes, zero but for `words`; NULL if the ring is full. */
struct channel_record *channel_reserve(struct channel *channel, size_t size);

static inline void channel_commit(struct channel_record *record, enum channel_kind kind)
{
    __atomic_store_n(&record->kind, (uint16_t)kind, __ATOMIC_RELEASE);
}

/** The reader's state, kept where the writers cannot reach it. */
struct channel_reader {
    struct channel *channel;
    uint64_t position;
    uint64_t limit;
    bool writers_gone;
};

enum channel_read {
    CHANNEL_READ_RECORD,
    CHANNEL_READ_EMPTY,
    CHANNEL_READ_CORRUPT,
};

/**
 * Starts a batch: at most one ringful, so a busy writer cannot hold the reader. If the writers are
 * gone, records that they left unfinished are skipped instead of waited for.
 */
void channel_read_begin(struct channel_reader *reader, bool writers_gone);

/**
 * Copies the next record to `copy`, which has room for CHANNEL_MAX_RECORD_WORDS. Its size is at
 * least that of a `struct channel_record`; all else is for the caller to check.
 */
enum channel_read channel_read(struct channel_reader *reader, struct channel_record *copy);

/** Gives the room of the records read so far back to the writers. */
void channel_read_release(struct channel_reader *reader);
