/**
 * The uploads that no server has acknowledged yet, oldest first. Each is a `.sonde` file in a
 * folder, so that it outlasts the agent; one that the disk does not take waits in memory.
 * A spool belongs to one thread at a time.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct spool;

/** Finds what an earlier agent left. With a NULL `directory` all is kept in memory. */
MUST_USE struct error *spool_open(const char *directory, uint64_t max_bytes, struct spool **out);
void spool_destroy(struct spool *spool);
DEFINE_CLEANUP(spool_destroy, struct spool *)

/**
 * Adds a copy of `upload`, dropping the oldest to stay within bounds. It cannot fail: the error
 * tells of what was dropped, or could not be written.
 */
MUST_USE struct error *spool_add(struct spool *spool, struct bytes upload);

/** Appends the oldest upload to `upload`, and gives its number. Gives 0 if there is none. */
uint64_t spool_peek(struct spool *spool, struct buffer *upload);

/** Removes the upload of that number, unless it was dropped meanwhile. */
void spool_remove(struct spool *spool, uint64_t number);

size_t spool_count(const struct spool *spool);

/** Tries again to write the uploads that wait in memory. Gives how many still do. */
size_t spool_save(struct spool *spool);
