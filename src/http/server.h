/*
 * A small HTTP server over libmicrohttpd. It refuses requests whose Host header does not name the
 * listener, and marks every response as not to be cached, sniffed or framed.
 */
#pragma once

#include <stddef.h>

struct error;
struct http_listener;
struct http_request;
struct http_server;

enum http_status {
    HTTP_OK = 200,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
};

/** Answers `request` with one call of http_respond(). Runs on a thread of the server's. */
typedef void http_handler(struct http_request *request, void *context);

struct http_server_options {
    http_handler *handler;
    void *context;
};

/** Serves in the background until destroyed. `listener` must outlive the server. */
struct error *http_server_start(const struct http_listener *listener,
                                const struct http_server_options *options, struct http_server **out)
    __attribute__((warn_unused_result));
void http_server_destroy(struct http_server *server);
void http_server_destroy_p(struct http_server **server);

const char *http_request_method(const struct http_request *request);
/** The decoded path, without the query. */
const char *http_request_path(const struct http_request *request);

/** Sends a copy of `body`. */
void http_respond(struct http_request *request, enum http_status status, const char *content_type,
                  const void *body, size_t size);
/** Sends `text` as plain text. */
void http_respond_text(struct http_request *request, enum http_status status, const char *text);
