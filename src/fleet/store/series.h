/** A series is one metric of one set of labels. Stores keep it as an encoded body. */
#pragma once

#include "base/cursor.h"
#include "fleet/labels.h"

/** The metric that counts the samples that an uploader lost. It has no stacks. */
#define METRIC_LOST "lost-samples"

struct series {
    uint64_t key; // the store's own
    const char *metric;
    const char *unit;
    uint32_t flags; // enum metric_flags
    label_vec labels;
};

/** Owns its series and their text. Zero-initialised is empty. */
struct series_list {
    VEC(struct series) series;
    struct arena text;
};

void series_encode(const struct series *series, struct buffer *body);

/** Orders series by metric: `cpu`, then other times, then the rest, each by name. */
int series_compare_metrics(const struct series *a, const struct series *b);

/** Decodes a body and appends the series. */
MUST_USE struct error *series_list_add(struct series_list *list, uint64_t key, struct bytes body);
void series_list_deinit(struct series_list *list);

/** The term under which stores index a metric, beside those of labels. */
uint64_t metric_term(const char *metric);
