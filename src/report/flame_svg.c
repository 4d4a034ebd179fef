#include "report/flame_svg.h"

#include "analysis/own_code.h"
#include "profile/facts.h"
#include "report/flame_canvas.h"
#include "report/overview.h"
#include "report/quantity.h"

enum code_kind {
    CODE_OWN,
    CODE_LIBRARY,
    CODE_KERNEL,
    CODE_UNKNOWN,
    CODE_KIND_COUNT,
};

// A function's name picks its colour between the two of its kind, so that neighbours differ.
static const struct rgb kind_colours[CODE_KIND_COUNT][2] = {
    [CODE_OWN] = {{0xf4, 0x8a, 0x54}, {0xfc, 0xb9, 0x62}},
    [CODE_LIBRARY] = {{0xe9, 0xcf, 0x6e}, {0xf5, 0xe7, 0xa4}},
    [CODE_KERNEL] = {{0x8f, 0xbc, 0xe6}, {0xb5, 0xd9, 0xf0}},
    [CODE_UNKNOWN] = {{0xd6, 0xd3, 0xd1}, {0xd6, 0xd3, 0xd1}},
};

struct flame {
    const struct analysis *analysis;
    struct call_tree tree; // by function
    bool *own;             // by function
    bool *called;          // by node: it was seen other than inlined
};

static enum code_kind kind_of(const struct flame *flame, function_id function)
{
    if (!function || name_is_placeholder(analysis_name(flame->analysis, function)))
        return CODE_UNKNOWN;
    if (profile_function_is_kernel(flame->analysis->profile, function))
        return CODE_KERNEL;
    return flame->own[function] ? CODE_OWN : CODE_LIBRARY;
}

static struct rgb describe_cost(const void *context, uint32_t index, struct buffer *tooltip)
{
    const struct flame *flame = context;
    const struct analysis *analysis = flame->analysis;
    const struct tree_node *node = &flame->tree.nodes.items[index];
    struct share share = population_share(&analysis->population, node->total);
    buffer_append_amount(tooltip, &analysis->metric, node->total);
    buffer_printf(tooltip, ", %s", format_percent(share.value).text);
    if (!share.exact && index != TREE_ROOT)
        buffer_printf(tooltip, "; 95%% interval %s", format_share_bounds(share).text);
    if (!flame->called[index])
        buffer_append_text(tooltip, "; inlined");

    const char *name = analysis_name(analysis, node->key);
    const struct rgb *colours = kind_colours[kind_of(flame, node->key)];
    return rgb_mix(colours[0], colours[1],
                   (double)hash_bytes(name, strlen(name)) / (double)UINT64_MAX);
}

static void build_flame(struct flame *flame)
{
    const struct analysis *analysis = flame->analysis;
    const struct profile *profile = analysis->profile;
    const struct call_tree *frames = &analysis->frames;
    CLEANUP(free_p) bool *own_frames = own_code_frames(profile);
    call_tree_init(&flame->tree);
    CLEANUP(free_p)
    uint32_t *places = call_tree_add_paths(&flame->tree, frames, analysis->function_of_frame.items);
    flame->own = xcalloc(profile->functions.count, sizeof *flame->own);
    flame->called = xcalloc(flame->tree.nodes.count, sizeof *flame->called);
    for (uint32_t i = 0; i < frames->nodes.count; i++) {
        frame_id frame = frames->nodes.items[i].key;
        call_tree_charge(&flame->tree, places[i], frames->nodes.items[i].self);
        flame->own[analysis_node_function(analysis, i)] |= own_frames[frame];
        flame->called[places[i]] |= !profile->frames.items[frame].inlined;
    }
    call_tree_finish(&flame->tree);
}

void flame_svg_write(const struct analysis *analysis, FILE *out)
{
    const struct flame_legend_entry legend[] = {{"your code", kind_colours[CODE_OWN][0]},
                                                {"libraries", kind_colours[CODE_LIBRARY][0]},
                                                {"kernel", kind_colours[CODE_KERNEL][0]},
                                                {0}};
    CLEANUP(buffer_deinit) struct buffer subtitle = {0};
    buffer_append_extent(&subtitle, analysis);
    buffer_append_brief_caveats(&subtitle, analysis);

    const char *command = profile_fact(analysis->profile, FACT_COMMAND);
    struct flame flame = {.analysis = analysis};
    build_flame(&flame);
    const struct flame_graph graph = {
        .tree = &flame.tree,
        .names = analysis->names.of_function.items,
        .name_count = analysis->names.of_function.count,
        .title = command && *command ? command : "Flame graph",
        .subtitle = buffer_text(&subtitle),
        .legend = legend,
        .describe = describe_cost,
        .context = &flame,
    };
    flame_graph_draw(&graph, out);
    call_tree_deinit(&flame.tree);
    free(flame.own);
    free(flame.called);
}
