#include "capture/capture.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"

#define LONGEST_SLEEP_NS (100 * NS_PER_MS)
#define CALM_SLEEP_NS (450 * NS_PER_MS)
#define CALM_AFTER_NS (500 * NS_PER_MS)
#define READER_TURN_NS (200 * NS_PER_US)
#define LONGEST_BATCH_NS (250 * NS_PER_MS)
#define BATCH_BYTES (512 * KIB)
// Samples and labels past this backlog are dropped, and counted as lost.
#define MAX_BACKLOG_BYTES (256 * MIB)

struct capture {
    source_vec sources;
    pthread_t reader;
    bool reader_runs;
    int wake_fd;  // wakes the reader
    int ready_fd; // wakes the recorder

    pthread_mutex_t source_lock; // guards the sources and the fields below, up to `ready_lock`
    bool stopping;
    struct source *draining;
    struct event_queue fresh;
    size_t backlog_bytes; // in `ready`, when it was last looked at
    uint64_t dropped;
    uint64_t urgent_ns; // the time of the latest event that the recorder should have at once
    uint64_t published_ns, announced_ns;

    pthread_mutex_t ready_lock;
    struct event_queue ready;
};

struct capture *capture_create(void)
{
    struct capture *capture = xcalloc(1, sizeof(*capture));
    capture->wake_fd = capture->ready_fd = -1;
    pthread_mutex_init(&capture->source_lock, NULL);
    pthread_mutex_init(&capture->ready_lock, NULL);
    return capture;
}

static void end_reader(struct capture *capture)
{
    if (!capture->reader_runs)
        return;
    pthread_mutex_lock(&capture->source_lock);
    capture->stopping = true;
    pthread_mutex_unlock(&capture->source_lock);
    eventfd_write(capture->wake_fd, 1);
    pthread_join(capture->reader, NULL);
    capture->reader_runs = false;
}

void capture_destroy(struct capture *capture)
{
    if (!capture)
        return;
    end_reader(capture);
    VEC_EACH (source, &capture->sources)
        (*source)->ops->destroy(*source);
    vec_deinit(&capture->sources);
    event_queue_deinit(&capture->fresh);
    event_queue_deinit(&capture->ready);
    close_p(&capture->wake_fd);
    close_p(&capture->ready_fd);
    free(capture);
}

struct error *capture_add(struct capture *capture, source_create_fn *create,
                          const struct capture_options *options)
{
    struct source *source = NULL;
    TRY(create(options, &source));
    if (source)
        VEC_PUSH(&capture->sources, source);
    return NULL;
}

const source_vec *capture_sources(const struct capture *capture)
{
    return &capture->sources;
}

/** Plain samples can wait. Files must be opened while they last, and rules paged in. */
static bool is_urgent(const struct raw_event *event, const struct source *source)
{
    return event->kind != RAW_SAMPLE ||
           (event->sample.stack_kind == RAW_STACK_COPY && source->ops->unwound);
}

static void enqueue(void *context, const struct raw_event *event)
{
    struct capture *capture = context;
    // A sample with a key is kept, since later ones depend on it.
    bool may_drop =
        event->kind == RAW_LABEL || (event->kind == RAW_SAMPLE && !event->sample.stack_key);
    if (may_drop && capture->backlog_bytes + capture->fresh.size > MAX_BACKLOG_BYTES) {
        capture->dropped++;
        return;
    }
    if (is_urgent(event, capture->draining))
        capture->urgent_ns = MAX(capture->urgent_ns, event->time_ns);
    event_queue_push(&capture->fresh, event);
    VEC_LAST(&capture->fresh.events)->event.source = capture->draining;
}

static void publish(struct capture *capture, uint64_t until_ns)
{
    if (capture->dropped) {
        struct raw_event loss = {
            .kind = RAW_LOST, .time_ns = monotonic_ns(), .lost.samples = capture->dropped};
        event_queue_push(&capture->fresh, &loss);
        capture->dropped = 0;
    }
    pthread_mutex_lock(&capture->ready_lock);
    event_queue_move(&capture->fresh, &capture->ready, until_ns);
    capture->backlog_bytes = capture->ready.size;
    pthread_mutex_unlock(&capture->ready_lock);
    bool is_due = capture->urgent_ns >= capture->published_ns ||
                  capture->backlog_bytes > BATCH_BYTES ||
                  until_ns - capture->announced_ns >= LONGEST_BATCH_NS;
    capture->published_ns = until_ns;
    if (capture->backlog_bytes && is_due) {
        capture->announced_ns = until_ns;
        eventfd_write(capture->ready_fd, 1);
    }
}

/**
 * Waking costs far more than the samples that it finds. An engine that pages rules in calls the
 * reader when new code runs, so with such an engine it can sleep longer while nothing else happens.
 */
