#include "report/html_columns.h"

#include "base/text.h"

enum {
    MAX_SLOTS = 600,
    // Fewer slots leave fewer rows, which keeps a long recording within what a browser can hold.
    MANY_SAMPLES = 2000000,
    MAX_SLOTS_OF_MANY = 100,
    // With fewer, a busy thread's track would flicker.
    MIN_PERIODS_IN_SLOT = 4,
    DECADE = 10,
};

struct row {
    uint32_t stack;
    uint32_t thread;
    uint32_t labels;
    uint32_t slot;
    uint32_t span;
    uint64_t count;
    uint64_t weight;
};

typedef VEC(struct row) row_vec;

static bool metric_is(const struct profile *profile, metric_id metric, const char *name)
{
    return text_equal(profile_text(profile, profile->metrics.items[metric].name), name);
}

// 0 when no sample has a time.
static uint64_t last_instant_ns(const struct profile *profile)
{
    uint64_t last = 0;
    VEC_EACH (sample, &profile->samples)
        last = MAX(last, sample->time_ns);
    VEC_EACH (point, &profile->gauges)
        last = MAX(last, point->time_ns);
    return last ? MIN(MAX(last, profile->duration_ns), (uint64_t)INT64_MAX) : 0;
}

static uint64_t mean_period_ns(const struct profile *profile)
{
    for (metric_id id = 0; id < profile->metrics.count; id++) {
        if (!metric_is(profile, id, METRIC_CPU))
            continue;
        struct metric_view cpu = {.first = id, .second = id};
        struct metric_total total = profile_total(profile, &cpu);
        return total.value / MAX(total.count, 1);
    }
    return 0;
}

// The least of 1, 2, 5, 10, 20 and so on that reaches `wanted`, which must leave room to grow.
static uint64_t round_up(uint64_t wanted)
{
    static const uint64_t factors[] = {1, 2, 5};
    for (uint64_t power = 1;; power *= DECADE) {
        for (size_t i = 0; i < ARRAY_SIZE(factors); i++) {
            if (factors[i] * power >= wanted)
                return factors[i] * power;
        }
    }
}

struct html_slots html_choose_slots(const struct html_tables *tables)
{
    const struct profile *shown = tables->sides[SIDE_SHOWN].profile;
    uint64_t end = last_instant_ns(shown);
    if (end == 0)
        return (struct html_slots){0};
    uint64_t most = shown->samples.count > MANY_SAMPLES ? MAX_SLOTS_OF_MANY : MAX_SLOTS;
    uint64_t period = MIN(mean_period_ns(shown), end / DECADE / MIN_PERIODS_IN_SLOT);
    uint64_t length = round_up(MAX(end / most + 1, period * MIN_PERIODS_IN_SLOT));
    return (struct html_slots){.length_ns = length, .count = (uint32_t)(end / length + 1)};
}

// Cuts a wait into its part in the first slot, the slots that it fills, and the rest.
static void add_wait(row_vec *rows, struct row row, uint64_t start_ns, struct html_slots slots)
{
    uint64_t left = row.weight;
    uint32_t slots_after = slots.count - 1 - row.slot;
    if (slots_after > 0)
        row.weight = MIN(left, slots.length_ns - start_ns % slots.length_ns);
    VEC_PUSH(rows, row);
    left -= row.weight;
    if (left == 0)
        return;
    row.count = 0;
    row.slot++;
    row.span = (uint32_t)MIN(left / slots.length_ns, slots_after - 1);
    row.weight = row.span * slots.length_ns;
    if (row.span > 0)
        VEC_PUSH(rows, row);
    row.slot += row.span;
    row.span = 1;
    row.weight = left - row.weight;
    if (row.weight > 0)
        VEC_PUSH(rows, row);
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = COMPARE(pair_key(a->stack, a->thread), pair_key(b->stack, b->thread));
    order = order ? order : COMPARE(a->labels, b->labels);
    return order ? order : COMPARE(pair_key(a->slot, a->span), pair_key(b->slot, b->span));
}

static void sum_equal_rows(row_vec *rows)
{
    VEC_SORT(rows, compare_rows);
    size_t kept = 0;
    VEC_EACH (row, rows) {
        if (kept > 0 && compare_rows(&rows->items[kept - 1], row) == 0) {
            rows->items[kept - 1].count += row->count;
            rows->items[kept - 1].weight += row->weight;
        } else {
            rows->items[kept++] = *row;
        }
    }
    rows->count = kept;
}

static void collect_rows(const struct html_side *side, metric_id metric, struct html_slots slots,
                         row_vec *rows)
{
    bool waits = slots.count > 0 && metric_is(side->profile, metric, METRIC_OFF_CPU);
    VEC_EACH (sample, &side->profile->samples) {
        if (sample->metric != metric)
            continue;
        struct row row = {
            .stack = side->stacks.items[sample->stack],
            .thread = side->threads.items[sample->thread],
            .labels = side->labels.items[sample->labels],
            .slot = slots.count ? (uint32_t)(sample->time_ns / slots.length_ns) : 0,
            .span = 1,
            .count = sample->count,
            .weight = sample->weight,
        };
        if (waits)
            add_wait(rows, row, sample->time_ns, slots);
        else
            VEC_PUSH(rows, row);
    }
    sum_equal_rows(rows);
}

#define APPEND_COLUMN(out, vec, field)                \
    do {                                              \
        VEC_EACH (item_, vec)                         \
            buffer_append_uleb128(out, item_->field); \
    } while (0)

static void append_series(const struct html_side *side, metric_id metric, struct html_slots slots,
                          struct buffer *out)
{
    CLEANUP(vec_deinit) row_vec rows = {0};
    collect_rows(side, metric, slots, &rows);
    buffer_append_uleb128(out, rows.count);
    uint32_t previous = 0;
    VEC_EACH (row, &rows) {
        buffer_append_uleb128(out, row->stack - previous);
        previous = row->stack;
    }
    APPEND_COLUMN(out, &rows, thread);
    APPEND_COLUMN(out, &rows, labels);
    APPEND_COLUMN(out, &rows, slot);
    APPEND_COLUMN(out, &rows, span);
    APPEND_COLUMN(out, &rows, count);
    APPEND_COLUMN(out, &rows, weight);
}

void html_append_columns(const struct html_tables *tables, struct html_slots slots,
                         struct buffer *out)
{
    buffer_append_uleb128(out, tables->frames.count);
    APPEND_COLUMN(out, &tables->frames, function);
    APPEND_COLUMN(out, &tables->frames, file);
    APPEND_COLUMN(out, &tables->frames, line);
    APPEND_COLUMN(out, &tables->frames, inlined);

    buffer_append_uleb128(out, tables->stacks.count);
    APPEND_COLUMN(out, &tables->stacks, parent_distance);
    APPEND_COLUMN(out, &tables->stacks, frame);

    size_t series_count = 0;
    for (size_t side = 0; side < tables->side_count; side++)
        series_count += tables->sides[side].profile->metrics.count;
    buffer_append_uleb128(out, series_count);
    for (size_t side = 0; side < tables->side_count; side++) {
        // Two runs have no common clock, so the base has no times.
        struct html_slots side_slots = side == SIDE_SHOWN ? slots : (struct html_slots){0};
        for (metric_id metric = 0; metric < tables->sides[side].profile->metrics.count; metric++)
            append_series(&tables->sides[side], metric, side_slots, out);
    }
}
