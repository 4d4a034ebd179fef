#include "capture/runtime/level_gauge.h"

#include "base/clock.h"

#define NARROWEST_WINDOW_NS NS_PER_MS

enum {
    WINDOWS_PER_AGE = 200
};

static void emit_point(const struct level_gauge *gauge, struct level_point point,
                       const struct event_sink *sink)
{
    struct raw_event event = {.kind = RAW_GAUGE,
                              .pid = gauge->pid,
                              .tid = gauge->pid,
                              .time_ns = point.time_ns,
                              .gauge = {gauge->name, point.level}};
    event_emit(sink, &event);
}

void level_gauge_flush(struct level_gauge *gauge, const struct event_sink *sink)
{
    if (!gauge->window_end_ns)
        return;
    emit_point(gauge, gauge->highest, sink);
    if (gauge->last.level != gauge->highest.level)
        emit_point(gauge, gauge->last, sink);
    gauge->window_end_ns = 0;
}

void level_gauge_set(struct level_gauge *gauge, uint64_t level, uint64_t time_ns,
                     const struct event_sink *sink)
{
    if (time_ns >= gauge->window_end_ns) {
        level_gauge_flush(gauge, sink);
        if (!gauge->start_ns)
            gauge->start_ns = time_ns;
        gauge->window_end_ns =
            time_ns + NARROWEST_WINDOW_NS + (time_ns - gauge->start_ns) / WINDOWS_PER_AGE;
        gauge->highest = (struct level_point){time_ns, level};
    }
    gauge->last = (struct level_point){time_ns, level};
    if (level > gauge->highest.level)
        gauge->highest = gauge->last;
}
