/** Narrowing a profile to the samples and frames of interest. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/** Patterns are POSIX extended regular expressions. What is NULL or zero filters nothing. */
struct filter {
    const char *focus;         // keep the samples that have a matching function on the stack
    const char *ignore;        // drop them
    const char *hide;          // take matching frames out; their callers get their cost
    const char *thread;        // a thread ID, or a pattern for its name
    const char *process;       // a process ID, or a pattern for its name
    const char *const *labels; // each "KEY=VALUE"; all must hold
    size_t label_count;
    bool by_time; // keep [from_ns, to_ns), cutting waits to fit; drops snapshot metrics' samples
    uint64_t from_ns, to_ns;
    bool no_inline; // charge inlined code to the function that holds it

    // Functions match as reports show them too. Writes a name's `form`th short form to `out`, which
    // has room for the name, or returns false when there are no more.
    bool (*shorten)(const char *name, unsigned form, char *out);
};

/** Filters in place. A `focus`, `thread`, `process` or label that matches nothing is an error. */
MUST_USE struct error *profile_filter(struct profile *profile, const struct filter *filter);
