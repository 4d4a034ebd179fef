#include "format/writing.h"

#include <jansson.h>

#include "base/text.h"
#include "profile/facts.h"

void sum_by_stack(const struct profile *profile, const struct metric_view *metric, bool by_thread,
                  sample_vec *rows)
{
    CLEANUP(map_deinit) struct map row_ends = {0};
    VEC_EACH (sample, &profile->samples) {
        if (!metric_view_has(metric, sample))
            continue;
        thread_id thread = by_thread ? sample->thread : 0;
        uint64_t *end = map_slot(&row_ends, pair_key(sample->stack, thread));
        if (!*end) {
            VEC_PUSH(rows, (struct sample){.stack = sample->stack, .thread = thread});
            *end = rows->count;
        }
        rows->items[*end - 1].weight += metric_view_value(metric, sample);
        rows->items[*end - 1].count += sample->count;
    }
}

static int compare_thread_and_time(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    if (a->thread != b->thread)
        return COMPARE(a->thread, b->thread);
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->stack, b->stack);
}

void samples_by_thread(const struct profile *profile, const struct metric_view *metric,
                       sample_vec *rows)
{
    VEC_EACH (sample, &profile->samples) {
        struct sample row = *sample;
        row.weight = metric_view_value(metric, sample);
        if (row.weight)
            VEC_PUSH(rows, row);
    }
    VEC_SORT(rows, compare_thread_and_time);
}

size_t count_same_thread(const sample_vec *rows, size_t first)
{
    size_t end = first;
    while (end < rows->count && rows->items[end].thread == rows->items[first].thread)
        end++;
    return end - first;
}

void metrics_to_write(const struct profile *profile, const struct write_options *options,
                      metric_view_vec *views)
{
    VEC_PUSH(views, options->metric);
    if (options->metric_given)
        return;
    CLEANUP(vec_deinit) metric_view_vec all = {0};
    profile_metric_views(profile, &all);
    VEC_EACH (view, &all)
        if (!view->counts && !text_equal(view->name, options->metric.name))
            VEC_PUSH(views, *view);
}

long double mean_period(const struct profile *profile, const struct metric_view *metric)
{
    struct metric_total total = profile_total(profile, metric);
    if (!total.count || !total.value || (metric->flags & METRIC_EXACT))
        return 1;
    return (long double)total.value / total.count;
}

void append_frame_name(struct buffer *text, const struct profile *profile, frame_id id, bool lines)
{
    const struct frame *frame = &profile->frames.items[id];
    buffer_append_text(text, profile_function_name(profile, frame->function));
    if (lines && frame->line)
        buffer_printf(text, " (%s:%u)", path_basename(profile_text(profile, frame->file)),
                      frame->line);
}

void append_task_name(struct buffer *text, const char *name, uint32_t id, const char *fallback)
{
    buffer_append_text(text, *name ? name : fallback);
    if (id)
        buffer_printf(text, " (%u)", id);
}

void write_json_string(const char *text, FILE *out)
{
    CLEANUP(free_p) char *printable = text_printable(text);
    json_t *string = must_allocate(json_string_nocheck(printable));
    json_dumpf(string, out, JSON_ENCODE_ANY);
    json_decref(string);
}

const char *title_of_profile(const struct profile *profile)
{
    const char *command = profile_fact(profile, FACT_COMMAND);
    return command ? command : "profile";
}

struct tree_links *link_tree(const u32_vec *order, const u32_vec *parents)
{
    struct tree_links *links = xcalloc(parents->count, sizeof(*links));
    for (size_t i = order->count; i-- > 0;) {
        uint32_t node = order->items[i];
        struct tree_links *parent = &links[parents->items[node]];
        links[node].next_sibling = parent->first_child;
        parent->first_child = node;
    }
    return links;
}
