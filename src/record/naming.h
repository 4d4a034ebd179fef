/* Gives the locations of a profile their functions, inlined frames and lines. */
#pragma once

#include "profile/profile.h"
#include "symbolize/symbolizer.h"
#include "unwind/table.h"

/**
 * Names the locations of `module` that have no name yet, notes how well the module is named, and
 * adds a warning if something was missing. Code with no symbol becomes `module+0xOFFSET` of the
 * function that its unwind entry covers. What even that cannot name (JIT code whose map comes
 * later, or anything when `symbolizer` is NULL) is left for a later call or
 * profile_name_the_rest().
 */
void naming_name_module(struct profile *profile, module_id module, struct symbolizer *symbolizer);

/**
 * The same for `locations` alone, which are all in `module`. Those left unnamed stay listed.
 * `table` is the module's, or NULL if it has not been made.
 */
void naming_name_locations(struct profile *profile, module_id module, struct symbolizer *symbolizer,
                           const struct unwind_table *table, u32_vec *locations);

struct naming_options {
    struct debug_options debug;
    bool by_build_id_only; // never open the paths that the profile states
    /** Optional, with `by_build_id_only`: a path that may hold the file of a build ID, or NULL. */
    const char *(*locate)(void *context, const char *build_id);
    void *context;
};

/**
 * Looks for the files of all modules, names the locations that have no name, and renames those of
 * the modules whose build ID leads to names that are at least as good. Returns how many changed.
 */
size_t naming_name_profile(struct profile *profile, const struct naming_options *options);
