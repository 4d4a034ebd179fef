/* Where the recorder listens. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/** Fills in the abstract address "sonde-" and `number` in hexadecimal, and returns its length. */
static inline socklen_t channel_socket_address(uint64_t number, struct sockaddr_un *address)
{
    static const char prefix[] = "\0sonde-";
    size_t length = sizeof(prefix) - 1;
    address->sun_family = AF_UNIX;
    memcpy(address->sun_path, prefix, length);
    for (int shift = 60; shift >= 0; shift -= 4)
        address->sun_path[length++] = "0123456789abcdef"[number >> shift & 0xf];
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}
