#include "capture/perf/multiplex.h"

#include <unistd.h>

double perf_multiplex_scale(const struct perf_stream *stream, uint32_t attr_index)
{
    double enabled_ns = 0, running_ns = 0;
    VEC_EACH (descriptor, &stream->descriptors) {
        struct {
            uint64_t value, enabled_ns, running_ns;
        } reading;
        if (descriptor->attr_index != attr_index ||
            read(descriptor->fd, &reading, sizeof(reading)) != sizeof(reading))
            continue;
        enabled_ns += (double)reading.enabled_ns;
        running_ns += (double)reading.running_ns;
    }
    // A thread's event on each CPU counts as enabled wherever the thread runs.
    if (!stream->follows_cpus)
        enabled_ns /= (double)stream->rings.count;
    return running_ns > 0 && enabled_ns > running_ns ? enabled_ns / running_ns : 1;
}
