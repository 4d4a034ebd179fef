#include "report/flame_canvas.h"

#include "report/fit.h"
#include "report/markup.h"

#define CHARACTER_WIDTH 6.7 // of the 11 px monospaced font
#define MIN_BOX_WIDTH (0.0002 * GRAPH_WIDTH)
#define NOTABLE_BOX_WIDTH (0.01 * GRAPH_WIDTH)
#define BOX_GAP 0.5

enum {
    IMAGE_WIDTH = 1200,
    MARGIN = 12,
    GRAPH_WIDTH = IMAGE_WIDTH - 2 * MARGIN,
    HEADER_HEIGHT = 62,
    TITLE_BASELINE = 26,
    SUBTITLE_BASELINE = 46,
    ROW_HEIGHT = 17,
    TEXT_BASELINE = 12,
    TEXT_INSET = 3,
    SWATCH_SIZE = 10,
    ROWS_ALWAYS_SHOWN = 40,
    THIN_ROWS_SHOWN = 4,
    MIN_LABEL_COLUMNS = 3,
    MAX_TITLE_COLUMNS = 120,
    MAX_TOOLTIP_NAME_COLUMNS = 1000,
};

struct box {
    uint32_t node;
    uint32_t depth;
    double x;
    double width;
};

typedef VEC(struct box) box_vec;

static int by_name(const void *left, const void *right, void *names)
{
    const char *const *name = names;
    return strcmp(name[*(const uint32_t *)left], name[*(const uint32_t *)right]);
}

// In the order of names, so that two graphs of one program look alike.
static void sort_by_name(const struct flame_graph *graph)
{
    CLEANUP(free_p) uint32_t *keys = xcalloc(graph->name_count, sizeof *keys);
    CLEANUP(free_p) uint32_t *ranks = xcalloc(graph->name_count, sizeof *ranks);
    for (uint32_t key = 0; key < graph->name_count; key++)
        keys[key] = key;
    qsort_r(keys, graph->name_count, sizeof *keys, by_name, (void *)graph->names);
    for (uint32_t rank = 0; rank < graph->name_count; rank++)
        ranks[keys[rank]] = rank;
    call_tree_sort(graph->tree, ranks);
}

// Returns the depth of the highest box.
static uint32_t lay_out(const struct call_tree *tree, box_vec *boxes)
{
    double scale = GRAPH_WIDTH / (double)MAX(tree->nodes.items[TREE_ROOT].total, 1);
    CLEANUP(vec_deinit) VEC(double) next_x = {0}; // by depth
    VEC_RESIZE(&next_x, 2);
    VEC_PUSH(boxes, (struct box){.node = TREE_ROOT, .width = GRAPH_WIDTH});
    uint32_t max_depth = 0;
    for (struct tree_walk walk = {.tree = tree}; tree_walk_next(&walk);) {
        struct box box = {walk.node, walk.depth, next_x.items[walk.depth],
                          (double)tree->nodes.items[walk.node].total * scale};
        VEC_RESIZE(&next_x, walk.depth + 2);
        next_x.items[walk.depth] += box.width;
        next_x.items[walk.depth + 1] = box.x;
        walk.skip_children = box.width < MIN_BOX_WIDTH;
        if (!walk.skip_children) {
            VEC_PUSH(boxes, box);
            max_depth = MAX(max_depth, walk.depth);
        }
    }
    return max_depth;
}

// A few rare, deep stacks would push all that can be read off the screen.
static uint32_t useful_depth(const box_vec *boxes)
{
    uint32_t depth = 0;
    VEC_EACH (box, boxes) {
        if (box->width >= NOTABLE_BOX_WIDTH)
            depth = MAX(depth, box->depth);
    }
    return MAX(depth + THIN_ROWS_SHOWN, ROWS_ALWAYS_SHOWN);
}

static void write_name(const char *name, size_t columns, FILE *out)
{
    CLEANUP(buffer_deinit) struct buffer fitted = {0};
    buffer_append_fitted_name(&fitted, name, columns);
    markup_write(buffer_text(&fitted), out);
}

