/** What `sonde trace` found, for people and for scripts. */
#pragma once

#include "analysis/names.h"
#include "inspect/trace/summary.h"
#include "report/terminal.h"

/** All is borrowed. */
struct trace_report {
    const struct trace_summary *summary;
    const struct profile *profile;
    const struct names *names;
    bool full_names;
    bool has_arguments;
    size_t row_limit; // for stacks and values
};

void trace_report_write_text(const struct trace_report *report, const struct terminal *terminal);
void trace_report_write_json(const struct trace_report *report, FILE *out);
