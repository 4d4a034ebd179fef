/**
 * A small HTTP client over libcurl. It speaks HTTP and HTTPS alone, always verifies certificates,
 * and follows no redirect. Safe from any thread.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "http/status.h"

/** What is zero is left out. */
struct http_call {
    const char *url;
    const struct bytes *body; // makes it a POST
    const char *token;        // sent as a bearer token
    const char *ca_file;      // the authorities to trust, in place of the system's
    uint64_t timeout_ms;
    const _Atomic uint64_t *give_up_ns; // a monotonic time that another thread may bring forward
};

struct http_reply {
    long status;
    struct buffer body;
};

/** Loads libcurl now, to learn early that it is missing. */
MUST_USE struct error *http_client_load(void);

/** Fails only if no whole reply came; any status is a success. `reply` starts zeroed. */
MUST_USE struct error *http_send(const struct http_call *call, struct http_reply *reply);
void http_reply_deinit(struct http_reply *reply);

/** Appends NAME=VALUE, escaped, to a URL or query string, after '?' or '&' as fits. */
void http_append_parameter(struct buffer *url, const char *name, const char *value);
void http_append_number(struct buffer *url, const char *name, uint64_t value);
