#include "fleet/server/server.h"

#include <malloc.h>

#include "base/clock.h"
#include "fleet/server/routes.h"
#include "fleet/server/upkeep.h"

#define KEPT_FREE_SIZE (16 * MIB)
#define QUIET_NS (10 * NS_PER_SECOND)

void server_warn(struct server *server, const char *doing, const struct error *err)
{
    if (monotonic_ns() < server->quiet_until_ns)
        return;
    server->quiet_until_ns = monotonic_ns() + QUIET_NS;
    CLEANUP(free_p) char *text = xasprintf("%s: %s", doing, err->message);
    server->options.warn(text);
}

static bool has_both_tokens(const struct server_options *options)
{
    return options->read_tokens.all.count && options->write_tokens.all.count;
}

struct error *server_check_access(const struct http_listener *listener,
                                  const struct server_options *options)
{
    VEC_EACH (token, &options->write_tokens.all)
        if (tokens_accept(&options->read_tokens, *token))
            return error_hint(error_new(ERROR_USAGE, "one token is given for reading and writing"),
                              "every host holds a write token, so make another for readers");
    if (http_listener_is_loopback(listener) || has_both_tokens(options) || options->open_to_all)
        return NULL;
    return error_hint(error_new(ERROR_USAGE, "other machines could reach %s without a token",
                                http_listener_authority(listener)),
                      "give --read-token-file and --write-token-file, or else --no-auth");
}

struct error *server_start(const struct http_listener *listener,
                           const struct server_options *options, struct server **out)
{
    TRY(server_check_access(listener, options));
    CLEANUP(server_destroy_p) struct server *server = xcalloc(1, sizeof(*server));
    server->options = *options;
    // Each upload would otherwise give its memory back, for the next to fault in again.
    mallopt(M_TRIM_THRESHOLD, (int)KEPT_FREE_SIZE);
    mallopt(M_MMAP_THRESHOLD, (int)KEPT_FREE_SIZE / 4);
    server->committer = committer_create(options->store);
    server->namer = namer_create(&options->debug);
    series_limit_init(&server->series_limit, options->max_series);
    sem_init(&server->upload_slots, 0, UPLOAD_SLOTS);
    sem_init(&server->query_slots, 0, QUERY_SLOTS);
    TRY(upkeep_start(server, &server->upkeep));
    struct http_server_options http = {
        .handler = routes_handle,
        .screen = routes_screen,
        .context = server,
        .max_body_size = options->max_body_size,
        .max_connections = (unsigned)options->max_connections,
        .any_host = has_both_tokens(options) || options->open_to_all,
        .certificate = options->certificate,
        .private_key = options->private_key,
    };
    TRY(http_server_start(listener, &http, &server->http));
    *out = TAKE(server);
    return NULL;
}

void server_destroy(struct server *server)
{
    if (!server)
        return;
    http_server_destroy(server->http);
    upkeep_destroy(server->upkeep);
    committer_destroy(server->committer);
    namer_destroy(server->namer);
    series_limit_deinit(&server->series_limit);
    sem_destroy(&server->upload_slots);
    sem_destroy(&server->query_slots);
    free(server);
}
