#include "fleet/store/series.h"

#include "base/text.h"
#include "profile/metric.h"

static void append_string(struct buffer *body, const char *text)
{
    buffer_append(body, text, strlen(text) + 1);
}

void series_encode(const struct series *series, struct buffer *body)
{
    append_string(body, series->metric);
    append_string(body, series->unit);
    buffer_append_uleb128(body, series->flags);
    VEC_EACH (label, &series->labels) {
        append_string(body, label->key);
        append_string(body, label->value);
    }
}

static int metric_rank(const struct series *series)
{
    return !text_equal(series->metric, METRIC_CPU) + !text_equal(series->unit, UNIT_NANOSECONDS);
}

int series_compare_metrics(const struct series *a, const struct series *b)
{
    int order = COMPARE(metric_rank(a), metric_rank(b));
    if (!order)
        order = strcmp(a->metric, b->metric);
    return order ? order : strcmp(a->unit, b->unit);
}

struct error *series_list_add(struct series_list *list, uint64_t key, struct bytes body)
{
    const char *copy = arena_copy_text(&list->text, (const char *)body.data, body.size);
    struct cursor in = cursor_over(copy, body.size);
    struct series series = {.key = key};
    series.metric = cursor_string(&in);
    series.unit = cursor_string(&in);
    series.flags = (uint32_t)cursor_uleb128(&in);
    while (cursor_left(&in)) {
        const char *label_key = cursor_string(&in);
        VEC_PUSH(&series.labels, (struct label){label_key, cursor_string(&in)});
    }
    VEC_PUSH(&list->series, series);
    return in.failed ? error_new(ERROR_SYSTEM, "a stored series is damaged") : NULL;
}

void series_list_deinit(struct series_list *list)
{
    VEC_EACH (series, &list->series)
        vec_deinit(&series->labels);
    vec_deinit(&list->series);
    arena_deinit(&list->text);
}

uint64_t metric_term(const char *metric)
{
    return label_term("", metric); // no label has an empty key
}
