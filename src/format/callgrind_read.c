/** The callgrind format, with cachegrind's subset of it and the dialects of Xdebug and pprof. */
#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "format/callgrind.h"
#include "format/cost_graph.h"
#include "format/readers.h"
#include "profile/facts.h"
#include "profile/metric.h"

enum {
    MAX_POSITIONS = 3, // instr, bb and line
    NO_POSITION = MAX_POSITIONS,
};

enum name_kind {
    NAME_OBJECT,
    NAME_FILE,
    NAME_FUNCTION,
    NAME_KINDS,
};

/** What tells functions apart. Each has a node of the graph, at the same position. */
struct symbol {
    string_id name, object, file;
};

struct event {
    metric_id metric;
    uint64_t last_cost;
    uint64_t sum;
};

struct callgrind {
    struct reading *reading;
    struct cost_graph graph;
    struct map names[NAME_KINDS]; // by number
    VEC(struct symbol) symbols;
    struct hash_index symbol_index;
    struct map units; // by the name of an event
    VEC(struct event) events;

    size_t position_count, line_position;
    uint64_t positions[MAX_POSITIONS];
    struct symbol current, callee;
    string_id file; // of the lines that follow, which differs from the function's in inlined code
    bool in_function, in_call;
    graph_node node;
    uint64_t calls;

    bool has_creator, from_valgrind, has_no_counts, has_totals;
    uint64_t summary, negative_count;
};

static void callgrind_deinit(struct callgrind *callgrind)
{
    cost_graph_deinit(&callgrind->graph);
    for (size_t kind = 0; kind < NAME_KINDS; kind++)
        map_deinit(&callgrind->names[kind]);
    vec_deinit(&callgrind->symbols);
    hash_index_deinit(&callgrind->symbol_index);
    map_deinit(&callgrind->units);
    vec_deinit(&callgrind->events);
}

static bool parse_number(struct span word, uint64_t *number)
{
    long double real;
    if (span_starts_with(word, "0x"))
        return span_hex_to_u64(word, number);
    if (span_to_u64(word, number))
        return true;
    *number = 0;
    if (span_to_real(word, &real))
        *number = saturating_round(real);
    else
        return span_is(word, ".");
    return true;
}

/** A number, or "*", "+N" or "-N", which are relative to what `number` holds. */
static bool parse_relative(struct span word, uint64_t *number)
{
    uint64_t change;
    char sign = span_first(word);
    if (sign != '+' && sign != '-')
        return span_is(word, "*") || parse_number(word, number);
    if (!parse_number(span_between(word.text + 1, span_end(word)), &change))
        return false;
    *number = sign == '+' ? *number + change : *number - change;
    return true;
}

/** "(7) name" defines a number, and "(7)" uses it. */
static struct error *read_name(struct callgrind *callgrind, enum name_kind kind, struct span value,
                               string_id *name)
{
    struct reading *reading = callgrind->reading;
    struct span rest = value;
    uint64_t number = 0;
    bool is_numbered = span_take_prefix(&rest, "(") && span_contains(rest, ")") &&
                       span_to_u64(span_take_field(&rest, ')'), &number);
    if (is_numbered)
        value = span_trim(rest);
    const uint64_t *known = is_numbered ? map_find(&callgrind->names[kind], number) : NULL;
    if (is_numbered && !value.length && known) {
        *name = (string_id)*known;
        return NULL;
    }
    if (is_numbered && !value.length && kind == NAME_FUNCTION)
        return reading_error(reading, ERROR_CORRUPT, "function (%" PRIu64 ") has not been named",
                             number);
    *name = span_is(value, CALLGRIND_UNKNOWN) ? 0 : reading_string(reading, value);
    if (is_numbered)
        *map_slot(&callgrind->names[kind], number) = *name;
    return NULL;
}

static graph_node node_of(struct callgrind *callgrind, struct symbol symbol)
{
    graph_node node = VEC_INTERN(&callgrind->symbols, &callgrind->symbol_index, &symbol);
    if (node == callgrind->graph.functions.count)
        cost_graph_add_node(&callgrind->graph, 0);
    return node;
}

