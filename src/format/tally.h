/** Stacks that each come with a bare number, whose unit only --unit can tell. */
#pragma once

#include "format/reading.h"

/** Zero-initialised is empty. */
struct tally {
    VEC(long double) sums;
    u32_vec sum_ends; // by stack: its sum's position plus one, or 0
};

void tally_deinit(struct tally *tally);

MUST_USE struct error *tally_add(struct tally *tally, const struct reading *reading, stack_id stack,
                                 long double number);

/** Adds a sample for each stack. */
MUST_USE struct error *tally_finish(const struct tally *tally, struct reading *reading);
