/** Times in a fleet are whole seconds since 1970. */
#pragma once

#include <stdint.h>

#include "base/text.h"

#define MINUTE_S ((int64_t)60)
#define HOUR_S (60 * MINUTE_S)
#define DAY_S (24 * HOUR_S)
#define LATEST_TIME_S ((int64_t)UINT32_MAX - DAY_S)

/** From `from_s` up to but not including `to_s`. */
struct time_range {
    int64_t from_s;
    int64_t to_s;
};

static inline int64_t time_floor(int64_t time_s, int64_t step_s)
{
    return time_s - time_s % step_s;
}

static inline int64_t time_ceil(int64_t time_s, int64_t step_s)
{
    return time_floor(time_s + step_s - 1, step_s);
}

/** The whole steps inside `range`. It may be empty, with `from_s` past `to_s`. */
static inline struct time_range time_range_inner(struct time_range range, int64_t step_s)
{
    return (struct time_range){time_ceil(range.from_s, step_s), time_floor(range.to_s, step_s)};
}

int64_t time_now_s(void);

/**
 * Reads "now", a time ago ("90m", "now-2d"), seconds since 1970 or their thousandths, millionths
 * or billionths, or a date ("2025-03-01", "2025-03-01 14:30", "2025-03-01T14:30:00+01:00"). A date
 * without a zone is local.
 */
MUST_USE struct error *time_parse(const char *text, int64_t now_s, int64_t *time_s);

/** "2025-03-01T14:30:00Z". */
struct short_text time_format(int64_t time_s);
