/**
 * gprof's report, and VTune's in the same style. An entry of the call graph is a function's line,
 * which starts with "[INDEX]", with its callers above it and its callees below. The flat profile
 * adds the functions that the graph leaves out. The prose between the tables is passed over.
 */
#include "base/clock.h"
#include "format/cost_graph.h"
#include "format/readers.h"
#include "profile/metric.h"

#define MAX_COLUMNS 6

/** The numbers that start a line, and the name and the index that end it. */
struct row {
    long double reals[MAX_COLUMNS];
    size_t real_count;
    uint64_t calls;
    struct span name;
    uint32_t index;
    bool has_index;
};

struct listed_arc {
    graph_node caller, callee;
    uint64_t calls;
    long double cost;
    bool from_caller; // it was listed below its caller, and not above its callee
};

struct listed_function {
    function_id function;
    long double self;
    uint64_t calls;
};

struct gprof {
    struct reading *reading;
    struct cost_graph graph;
    enum {
        IN_PROSE,
        IN_FLAT_PROFILE,
        IN_CALL_GRAPH
    } section;
    bool is_vtune;
    bool in_cycles; // and not in seconds, as some embedded ports have it
    long double scale;

    struct map node_ends; // by index
    struct map listed;    // by function: those that the call graph has an entry for
    VEC(struct listed_function) flat;
    VEC(struct listed_arc) arcs;
    size_t entry_start; // in `arcs`: the callers that wait for their function's line
    bool has_function;  // the entry's own line has been read
    bool is_cycle;      // and it is a cycle as a whole, which repeats its members
    graph_node node;
};

static void gprof_deinit(struct gprof *gprof)
{
    cost_graph_deinit(&gprof->graph);
    map_deinit(&gprof->node_ends);
    map_deinit(&gprof->listed);
    vec_deinit(&gprof->flat);
    vec_deinit(&gprof->arcs);
}

static bool parse_index(struct span word, uint32_t *index)
{
    return ((span_take_prefix(&word, "[") && span_take_suffix(&word, "]")) ||
            (span_take_prefix(&word, "(") && span_take_suffix(&word, ")"))) &&
           span_to_u32(word, index);
}

/** A time or a share. It always has a fraction, perhaps after a comma. */
static bool parse_real(struct span word, long double *real)
{
    bool is_negative = span_take_prefix(&word, "-");
    uint64_t billionths;
    if (!span_take_suffix(&word, "%"))
        span_take_suffix(&word, "s");
    if (span_is(word, "nan") || span_is(word, "inf"))
        billionths = 0;
    else if (!(span_contains(word, ".") || span_contains(word, ",")) ||
             !span_seconds_to_ns(word, &billionths))
        return false;
    *real = is_negative ? 0 : (long double)billionths / NS_PER_SECOND;
    return true;
}

/** "3", "3/7" of all calls, or "3+7" with the recursive ones. */
static bool parse_calls(struct span word, uint64_t *calls)
{
    struct span rest = span_of("0");
    uint64_t others;
    if (!span_split(word, "/", &word, &rest))
        span_split(word, "+", &word, &rest);
    return span_to_u64(rest, &others) && span_to_u64(word, calls);
}

static struct row parse_row(struct span line, bool has_calls)
{
    struct row row = {0};
    struct span rest = line, member;
    row.has_index = parse_index(span_take_last_word(&rest), &row.index);
    line = row.has_index ? rest : line;
    for (rest = line; row.real_count < MAX_COLUMNS; line = rest) {
        struct span word = span_take_word(&rest);
        uint64_t whole;
        if (!rest.length)
            break;
        if (parse_real(word, &row.reals[row.real_count]))
            row.real_count++;
        else if (!has_calls && span_to_u64(word, &whole))
            row.reals[row.real_count++] = whole;
        else if (!has_calls || !parse_calls(word, &row.calls))
            break;
    }
    row.name = line;
    if (span_last(line) == '>' && span_split_last(line, "<cycle ", &line, &member) && line.length)
        row.name = span_trim(line);
    return row;
}

static function_id function_named(struct gprof *gprof, struct span name)
{
    bool is_unknown = span_is(name, "<spontaneous>");
    return reading_function(gprof->reading, is_unknown ? span_of(FRAME_UNKNOWN_CALLER) : name, 0);
}

