/** Printing a report: what `report` and `query` share. */
#pragma once

#include "cli/input.h"
#include "report/report.h"

extern const struct cli_option report_options[];

MUST_USE struct error *report_parse_request(const struct args *args,
                                            struct report_request *request);

/** Writes text, or JSON if that was asked for, to standard output. */
MUST_USE struct error *report_print(const struct args *args, const struct report_request *request,
                                    const struct input *input);
