/** What `pause` prints: each pause, then the lines that several have in common. */
#pragma once

#include "cli/backtrace_view.h"
#include "inspect/pauses.h"

void pause_report_write_text(const struct backtrace_view *view, const struct pauses *pauses);
void pause_report_write_json(const struct backtrace_view *view, const struct pauses *pauses,
                             json_t *warnings);
