#include "capture/perf/stream.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/procfs.h"

enum {
    ALL_THREADS = -1,
    ATTACH_ATTEMPTS = 4,
    WAKEUP_DIVISOR = 4, // by default the reader wakes when this part of a ring is full
    MAX_READY_RINGS = 64,
};

/** One attempt to open the stream, with rings of one size. */
struct opening {
    struct perf_stream *stream;
    const struct perf_stream_options *options;
    size_t ring_size;
    bool ring_refused;
    u32_vec cpus;
    VEC(int) ring_fds; // the event that owns each CPU's ring
};

/** The functions that take an opening return 0 or an errno. */
static int connect_to_ring(struct opening *opening, size_t cpu_index, int fd)
{
    struct perf_ring *ring = &opening->stream->rings.items[cpu_index];
    if (ring->control)
        return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, opening->ring_fds.items[cpu_index]) ? errno : 0;
    if (!perf_ring_map(ring, fd, opening->ring_size)) {
        opening->ring_refused = true;
        return errno;
    }
    opening->ring_fds.items[cpu_index] = fd;
    // Edge-triggered: an event whose thread has ended reports a hang-up for ever.
    struct epoll_event interest = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(opening->stream->poll_fd, EPOLL_CTL_ADD, fd, &interest) ? errno : 0;
}

static int open_on_every_cpu(struct opening *opening, pid_t pid, unsigned long flags)
{
    for (uint32_t index = 0; index < opening->options->attr_count; index++) {
        struct perf_event_attr attr = opening->options->attrs[index];
        attr.inherit = !opening->stream->follows_cpus;
        attr.watermark = 1;
        if (!attr.wakeup_watermark)
            attr.wakeup_watermark = (uint32_t)(opening->ring_size / WAKEUP_DIVISOR);
        for (size_t cpu = 0; cpu < opening->cpus.count; cpu++) {
            struct perf_descriptor descriptor = {
                .fd = perf_open(&attr, pid, (int)opening->cpus.items[cpu], flags),
                .attr_index = index};
            if (descriptor.fd < 0)
                return errno;
            ioctl(descriptor.fd, PERF_EVENT_IOC_ID, &descriptor.id);
            VEC_PUSH(&opening->stream->descriptors, descriptor);
            int failure = connect_to_ring(opening, cpu, descriptor.fd);
            if (failure)
                return failure;
        }
    }
    return 0;
}

/**
 * On a switch between threads with like events, the kernel swaps the events instead. Ours could so
 * pass to a child and end with it, and then take no new period. One that is not inherited keeps
 * them unlike.
 */
static void anchor_events(struct perf_stream *stream, pid_t tid)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof(attr),
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .disabled = 1,
                                   .exclude_kernel = 1};
    int fd = perf_open(&attr, tid, -1, 0);
    if (fd >= 0)
        VEC_PUSH(&stream->anchors, fd);
}

static int open_on_thread(struct opening *opening, pid_t tid)
{
    if (opening->options->may_change_period)
        anchor_events(opening->stream, tid);
    return open_on_every_cpu(opening, tid, 0);
}

static void list_target_threads(const struct capture_target *target, pid_vec *tids)
{
    for (size_t i = 0; i < target->pid_count; i++)
        proc_list_threads(target->pids[i], tids);
}

/** Gives EAGAIN if a thread appeared meanwhile: it may or may not have inherited the events. */
static int open_on_threads(struct opening *opening, const struct capture_target *target)
{
    if (target->kind == TARGET_COMMAND)
        return open_on_thread(opening, target->pids[0]);
    CLEANUP(vec_deinit) pid_vec before = {0};
    CLEANUP(vec_deinit) pid_vec after = {0};
    list_target_threads(target, &before);
    VEC_EACH (tid, &before) {
        int failure = open_on_thread(opening, *tid);
        if (failure && failure != ESRCH)
            return failure;
    }
    list_target_threads(target, &after);
    VEC_EACH (tid, &after)
        if (!pid_vec_has(&before, *tid))
            return EAGAIN;
    return 0;
}

