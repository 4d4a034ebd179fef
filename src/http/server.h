/**
 * A small HTTP server over libmicrohttpd. It refuses requests whose Host header does not name the
 * listener, and marks every response as not to be cached, sniffed or framed. Each connection has
 * a thread, so a handler may block.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "http/status.h"

struct http_listener;
struct http_request;
struct http_server;

/** Answers `request` with one call of http_respond(). Runs on a thread of the server's. */
typedef void http_handler(struct http_request *request, void *context);

/** Zero means the default. */
struct http_server_options {
    http_handler *handler;
    http_handler *screen; // optional: sees a request before its body is read, and may answer it
    void *context;
    size_t max_body_size;     // none by default
    unsigned max_connections; // 256 by default
    bool any_host;            // for a server that has other means of telling who may ask
    const char *certificate;  // the text of a PEM chain, to speak TLS
    const char *private_key;
};

/** Serves in the background until destroyed. `listener` must outlive the server. */
MUST_USE struct error *http_server_start(const struct http_listener *listener,
                                         const struct http_server_options *options,
                                         struct http_server **out);

/** Waits for the handlers that are running. */
void http_server_destroy(struct http_server *server);
DEFINE_CLEANUP(http_server_destroy, struct http_server *)

// What these give is borrowed until the handler returns. What is absent is NULL.
const char *http_request_method(const struct http_request *request);
const char *http_request_path(const struct http_request *request); // decoded, without the query
const char *http_request_parameter(const struct http_request *request, const char *name);
const char *http_request_header(const struct http_request *request, const char *name);
struct bytes http_request_body(const struct http_request *request);

/** The bearer token, or else the password of basic authentication, or "". The caller frees it. */
char *http_request_secret(const struct http_request *request);

/** Appends a field of a multipart form. False if the body is no such form, or lacks the field. */
bool http_request_form_field(const struct http_request *request, const char *name,
                             struct buffer *value);

/** Sends a copy of `body`. */
void http_respond(struct http_request *request, enum http_status status, const char *content_type,
                  const void *body, size_t size);
/** Sends `text` as plain text. */
void http_respond_text(struct http_request *request, enum http_status status, const char *text);
