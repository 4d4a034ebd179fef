/** What a profile is of, what it holds, and how much of the run it accounts for. */
#pragma once

#include "analysis/analysis.h"
#include "report/terminal.h"

void info_write_text(const struct analysis *analysis, const struct terminal *terminal);

/** docs/reports.md lists the fields. */
void info_write_json(const struct analysis *analysis, FILE *out);
