#include "fleet/times.h"

#include "base/clock.h"

int64_t time_now_s(void)
{
    return (int64_t)(clock_ns(CLOCK_REALTIME) / NS_PER_SECOND);
}

static bool parse_date(const char *text, int64_t *time_s)
{
    static const char *const layouts[] = {"%FT%T", "%F %T", "%FT%R", "%F %R", "%F"};
    for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
        struct tm date = {.tm_isdst = -1};
        const char *rest = strptime(text, layouts[i], &date);
        if (!rest)
            continue;
        if (*rest == '.')
            rest += 1 + strspn(rest + 1, "0123456789");
        if (!*rest) {
            *time_s = mktime(&date);
            return true;
        }
        rest = strptime(rest, "%z", &date);
        if (rest && !*rest) {
            int64_t offset_s = date.tm_gmtoff;
            *time_s = timegm(&date) - offset_s;
            return true;
        }
    }
    return false;
}

static bool parse_ago(const char *text, int64_t now_s, int64_t *time_s)
{
    uint64_t ago_ns = 0;
    if (text_starts_with(text, "now-"))
        text += strlen("now-");
    if (!text_equal(text, "now")) {
        CLEANUP(error_destroy_p) struct error *err = parse_duration(text, &ago_ns);
        if (err)
            return false;
    }
    *time_s = now_s - (int64_t)(ago_ns / NS_PER_SECOND);
    return true;
}

struct error *time_parse(const char *text, int64_t now_s, int64_t *time_s)
{
    const uint64_t too_late_for_seconds = 100000000000;
    uint64_t number = 0;
    int64_t parsed_s = 0;
    if (parse_u64(text, &number)) {
        while (number >= too_late_for_seconds)
            number /= 1000;
        parsed_s = (int64_t)number;
    } else if (!parse_date(text, &parsed_s) && !parse_ago(text, now_s, &parsed_s)) {
        return error_hint(error_new(ERROR_USAGE, "'%s' is not a time", text),
                          "give a time ago such as 90m, a date such as 2025-03-01T14:30, or "
                          "seconds since 1970");
    }
    *time_s = MIN(MAX(parsed_s, 0), LATEST_TIME_S);
    return NULL;
}

struct short_text time_format(int64_t time_s)
{
    struct short_text out = {{0}};
    struct tm date;
    time_t seconds = time_s;
    if (gmtime_r(&seconds, &date))
        strftime(out.text, sizeof(out.text), "%FT%TZ", &date);
    return out;
}
