#include "report/dot.h"

#include <math.h>

#include "profile/facts.h"
#include "report/fit.h"
#include "report/overview.h"
#include "report/palette.h"
#include "report/quantity.h"

#define FONT "Helvetica"
#define MIN_FONT_SIZE 11.0
#define FONT_GROWTH 13.0 // for a function with all of the self cost
#define MIN_PEN_WIDTH 0.7
#define PEN_GROWTH 5.0
#define FILL_STRENGTH 0.3 // of a node's colour, on white
#define LAYOUT_WEIGHT 50  // keeps costly edges short and straight

enum {
    MAX_LABEL_COLUMNS = 44,
    MAX_TITLE_COLUMNS = 110,
    MAX_TOOLTIP_COLUMNS = 500,
};

struct writer {
    const struct analysis *analysis;
    bool for_print;
    FILE *out;
};

// Graphviz reads entities and backslash codes even in quoted strings.
static void write_escaped(const char *printable, FILE *out)
{
    for (const char *at = printable; *at; at++) {
        if (*at == '&') {
            fputs("&amp;", out);
        } else {
            fputs(*at == '"' || *at == '\\' ? "\\" : "", out);
            fputc(*at, out);
        }
    }
}

static void write_name(const char *name, size_t columns, FILE *out)
{
    CLEANUP(buffer_deinit) struct buffer fitted = {0};
    buffer_append_fitted_name(&fitted, name, columns);
    write_escaped(buffer_text(&fitted), out);
}

static void write_title_line(const char *text, FILE *out)
{
    CLEANUP(buffer_deinit) struct buffer fitted = {0};
    buffer_append_fitted_text(&fitted, text, MAX_TITLE_COLUMNS);
    write_escaped(buffer_text(&fitted), out);
    fputs("\\l", out);
}

static struct rgb colour_of(const struct writer *writer, double share)
{
    static const struct rgb heat[] = {{0x9a, 0xa5, 0xb1},
                                      {0xd9, 0xa8, 0x2b},
                                      {0xe8, 0x74, 0x1c},
                                      {0xd6, 0x3b, 0x22},
                                      {0xb3, 0x16, 0x1b}};
    static const struct rgb greys[] = {{0xa0, 0xa0, 0xa0}, {0x20, 0x20, 0x20}};
    // The root spreads the many small shares over more of the scale.
    if (writer->for_print)
        return rgb_on_scale(greys, ARRAY_SIZE(greys), sqrt(share));
    return rgb_on_scale(heat, ARRAY_SIZE(heat), sqrt(share));
}

static void write_node_label(const struct writer *writer, const struct graph_node *node)
{
    const struct analysis *analysis = writer->analysis;
    const struct population *population = &analysis->population;
    uint64_t calls = analysis->calls.items[node->function];
    write_name(analysis_name(analysis, node->function), MAX_LABEL_COLUMNS, writer->out);
    fprintf(writer->out, "\\n%s",
            format_percent(population_fraction(population, node->cost.total)).text);
    if (node->cost.self)
        fprintf(writer->out, " (self %s)",
                format_percent(population_fraction(population, node->cost.self)).text);
    if (calls) {
        uint64_t total = analysis->functions.items[node->function].total;
        fprintf(writer->out, "\\n%s call%s", format_count(calls).text, calls == 1 ? "" : "s");
        if (!analysis_is_filtered(analysis))
            fprintf(writer->out, ", %s each",
                    format_cost_per_call(&analysis->metric, total, calls).text);
    }
}

static void write_tooltip_figures(const struct writer *writer, uint64_t cost)
{
    struct share share = population_share(&writer->analysis->population, cost);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_amount(&text, &writer->analysis->metric, cost);
    if (!share.exact)
        buffer_printf(&text, "; 95%% interval %s", format_share_bounds(share).text);
    write_name(buffer_text(&text), MAX_TOOLTIP_COLUMNS, writer->out);
}

