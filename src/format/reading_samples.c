/** Keeps the samples of a huge file in little memory, by giving up the precision of their times. */
#include "format/reading.h"

enum {
    FIRST_ROWS_ALLOWED = 1 << 17,
    MOST_INSTANTS = 2048,
    FEWEST_INSTANTS = 32, // what a timeline still needs
    COARSENING = 4,
};

static int compare_rows(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return COMPARE(a->time_ns, b->time_ns);
    if (a->stack != b->stack || a->thread != b->thread)
        return COMPARE(pair_key(a->stack, a->thread), pair_key(b->stack, b->thread));
    return COMPARE(pair_key(a->labels, a->metric), pair_key(b->labels, b->metric));
}

static void add_up(struct profile *profile, uint64_t first_ns, uint64_t grain_ns)
{
    VEC_EACH (sample, &profile->samples)
        sample->time_ns -= (sample->time_ns - first_ns) % grain_ns;
    VEC_SORT(&profile->samples, compare_rows);
    struct sample *last = profile->samples.items;
    for (const struct sample *row = last + 1; row <= &VEC_LAST(&profile->samples); row++) {
        if (compare_rows(last, row)) {
            *++last = *row;
        } else {
            last->weight = saturating_add(last->weight, row->weight);
            last->count = saturating_add(last->count, row->count);
        }
    }
    profile->samples.count = (size_t)(last - profile->samples.items) + 1;
}

static void make_room(struct reading *reading)
{
    struct profile *profile = reading->profile;
    uint64_t first_ns = UINT64_MAX, last_ns = 0;
    VEC_EACH (sample, &profile->samples) {
        first_ns = MIN(first_ns, sample->time_ns);
        last_ns = MAX(last_ns, sample->time_ns);
    }
    uint64_t span_ns = reading->options->exact_times ? 0 : last_ns - first_ns;
    uint64_t grain_ns =
        reading->time_grain_ns ? reading->time_grain_ns : span_ns / MOST_INSTANTS + 1;
    for (;; grain_ns *= COARSENING) {
        add_up(profile, first_ns, grain_ns);
        if (profile->samples.count <= FIRST_ROWS_ALLOWED / 2 ||
            grain_ns > span_ns / FEWEST_INSTANTS / COARSENING)
            break;
    }
    reading->time_grain_ns = grain_ns;
    reading->rows_allowed = 2 * profile->samples.count;
}

void reading_add_sample(struct reading *reading, struct sample sample)
{
    profile_add_sample(reading->profile, sample);
    if (reading->profile->samples.count >= MAX(reading->rows_allowed, FIRST_ROWS_ALLOWED))
        make_room(reading);
}