/** Valgrind calls the deeper levels of a recursion "f'2". They are nodes of the same function. */
static void define_function(struct callgrind *callgrind, graph_node node)
{
    struct reading *reading = callgrind->reading;
    struct symbol symbol = callgrind->symbols.items[node];
    struct span name = span_of(profile_text(reading->profile, symbol.name)), bare, digits;
    uint32_t level;
    if (span_split_last(name, "'", &bare, &digits) && span_to_u32(digits, &level))
        name = bare;
    struct span object = span_of(profile_text(reading->profile, symbol.object));
    struct function function = {.name = reading_string(reading, name),
                                .module = reading_module(reading, object, ""),
                                .file = symbol.file};
    callgrind->graph.functions.items[node] = reading_declared_function(reading, function);
}

static struct error *start_function(struct callgrind *callgrind, struct span value)
{
    TRY(read_name(callgrind, NAME_FUNCTION, value, &callgrind->current.name));
    callgrind->file = callgrind->current.file;
    callgrind->node = node_of(callgrind, callgrind->current);
    callgrind->in_function = true;
    callgrind->in_call = false;
    callgrind->callee = (struct symbol){0, UINT32_MAX, UINT32_MAX};
    if (!callgrind->graph.functions.items[callgrind->node])
        define_function(callgrind, callgrind->node);
    return NULL;
}

static uint32_t add_call(struct callgrind *callgrind, frame_id frame)
{
    struct symbol callee = callgrind->callee;
    if (callee.object == UINT32_MAX)
        callee.object = callgrind->current.object;
    if (callee.file == UINT32_MAX)
        callee.file = callgrind->file;
    callgrind->callee.object = callgrind->callee.file = UINT32_MAX;
    struct graph_arc arc = {callgrind->node, node_of(callgrind, callee), frame};
    return cost_graph_add_calls(&callgrind->graph, arc,
                                callgrind->has_no_counts ? 0 : callgrind->calls);
}

static bool read_costs(struct callgrind *callgrind, struct span line)
{
    VEC_EACH (event, &callgrind->events) {
        struct span word = span_take_word(&line);
        // The format has no relative costs. Xdebug's are negative where memory was freed.
        if (!word.length || (span_first(word) == '-' && callgrind->has_creator))
            event->last_cost = 0;
        if (word.length && !parse_relative(word, &event->last_cost))
            return false;
        if (event->last_cost > INT64_MAX && span_first(word) == '-') {
            event->last_cost = 0;
            callgrind->negative_count++;
        }
    }
    return true;
}

static void read_cost_line(struct callgrind *callgrind, struct span line)
{
    struct reading *reading = callgrind->reading;
    struct cost_graph *graph = &callgrind->graph;
    bool is_call = callgrind->in_call, is_valid = true;
    callgrind->in_call = false;
    for (size_t i = 0; is_valid && i < callgrind->position_count; i++)
        is_valid = parse_relative(span_take_word(&line), &callgrind->positions[i]);
    if (!is_valid || !read_costs(callgrind, line)) {
        reading_skip_line(reading, "its positions and costs are not numbers");
        return;
    }
    if (!callgrind->in_function || !callgrind->events.count) {
        reading_skip_line(reading, "it has costs before any `events:` or `fn=`");
        return;
    }
    size_t at = callgrind->line_position;
    uint64_t number = at == NO_POSITION ? 0 : callgrind->positions[at];
    frame_id frame = profile_frame(
        reading->profile, (struct frame){graph->functions.items[callgrind->node], callgrind->file,
                                         number <= UINT32_MAX ? (uint32_t)number : 0});
    uint32_t arc = is_call ? add_call(callgrind, frame) : 0;
    VEC_EACH (event, &callgrind->events) {
        if (is_call) {
            cost_graph_add_arc_cost(graph, arc, event->metric, event->last_cost);
        } else if (event->last_cost) {
            cost_graph_add_self(graph, (struct graph_place){callgrind->node, frame}, event->metric,
                                event->last_cost);
            event->sum += event->last_cost;
        }
    }
}

