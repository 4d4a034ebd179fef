/** The list of where to look. */
#pragma once

#include "analysis/analysis.h"
#include "report/terminal.h"

/** Writes at most `limit` entries and then a blank line; nothing if there are none. */
void hotspots_write(const struct analysis *analysis, size_t limit, const struct terminal *terminal);
