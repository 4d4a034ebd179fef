#include "analysis/comparison.h"

#include <math.h>

#include "base/text.h"
#include "profile/facts.h"

#define FALSE_ALARM_CHANCE 0.05

struct comparison *comparison_create(bool keep_stacks)
{
    struct comparison *comparison = xcalloc(1, sizeof *comparison);
    comparison->exact = true;
    comparison->keeps_stacks = keep_stacks;
    call_tree_init(&comparison->stacks);
    return comparison;
}

void comparison_destroy(struct comparison *comparison)
{
    if (!comparison)
        return;
    free((char *)comparison->metric.name);
    free((char *)comparison->metric.unit);
    warnings_deinit(&comparison->warnings);
    name_keys_deinit(&comparison->keys);
    vec_deinit(&comparison->self);
    vec_deinit(&comparison->total);
    call_tree_deinit(&comparison->stacks);
    vec_deinit(&comparison->stack_self);
    vec_deinit(&comparison->stack_total);
    free(comparison);
}

static struct error *agree_on_metric(struct comparison *comparison, const struct analysis *run)
{
    struct metric_view *metric = &comparison->metric;
    if (!metric->name)
        *metric = (struct metric_view){xstrdup(run->metric.name), xstrdup(run->metric.unit)};
    if (text_equal(metric->name, run->metric.name) && text_equal(metric->unit, run->metric.unit))
        return NULL;
    CLEANUP(vec_deinit) metric_view_vec views = {0};
    CLEANUP(buffer_deinit) struct buffer names = {0};
    profile_metric_views(run->profile, &views);
    VEC_EACH (view, &views)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", view->name);
    return error_hint(error_new(ERROR_USAGE, "it measures %s (%s), and the base %s (%s)",
                                run->metric.name, run->metric.unit, metric->name, metric->unit),
                      "choose with --metric one that both have; this profile has %s",
                      buffer_text(&names));
}

static void add_costs(series_vec *self, series_vec *total, enum side side,
                      const struct population *population, const cost_vec *costs)
{
    VEC_RESIZE(self, MAX(self->count, costs->count));
    VEC_RESIZE(total, self->count);
    for (size_t i = 0; i < costs->count; i++) {
        series_add(&self->items[i].sides[side], population, costs->items[i].self);
        series_add(&total->items[i].sides[side], population, costs->items[i].total);
    }
}

static void add_stacks(struct comparison *comparison, enum side side, const struct analysis *run,
                       const uint32_t *keys)
{
    struct call_tree *stacks = &comparison->stacks;
    CLEANUP(free_p) uint32_t *places = call_tree_add_paths(stacks, &run->frames, keys);
    CLEANUP(vec_deinit) cost_vec costs = {0};
    VEC_RESIZE(&costs, stacks->nodes.count);
    for (size_t i = 0; i < run->frames.nodes.count; i++)
        costs.items[places[i]].self += run->frames.nodes.items[i].self;
    for (size_t i = costs.count; i-- > 0;) {
        costs.items[i].total += costs.items[i].self;
        if (i != TREE_ROOT)
            costs.items[stacks->nodes.items[i].parent].total += costs.items[i].total;
    }
    add_costs(&comparison->stack_self, &comparison->stack_total, side, &run->population, &costs);
}

// The other runs of a side would say much the same, so the first speaks for them.
static void note_warnings(struct comparison *comparison, enum side side, const struct analysis *run)
{
    CLEANUP(warnings_deinit) warning_vec warnings = {0};
    if (comparison->runs[side] == 0)
        warnings_find(run, &warnings);
    VEC_EACH (warning, &warnings)
        VEC_PUSH(&comparison->warnings,
                 xasprintf("%s: %s", side == SIDE_BASE ? "Base" : "New", *warning));
}

struct error *comparison_add_run(struct comparison *comparison, enum side side,
                                 const struct analysis *run)
{
    TRY(agree_on_metric(comparison, run));
    note_warnings(comparison, side, run);
    comparison->runs[side]++;
    comparison->exact &= run->population.exact;
    comparison->stacks_estimated |= run->profile->stacks_estimated;
    comparison->samples[side] += run->population.samples;
    comparison->lost_samples[side] += profile_counter(run->profile, COUNTER_LOST);
    series_add(&comparison->whole.sides[side], &run->population, run->population.total);

    CLEANUP(free_p) uint32_t *keys = name_keys_of_frames(&comparison->keys, run->profile);
    CLEANUP(vec_deinit) cost_vec costs = {0};
    call_tree_costs_by_key(&run->frames, keys, &costs);
    add_costs(&comparison->self, &comparison->total, side, &run->population, &costs);
    if (comparison->keeps_stacks)
        add_stacks(comparison, side, run, keys);
    return NULL;
}

void comparison_finish(struct comparison *comparison, bool full_names)
{
    name_keys_finish(&comparison->keys, full_names);
}

struct verdict comparison_verdict(const struct comparison *comparison)
{
    struct verdict verdict = {.change = comparison_change(comparison, &comparison->whole)};
    verdict.ratio = verdict.change.mean[SIDE_NEW] / verdict.change.mean[SIDE_BASE];
    verdict.bounds = change_ratio_bounds(&verdict.change);
    verdict.significant = verdict.bounds.low > 1 || verdict.bounds.high < 1;
    return verdict;
}

static double pooled(const struct series_pair *pair)
{
    return pair->sides[SIDE_BASE].sum + pair->sides[SIDE_NEW].sum;
}

static double pooled_sum(const series_vec *list)
{
    double sum = 0;
    VEC_EACH (pair, list)
        sum += pooled(pair);
    return sum;
}

static int by_self_change(const void *left, const void *right)
{
    const struct change_row *a = left, *b = right;
    int order = COMPARE(fabs(change_amount(&b->self)), fabs(change_amount(&a->self)));
    if (order == 0)
        order = COMPARE(fabs(change_amount(&b->total)), fabs(change_amount(&a->total)));
    return order ? order : strcmp(a->full_name, b->full_name);
}

static int by_total_change(const void *left, const void *right)
{
    const struct change_row *a = left, *b = right;
    int order = COMPARE(fabs(change_amount(&b->total)), fabs(change_amount(&a->total)));
    return order ? order : by_self_change(a, b);
}

void comparison_rows(const struct comparison *comparison, enum cost_order order,
                     change_table *table)
{
    // Bonferroni's rule, weighted by cost: thousands of tiny functions do not blunt the test for
    // the few that matter. Self and total costs each get half of the chance.
    double self_chance = FALSE_ALARM_CHANCE / 2 / fmax(pooled_sum(&comparison->self), 1);
    double total_chance = FALSE_ALARM_CHANCE / 2 / fmax(pooled_sum(&comparison->total), 1);
    for (uint32_t key = 1; key < comparison->total.count; key++) {
        const struct series_pair *self = &comparison->self.items[key];
        const struct series_pair *total = &comparison->total.items[key];
        if (pooled(total) == 0)
            continue;
        struct change_row row = {.name = comparison->keys.names.items[key],
                                 .full_name = interner_text(&comparison->keys.full_names, key),
                                 .self = comparison_change(comparison, self),
                                 .total = comparison_change(comparison, total)};
        row.self_significant = change_exceeds_noise(&row.self, self_chance * pooled(self));
        row.total_significant = change_exceeds_noise(&row.total, total_chance * pooled(total));
        VEC_PUSH(table, row);
    }
    VEC_SORT(table, order == ORDER_BY_SELF ? by_self_change : by_total_change);
}
