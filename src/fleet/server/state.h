/** What the parts of the server share. */
#pragma once

#include <semaphore.h>

#include "fleet/server/committer.h"
#include "fleet/server/counters.h"
#include "fleet/server/namer.h"
#include "fleet/server/series_limit.h"
#include "fleet/server/server.h"
#include "http/server.h"

enum {
    UPLOAD_SLOTS = 8,
    QUERY_SLOTS = 8,
};

struct server {
    struct server_options options;
    struct http_server *http;
    struct committer *committer;
    struct namer *namer;
    struct upkeep *upkeep;
    struct series_limit series_limit;
    struct server_counters counters;
    _Atomic int64_t detail_horizon_s; // as upkeep last saw it
    _Atomic uint64_t quiet_until_ns;  // for warnings

    // Memory is bounded by how many requests may work at once.
    sem_t upload_slots;
    sem_t query_slots;
    _Atomic size_t waiting_bytes; // of the batches that are not yet committed
};

/** Responds, or gives an error for the caller to respond with. */
typedef struct error *route_handler(struct server *server, struct http_request *request);

/** Tells the operator of a failure, but of no more than one in a few seconds. */
void server_warn(struct server *server, const char *doing, const struct error *err);
