/** The reports on one profile, as text or JSON. */
#pragma once

#include "analysis/cost_table.h"
#include "report/terminal.h"

enum {
    DEFAULT_REPORT_ROWS = 25,
    HOTSPOTS_SHOWN = 5,
};

struct report_request {
    struct table_request table;
    bool where_to_look;      // before the table
    bool other_heap_metrics; // after it
    bool tree;               // in place of the table
    const char *callers;     // a pattern: their callers and callees, in place of the table
    size_t max_rows;         // 0 for all
    double min_share;        // of the tree's calls
};

/** Writes nothing when it fails, as it does for a profile with no samples. */
MUST_USE struct error *report_write_text(const struct analysis *analysis,
                                         const struct report_request *request,
                                         const struct terminal *terminal);

/** All rows of the table, which may be none. docs/reports.md lists the fields. */
MUST_USE struct error *report_write_json(const struct analysis *analysis,
                                         const struct report_request *request, FILE *out);

/** A few lines for the end of a recording: the top functions, the accounting and the warnings. */
void report_write_summary(const struct analysis *analysis, const struct terminal *terminal);