static struct error *read_assignment(struct callgrind *callgrind, struct span key,
                                     struct span value)
{
    string_id unused;
    if (span_is(key, "fn"))
        return start_function(callgrind, value);
    if (span_is(key, "ob"))
        return read_name(callgrind, NAME_OBJECT, value, &callgrind->current.object);
    if (span_is(key, "fl") || span_is(key, "fi") || span_is(key, "fe")) {
        TRY(read_name(callgrind, NAME_FILE, value, &callgrind->file));
        if (span_is(key, "fl"))
            callgrind->current.file = callgrind->file;
        return NULL;
    }
    if (span_is(key, "cob"))
        return read_name(callgrind, NAME_OBJECT, value, &callgrind->callee.object);
    if (span_is(key, "cfi") || span_is(key, "cfl"))
        return read_name(callgrind, NAME_FILE, value, &callgrind->callee.file);
    if (span_is(key, "cfn"))
        return read_name(callgrind, NAME_FUNCTION, value, &callgrind->callee.name);
    if (span_is(key, "jfi") || span_is(key, "jfn") || span_is(key, "frfn"))
        return read_name(callgrind, span_is(key, "jfi") ? NAME_FILE : NAME_FUNCTION, value,
                         &unused);
    if (span_is(key, "calls")) {
        // Skipping this line would turn the call's cost into the caller's own.
        callgrind->in_call = true;
        if (!parse_number(span_take_word(&value), &callgrind->calls))
            return reading_error(callgrind->reading, ERROR_CORRUPT,
                                 "the count of calls is no number");
    } else if (!span_is(key, "jump") && !span_is(key, "jcnd") && !span_is(key, "rec")) {
        reading_skip_line(callgrind->reading, "its key is not one of the format's");
    }
    return NULL;
}

static struct error *read_events(struct callgrind *callgrind, struct span names)
{
    struct profile *profile = callgrind->reading->profile;
    callgrind->events.count = 0;
    while (names.length) {
        string_id name = reading_string(callgrind->reading, span_take_word(&names));
        metric_id metric =
            profile_metric(profile, profile_text(profile, name), UNIT_COUNT, METRIC_EXACT);
        VEC_PUSH(&callgrind->events, {metric});
        if (MAX(profile->metrics.count, callgrind->events.count) > MAX_METRICS)
            return reading_error(callgrind->reading, ERROR_LIMIT,
                                 "more than the limit of %d events", MAX_METRICS);
    }
    return NULL;
}

/** "NAME : LONG NAME", which may end in a unit that Sonde knows. */
static void read_event_description(struct callgrind *callgrind, struct span value)
{
    struct reading *reading = callgrind->reading;
    string_id name = reading_string(reading, span_trim(span_take_field(&value, ':')));
    if (span_take_suffix(&value, "(" UNIT_NANOSECONDS ")"))
        *map_slot(&callgrind->units, name) = profile_string(reading->profile, UNIT_NANOSECONDS);
    else if (span_take_suffix(&value, "(" UNIT_BYTES ")"))
        *map_slot(&callgrind->units, name) = profile_string(reading->profile, UNIT_BYTES);
}

static struct error *read_positions(struct callgrind *callgrind, struct span names)
{
    callgrind->line_position = NO_POSITION;
    for (callgrind->position_count = 0; names.length; callgrind->position_count++) {
        if (callgrind->position_count == MAX_POSITIONS)
            return reading_error(callgrind->reading, ERROR_CORRUPT, "there are too many positions");
        if (span_is(span_take_word(&names), "line"))
            callgrind->line_position = callgrind->position_count;
    }
    return NULL;
}

static void check_total(struct callgrind *callgrind, uint64_t stated)
{
    uint64_t sum = callgrind->events.count ? callgrind->events.items[0].sum : 0;
    if (sum != stated)
        profile_warn(callgrind->reading->profile,
                     "%s states a total of %s, but its costs add up to %s. Was it cut short?",
                     callgrind->reading->name, format_count(stated).text, format_count(sum).text);
    VEC_EACH (event, &callgrind->events)
        event->sum = 0;
}

