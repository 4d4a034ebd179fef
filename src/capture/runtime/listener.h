/* The socket at which profiled processes hand over their channels. Nothing here blocks. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"
#include "channel/protocol.h"

struct channel_listener {
    int fd; // readable when a process connects
    uint64_t address;
    uint64_t token;
    VEC(int) waiting; // connections whose hello is yet to come, oldest first
};

/** A process that knew the token, and sent memory that cannot fault. */
struct channel_arrival {
    pid_t pid; // by the kernel's word
    struct channel_hello hello;
    struct channel *channel; // the receiver's, to pass to channel_unmap()
};

MUST_USE struct error *channel_listener_init(struct channel_listener *listener);
void channel_listener_deinit(struct channel_listener *listener);

/** Takes the next arrival, in the order of connecting. False if there is none just now. */
bool channel_listener_take(struct channel_listener *listener, struct channel_arrival *arrival);

/** Also tells the process that nobody reads any more. */
void channel_unmap(struct channel *channel);
