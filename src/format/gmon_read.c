/** gmon.out: a histogram of the program counter and counts of calls, both by address alone. */
#include <elf.h>

#include "base/clock.h"
#include "format/code_map.h"
#include "format/cost_graph.h"
#include "format/readers.h"
#include "profile/facts.h"
#include "profile/metric.h"

#define MAGIC "gmon"

enum {
    VERSION = 1,
    HEADER_SIZE = 20,
    DIMENSION_SIZE = 16,
    CODE_UNIT = 2, // the histogram's bounds are multiples of this many bytes
    MAX_UNITS_PER_BIN = 8,
    END_SLACK = 16, // the end of the code is rounded up
};

enum tag {
    TAG_HISTOGRAM,
    TAG_ARC,
    TAG_BLOCK_COUNTS,
};

/** A bin covers several addresses, which may lie in two functions or in padding. */
struct bin {
    location_id locations[MAX_UNITS_PER_BIN];
    uint32_t location_count;
    uint64_t cost;
};

struct call {
    location_id caller, callee; // 0 for a caller outside the program
    uint64_t count;
};

struct gmon {
    struct reading *reading;
    struct elf_file *elf;
    module_id module;
    size_t word_size;
    uint64_t bias; // older C libraries write run-time addresses for a PIE
    VEC(struct bin) bins;
    VEC(struct call) calls;
    struct cost_graph graph;
    struct map node_ends; // by function
};

static void gmon_deinit(struct gmon *gmon)
{
    elf_file_destroy(gmon->elf);
    vec_deinit(&gmon->bins);
    vec_deinit(&gmon->calls);
    cost_graph_deinit(&gmon->graph);
    map_deinit(&gmon->node_ends);
}

static bool is_code(const struct gmon *gmon, uint64_t address, uint64_t slack)
{
    size_t count;
    const struct elf_segment *segments = elf_file_segments(gmon->elf, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].executable &&
            address - segments[i].address.value < segments[i].file_size + slack)
            return true;
    return false;
}

static location_id location_at(struct gmon *gmon, uint64_t address)
{
    return profile_location_at(gmon->reading->profile, gmon->module, address - gmon->bias);
}

/** The histogram ends where the program's code does, which is the only sign of the right build. */
static struct error *check_bounds(struct gmon *gmon, uint64_t low, uint64_t high)
{
    size_t count;
    const struct elf_segment *segments = elf_file_segments(gmon->elf, &count);
    if (count && !is_code(gmon, high, END_SLACK))
        gmon->bias = low - segments[0].address.value;
    if (high <= low || !is_code(gmon, high - gmon->bias, END_SLACK) || gmon->bias % (4 * KIB))
        return error_hint(error_new(ERROR_USAGE,
                                    "it was not written by %s: their code differs in size",
                                    elf_file_path(gmon->elf)),
                          "give the very build that ran with --binary");
    const struct elf_section_header *sections = elf_file_section_headers(gmon->elf, &count);
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++)
        if (sections[i].flags & SHF_EXECINSTR)
            end = MAX(end, sections[i].address.value + sections[i].size);
    if (end && high - gmon->bias - end >= END_SLACK)
        profile_warn(gmon->reading->profile,
                     "%s covers less or more than the code of %s. If that has been built again "
                     "since it ran, the names are wrong.",
                     gmon->reading->name, elf_file_path(gmon->elf));
    return NULL;
}

static struct error *read_histogram(struct gmon *gmon, struct cursor *in)
{
    uint64_t low = cursor_uint(in, gmon->word_size), high = cursor_uint(in, gmon->word_size);
    uint32_t bin_count = cursor_u32(in), rate_hz = cursor_u32(in);
    cursor_take(in, DIMENSION_SIZE);
    struct cursor counts = cursor_slice(in, (uint64_t)bin_count * sizeof(uint16_t));
    if (in->failed)
        return NULL;
    TRY(check_bounds(gmon, low, high));
    if (!rate_hz || rate_hz > NS_PER_SECOND)
        return reading_error(gmon->reading, ERROR_CORRUPT, "the rate of %u Hz cannot be", rate_hz);
    gmon->graph.period = (long double)NS_PER_SECOND / rate_hz;
    long double units_per_bin = (long double)(high - low) / CODE_UNIT / MAX(bin_count, 1);
    for (uint32_t i = 0; i < bin_count; i++) {
        uint16_t count = cursor_u16(&counts);
        if (!count)
            continue;
        struct bin bin = {.cost = saturating_round(count * gmon->graph.period)};
        uint64_t first = (uint64_t)(units_per_bin * i), end = (uint64_t)(units_per_bin * (i + 1));
        uint64_t step = (end - first) / (MAX_UNITS_PER_BIN + 1) + 1;
        for (uint64_t unit = first;
             unit < MAX(end, first + 1) && bin.location_count < MAX_UNITS_PER_BIN; unit += step)
            bin.locations[bin.location_count++] = location_at(gmon, low + unit * CODE_UNIT);
        VEC_PUSH(&gmon->bins, bin);
        if (count == UINT16_MAX)
            profile_warn(gmon->reading->profile,
                         "%s: a counter overflowed, so some time is missing.", gmon->reading->name);
    }
    return NULL;
}

