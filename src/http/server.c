#include "http/server.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "http/listener.h"
#include "http/request.h"

enum {
    DEFAULT_MAX_CONNECTIONS = 256,
    SPARE_CONNECTIONS = 64, // accepted past the limit, only to be told of it
    IDLE_TIMEOUT_S = 30,
};

#define HEADER_MEMORY (256 * KIB)
#define BODY_MEMORY (512 * MIB) // for all requests together, unless one alone may be larger

/** A client that is still sending cannot read a refusal, so this much of its body is skipped. */
#define MAX_SKIPPED_SIZE (128 * MIB)

struct http_server {
    struct microhttpd mhd;
    struct MHD_Daemon *daemon;
    const struct http_listener *listener;
    struct http_server_options options;
    atomic_uint connection_count;
    atomic_size_t body_bytes;
};

static void refuse(struct http_request *request, enum http_status status, const char *reason)
{
    http_respond_text(request, status, reason);
    request->mhd->add_response_header(request->response, "Connection", "close");
}

static void refuse_body(const struct http_server *server, struct http_request *request)
{
    CLEANUP(free_p)
    char *reason = xasprintf("the request's body is larger than the limit of %s\n",
                             format_size(server->options.max_body_size).text);
    refuse(request, HTTP_CONTENT_TOO_LARGE, reason);
}

static void refuse_connection(const struct http_server *server, struct http_request *request)
{
    CLEANUP(free_p)
    char *reason = xasprintf("the server is at its limit of %s connections\n",
                             format_count(server->options.max_connections).text);
    refuse(request, HTTP_UNAVAILABLE, reason);
}

static uint64_t stated_body_size(const struct http_request *request)
{
    const char *length = http_request_header(request, "Content-Length");
    uint64_t size = 0;
    return length && parse_u64(length, &size) ? size : 0;
}

static void screen(const struct http_server *server, struct http_request *request)
{
    const struct http_server_options *options = &server->options;
    const char *host = http_request_header(request, "Host");
    if (server->connection_count > options->max_connections)
        refuse_connection(server, request);
    else if (!options->any_host && host && !http_listener_accepts_host(server->listener, host))
        refuse(request, HTTP_FORBIDDEN,
               "the Host header does not name this server: use its address, or localhost\n");
    else if (options->screen)
        options->screen(request, options->context);
    if (!request->response && stated_body_size(request) > options->max_body_size)
        refuse_body(server, request);
}

static void receive(struct http_server *server, struct http_request *request, const char *bytes,
                    size_t size)
{
    request->received += size;
    if (request->response)
        return;
    if (request->received > server->options.max_body_size) {
        refuse_body(server, request);
    } else if (server->body_bytes + size > MAX(BODY_MEMORY, server->options.max_body_size)) {
        refuse(request, HTTP_UNAVAILABLE, "the server is receiving too much at once\n");
    } else {
        server->body_bytes += size;
        buffer_append(&request->body, bytes, size);
    }
}

static enum MHD_Result send_response(const struct http_request *request)
{
    if (!request->response)
        return MHD_NO;
    return request->mhd->queue_response(request->connection, request->status, request->response);
}

/** Called once for the headers, once for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *piece, size_t *piece_size, void **state)
{
    (void)version;
    struct http_server *server = context;
    struct http_request *request = *state;
    if (!request) {
        request = *state = xmalloc(sizeof(*request));
        *request = (struct http_request){&server->mhd, connection, method, path};
        screen(server, request);
        bool answer_now =
            http_request_header(request, "Expect") || stated_body_size(request) > MAX_SKIPPED_SIZE;
        return request->response && answer_now ? send_response(request) : MHD_YES;
    }
    if (*piece_size) {
        receive(server, request, piece, *piece_size);
        *piece_size = 0;
        return request->received - request->body.size > MAX_SKIPPED_SIZE ? MHD_NO : MHD_YES;
    }
    if (!request->response)
        server->options.handler(request, server->options.context);
    return send_response(request);
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode cause)
{
    (void)connection, (void)cause;
    struct http_server *server = context;
    struct http_request *request = TAKE(*state);
    if (!request)
        return;
    server->body_bytes -= request->body.size;
    if (request->response)
        server->mhd.destroy_response(request->response);
    buffer_deinit(&request->body);
    free(request);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode change)
{
    (void)connection, (void)state;
    struct http_server *server = context;
    if (change == MHD_CONNECTION_NOTIFY_STARTED)
        server->connection_count++;
    else
        server->connection_count--;
}

/** The daemon closes `fd`. Its threads leave all signals to the caller's. */
static void start_daemon(struct http_server *server, int fd)
{
    const struct http_server_options *options = &server->options;
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->private_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END},
    };
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); // a mapped file that is cut short raises it, and it is handled
    pthread_sigmask(SIG_BLOCK, &all, &before);
    server->daemon = server->mhd.start_daemon(
        flags | (options->certificate ? MHD_USE_TLS : 0), 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_CONNECTION_LIMIT,
        options->max_connections + SPARE_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEADER_MEMORY,
        MHD_OPTION_ARRAY, options->certificate ? tls : tls + ARRAY_SIZE(tls) - 1, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct error *http_server_start(const struct http_listener *listener,
                                const struct http_server_options *options, struct http_server **out)
{
    CLEANUP(http_server_destroy_p) struct http_server *server = xcalloc(1, sizeof(*server));
    server->listener = listener;
    server->options = *options;
    server->options.max_connections = options->max_connections ?: DEFAULT_MAX_CONNECTIONS;
    TRY(microhttpd_load(&server->mhd));
    int fd = fcntl(http_listener_fd(listener), F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return error_errno(errno, "cannot start the HTTP server");
    start_daemon(server, fd);
    if (!server->daemon && options->certificate)
        return error_hint(error_new(ERROR_USAGE, "cannot start TLS with this certificate and key"),
                          "both must be PEM files that belong together, with no passphrase");
    if (!server->daemon)
        return error_new(ERROR_SYSTEM, "cannot start the HTTP server");
    *out = TAKE(server);
    return NULL;
}

void http_server_destroy(struct http_server *server)
{
    if (server && server->daemon)
        server->mhd.stop_daemon(server->daemon);
    free(server);
}
