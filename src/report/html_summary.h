/** The parts of the viewer's payload that its summary shows. Each is a new JSON value. */
#pragma once

#include <jansson.h>

#include "analysis/analysis.h"
#include "report/html_tables.h"

/** A string in which whatever is not plain text is spelled out. NULL is "". */
json_t *html_json_text(const char *text);

/** Pairs of a label and a text: what was recorded, where and how. */
json_t *html_json_facts(const struct profile *profile);

/** The same for how much of the run the profile accounts for. */
json_t *html_json_accounting(const struct profile *profile);

json_t *html_json_warnings(const struct analysis *analysis);

/** The list of where to look. `analysis` is of the profile shown. */
json_t *html_json_leads(struct html_tables *tables, const struct analysis *analysis);
