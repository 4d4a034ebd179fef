/** Adding profiles up. */
#pragma once

#include "base/error.h"
#include "profile/importer.h"

/**
 * Adds all of `from` to `into`. Addresses match by module and build ID. Times are put on the
 * earlier profile's clock. Profiles that share no metric, or give one two units, are refused, and
 * after an error `into` is fit only to be destroyed.
 */
MUST_USE struct error *profile_merge(struct profile *into, const struct profile *from);

/** Adds up the samples that differ only in time, which becomes 0. */
void profile_sum_samples(struct profile *profile);
