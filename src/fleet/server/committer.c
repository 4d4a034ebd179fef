#include "fleet/server/committer.h"

#include <pthread.h>

#include "base/clock.h"

struct waiter {
    const struct batch *batch;
    bool done;
    struct error *error;
};

typedef VEC(struct waiter *) waiter_vec;

/** The queue of one shard, so that a shard that is down holds up no other. */
struct lane {
    pthread_mutex_t lock;
    pthread_cond_t finished;
    waiter_vec waiting;
    bool busy;              // one of the waiters is writing for them all
    uint64_t next_write_ns; // that one's alone
};

struct committer {
    struct store *store;
    struct lane *lanes;
};

struct committer *committer_create(struct store *store)
{
    struct committer *committer = xcalloc(1, sizeof(*committer));
    committer->store = store;
    committer->lanes = xcalloc(store->shard_count, sizeof(struct lane));
    for (size_t i = 0; i < store->shard_count; i++)
        committer->lanes[i] = (struct lane){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return committer;
}

void committer_destroy(struct committer *committer)
{
    if (!committer)
        return;
    free(committer->lanes);
    free(committer);
}

static struct error *write_group(struct store *store, size_t shard, const waiter_vec *group)
{
    CLEANUP(vec_deinit) VEC(const struct batch *) batches = {0};
    VEC_EACH (waiter, group)
        VEC_PUSH(&batches, (*waiter)->batch);
    return store->ops->write(store, shard, batches.items, batches.count);
}

static struct error *copy_error(const struct error *err)
{
    struct error *copy = error_new(err->kind, "%s", err->message);
    copy->system_errno = err->system_errno;
    return copy;
}

/** Called and returns with the lane locked. */
static void write_for_all(struct store *store, size_t shard, struct lane *lane)
{
    lane->busy = true;
    if (monotonic_ns() < lane->next_write_ns) {
        pthread_mutex_unlock(&lane->lock);
        struct timespec until = timespec_from_ns(lane->next_write_ns);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
        pthread_mutex_lock(&lane->lock);
    }
    CLEANUP(vec_deinit) waiter_vec group = lane->waiting;
    lane->waiting = (waiter_vec){0};
    pthread_mutex_unlock(&lane->lock);

    lane->next_write_ns = monotonic_ns() + store->write_gap_ns;
    CLEANUP(error_destroy_p) struct error *err = write_group(store, shard, &group);

    pthread_mutex_lock(&lane->lock);
    VEC_EACH (waiter, &group) {
        (*waiter)->error = err ? copy_error(err) : NULL;
        (*waiter)->done = true;
    }
    lane->busy = false;
    pthread_cond_broadcast(&lane->finished);
}

struct error *committer_write(struct committer *committer, const struct batch *batch)
{
    size_t shard = batch->origin % committer->store->shard_count;
    struct lane *lane = &committer->lanes[shard];
    struct waiter waiter = {.batch = batch};
    pthread_mutex_lock(&lane->lock);
    VEC_PUSH(&lane->waiting, &waiter);
    while (!waiter.done) {
        if (lane->busy)
            pthread_cond_wait(&lane->finished, &lane->lock);
        else
            write_for_all(committer->store, shard, lane);
    }
    pthread_mutex_unlock(&lane->lock);
    return waiter.error;
}
