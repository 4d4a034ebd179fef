#include "fleet/server/upkeep.h"

#include "fleet/pause.h"

struct upkeep {
    struct server *server;
    pthread_t thread;
    struct pause pause;
    bool stopping;
};

static struct error *read_horizon(struct server *server)
{
    struct store *store = server->options.store;
    struct horizons horizons = {0};
    TRY(store->ops->horizons(store, &horizons));
    server->detail_horizon_s = horizons.detail_s;
    return NULL;
}

static struct error *run_round(struct server *server)
{
    struct store *store = server->options.store;
    // Rolling up needs room, and retention may be what makes it.
    CLEANUP(error_destroy_p) struct error *err = store->ops->roll_up(store);
    uint64_t bytes = 0;
    TRY(retention_apply(&server->options.retention, store, time_now_s(), &bytes));
    server->counters.stored_bytes = bytes;
    TRY(read_horizon(server));
    return err ? store->ops->roll_up(store) : NULL;
}

static bool wait_for_next_round(struct upkeep *upkeep)
{
    uint64_t next_ns = monotonic_ns() + upkeep->server->options.upkeep_interval_ns;
    pthread_mutex_lock(&upkeep->pause.lock);
    while (!upkeep->stopping && monotonic_ns() < next_ns)
        pause_until(&upkeep->pause, next_ns);
    bool go_on = !upkeep->stopping;
    pthread_mutex_unlock(&upkeep->pause.lock);
    return go_on;
}

static void *run_rounds(void *context)
{
    struct upkeep *upkeep = context;
    struct server *server = upkeep->server;
    do {
        CLEANUP(error_destroy_p) struct error *err = run_round(server);
        if (err) {
            server->counters.failed_upkeep_rounds++;
            server_warn(server, "cannot roll up or expire samples", err);
        } else {
            server->counters.upkeep_rounds++;
        }
    } while (wait_for_next_round(upkeep));
    return NULL;
}

struct error *upkeep_start(struct server *server, struct upkeep **out)
{
    TRY(read_horizon(server));
    CLEANUP(free_p) struct upkeep *upkeep = xcalloc(1, sizeof(*upkeep));
    upkeep->server = server;
    pause_init(&upkeep->pause);
    int code = pthread_create(&upkeep->thread, NULL, run_rounds, upkeep);
    if (code)
        return error_errno(code, "cannot start a thread");
    *out = TAKE(upkeep);
    return NULL;
}

void upkeep_destroy(struct upkeep *upkeep)
{
    if (!upkeep)
        return;
    pthread_mutex_lock(&upkeep->pause.lock);
    upkeep->stopping = true;
    pthread_cond_signal(&upkeep->pause.news);
    pthread_mutex_unlock(&upkeep->pause.lock);
    pthread_join(upkeep->thread, NULL);
    free(upkeep);
}