static int open_on_cgroup(struct opening *opening, const char *folder)
{
    CLEANUP(close_p) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    int failure = open_on_every_cpu(opening, fd, PERF_FLAG_PID_CGROUP);
    // Outside the hierarchy that has the perf_event controller, the session does the filtering.
    bool other_hierarchy = failure == ENOENT || failure == EBADF || failure == EINVAL;
    if (other_hierarchy && !opening->stream->descriptors.count)
        return open_on_every_cpu(opening, ALL_THREADS, 0);
    opening->stream->filters_cgroup = true;
    return failure;
}

static int try_open(struct opening *opening, const struct capture_target *target)
{
    struct perf_stream *stream = opening->stream;
    perf_stream_deinit(stream);
    stream->follows_cpus = target->kind == TARGET_SYSTEM || target->kind == TARGET_CGROUP;
    stream->scratch = xmalloc(PERF_MAX_RECORD_SIZE);
    VEC_RESIZE(&stream->rings, opening->cpus.count);
    opening->ring_refused = false;
    stream->poll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (stream->poll_fd < 0)
        return errno;
    if (target->kind == TARGET_CGROUP)
        return open_on_cgroup(opening, target->cgroup_path);
    if (target->kind == TARGET_SYSTEM)
        return open_on_every_cpu(opening, ALL_THREADS, 0);
    return open_on_threads(opening, target);
}

static int open_with_retries(struct opening *opening, const struct capture_target *target)
{
    for (int attempts_left = ATTACH_ATTEMPTS;;) {
        int failure = try_open(opening, target);
        if (opening->ring_refused && opening->ring_size > opening->options->min_ring_size)
            opening->ring_size /= 2;
        else if (failure != EAGAIN || opening->ring_refused)
            return failure;
        else if (--attempts_left == 0)
            return 0; // Under constant churn, the accounting shows any thread that was missed.
    }
}

struct error *perf_stream_open(struct perf_stream *stream,
                               const struct perf_stream_options *options,
                               const struct capture_target *target)
{
    struct opening opening = {stream, options, options->ring_size};
    perf_online_cpus(&opening.cpus);
    VEC_RESIZE(&opening.ring_fds, opening.cpus.count);
    int failure = open_with_retries(&opening, target);
    vec_deinit(&opening.cpus);
    vec_deinit(&opening.ring_fds);
    if (opening.ring_refused)
        return error_hint(error_errno(failure, "cannot lock %s of memory for each CPU's perf ring",
                                      format_size(opening.ring_size).text),
                          "raise the memlock limit with ulimit -l, or end your other profilers");
    return failure ? perf_explain(failure, target) : NULL;
}

void perf_stream_deinit(struct perf_stream *stream)
{
    VEC_EACH (ring, &stream->rings)
        perf_ring_unmap(ring);
    VEC_EACH (descriptor, &stream->descriptors)
        close(descriptor->fd);
    VEC_EACH (fd, &stream->anchors)
        close(*fd);
    vec_deinit(&stream->anchors);
    vec_deinit(&stream->rings);
    vec_deinit(&stream->descriptors);
    close_p(&stream->poll_fd);
    free(TAKE(stream->scratch));
}

void perf_stream_set_enabled(struct perf_stream *stream, bool enabled)
{
    VEC_EACH (descriptor, &stream->descriptors)
        ioctl(descriptor->fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_stream_read(struct perf_stream *stream, perf_record_fn *visit, void *context)
{
    struct epoll_event ready[MAX_READY_RINGS];
    while (epoll_wait(stream->poll_fd, ready, MAX_READY_RINGS, 0) == MAX_READY_RINGS)
        continue;
    VEC_EACH (ring, &stream->rings)
        perf_ring_read(ring, stream->scratch, visit, context);
}
