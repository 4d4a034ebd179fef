/** What a profile is of, how much of the run it accounts for, and what to beware of. */
#pragma once

#include "analysis/analysis.h"
#include "base/buffer.h"
#include "report/terminal.h"

/** Appends "1.25 s of CPU time in 1,249 samples". */
void buffer_append_extent(struct buffer *out, const struct analysis *analysis);

/** One line: the extent, and the command. */
void overview_write_title(const struct analysis *analysis, const struct terminal *terminal);

/** After a blank line: whole stacks, lost samples, CPU time covered and warnings, where known. */
void overview_write_caveats(const struct analysis *analysis, const struct terminal *terminal);
