/**
 * Selectors such as `{service="shop", host=~"web.*"}`. As in Prometheus, a pattern must match the
 * whole value and a missing label has the value "". A selector belongs to one thread at a time.
 */
#pragma once

#include "fleet/labels.h"

enum {
    MAX_SELECTOR_LENGTH = 40000, // room for MAX_LABELS labels of the greatest length
    MAX_MATCHERS = 64,
};

struct selector;

/** Braces, and quotes around plain values, are optional. A bare `shop` is `{service="shop"}`. */
MUST_USE struct error *selector_parse(const char *text, struct selector **out);
void selector_destroy(struct selector *selector);
DEFINE_CLEANUP(selector_destroy, struct selector *)

/** Fails if a pattern takes too much work to decide. */
MUST_USE struct error *selector_matches(struct selector *selector, const label_vec *labels,
                                        bool *matches);

/** Appends the label_term() of each label that every match must have. */
void selector_terms(const struct selector *selector, u64_vec *terms);

/** Adds the labels that a selector of `=` alone spells out. They borrow from the selector. */
MUST_USE struct error *selector_labels(const struct selector *selector, label_vec *labels);
