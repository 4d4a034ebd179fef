/* This process's end of the channel. Async-signal-safe throughout. */
#pragma once

#include "channel/ring.h"

/** Reads CHANNEL_VARIABLE and connects. False if no recorder is there. */
bool writer_start(void);

/** Connects to a recorder that has attached since the last call, unless another still listens. */
void writer_answer_doorbell(void);

/** In the child: leaves the parent's channel and opens its own. */
void writer_after_fork(void);

uint64_t writer_setting(enum channel_setting setting);
bool writer_has_feature(enum channel_feature feature);

/** False once the recorder has gone, and in a child until writer_after_fork(). */
bool writer_is_connected(void);

/** The shared memory, or NULL if not connected. It stays mapped until a fork. */
struct channel *writer_channel(void);

/** Differs between process images. Mixed into keys, it tells what this channel has been sent. */
uint64_t writer_identity(void);

/**
 * A record of `size` bytes with its thread and time filled in, for channel_commit(). While the ring
 * is full and the recorder alive, it waits, except for CHANNEL_LOST_SAMPLES. On failure it counts
 * a `loss` and returns NULL.
 */
void *writer_reserve(size_t size, enum channel_loss loss);

/** Sends a record that has no content. */
void writer_send_mark(enum channel_kind kind);

void writer_count_loss(enum channel_loss loss);