static graph_node node_of(struct gprof *gprof, const struct row *row)
{
    uint64_t *end = map_slot(&gprof->node_ends, row->index);
    if (!*end)
        *end = cost_graph_add_node(&gprof->graph, function_named(gprof, row->name)) + 1;
    return (graph_node)*end - 1;
}

static frame_id frame_of(struct gprof *gprof, graph_node node)
{
    return profile_frame(gprof->reading->profile,
                         (struct frame){gprof->graph.functions.items[node]});
}

static void add_self(struct gprof *gprof, graph_node node, long double self)
{
    cost_graph_add_self(&gprof->graph, (struct graph_place){node, frame_of(gprof, node)}, 0,
                        saturating_round(self * gprof->scale));
}

static void end_entry(struct gprof *gprof)
{
    if (!gprof->has_function)
        gprof->arcs.count = gprof->entry_start;
    gprof->entry_start = gprof->arcs.count;
    gprof->has_function = false;
}

static void read_function_line(struct gprof *gprof, const struct row *row)
{
    enum {
        SHARE,
        SELF
    };
    if (gprof->has_function)
        end_entry(gprof);
    gprof->has_function = true;
    gprof->is_cycle = span_starts_with(row->name, "<cycle ");
    if (gprof->is_cycle) {
        gprof->arcs.count = gprof->entry_start;
        return;
    }
    gprof->node = node_of(gprof, row);
    *map_slot(&gprof->listed, gprof->graph.functions.items[gprof->node]) = true;
    add_self(gprof, gprof->node, row->reals[SELF]);
    for (size_t i = gprof->entry_start; i < gprof->arcs.count; i++)
        gprof->arcs.items[i].callee = gprof->node;
}

static void read_graph_line(struct gprof *gprof, struct span line)
{
    struct span rest = line;
    struct span first = span_take_word(&rest);
    uint32_t index = 0;
    // gprof cuts this column to six characters, so from "[10000]" on it has no closing bracket.
    bool is_function =
        parse_index(first, &index) || (span_take_prefix(&first, "[") && span_to_u32(first, &index));
    struct row row = parse_row(is_function ? rest : line, !gprof->is_vtune);
    if (is_function && row.real_count >= 3) {
        row.index = row.has_index ? row.index : index;
        read_function_line(gprof, &row);
    } else if (is_function || !row.has_index) {
        if (is_function || is_digit(span_first(line)))
            reading_skip_line(gprof->reading, "it is not a whole row of the call graph");
    } else if (!(gprof->has_function && gprof->is_cycle) &&
               !span_starts_with(row.name, "<cycle ") &&
               (row.real_count || row.calls || gprof->is_vtune)) {
        graph_node other = node_of(gprof, &row);
        VEC_PUSH(&gprof->arcs, {gprof->has_function ? gprof->node : other, other, row.calls,
                                row.reals[0] + row.reals[1], gprof->has_function});
    }
}

static void read_flat_line(struct gprof *gprof, struct span line)
{
    enum {
        SHARE,
        CUMULATIVE,
        SELF
    };
    struct row row = parse_row(line, true);
    if (row.real_count > SELF)
        VEC_PUSH(&gprof->flat, {function_named(gprof, row.name), row.reals[SELF], row.calls});
    else if (is_digit(span_first(line)))
        reading_skip_line(gprof->reading, "it is not a whole row of the flat profile");
}

static bool is_flat_heading(struct span line)
{
    return (span_first(line) == '%' && span_contains(line, "cumulative") &&
            span_contains(line, "self")) ||
           span_is(line, "Flat profile:");
}

static bool is_graph_heading(struct span line)
{
    struct span first = span_take_word(&line);
    return (span_is(first, "index") || span_is(first, "Index")) && span_first(line) == '%' &&
           (span_contains(line, "self") || span_contains(line, "Self"));
}

/** What follows the call graph: gprof's list of functions, or VTune's. */
static bool is_index_heading(struct span line)
{
    return span_is(span_take_word(&line), "Index") &&
           (span_starts_with(line, "by function") || span_is(line, "Function"));
}

