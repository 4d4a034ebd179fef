#include "analysis/hotspots.h"

#include <ctype.h>

#include "analysis/own_code.h"
#include "base/text.h"

#define MIN_SHARE 0.01    // of the whole, to be worth a look
#define MIN_OWN_WORK 0.25 // of a line's cost; with less, it only passes cost on
#define MIN_PARTNER 0.02  // of a line's cost; with less, the rest of its loop is not shown

enum {
    MAX_LOOP_LINES = 12,
    MAX_CANDIDATES = 64,
};

struct search {
    const struct analysis *analysis;
    frame_id *own_line;     // by frame: the frame that stands for its line, or NO_KEY in a library
    struct call_tree lines; // of the user's lines alone
    cost_vec costs;
};

static int costliest_first(const void *left, const void *right)
{
    const struct hotspot *a = left, *b = right;
    return a->cost != b->cost ? COMPARE(b->cost, a->cost) : COMPARE(a->line.frame, b->line.frame);
}

static void list_working_lines(const struct search *search, hotspot_vec *hotspots)
{
    for (frame_id line = 1; line < search->costs.count; line++) {
        struct cost cost = search->costs.items[line];
        if (cost.self > 0 && (double)cost.self >= MIN_OWN_WORK * (double)cost.total)
            VEC_PUSH(hotspots, (struct hotspot){.line = {line, cost.total}, .cost = cost.total});
    }
    VEC_SORT(hotspots, costliest_first);
    hotspots->count = MIN(hotspots->count, MAX_CANDIDATES);
}

static size_t indent_of(const char *text)
{
    return strspn(text, " \t");
}

static bool starts_loop(const char *text)
{
    text += indent_of(text);
    size_t word = 0;
    while (isalnum((unsigned char)text[word]) || text[word] == '_')
        word++;
    return (word == strlen("for") && text_starts_with(text, "for")) ||
           (word == strlen("while") && text_starts_with(text, "while"));
}

// Goes by indentation, which serves for every language.
static bool loop_holds(const struct profile *profile, frame_id head_id, frame_id body_id)
{
    const struct frame *head = &profile->frames.items[head_id];
    const struct frame *body = &profile->frames.items[body_id];
    if (head->function != body->function || head->file != body->file || body->line <= head->line ||
        body->line - head->line > MAX_LOOP_LINES)
        return false;
    const char *head_text = profile_source_line(profile, head->file, head->line);
    if (!head_text || !starts_loop(head_text))
        return false;
    for (uint32_t line = body->line; line > head->line; line--) {
        const char *text = profile_source_line(profile, head->file, line);
        if (!text)
            continue;
        const char *code = text + indent_of(text);
        if (*code && *code != '{' && indent_of(text) <= indent_of(head_text))
            return false;
    }
    return true;
}

// Takes the candidates costliest first, and leaves with no cost those that joined another.
static void join_loops(const struct profile *profile, hotspot_vec *hotspots)
{
    for (size_t i = 0; i < hotspots->count; i++) {
        struct hotspot *spot = &hotspots->items[i];
        for (size_t j = i + 1; j < hotspots->count && spot->cost && !spot->partner.frame; j++) {
            struct hotspot *other = &hotspots->items[j];
            if (other->cost && (loop_holds(profile, spot->line.frame, other->line.frame) ||
                                loop_holds(profile, other->line.frame, spot->line.frame))) {
                if ((double)other->cost >= MIN_PARTNER * (double)spot->cost)
                    spot->partner = other->line;
                other->cost = 0;
            }
        }
    }
}

// Under recursion a sample may have both lines of a loop, so their costs cannot just be added.
static void recount_loops(const struct search *search, hotspot_vec *hotspots)
{
    CLEANUP(free_p) uint32_t *groups = xcalloc(search->costs.count, sizeof *groups);
    VEC_EACH (spot, hotspots) {
        if (spot->partner.frame)
            groups[spot->line.frame] = groups[spot->partner.frame] = spot->line.frame;
    }
    CLEANUP(vec_deinit) cost_vec costs = {0};
    call_tree_costs_by_key(&search->lines, groups, &costs);
    VEC_EACH (spot, hotspots) {
        if (spot->partner.frame)
            spot->cost = cost_at(&costs, spot->line.frame).total;
    }
}

static void find_path(const struct search *search, struct hotspot *spot)
{
    const struct tree_node *nodes = search->lines.nodes.items;
    uint32_t best = TREE_ROOT;
    for (uint32_t i = 1; i < search->lines.nodes.count; i++) {
        if (nodes[i].key == spot->line.frame && (!best || nodes[i].total > nodes[best].total))
            best = i;
    }
    size_t depth = 0;
    for (uint32_t node = best; node != TREE_ROOT; node = nodes[node].parent)
        depth++;
    VEC_RESIZE(&spot->path, depth);
    for (uint32_t node = best; node != TREE_ROOT; node = nodes[node].parent)
        spot->path.items[--depth] = nodes[node].key;
}

static void find_library(const struct search *search, struct hotspot *spot)
{
    const struct call_tree *frames = &search->analysis->frames;
    CLEANUP(map_deinit) struct map callees = {0};
    uint64_t best = spot->line.cost / 2;
    for (uint32_t i = 1; i < frames->nodes.count; i++) {
        const struct tree_node *node = &frames->nodes.items[i];
        if (search->own_line[node->key] != NO_KEY ||
            search->own_line[frames->nodes.items[node->parent].key] != spot->line.frame)
            continue;
        function_id callee = analysis_node_function(search->analysis, i);
        if (name_is_placeholder(analysis_name(search->analysis, callee)))
            continue;
        uint64_t *cost = map_slot(&callees, callee);
        *cost += node->total;
        if (*cost > best) {
            best = *cost;
            spot->library = callee;
        }
    }
}

static frame_id *own_lines(const struct analysis *analysis)
{
    frame_id *lines = analysis_line_of_frame(analysis);
    CLEANUP(free_p) bool *own = own_code_frames(analysis->profile);
    for (frame_id frame = 0; frame < analysis->profile->frames.count; frame++) {
        if (!own[frame])
            lines[frame] = NO_KEY;
    }
    return lines;
}

void hotspots_find(const struct analysis *analysis, size_t limit, hotspot_vec *hotspots)
{
    struct search search = {.analysis = analysis, .own_line = own_lines(analysis)};
    call_tree_regroup(&analysis->frames, search.own_line, &search.lines);
    call_tree_costs_by_key(&search.lines, NULL, &search.costs);

    list_working_lines(&search, hotspots);
    join_loops(analysis->profile, hotspots);
    recount_loops(&search, hotspots);
    VEC_SORT(hotspots, costliest_first);
    hotspots->count = MIN(hotspots->count, limit);
    while (hotspots->count > 0 &&
           population_fraction(&analysis->population, VEC_LAST(hotspots).cost) < MIN_SHARE)
        hotspots->count--;
    VEC_EACH (spot, hotspots) {
        find_path(&search, spot);
        find_library(&search, spot);
    }

    free(search.own_line);
    call_tree_deinit(&search.lines);
    vec_deinit(&search.costs);
}

void hotspots_deinit(hotspot_vec *hotspots)
{
    VEC_EACH (spot, hotspots)
        vec_deinit(&spot->path);
    vec_deinit(hotspots);
}
