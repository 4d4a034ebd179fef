#include "report/flame_svg.h"

#include <math.h>

#include "analysis/name_keys.h"
#include "report/flame_canvas.h"
#include "report/quantity.h"

// A change of fewer standard deviations than this is drawn as none.
#define NOISE_SIGMAS 2.0
#define FAINTEST_TINT 0.12

enum side {
    BASE,
    CHANGED,
    SIDE_COUNT,
};

static const struct rgb unchanged = {0xe7, 0xe5, 0xe4};
static const struct rgb grew = {0xf0, 0x6a, 0x5c};
static const struct rgb shrank = {0x5b, 0x9b, 0xe8};

struct flame_side {
    const struct analysis *analysis;
    double runs;
    double *costs; // by node, for one run: self at first, and then total
};

struct flame_diff {
    struct call_tree tree;
    struct name_keys keys;
    struct flame_side sides[SIDE_COUNT];
};

static void build_tree(struct flame_diff *diff)
{
    uint32_t *places[SIDE_COUNT];
    call_tree_init(&diff->tree);
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        const struct analysis *analysis = diff->sides[side].analysis;
        CLEANUP(free_p) uint32_t *keys = name_keys_of_frames(&diff->keys, analysis);
        places[side] = call_tree_add_paths(&diff->tree, &analysis->frames, keys);
    }
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        const struct call_tree *frames = &diff->sides[side].analysis->frames;
        double *costs = diff->sides[side].costs = xcalloc(diff->tree.nodes.count, sizeof *costs);
        for (size_t i = 0; i < frames->nodes.count; i++)
            costs[places[side][i]] += (double)frames->nodes.items[i].self / diff->sides[side].runs;
        free(places[side]);
    }
}

static void add_up(struct flame_diff *diff)
{
    // Widths are whole numbers on a scale of their own, since means of counts are fractions.
    const double full_width = 0x1p50;
    double *base = diff->sides[BASE].costs, *changed = diff->sides[CHANGED].costs;
    double whole = 0;
    for (size_t i = 0; i < diff->tree.nodes.count; i++)
        whole += fmax(base[i], changed[i]);
    for (uint32_t i = 0; i < diff->tree.nodes.count && whole > 0; i++)
        call_tree_charge(&diff->tree, i,
                         (uint64_t)(fmax(base[i], changed[i]) / whole * full_width));
    call_tree_finish(&diff->tree);
    for (size_t i = diff->tree.nodes.count - 1; i > TREE_ROOT; i--) {
        base[diff->tree.nodes.items[i].parent] += base[i];
        changed[diff->tree.nodes.items[i].parent] += changed[i];
    }
}

static double sampling_variance(const struct flame_side *side, uint32_t node)
{
    return population_variance(&side->analysis->population, side->costs[node]) / side->runs;
}

static struct rgb describe_change(const void *context, uint32_t node, struct buffer *tooltip)
{
    const struct flame_diff *diff = context;
    const struct metric_view *metric = &diff->sides[CHANGED].analysis->metric;
    double before = diff->sides[BASE].costs[node], after = diff->sides[CHANGED].costs[node];
    buffer_printf(tooltip, "%s → ", format_mean_cost(metric, before).text);
    buffer_append_amount(tooltip, metric, (uint64_t)round(after));
    buffer_printf(tooltip, ", %s", format_growth(before, after).text);

    double noise = sqrt(sampling_variance(&diff->sides[BASE], node) +
                        sampling_variance(&diff->sides[CHANGED], node));
    if (fabs(after - before) <= NOISE_SIGMAS * noise)
        return unchanged;
    double strength = fabs(after - before) / fmax(before, after);
    return rgb_mix(unchanged, after > before ? grew : shrank, fmax(strength, FAINTEST_TINT));
}

void flame_svg_write_diff(const struct analysis *base, size_t base_runs,
                          const struct analysis *changed, size_t changed_runs, FILE *out)
{
    struct flame_diff diff = {
        .sides = {{base, (double)base_runs}, {changed, (double)changed_runs}}};
    build_tree(&diff);
    add_up(&diff);
    name_keys_finish(&diff.keys, changed->full_names);

    const struct flame_legend_entry legend[] = {
        {"grew", grew}, {"within the noise", unchanged}, {"shrank", shrank}, {0}};
    CLEANUP(buffer_deinit) struct buffer subtitle = {0};
    describe_change(&diff, TREE_ROOT, &subtitle);
    buffer_append_text(&subtitle, ". A stack is as wide as the larger of its two costs.");
    const struct flame_graph graph = {
        .tree = &diff.tree,
        .names = diff.keys.names.items,
        .name_count = diff.keys.names.count,
        .title = "Differential flame graph",
        .subtitle = buffer_text(&subtitle),
        .legend = legend,
        .describe = describe_change,
        .context = &diff,
    };
    flame_graph_draw(&graph, out);

    call_tree_deinit(&diff.tree);
    name_keys_deinit(&diff.keys);
    free(diff.sides[BASE].costs);
    free(diff.sides[CHANGED].costs);
}
