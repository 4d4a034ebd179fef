/** The comparison of two sets of runs, as text or JSON. */
#pragma once

#include "analysis/comparison.h"
#include "base/buffer.h"
#include "report/terminal.h"

struct diff_request {
    enum cost_order order;
    size_t max_rows;  // of the text; 0 for all
    double fail_over; // the growth that is allowed, such as 0.1; NAN for any
};

void diff_write_text(const struct comparison *comparison, const struct diff_request *request,
                     const struct terminal *terminal);

/** docs/reports.md lists the fields. */
void diff_write_json(const struct comparison *comparison, const struct diff_request *request,
                     FILE *out);

/** Appends "+12.5% (+8.1% to +17.0%)". */
void buffer_append_growth(struct buffer *out, const struct comparison *comparison);
