/*
 * A bound, listening TCP socket. Binding is a step apart from serving, so that a busy port is
 * known before a program is run or a database is opened.
 */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

struct error;
struct http_listener;

/**
 * Listens on `address`, as http_parse_address() reads it. Port 0 lets the system choose. The socket
 * is closed on exec.
 */
struct error *http_listener_open(const char *address, struct http_listener **out)
    __attribute__((warn_unused_result));
void http_listener_destroy(struct http_listener *listener);
DEFINE_CLEANUP(http_listener_destroy, struct http_listener *)

/** The socket, which stays the listener's. */
int http_listener_fd(const struct http_listener *listener);

/** Whether only this machine can connect. */
bool http_listener_is_loopback(const struct http_listener *listener);

/** "HOST:PORT" as a browser should ask for it, with the port that was bound. Borrowed. */
const char *http_listener_authority(const struct http_listener *listener);

/**
 * Whether the Host header `host` names this listener: an IP address, "localhost", the name it was
 * bound by or, off loopback, this machine's name. Any other name may be a web page that pointed
 * its own domain here to read the answers (DNS rebinding). The port is free, for tunnels.
 */
bool http_listener_accepts_host(const struct http_listener *listener, const char *host);
