/** What the parameters of Pyroscope's /ingest mean in Sonde's terms. */
#pragma once

#include "fleet/labels.h"
#include "profile/profile.h"

/** Each is as it was given, or NULL. */
struct pyroscope_upload {
    const char *type; // the suffix of the name, such as "alloc_space"
    const char *units;
    const char *rate;
};

/** Reads `shop.cpu{env=prod,host=web1}`. What it sets is kept in `text`, or is constant. */
MUST_USE struct error *pyroscope_parse_name(const char *name, struct arena *text, label_vec *labels,
                                            const char **type);

/** Gives the bare counts of folded stacks their metric, and turns samples into time. */
MUST_USE struct error *pyroscope_weigh_folded(struct profile *profile,
                                              const struct pyroscope_upload *upload);

/** Marks the metrics that SDKs send as a level, such as the heap in use, not to be added up. */
void pyroscope_mark_snapshots(struct profile *profile);
