/* Events from several sources, copied and put in time order. Zero-initialised is empty. */
#pragma once

#include "base/vec.h"
#include "capture/event.h"

/** An event in one allocation with all that it points to. */
struct queued_event {
    uint64_t sequence; // keeps events of one instant in the order that they came
    size_t size;
    struct raw_event event;
    uint64_t payload[];
};

struct event_queue {
    VEC(struct queued_event *) events;
    size_t size; // bytes held
    uint64_t next_sequence;
};

void event_queue_push(struct event_queue *queue, const struct raw_event *event);

/** Moves the events up to `until_ns` to the end of `to`. */
void event_queue_move(struct event_queue *from, struct event_queue *to, uint64_t until_ns);

void event_queue_sort(struct event_queue *queue);

/** Frees the events, and leaves the queue empty. */
void event_queue_deinit(struct event_queue *queue);
