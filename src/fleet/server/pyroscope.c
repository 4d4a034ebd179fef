#include "fleet/server/pyroscope.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/metric.h"

#define DEFAULT_RATE_HZ 100
#define PRIVATE_LABEL_PREFIX "__" // such as __session_id__, which is new with every process

static const struct profile_type {
    const char *suffix;
    const char *metric;
    const char *unit;
} profile_types[] = {
    {"cpu", METRIC_CPU, UNIT_NANOSECONDS},
    {"itimer", METRIC_CPU, UNIT_NANOSECONDS},
    {"wall", METRIC_WALL, UNIT_NANOSECONDS},
    {"alloc_space", METRIC_ALLOCATED, UNIT_BYTES},
    {"alloc_objects", METRIC_ALLOCATIONS, UNIT_COUNT},
    {"inuse_space", "inuse_space", UNIT_BYTES},
    {"inuse_objects", "inuse_objects", UNIT_COUNT},
};

static const struct profile_type *find_type(const char *suffix)
{
    for (size_t i = 0; suffix && i < ARRAY_SIZE(profile_types); i++)
        if (text_equal(suffix, profile_types[i].suffix))
            return &profile_types[i];
    return NULL;
}

static char *trim(char *text)
{
    text += strspn(text, " ");
    for (size_t length = strlen(text); length && text[length - 1] == ' ';)
        text[--length] = '\0';
    return text;
}

static struct error *parse_tags(char *tags, struct arena *text, label_vec *labels)
{
    if (!text_ends_with(tags, "}"))
        return error_new(ERROR_USAGE, "the name's labels do not end with '}'");
    tags[strlen(tags) - 1] = '\0';
    while (tags && labels->count <= MAX_LABELS) {
        char *value = strsep(&tags, ",");
        const char *key = trim(strsep(&value, "="));
        if (*key && !value)
            return error_new(ERROR_USAGE, "the name's label '%s' has no value", key);
        if (value && !text_starts_with(key, PRIVATE_LABEL_PREFIX))
            labels_set(labels, label_key_from(text, key), trim(value));
    }
    return NULL;
}

struct error *pyroscope_parse_name(const char *name, struct arena *text, label_vec *labels,
                                   const char **type)
{
    char *tags = arena_copy_text(text, name, strlen(name));
    char *service = trim(strsep(&tags, "{"));
    if (tags)
        TRY(parse_tags(trim(tags), text, labels));
    char *dot = strrchr(service, '.');
    *type = NULL;
    if (dot && find_type(dot + 1)) {
        *dot = '\0';
        *type = dot + 1;
    }
    if (!*service)
        return error_hint(error_new(ERROR_USAGE, "the parameter 'name' names no application"),
                          "write it like name=shop.cpu{env=prod}");
    labels_set(labels, LABEL_SERVICE, service);
    return labels_check(labels);
}

static struct profile_type type_of(const struct pyroscope_upload *upload)
{
    const struct profile_type *named = find_type(upload->type);
    if (named)
        return *named;
    if (!upload->units || text_equal(upload->units, "samples"))
        return *find_type("cpu");
    if (text_equal(upload->units, "bytes"))
        return *find_type("alloc_space");
    return (struct profile_type){.metric = upload->units, .unit = UNIT_COUNT};
}

struct error *pyroscope_weigh_folded(struct profile *profile, const struct pyroscope_upload *upload)
{
    uint64_t rate_hz = DEFAULT_RATE_HZ;
    if (upload->rate && (!parse_u64(upload->rate, &rate_hz) || !rate_hz || rate_hz > NS_PER_SECOND))
        return error_new(ERROR_USAGE, "'%s' is not a sampleRate", upload->rate);
    if (!profile->samples.count)
        return NULL;
    struct metric *metric = &profile->metrics.items[0];
    if (profile->metrics.count > 1 ||
        !text_equal(profile_text(profile, metric->name), METRIC_SAMPLES))
        return error_new(ERROR_CORRUPT, "each folded stack must end in one whole number");
    struct profile_type type = type_of(upload);
    bool is_time = text_equal(type.unit, UNIT_NANOSECONDS);
    *metric = (struct metric){profile_string(profile, type.metric),
                              profile_string(profile, type.unit), is_time ? 0 : METRIC_EXACT};
    VEC_EACH (sample, &profile->samples)
        if (is_time &&
            __builtin_mul_overflow(sample->weight, NS_PER_SECOND / rate_hz, &sample->weight))
            return error_new(ERROR_LIMIT, "a stack's count is too large");
    pyroscope_mark_snapshots(profile);
    return profile_check_totals(profile);
}

void pyroscope_mark_snapshots(struct profile *profile)
{
    static const char *const levels[] = {"inuse_space", "inuse_objects", "goroutine", "goroutines"};
    VEC_EACH (metric, &profile->metrics)
        for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
            if (text_equal(profile_text(profile, metric->name), levels[i]))
                metric->flags |= METRIC_SNAPSHOT;
}
