/** What a profile is of, how much of the run it accounts for, and what to beware of. */
#pragma once

#include "analysis/analysis.h"
#include "base/buffer.h"
#include "report/terminal.h"

/** Appends "1.25 s of CPU time in 1,249 samples". */
void buffer_append_extent(struct buffer *out, const struct analysis *analysis);

/** The extent and the command; then what filters kept and what was waited for, if anything. */
void overview_write_title(const struct analysis *analysis, const struct terminal *terminal);

/** After a blank line: whole stacks, lost samples, CPU time covered and warnings, where known. */
void overview_write_caveats(const struct analysis *analysis, const struct terminal *terminal);

/** Appends what even a picture must say: filters, lost samples, and stacks that are estimates. */
void buffer_append_brief_caveats(struct buffer *out, const struct analysis *analysis);
