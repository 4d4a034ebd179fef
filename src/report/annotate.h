/** One function's source or machine code, with the cost of each line. */
#pragma once

#include <jansson.h>

#include "analysis/annotation.h"
#include "report/terminal.h"

struct annotate_request {
    function_id function;
    const struct listing *listing; // with its costs; NULL for source alone
    const string_vec *source_dirs;
    bool all_lines; // leave out no stretch that has no cost
};

void annotate_write_text(const struct analysis *analysis, const struct annotate_request *request,
                         const struct terminal *terminal);

/** docs/reports.md lists the fields. */
json_t *annotate_json(const struct analysis *analysis, const struct annotate_request *request);
