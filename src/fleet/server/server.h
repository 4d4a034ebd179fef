/**
 * The fleet's server. A request is screened (routes.c), then either stored (ingest.c) or answered
 * from the store (answers.c). One more thread keeps the rollups and the retention (upkeep.c).
 */
#pragma once

#include "binary/debug_search.h"
#include "fleet/store/retention.h"
#include "fleet/token.h"
#include "http/listener.h"

/** All that is pointed to must outlive the server. */
struct server_options {
    struct store *store;
    struct tokens read_tokens; // with none, anyone may
    struct tokens write_tokens;
    bool open_to_all;        // off loopback, allow a side that has no tokens
    const char *certificate; // PEM text, or NULL for plain HTTP
    const char *private_key;
    struct debug_options debug;

    struct retention retention;
    uint64_t upkeep_interval_ns;
    uint64_t query_timeout_ns;
    uint64_t max_body_size;
    uint64_t max_expanded_size;
    uint64_t max_series; // that receive samples within one hour
    uint64_t max_connections;

    void (*warn)(const char *text); // called from any thread
};

struct server;

/** Refuses options that would let strangers in through `listener`. */
MUST_USE struct error *server_check_access(const struct http_listener *listener,
                                           const struct server_options *options);

/** Serves in the background until destroyed. */
MUST_USE struct error *server_start(const struct http_listener *listener,
                                    const struct server_options *options, struct server **out);
void server_destroy(struct server *server);
DEFINE_CLEANUP(server_destroy, struct server *)
