#include "cli/graph_options.h"

#include "base/text.h"

enum {
    MOST_NODES = 10000,
};

const struct cli_option call_graph_options[] = {
    {"node-share", 0, "PERCENT", "Prune functions with less than this of the total (0.5)"},
    {"edge-share", 0, "PERCENT", "Prune calls with less than this of the total (0.1)"},
    {"max-nodes", 0, "COUNT", "Keep at most this many functions (100)"},
    {"root", 0, "REGEX", "Show only what matching functions call"},
    {"leaf", 0, "REGEX", "Show only what leads to matching functions"},
    {"depth", 0, "LEVELS", "Show only this many levels of calls below the roots"},
    {"palette", 0, "NAME", "Colour by cost (heat), or use greys (print)", .choices = "heat|print"},
    {0},
};

struct error *graph_options_from_args(const struct args *args, struct graph_options *options)
{
    *options = (struct graph_options)DEFAULT_GRAPH_OPTIONS;
    struct graph_limits *limits = &options->limits;
    uint64_t max_nodes = limits->max_nodes, depth = limits->depth;
    TRY(args_percent(args, "node-share", &limits->node_share));
    TRY(args_percent(args, "edge-share", &limits->edge_share));
    TRY(args_number(args, "max-nodes", 1, MOST_NODES, &max_nodes));
    TRY(args_number(args, "depth", 1, UINT32_MAX, &depth));
    limits->max_nodes = max_nodes;
    limits->depth = (uint32_t)depth;
    limits->root = args_text(args, "root", NULL);
    limits->leaf = args_text(args, "leaf", NULL);
    options->for_print = text_equal(args_text(args, "palette", "heat"), "print");
    return NULL;
}