static struct error *read_header(struct callgrind *callgrind, struct span key, struct span value)
{
    struct profile *profile = callgrind->reading->profile;
    uint64_t total;
    if (span_is(key, "events"))
        return read_events(callgrind, value);
    if (span_is(key, "positions"))
        return read_positions(callgrind, value);
    if (span_is(key, "event")) {
        read_event_description(callgrind, value);
    } else if (span_is(key, "cmd")) {
        profile_set_fact(profile, FACT_COMMAND,
                         profile_text(profile, reading_string(callgrind->reading, value)));
    } else if (span_is(key, "creator")) {
        callgrind->has_creator = true;
        callgrind->from_valgrind = span_starts_with(value, "callgrind");
    } else if (span_is(key, "desc")) {
        callgrind->has_no_counts |= span_is(value, CALLGRIND_NO_COUNTS);
    } else if (span_is(key, "summary")) {
        callgrind->has_totals = !parse_number(span_take_word(&value), &callgrind->summary);
    } else if (span_is(key, "totals") && parse_number(span_take_word(&value), &total)) {
        callgrind->has_totals = true;
        check_total(callgrind, total);
    }
    return NULL;
}

/** Splits "key=value" or "key: value", and returns the separator; or NUL for any other line. */
static char split_key(struct span line, struct span *key, struct span *value)
{
    *key = (struct span){line.text, 0};
    while (key->length < line.length && isalpha((uint8_t)line.text[key->length]))
        key->length++;
    struct span rest = span_between(span_end(*key), span_end(line));
    if (!key->length || (span_first(rest) != '=' && span_first(rest) != ':'))
        return '\0';
    *value = span_trim(span_between(rest.text + 1, span_end(rest)));
    return span_first(rest);
}

static struct error *read_line(struct callgrind *callgrind, struct span line)
{
    struct span key, value;
    char separator = split_key(line, &key, &value);
    if (separator == '=')
        return read_assignment(callgrind, key, value);
    if (separator == ':')
        return read_header(callgrind, key, value);
    if (!line_is_filler(line) && !span_starts_with(line, "===="))
        read_cost_line(callgrind, line);
    return NULL;
}

/** A call may name its target with the file of inlined code, or with no object. */
static void resolve_callees(struct callgrind *callgrind)
{
    struct cost_graph *graph = &callgrind->graph;
    CLEANUP(map_deinit) struct map defined = {0};
    for (graph_node node = (graph_node)callgrind->symbols.count; node-- > 0;) {
        struct symbol symbol = callgrind->symbols.items[node];
        if (graph->functions.items[node]) {
            *map_slot(&defined, pair_key(symbol.name, symbol.object)) = node;
            *map_slot(&defined, pair_key(symbol.name, UINT32_MAX)) = node;
        }
    }
    VEC_EACH (arc, &graph->arcs) {
        if (graph->functions.items[arc->callee])
            continue;
        struct symbol symbol = callgrind->symbols.items[arc->callee];
        const uint64_t *node = map_find(&defined, pair_key(symbol.name, symbol.object));
        if (!node)
            node = map_find(&defined, pair_key(symbol.name, UINT32_MAX));
        if (node)
            arc->callee = (graph_node)*node;
        else
            define_function(callgrind, arc->callee);
    }
}

static struct error *read_callgrind(struct reading *reading)
{
    CLEANUP(callgrind_deinit)
    struct callgrind callgrind = {reading, {reading, .is_complete = true}, .position_count = 1};
    for (struct span line; reading_next_line(reading, &line);)
        TRY(read_line(&callgrind, line));
    if (callgrind.from_valgrind && !callgrind.has_totals && callgrind.summary)
        check_total(&callgrind, callgrind.summary);
    if (callgrind.negative_count)
        profile_warn(reading->profile, "%s: took %" PRIu64 " negative costs as 0.", reading->name,
                     callgrind.negative_count);
    VEC_EACH (metric, &reading->profile->metrics) {
        const uint64_t *unit = map_find(&callgrind.units, metric->name);
        metric->unit = unit ? (string_id)*unit : metric->unit;
    }
    resolve_callees(&callgrind);
    reading->line_number = 0;
    return cost_graph_finish(&callgrind.graph);
}

static bool detect_callgrind(struct span head)
{
    bool has_events = false;
    for (struct span line, key, value; head_next_line(&head, &line);) {
        if (span_is(line, "# callgrind format") || span_starts_with(line, "creator: callgrind"))
            return true;
        char separator = split_key(line, &key, &value);
        if (has_events && separator == '=' && span_is(key, "fn"))
            return true;
        has_events |= separator == ':' && span_is(key, "events");
    }
    return false;
}

const struct format_reader callgrind_reader = {"callgrind", detect_callgrind, read_callgrind};