static void draw_box(const struct flame_graph *graph, const struct box *box, uint32_t max_depth,
                     FILE *out)
{
    uint32_t key = graph->tree->nodes.items[box->node].key;
    const char *name = box->node == TREE_ROOT ? "all" : graph->names[key];
    CLEANUP(buffer_deinit) struct buffer tooltip = {0};
    struct rgb colour = graph->describe(graph->context, box->node, &tooltip);
    double x = MARGIN + box->x;
    size_t y = HEADER_HEIGHT + (size_t)(max_depth - box->depth) * ROW_HEIGHT;

    fputs("<g><title>", out);
    write_name(name, MAX_TOOLTIP_NAME_COLUMNS, out);
    fputs(" (", out);
    markup_write(buffer_text(&tooltip), out);
    fprintf(out, ")</title><rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>",
            x, y, MAX(box->width - BOX_GAP, MIN_BOX_WIDTH), ROW_HEIGHT - 1, rgb_hex(colour).text);
    double columns = (box->width - 2 * TEXT_INSET) / CHARACTER_WIDTH;
    if (columns >= MIN_LABEL_COLUMNS) {
        fprintf(out, "<text x=\"%.1f\" y=\"%zu\">", x + TEXT_INSET, y + TEXT_BASELINE);
        write_name(name, (size_t)columns, out);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static void draw_legend(const struct flame_legend_entry *legend, FILE *out)
{
    const double spacing = 2 * SWATCH_SIZE + TEXT_INSET;
    double x = IMAGE_WIDTH - MARGIN + SWATCH_SIZE;
    for (const struct flame_legend_entry *entry = legend; entry->label; entry++)
        x -= spacing + CHARACTER_WIDTH * (double)text_columns(entry->label);
    for (const struct flame_legend_entry *entry = legend; entry->label; entry++) {
        fprintf(out, "<path d=\"M%.1f %dh%dv-%dh-%dz\" fill=\"%s\"/>", x, SUBTITLE_BASELINE + 1,
                SWATCH_SIZE, SWATCH_SIZE, SWATCH_SIZE, rgb_hex(entry->colour).text);
        fprintf(out, "<text class=\"note\" x=\"%.1f\" y=\"%d\">%s</text>\n",
                x + SWATCH_SIZE + TEXT_INSET, SUBTITLE_BASELINE, entry->label);
        x += spacing + CHARACTER_WIDTH * (double)text_columns(entry->label);
    }
}

static void draw_heading(const char *style, int baseline, const char *text, FILE *out)
{
    CLEANUP(buffer_deinit) struct buffer fitted = {0};
    buffer_append_fitted_text(&fitted, text, MAX_TITLE_COLUMNS);
    fprintf(out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", style, MARGIN, baseline);
    markup_write(buffer_text(&fitted), out);
    fputs("</text>\n", out);
}

void flame_graph_draw(const struct flame_graph *graph, FILE *out)
{
    sort_by_name(graph);
    CLEANUP(vec_deinit) box_vec boxes = {0};
    uint32_t full_depth = lay_out(graph->tree, &boxes);
    uint32_t max_depth = MIN(full_depth, useful_depth(&boxes));
    CLEANUP(free_p)
    char *subtitle = xasprintf("%s%s", graph->subtitle,
                               max_depth < full_depth ? "; thin towers are cut short" : "");
    size_t height = HEADER_HEIGHT + ((size_t)max_depth + 1) * ROW_HEIGHT + MARGIN;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
            "viewBox=\"0 0 %d %zu\">\n",
            IMAGE_WIDTH, height, IMAGE_WIDTH, height);
    fputs("<style>\n"
          "text { font: 11px 'DejaVu Sans Mono', Menlo, Consolas, monospace; fill: #1c1917 }\n"
          ".heading { font: bold 15px 'DejaVu Sans', Helvetica, Arial, sans-serif }\n"
          ".note { fill: #57534e }\n"
          "g:hover rect { stroke: #1c1917 }\n"
          "</style>\n"
          "<rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n",
          out);
    draw_heading("heading", TITLE_BASELINE, graph->title, out);
    draw_heading("note", SUBTITLE_BASELINE, subtitle, out);
    draw_legend(graph->legend, out);
    VEC_EACH (box, &boxes) {
        if (box->depth <= max_depth)
            draw_box(graph, box, max_depth, out);
    }
    fputs("</svg>\n", out);
}
