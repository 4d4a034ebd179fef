/** libmicrohttpd, loaded on first use: with its TLS libraries it would slow every command's start.
 */
#pragma once

#include <microhttpd.h>

#include "base/error.h"

#define MICROHTTPD_FUNCTIONS(X)         \
    X(start_daemon)                     \
    X(stop_daemon)                      \
    X(lookup_connection_value)          \
    X(basic_auth_get_username_password) \
    X(create_response_from_buffer)      \
    X(add_response_header)              \
    X(queue_response)                   \
    X(destroy_response)                 \
    X(create_post_processor)            \
    X(post_process)                     \
    X(destroy_post_processor)           \
    X(free)

struct microhttpd {
#define DECLARE_MHD(name) __typeof__(MHD_##name) *name; // NOLINT(bugprone-macro-parentheses)
    MICROHTTPD_FUNCTIONS(DECLARE_MHD)
};

/** The functions last as long as the process. Safe from any thread. */
MUST_USE struct error *microhttpd_load(struct microhttpd *mhd);