static void read_arc(struct gmon *gmon, struct cursor *in)
{
    uint64_t from = cursor_uint(in, gmon->word_size), to = cursor_uint(in, gmon->word_size);
    uint32_t count = cursor_u32(in);
    if (!in->failed)
        VEC_PUSH(&gmon->calls, {is_code(gmon, from - gmon->bias, 0) ? location_at(gmon, from) : 0,
                                location_at(gmon, to), count});
}

static struct error *read_records(struct gmon *gmon, struct cursor *in)
{
    while (cursor_left(in)) {
        gmon->reading->in->offset = in->offset; // for errors to state
        uint8_t tag = cursor_u8(in);
        if (tag == TAG_HISTOGRAM)
            TRY(read_histogram(gmon, in));
        else if (tag == TAG_ARC)
            read_arc(gmon, in);
        else if (tag == TAG_BLOCK_COUNTS)
            cursor_take(in, (uint64_t)cursor_u32(in) * 2 * gmon->word_size);
        else
            return reading_error(gmon->reading, ERROR_CORRUPT, "a record has the unknown tag %u",
                                 tag);
    }
    return in->failed ? reading_error(gmon->reading, ERROR_CORRUPT, "the file is cut short") : NULL;
}

/** Calls are counted between whole functions, so inlined code is charged to what holds it. */
static struct graph_place place_of(struct gmon *gmon, location_id location)
{
    struct profile *profile = gmon->reading->profile;
    if (!location)
        location = profile_location_named(profile, 0, FRAME_UNKNOWN_CALLER);
    frame_id frame = profile_location_frames(profile, location)[0];
    function_id function = profile->frames.items[frame].function;
    uint64_t *end = map_slot(&gmon->node_ends, function);
    if (!*end)
        *end = cost_graph_add_node(&gmon->graph, function) + 1;
    return (struct graph_place){(graph_node)*end - 1, frame};
}

static void drop_padding(const struct profile *profile, struct bin *bin)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < bin->location_count; i++)
        if (profile->locations.items[bin->locations[i]].frame_count)
            bin->locations[kept++] = bin->locations[i];
    bin->location_count = MAX(kept, 1);
}

static void fill_graph(struct gmon *gmon)
{
    struct profile *profile = gmon->reading->profile;
    metric_id metric = profile_metric(profile, METRIC_CPU, UNIT_NANOSECONDS, 0);
    name_module_from(gmon->reading, gmon->module, gmon->elf);
    VEC_EACH (bin, &gmon->bins)
        drop_padding(profile, bin);
    profile_name_the_rest(profile);
    VEC_EACH (bin, &gmon->bins) {
        for (uint32_t left = bin->location_count; left; left--) {
            uint64_t part = bin->cost / left;
            cost_graph_add_self(&gmon->graph, place_of(gmon, bin->locations[left - 1]), metric,
                                part);
            bin->cost -= part;
        }
    }
    VEC_EACH (call, &gmon->calls) {
        struct graph_place caller = place_of(gmon, call->caller);
        struct graph_arc arc = {caller.node, place_of(gmon, call->callee).node, caller.frame};
        cost_graph_add_calls(&gmon->graph, arc, call->count);
    }
}

static struct error *read_gmon(struct reading *reading)
{
    const char *binary = reading->options->binary;
    if (!binary || !reading->may_open_files)
        return error_hint(error_new(ERROR_USAGE, "a gmon.out file holds addresses but no names"),
                          "name the program that wrote it with --binary FILE");
    CLEANUP(gmon_deinit) struct gmon gmon = {reading, .graph = {reading, .lacks_costs = true}};
    TRY(error_wrap(elf_file_open(binary, &gmon.elf), "--binary"));
    gmon.word_size = elf_file_is_64_bit(gmon.elf) ? sizeof(uint64_t) : sizeof(uint32_t);
    gmon.module = reading_module(reading, span_of(binary), elf_file_build_id(gmon.elf));
    profile_set_fact(reading->profile, FACT_EXECUTABLE, binary);

    struct bytes all;
    TRY(stream_peek_all(reading->in, &all));
    struct cursor in = cursor_over(all.data, all.size);
    cursor_seek(&in, HEADER_SIZE);
    TRY(read_records(&gmon, &in));
    fill_graph(&gmon);
    return cost_graph_finish(&gmon.graph);
}

static bool detect_gmon(struct span head)
{
    struct cursor in = cursor_over(head.text, head.length);
    cursor_take(&in, strlen(MAGIC));
    return span_starts_with(head, MAGIC) && cursor_u32(&in) == VERSION;
}

const struct format_reader gmon_reader = {"gmon", detect_gmon, read_gmon};
