#include "fleet/server/routes.h"

#include <errno.h>

#include "base/clock.h"
#include "fleet/api.h"
#include "fleet/server/answers.h"
#include "fleet/server/ingest.h"

enum route_kind {
    ROUTE_PUBLIC,
    ROUTE_STATUS, // needs a read token
    ROUTE_QUERY,  // that too, and one of the query slots
    ROUTE_UPLOAD,
};

struct route {
    const char *path;
    enum route_kind kind;
    route_handler *handler;
};

static const struct route routes[] = {
    {"/", ROUTE_PUBLIC, answer_page},
    {"/healthz", ROUTE_PUBLIC, answer_health},
    {"/metrics", ROUTE_STATUS, answer_metrics},
    {"/ingest", ROUTE_UPLOAD, ingest_pyroscope},
    {API_UPLOAD, ROUTE_UPLOAD, ingest_profile},
    {API_PROFILE, ROUTE_QUERY, answer_profile},
    {API_SERVICES, ROUTE_QUERY, answer_services},
    {API_LABELS, ROUTE_QUERY, answer_labels},
    {API_VALUES, ROUTE_QUERY, answer_values},
    {API_TIMELINE, ROUTE_QUERY, answer_timeline},
};

static const struct route *find_route(const struct http_request *request)
{
    for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
        if (text_equal(routes[i].path, http_request_path(request)))
            return &routes[i];
    return NULL;
}

static bool is_allowed(const struct server *server, const struct route *route,
                       const struct http_request *request)
{
    const struct tokens *tokens =
        route->kind == ROUTE_UPLOAD ? &server->options.write_tokens : &server->options.read_tokens;
    if (route->kind == ROUTE_PUBLIC || !tokens->all.count)
        return true;
    CLEANUP(free_p) char *secret = http_request_secret(request);
    return tokens_accept(tokens, secret);
}

void routes_screen(struct http_request *request, void *context)
{
    struct server *server = context;
    const struct route *route = find_route(request);
    if (!route) {
        http_respond_text(request, HTTP_NOT_FOUND, "there is no such route\n");
        return;
    }
    bool uploads = route->kind == ROUTE_UPLOAD;
    const char *method = http_request_method(request);
    if (uploads ? !text_equal(method, "POST")
                : !text_equal(method, "GET") && !text_equal(method, "HEAD")) {
        http_respond_text(request, HTTP_METHOD_NOT_ALLOWED, uploads ? "use POST\n" : "use GET\n");
    } else if (!is_allowed(server, route, request)) {
        server->counters.denied_requests++;
        http_respond_text(request, HTTP_UNAUTHORIZED,
                          uploads ? "this needs a valid write token\n"
                                  : "this needs a valid read token\n");
    } else if (uploads && http_request_header(request, "Origin")) {
        // Any site that the user visits may have the browser post to loopback.
        server->counters.denied_requests++;
        http_respond_text(request, HTTP_FORBIDDEN, "web pages may not upload\n");
    }
}

/** Agents try again after a status of 429 or more, and drop an upload after the others. */
static enum http_status status_of(const struct route *route, const struct error *err)
{
    if (err->system_errno == EAGAIN)
        return HTTP_TOO_MANY_REQUESTS;
    switch (err->kind) {
    case ERROR_SYSTEM:
        return err->system_errno == ENOSPC ? HTTP_INSUFFICIENT_STORAGE : HTTP_UNAVAILABLE;
    case ERROR_LIMIT:
        return route->kind == ROUTE_UPLOAD ? HTTP_CONTENT_TOO_LARGE : HTTP_UNPROCESSABLE;
    case ERROR_NOT_FOUND:
        return HTTP_NOT_FOUND;
    default:
        return HTTP_BAD_REQUEST;
    }
}

static void respond_error(struct http_request *request, enum http_status status,
                          const struct error *err)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_printable(&text, err->message);
    buffer_append_char(&text, '\n');
    if (err->hint) {
        buffer_append_printable(&text, err->hint);
        buffer_append_char(&text, '\n');
    }
    http_respond_text(request, status, buffer_text(&text));
}

static struct error *run_query(struct server *server, const struct route *route,
                               struct http_request *request)
{
    struct timespec until =
        timespec_from_ns(clock_ns(CLOCK_REALTIME) + server->options.query_timeout_ns);
    if (sem_timedwait(&server->query_slots, &until) != 0) {
        struct error *busy = error_new(
            ERROR_SYSTEM, "the server is at its limit of %d queries at once", QUERY_SLOTS);
        busy->system_errno = EAGAIN;
        return error_hint(busy, "ask again later");
    }
    uint64_t start_ns = monotonic_ns();
    struct error *err = route->handler(server, request);
    sem_post(&server->query_slots);
    server->counters.query_ns += monotonic_ns() - start_ns;
    return err;
}

static void count(struct server_counters *counters, const struct route *route, bool failed)
{
    if (route->kind == ROUTE_UPLOAD)
        (*(failed ? &counters->failed_uploads : &counters->uploads))++;
    else if (route->kind == ROUTE_QUERY)
        (*(failed ? &counters->failed_queries : &counters->queries))++;
}

void routes_handle(struct http_request *request, void *context)
{
    struct server *server = context;
    const struct route *route = find_route(request);
    if (!route)
        return;
    CLEANUP(error_destroy_p)
    struct error *err = route->kind == ROUTE_QUERY ? run_query(server, route, request)
                                                   : route->handler(server, request);
    count(&server->counters, route, err);
    if (!err)
        return;
    if (err->kind == ERROR_SYSTEM || route->kind == ROUTE_UPLOAD)
        server_warn(server, route->path, err);
    respond_error(request, status_of(route, err), err);
}
