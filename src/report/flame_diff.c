#include "report/flame_svg.h"

#include <math.h>

#include "report/flame_canvas.h"
#include "report/quantity.h"

#define NOISE_CHANCE 0.01 // a change that noise gives more often than this is drawn as none
#define FAINTEST_TINT 0.2

static const struct rgb unchanged = {0xe7, 0xe5, 0xe4};
static const struct rgb grew = {0xf0, 0x6a, 0x5c};
static const struct rgb shrank = {0x5b, 0x9b, 0xe8};

static double larger_self_cost(const struct comparison *comparison, size_t node)
{
    struct change change = comparison_change(comparison, &comparison->stack_self.items[node]);
    return fmax(change.mean[SIDE_BASE], change.mean[SIDE_NEW]);
}

// The comparison's stacks, node for node, with widths for costs.
static void build_widths(const struct comparison *comparison, struct call_tree *tree)
{
    // Widths are whole numbers on a scale of their own, since means of counts are fractions.
    const double full_width = 0x1p50;
    double whole = 0;
    VEC_RESIZE(&tree->nodes, comparison->stacks.nodes.count);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        whole += larger_self_cost(comparison, i);
        tree->nodes.items[i] = comparison->stacks.nodes.items[i];
    }
    for (uint32_t i = 0; i < tree->nodes.count && whole > 0; i++)
        call_tree_charge(tree, i, (uint64_t)(larger_self_cost(comparison, i) / whole * full_width));
    call_tree_finish(tree);
}

static struct rgb describe_change(const void *context, uint32_t node, struct buffer *tooltip)
{
    const struct comparison *comparison = context;
    struct change change = comparison_change(comparison, &comparison->stack_total.items[node]);
    double before = change.mean[SIDE_BASE], after = change.mean[SIDE_NEW];
    buffer_printf(tooltip, "%s → ", format_mean_cost(&comparison->metric, before).text);
    buffer_append_amount(tooltip, &comparison->metric, (uint64_t)round(after));
    buffer_printf(tooltip, ", %s", format_growth(before, after).text);
    if (!change_exceeds_noise(&change, NOISE_CHANCE))
        return unchanged;
    double strength = fabs(after - before) / fmax(before, after);
    return rgb_mix(unchanged, after > before ? grew : shrank, fmax(strength, FAINTEST_TINT));
}

void flame_svg_write_diff(const struct comparison *comparison, FILE *out)
{
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    build_widths(comparison, &tree);
    const struct flame_legend_entry legend[] = {
        {"grew", grew}, {"within the noise", unchanged}, {"shrank", shrank}, {0}};
    CLEANUP(buffer_deinit) struct buffer subtitle = {0};
    describe_change(comparison, TREE_ROOT, &subtitle);
    uint64_t lost = comparison->lost_samples[SIDE_BASE] + comparison->lost_samples[SIDE_NEW];
    if (lost)
        buffer_printf(&subtitle, "; %s samples lost", format_count(lost).text);
    buffer_append_text(&subtitle, "; a stack is as wide as its larger cost");
    const struct flame_graph graph = {
        .tree = &tree,
        .names = comparison->keys.names.items,
        .name_count = comparison->keys.names.count,
        .title = "Differential flame graph",
        .subtitle = buffer_text(&subtitle),
        .legend = legend,
        .describe = describe_change,
        .context = comparison,
    };
    flame_graph_draw(&graph, out);
}
