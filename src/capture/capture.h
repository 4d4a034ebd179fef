/*
 * A set of sources and the thread that reads them.
 *
 * The thread only copies events out of the sources' rings, so the recorder may take its time over
 * debug information without a sample being lost. An event is handed on once every source has been
 * drained at a later time: by then, whatever caused it has been read too.
 */
#pragma once

#include "capture/event_queue.h"
#include "capture/source.h"

struct capture;

typedef VEC(struct source *) source_vec;

struct capture *capture_create(void);
void capture_destroy(struct capture *capture);

/** Makes a source and keeps it. The first one is the engine. */
MUST_USE struct error *capture_add(struct capture *capture, source_create_fn *create,
                                   const struct capture_options *options);

const source_vec *capture_sources(const struct capture *capture);

/** Attaches every source, then starts the thread. */
MUST_USE struct error *capture_attach(struct capture *capture, const struct capture_target *target);

void capture_set_enabled(struct capture *capture, bool enabled);

/** Adds an event of the caller's own, to be ordered with the others. */
void capture_inject(struct capture *capture, const struct raw_event *event);

/** Readable when it is time to take the events: a few times a second while any come. */
int capture_ready_fd(const struct capture *capture);

/** Fills the empty queue `events` with those that are ready, in time order. */
void capture_take(struct capture *capture, struct event_queue *events);

/** Ends the thread and finishes the sources. One more capture_take() yields all that is left. */
void capture_stop(struct capture *capture);