/** Reads "Each sample counts as 0.01 seconds.", or the "(K)" of a column of cycles. */
static void read_unit(struct gprof *gprof, struct span line)
{
    static const char *const prefixes[] = {"(K)", "(M)", "(G)"};
    enum {
        THOUSAND = 1000
    };
    long double scale = 1, period;
    struct span rest = line;
    if (span_take_prefix(&rest, "Each sample counts as ")) {
        struct span number = span_take_word(&rest);
        if (span_starts_with(rest, "seconds") &&
            (parse_real(number, &period) || span_to_real(number, &period)))
            gprof->graph.period = period * NS_PER_SECOND >= 1 ? period * NS_PER_SECOND : 0;
    }
    if (span_first(line) == '%' && span_contains(line, "cycles") && span_contains(line, "calls")) {
        gprof->in_cycles = true;
        gprof->scale = 1;
    }
    for (size_t i = 0; gprof->in_cycles && i < ARRAY_SIZE(prefixes); i++) {
        scale *= THOUSAND;
        if (span_starts_with(line, prefixes[i]))
            gprof->scale = scale;
    }
}

static void read_line(struct gprof *gprof, struct span line)
{
    read_unit(gprof, line);
    if (is_graph_heading(line)) {
        gprof->section = IN_CALL_GRAPH;
        gprof->is_vtune = span_first(line) == 'I';
    } else if (is_flat_heading(line)) {
        gprof->section = IN_FLAT_PROFILE;
    } else if (is_index_heading(line) || span_starts_with(line, "Call graph")) {
        gprof->section = IN_PROSE;
    } else if (span_starts_with(line, "---") ||
               (!line.length && gprof->is_vtune && gprof->has_function)) {
        end_entry(gprof);
    } else if (line_is_filler(line)) {
        return;
    } else if (gprof->section == IN_CALL_GRAPH) {
        read_graph_line(gprof, line);
    } else if (gprof->section == IN_FLAT_PROFILE) {
        read_flat_line(gprof, line);
    }
}

/** Most arcs are listed twice, and some only once, where the report was filtered. */
static void add_arcs(struct gprof *gprof)
{
    CLEANUP(map_deinit) struct map from_callers = {0};
    VEC_EACH (arc, &gprof->arcs)
        if (arc->from_caller)
            *map_slot(&from_callers, pair_key(arc->caller, arc->callee)) = true;
    VEC_EACH (arc, &gprof->arcs) {
        if (!arc->from_caller && map_find(&from_callers, pair_key(arc->caller, arc->callee)))
            continue;
        struct graph_arc ends = {arc->caller, arc->callee, frame_of(gprof, arc->caller)};
        cost_graph_add_arc_cost(&gprof->graph,
                                cost_graph_add_calls(&gprof->graph, ends, arc->calls), 0,
                                saturating_round(arc->cost * gprof->scale));
    }
}

static void add_unlisted_functions(struct gprof *gprof)
{
    struct cost_graph *graph = &gprof->graph;
    CLEANUP(map_deinit) struct map named = {0};
    for (graph_node node = 0; node < graph->functions.count; node++)
        *map_slot(&named, graph->functions.items[node]) = node;
    graph_node unknown =
        cost_graph_add_node(graph, function_named(gprof, span_of(FRAME_UNKNOWN_CALLER)));
    VEC_EACH (row, &gprof->flat) {
        if (map_find(&gprof->listed, row->function))
            continue;
        const uint64_t *known = map_find(&named, row->function);
        graph_node node = known ? (graph_node)*known : cost_graph_add_node(graph, row->function);
        add_self(gprof, node, row->self);
        if (!known && row->calls)
            cost_graph_add_calls(graph, (struct graph_arc){unknown, node, frame_of(gprof, unknown)},
                                 row->calls);
    }
}

static struct error *read_gprof(struct reading *reading)
{
    CLEANUP(gprof_deinit) struct gprof gprof = {reading, {reading}, .scale = NS_PER_SECOND};
    for (struct span line; reading_next_line(reading, &line);)
        read_line(&gprof, line);
    end_entry(&gprof);
    add_arcs(&gprof);
    add_unlisted_functions(&gprof);
    profile_metric(reading->profile, gprof.in_cycles ? "cycles" : METRIC_CPU,
                   gprof.in_cycles ? UNIT_COUNT : UNIT_NANOSECONDS,
                   gprof.graph.period > 0 ? 0 : METRIC_EXACT);
    return cost_graph_finish(&gprof.graph);
}

static bool detect_gprof(struct span head)
{
    for (struct span line; head_next_line(&head, &line);)
        if (is_flat_heading(line) || is_graph_heading(line))
            return true;
    return false;
}

const struct format_reader gprof_reader = {"gprof", detect_gprof, read_gprof, .is_pasted = true};
