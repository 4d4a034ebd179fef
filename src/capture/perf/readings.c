#include "capture/perf/readings.h"

#include <errno.h>
#include <unistd.h>

#define FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define FORMAT_LOST (1U << 4) // PERF_FORMAT_LOST, which older headers lack

struct reading {
    uint64_t value, enabled_ns, running_ns, lost;
};

uint64_t perf_readings_format(void)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof(attr),
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .read_format = FORMAT_TIMES | FORMAT_LOST,
                                   .disabled = 1,
                                   .exclude_kernel = 1};
    return perf_probe(&attr) == EINVAL ? FORMAT_TIMES : attr.read_format;
}

static struct reading take_reading(const struct perf_descriptor *descriptor)
{
    struct reading reading = {0};
    return read(descriptor->fd, &reading, sizeof(reading)) > 0 ? reading : (struct reading){0};
}

double perf_readings_scale(const struct perf_stream *stream, uint32_t attr_index)
{
    double enabled_ns = 0, running_ns = 0;
    VEC_EACH (descriptor, &stream->descriptors) {
        if (descriptor->attr_index != attr_index)
            continue;
        struct reading reading = take_reading(descriptor);
        enabled_ns += (double)reading.enabled_ns;
        running_ns += (double)reading.running_ns;
    }
    // A thread's event on each CPU counts as enabled wherever the thread runs.
    if (!stream->follows_cpus)
        enabled_ns /= (double)stream->rings.count;
    return running_ns > 0 && enabled_ns > running_ns ? enabled_ns / running_ns : 1;
}

uint64_t perf_readings_lost(const struct perf_stream *stream)
{
    uint64_t lost = 0;
    VEC_EACH (descriptor, &stream->descriptors)
        lost += take_reading(descriptor).lost;
    return lost;
}
