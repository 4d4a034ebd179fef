/**
 * Group commit: uploads that arrive while a shard is being written wait, and then share its next
 * write and the sync that it costs. Safe from any thread.
 */
#pragma once

#include "fleet/store/store.h"

struct committer;

/** `store` must outlive it. */
struct committer *committer_create(struct store *store);
void committer_destroy(struct committer *committer);

/** Returns once the batch is durable, or has failed to become so. */
MUST_USE struct error *committer_write(struct committer *committer, const struct batch *batch);
