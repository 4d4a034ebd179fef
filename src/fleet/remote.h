/** A server as its clients see it. */
#pragma once

#include "fleet/token.h"
#include "http/client.h"

struct remote {
    char *url;  // without a slash at its end
    char *name; // for messages
    struct tokens tokens;
    const char *ca_file; // borrowed, or NULL
};

/** The files may be NULL. Sends nothing. `remote` starts zeroed. */
MUST_USE struct error *remote_init(struct remote *remote, const char *url, const char *token_file,
                                   const char *ca_file);
void remote_deinit(struct remote *remote);

/**
 * Makes `call`, whose URL is a path and its parameters. Any status but 200 is an error in the
 * server's words; `reply->status` is 0 if none came.
 */
MUST_USE struct error *remote_call(const struct remote *remote, struct http_call call,
                                   struct http_reply *reply);

/** The error in a reply that is a line with its cause, and perhaps one with the next step. */
MUST_USE struct error *remote_refusal(const struct remote *remote, struct http_reply *reply);
