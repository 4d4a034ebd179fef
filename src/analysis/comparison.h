/**
 * Two sets of runs, compared function by function. Functions match by their names alone, so
 * addresses, lines and paths may differ from one build to the next.
 *
 *     comparison_create(), comparison_add_run() for each run, comparison_finish()
 */
#pragma once

#include "analysis/accounting.h"
#include "analysis/change.h"
#include "analysis/cost_table.h"
#include "analysis/name_keys.h"

struct series_pair {
    struct series sides[SIDE_COUNT];
};

typedef VEC(struct series_pair) series_vec;

struct comparison {
    struct metric_view metric; // its strings are owned
    bool exact;
    bool stacks_estimated;
    size_t runs[SIDE_COUNT];
    uint64_t samples[SIDE_COUNT];
    uint64_t lost_samples[SIDE_COUNT];
    warning_vec warnings;
    struct series_pair whole;

    struct name_keys keys;
    series_vec self, total; // by key

    bool keeps_stacks;
    struct call_tree stacks;            // keys as above; it has neither costs nor links
    series_vec stack_self, stack_total; // by node
};

struct comparison *comparison_create(bool keep_stacks);
void comparison_destroy(struct comparison *comparison);
DEFINE_CLEANUP(comparison_destroy, struct comparison *)

/** Keeps nothing of `run`. Refuses a metric other than the first run's. */
MUST_USE struct error *comparison_add_run(struct comparison *comparison, enum side side,
                                          const struct analysis *run);

/** Call it once each side has a run. */
void comparison_finish(struct comparison *comparison, bool full_names);

static inline struct change comparison_change(const struct comparison *comparison,
                                              const struct series_pair *pair)
{
    return change_between(pair->sides, comparison->runs);
}

struct verdict {
    struct change change;
    double ratio;           // new over base; NAN if both are 0
    struct interval bounds; // of the ratio
    bool significant;
};

struct verdict comparison_verdict(const struct comparison *comparison);

/** True if even the low end of the interval is a growth of more than `limit`, such as 0.1. */
static inline bool verdict_grew_over(const struct verdict *verdict, double limit)
{
    const double rounding = 1e-12; // exactly 10% more is not over 10%
    return verdict->bounds.low > 1 + limit + rounding;
}

struct change_row {
    const char *name;
    const char *full_name;
    struct change self, total;
    bool self_significant, total_significant;
};

typedef VEC(struct change_row) change_table;

/**
 * Fills an empty table, by falling size of change. The marks share one 5% chance: of twenty
 * comparisons of equal runs, about one at most has any.
 */
void comparison_rows(const struct comparison *comparison, enum cost_order order,
                     change_table *table);
