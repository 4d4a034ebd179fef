/** The modules that a profile's samples touch, and how well each is named. */
#pragma once

#include "analysis/analysis.h"

struct module_use {
    module_id module;
    struct cost cost;
    uint64_t unnamed; // the self cost of its functions that have no name
};

typedef VEC(struct module_use) module_use_vec;

/** Fills an empty list, by falling self cost. Module 0 holds code whose module is not known. */
void module_list_build(const struct analysis *analysis, module_use_vec *list);

/** "lines", "functions", "exported" or "none"; NULL if the source does not say. */
const char *module_naming_word(const struct module *module);

/** How to get the names or lines that a module lacks; NULL if nothing can be done or is needed. */
const char *module_remedy(const struct profile *profile, const struct module_use *use);
