/** Applies the records of a `.sonde` file to a profile, checking every index that they hold. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"
#include "profile/sonde.pb-c.h"

struct record_reader {
    struct profile *profile;
    // From the file's row numbers to the profile's, which differ where a file repeats a row.
    u32_vec strings, modules, functions, frames, locations, stacks, threads, labels, metrics;
    u32_vec stack_depths, label_counts; // by the file's row numbers
    const char *fault;                  // the first thing found wrong, or NULL
};

void record_reader_init(struct record_reader *reader, struct profile *profile);
void record_reader_deinit(struct record_reader *reader);

/** After an error the profile is fit only to be destroyed. */
MUST_USE struct error *record_reader_apply(struct record_reader *reader,
                                           const Sonde__Record *record);

/** Gives the profile a file's last summary, once all of its records are applied. */
MUST_USE struct error *record_reader_summarize(struct record_reader *reader,
                                               const Sonde__Summary *table);