static uint64_t longest_sleep_ns(const struct capture *capture, uint64_t now_ns)
{
    if (now_ns < capture->urgent_ns + CALM_AFTER_NS)
        return LONGEST_SLEEP_NS;
    VEC_EACH (source, &capture->sources)
        if ((*source)->ops->unwound)
            return CALM_SLEEP_NS;
    return LONGEST_SLEEP_NS;
}

/** Returns when the next round is due. */
static uint64_t drain_sources(struct capture *capture)
{
    const struct event_sink sink = {enqueue, capture};
    uint64_t start_ns = monotonic_ns();
    uint64_t complete_ns = start_ns;
    uint64_t due_ns = UINT64_MAX;
    VEC_EACH (source, &capture->sources) {
        capture->draining = *source;
        (*source)->ops->drain(*source, &sink);
        if ((*source)->wake_ns)
            due_ns = MIN(due_ns, (*source)->wake_ns);
        if ((*source)->held_ns)
            complete_ns = MIN(complete_ns, (*source)->held_ns);
    }
    publish(capture, complete_ns);
    return MIN(due_ns, start_ns + longest_sleep_ns(capture, start_ns));
}

/**
 * Since Linux 6.12, a thread that asks for short turns runs as soon as it wakes, for no larger a
 * share of the CPU. Rings then fill less, and a stop comes when it is due, not at a system call.
 */
static void ask_for_short_turns(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } scheduling = {0};
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof(scheduling), 0) != 0 ||
        scheduling.policy != SCHED_OTHER)
        return;
    scheduling.runtime_ns = READER_TURN_NS;
    syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

static void *run_reader(void *context)
{
    ask_for_short_turns();
    struct capture *capture = context;
    CLEANUP(vec_deinit) VEC(struct pollfd) watched = {0};
    VEC_PUSH(&watched, (struct pollfd){.fd = capture->wake_fd, .events = POLLIN});
    VEC_EACH (source, &capture->sources)
        VEC_PUSH(&watched, (struct pollfd){.fd = (*source)->poll_fd, .events = POLLIN});
    for (;;) {
        pthread_mutex_lock(&capture->source_lock);
        bool stopping = capture->stopping;
        uint64_t due_ns = drain_sources(capture);
        pthread_mutex_unlock(&capture->source_lock);
        if (stopping)
            return NULL;
        uint64_t now_ns = monotonic_ns();
        struct timespec timeout = timespec_from_ns(due_ns > now_ns ? due_ns - now_ns : 0);
        eventfd_t wakes;
        if (ppoll(watched.items, watched.count, &timeout, NULL) > 0 && watched.items[0].revents)
            eventfd_read(capture->wake_fd, &wakes);
    }
}

static struct error *start_reader(struct capture *capture)
{
    capture->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    capture->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (capture->wake_fd < 0 || capture->ready_fd < 0)
        return error_errno(errno, "cannot start the reader thread");
    // Signals are for the caller's thread, apart from those that a fault raises.
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    int failure = pthread_create(&capture->reader, NULL, run_reader, capture);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    capture->reader_runs = !failure;
    return failure ? error_errno(failure, "cannot start the reader thread") : NULL;
}

struct error *capture_attach(struct capture *capture, const struct capture_target *target)
{
    // The engine comes last, so that no sample precedes the mapping events that explain it.
    for (size_t i = capture->sources.count; i-- > 0;)
        TRY(capture->sources.items[i]->ops->attach(capture->sources.items[i], target));
    return start_reader(capture);
}

void capture_set_enabled(struct capture *capture, bool enabled)
{
    pthread_mutex_lock(&capture->source_lock);
    VEC_EACH (source, &capture->sources)
        if ((*source)->ops->set_enabled)
            (*source)->ops->set_enabled(*source, enabled);
    pthread_mutex_unlock(&capture->source_lock);
    eventfd_write(capture->wake_fd, 1);
}

void capture_inject(struct capture *capture, const struct raw_event *event)
{
    pthread_mutex_lock(&capture->source_lock);
    event_queue_push(&capture->fresh, event);
    pthread_mutex_unlock(&capture->source_lock);
}

int capture_ready_fd(const struct capture *capture)
{
    return capture->ready_fd;
}

void capture_take(struct capture *capture, struct event_queue *events)
{
    eventfd_t wakes;
    eventfd_read(capture->ready_fd, &wakes);
    pthread_mutex_lock(&capture->ready_lock);
    *events = capture->ready;
    capture->ready = (struct event_queue){0};
    pthread_mutex_unlock(&capture->ready_lock);
    event_queue_sort(events);
}

void capture_stop(struct capture *capture)
{
    end_reader(capture);
    const struct event_sink sink = {enqueue, capture};
    VEC_EACH (source, &capture->sources) {
        capture->draining = *source;
        if ((*source)->ops->finish)
            (*source)->ops->finish(*source, &sink);
    }
    publish(capture, UINT64_MAX);
}
