/* An agent's sender and a server that is away, on a clock that jumps over every wait. */
#include "unit.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "base/clock.h"
#include "fleet/agent/sender.h"

enum {
    TRIES = 30, // for each upload; the last one succeeds
    UPLOADS = 2,
};

static _Atomic uint64_t now_ns = NS_PER_SECOND;
static uint64_t tried_ns[UPLOADS * TRIES];
static size_t try_count;
static sem_t delivered;

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
__typeof__(clock_gettime) __wrap_clock_gettime;
__typeof__(pthread_cond_timedwait) __wrap_pthread_cond_timedwait;
__typeof__(remote_call) __wrap_remote_call;

int __wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
    (void)clock;
    *now = timespec_from_ns(now_ns);
    return 0;
}

int __wrap_pthread_cond_timedwait(pthread_cond_t *news, pthread_mutex_t *lock,
                                  const struct timespec *until)
{
    (void)news, (void)lock;
    now_ns = (uint64_t)until->tv_sec * NS_PER_SECOND + (uint64_t)until->tv_nsec;
    return ETIMEDOUT;
}

struct error *__wrap_remote_call(const struct remote *remote, struct http_call call,
                                 struct http_reply *reply)
{
    (void)remote, (void)call, (void)reply;
    tried_ns[try_count++] = now_ns;
    if (try_count % TRIES)
        return error_new(ERROR_SYSTEM, "the server is away");
    sem_post(&delivered);
    return NULL;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

static void ignore_notice(const char *text)
{
    (void)text;
}

TEST(waits_double_up_to_a_minute_and_start_again_after_a_success)
{
    CLEANUP(spool_destroy_p) struct spool *spool = NULL;
    assert_ok(spool_open(NULL, MIB, &spool));
    struct sender *sender = NULL;
    sem_init(&delivered, 0, 0);
    assert_ok(sender_start(NULL, spool, ignore_notice, &sender));
    for (int upload = 0; upload < UPLOADS; upload++) {
        sender_add(sender, (struct bytes){(const uint8_t *)"profile", strlen("profile")});
        sem_wait(&delivered);
    }
    sender_destroy(sender);

    assert_int_equal(try_count, UPLOADS * TRIES);
    for (const uint64_t *tries = tried_ns; tries < tried_ns + try_count; tries += TRIES) {
        for (size_t i = 0; i + 1 < TRIES; i++) {
            uint64_t most_ns = MIN((250 * NS_PER_MS) << i, 60 * NS_PER_SECOND);
            assert_in_range(tries[i + 1] - tries[i], most_ns / 2, most_ns);
        }
        // Agents that all waited alike would come back as one.
        const uint64_t *last = &tries[TRIES - 1];
        assert_int_not_equal(last[0] - last[-1], last[-1] - last[-2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_double_up_to_a_minute_and_start_again_after_a_success),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