static void write_node(const struct writer *writer, const struct graph_node *node)
{
    const struct analysis *analysis = writer->analysis;
    FILE *out = writer->out;
    if (!node->function) {
        fputs("  f0 [label=\"[pruned callers]\", style=\"rounded,dashed\"];\n", out);
        return;
    }
    const struct rgb white = {0xff, 0xff, 0xff};
    double self = population_fraction(&analysis->population, node->cost.self);
    struct rgb colour =
        colour_of(writer, population_fraction(&analysis->population, node->cost.total));
    fprintf(out, "  f%u [label=\"", node->function);
    write_node_label(writer, node);
    fputs("\", tooltip=\"", out);
    write_name(profile_function_name(analysis->profile, node->function), MAX_TOOLTIP_COLUMNS, out);
    fputs("\\n", out);
    write_tooltip_figures(writer, node->cost.total);
    fprintf(out, "\", color=\"%s\", fillcolor=\"%s\", fontsize=%.0f];\n", rgb_hex(colour).text,
            rgb_hex(rgb_mix(white, colour, FILL_STRENGTH)).text,
            MIN_FONT_SIZE + FONT_GROWTH * sqrt(self));
}

static void write_edge(const struct writer *writer, const struct call_edge *edge)
{
    FILE *out = writer->out;
    double share = population_fraction(&writer->analysis->population, edge->cost);
    fprintf(out, "  f%u -> f%u [label=\"  %s", edge->caller, edge->callee,
            format_percent(share).text);
    if (edge->calls)
        fprintf(out, "\\n  %s×", format_count(edge->calls).text);
    fprintf(out, "%s\", tooltip=\"", edge->inlined ? "\\n  inlined" : "");
    write_tooltip_figures(writer, edge->cost);
    fprintf(out, "\", color=\"%s\", penwidth=%.1f, weight=%.0f%s];\n",
            rgb_hex(colour_of(writer, share)).text, MIN_PEN_WIDTH + PEN_GROWTH * share,
            1 + LAYOUT_WEIGHT * share, edge->bridged ? ", style=dashed" : "");
}

static void write_preamble(const struct analysis *analysis, const struct call_graph *graph,
                           FILE *out)
{
    fputs("digraph profile {\n  graph [label=\"", out);
    const char *command = profile_fact(analysis->profile, FACT_COMMAND);
    if (command && *command)
        write_title_line(command, out);
    CLEANUP(buffer_deinit) struct buffer extent = {0};
    buffer_append_extent(&extent, analysis);
    buffer_append_brief_caveats(&extent, analysis);
    write_title_line(buffer_text(&extent), out);
    if (graph->pruned_nodes > 0)
        fprintf(out, "%s functions pruned; dashed edges pass through them\\l",
                format_count(graph->pruned_nodes).text);
    fputs(" \", labelloc=t, labeljust=l, fontname=\"" FONT "\", fontsize=12, tooltip=\" \",\n"
          "    nodesep=0.25, ranksep=0.3, pad=0.2];\n"
          "  node [shape=box, style=\"rounded,filled\", fontname=\"" FONT "\", fontsize=11,\n"
          "    fontcolor=\"#1c1917\", margin=\"0.14,0.06\", height=0.3];\n"
          "  edge [fontname=\"" FONT "\", fontsize=10, fontcolor=\"#57534e\", arrowsize=0.7];\n",
          out);
}

struct error *dot_write(const struct analysis *analysis, const struct graph_options *options,
                        FILE *out)
{
    CLEANUP(call_graph_deinit) struct call_graph graph = {0};
    TRY(call_graph_build(analysis, &options->limits, &graph));
    const struct writer writer = {analysis, options->for_print, out};
    write_preamble(analysis, &graph, out);
    VEC_EACH (node, &graph.nodes)
        write_node(&writer, node);
    VEC_EACH (edge, &graph.edges)
        write_edge(&writer, edge);
    fputs("}\n", out);
    return NULL;
}
