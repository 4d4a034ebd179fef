/**
 * The thread that delivers a spool. An upload leaves the spool only once the server has answered
 * for it, and is sent again byte for byte, which is how the server knows a repeat.
 */
#pragma once

#include "fleet/agent/spool.h"
#include "fleet/remote.h"

struct sender;

/** `remote` and `spool` must outlive it. `notice` is called from any thread. */
MUST_USE struct error *sender_start(const struct remote *remote, struct spool *spool,
                                    void (*notice)(const char *text), struct sender **out);

void sender_add(struct sender *sender, struct bytes upload);

/** Sends what is left, until an attempt fails or a few seconds have passed. */
void sender_destroy(struct sender *sender);
DEFINE_CLEANUP(sender_destroy, struct sender *)
