/** The JSON part of the viewer's payload: names, metrics, threads, labels and source lines. */
#pragma once

#include "report/html.h"
#include "report/html_columns.h"

/** Appends its length and its text. Fails if `options` names a metric that the profile lacks. */
MUST_USE struct error *html_append_header(struct html_tables *tables, struct html_slots slots,
                                          const struct html_options *options, struct buffer *out);
