/** What several writers need. */
#pragma once

#include "base/buffer.h"
#include "format/writers.h"

typedef VEC(struct sample) sample_vec;

/**
 * Appends a row for each distinct stack, or stack and thread, with samples of `metric`.
 * A row's weight is its value in the metric.
 */
void sum_by_stack(const struct profile *profile, const struct metric_view *metric, bool by_thread,
                  sample_vec *rows);

/** Appends the samples that have any of `metric`, weighed in it, ordered by thread and time. */
void samples_by_thread(const struct profile *profile, const struct metric_view *metric,
                       sample_vec *rows);

/** How many rows from `first` on have its thread. */
size_t count_same_thread(const sample_vec *rows, size_t first);

/** For a format that holds several metrics: the chosen one, and then the others if they are due. */
void metrics_to_write(const struct profile *profile, const struct write_options *options,
                      metric_view_vec *views);

/** The mean weight of a sample of `metric`; 1 where there are no samples to speak of. */
long double mean_period(const struct profile *profile, const struct metric_view *metric);

/** Appends the name of a frame's function; with `lines`, its file and line too. */
void append_frame_name(struct buffer *text, const struct profile *profile, frame_id id, bool lines);

/** Appends "NAME (ID)", with whichever of the two is known, or else `fallback`. */
void append_task_name(struct buffer *text, const char *name, uint32_t id, const char *fallback);

/** Writes `text` as a JSON string. What is not printable becomes \xNN. */
void write_json_string(const char *text, FILE *out);

/** What to call the profile: its command, if that is known. */
const char *title_of_profile(const struct profile *profile);

struct tree_links {
    uint32_t first_child, next_sibling; // 0 for none
};

/** Links a tree whose root is node 0, with siblings as they come in `order`. The caller frees it.
 */
struct tree_links *link_tree(const u32_vec *order, const u32_vec *parents);
