/** Writes the callgrind format: self costs by line, and calls with their inclusive costs. */
#include <inttypes.h>

#include "base/text.h"
#include "format/callgrind.h"
#include "format/writing.h"

/** A line's own cost, or with a callee, a call from it. */
struct site {
    function_id function; // 0 stands for FRAME_UNKNOWN_CALLER
    string_id file;
    uint32_t line;
    function_id callee;
};

struct callgrind {
    const struct profile *profile;
    FILE *out;
    metric_view_vec events;
    VEC(struct site) sites;
    struct hash_index site_index;
    u64_vec costs;            // by site and event
    u64_vec calls;            // by site
    struct map counted_sites; // by caller and callee: one whose calls are known
    u32_vec files;            // by function
    u64_vec last_rows;        // by function: the last row whose stack had it, plus one
    struct map named_objects, named_files, named_functions;
};

static void callgrind_deinit(struct callgrind *callgrind)
{
    vec_deinit(&callgrind->events);
    vec_deinit(&callgrind->sites);
    hash_index_deinit(&callgrind->site_index);
    vec_deinit(&callgrind->costs);
    vec_deinit(&callgrind->calls);
    map_deinit(&callgrind->counted_sites);
    vec_deinit(&callgrind->files);
    vec_deinit(&callgrind->last_rows);
    map_deinit(&callgrind->named_objects);
    map_deinit(&callgrind->named_files);
    map_deinit(&callgrind->named_functions);
}

static uint32_t site_at(struct callgrind *callgrind, frame_id id, function_id callee)
{
    const struct frame *frame = &callgrind->profile->frames.items[id];
    uint32_t *home = &callgrind->files.items[frame->function];
    if (!*home)
        *home = frame->file;
    struct site site = {frame->function, frame->file, frame->line, callee};
    uint32_t position = VEC_INTERN(&callgrind->sites, &callgrind->site_index, &site);
    VEC_RESIZE(&callgrind->calls, callgrind->sites.count);
    VEC_RESIZE(&callgrind->costs, callgrind->sites.count * callgrind->events.count);
    return position;
}

static void add_cost(struct callgrind *callgrind, uint32_t site, const struct sample *sample)
{
    uint64_t *costs = callgrind->costs.items + site * callgrind->events.count;
    VEC_EACH (event, &callgrind->events)
        *costs++ += metric_view_value(event, sample);
}

static void add_arcs(struct callgrind *callgrind)
{
    const struct profile *profile = callgrind->profile;
    VEC_EACH (arc, &profile->arcs) {
        uint32_t site = site_at(callgrind, arc->caller, arc->callee);
        callgrind->calls.items[site] += arc->calls;
        if (profile->stacks_estimated)
            add_cost(callgrind, site, &(struct sample){.weight = arc->cost, .metric = arc->metric});
        uint64_t pair = pair_key(profile->frames.items[arc->caller].function, arc->callee);
        if (arc->calls)
            *map_slot(&callgrind->counted_sites, pair) = site;
    }
}

/** A call with no count of its own joins a counted one of the same two functions. */
static uint32_t call_site(struct callgrind *callgrind, frame_id caller, function_id callee)
{
    uint32_t site = site_at(callgrind, caller, callee);
    const uint64_t *counted = map_find(&callgrind->counted_sites,
                                       pair_key(callgrind->sites.items[site].function, callee));
    if (!counted || callgrind->calls.items[site])
        return site;
    return (uint32_t)*counted;
}

/** Readers add up the calls to a function, so only its outermost call in a stack has the cost. */
static void add_row(struct callgrind *callgrind, const struct sample *row, uint64_t row_number,
                    u32_vec *frames)
{
    const struct profile *profile = callgrind->profile;
    profile_stack_frames(profile, row->stack, frames);
    for (size_t i = 0; i < frames->count && !profile->stacks_estimated; i++) {
        function_id function = profile->frames.items[frames->items[i]].function;
        uint64_t *last_row = &callgrind->last_rows.items[function];
        if (i) {
            uint32_t site = call_site(callgrind, frames->items[i - 1], function);
            if (*last_row != row_number)
                add_cost(callgrind, site, row);
        }
        *last_row = row_number;
    }
    add_cost(callgrind, site_at(callgrind, frames->count ? VEC_LAST(frames) : 0, 0), row);
}

static void add_samples(struct callgrind *callgrind)
{
    const struct profile *profile = callgrind->profile;
    CLEANUP(vec_deinit) u32_vec frames = {0};
    uint64_t row_number = 0;
    for (metric_id metric = 0; metric < profile->metrics.count; metric++) {
        struct metric_view stored = {.first = metric, .second = metric};
        bool wanted = false;
        VEC_EACH (event, &callgrind->events)
            wanted |= event->first == metric || event->second == metric;
        CLEANUP(vec_deinit) sample_vec rows = {0};
        if (wanted)
            sum_by_stack(profile, &stored, false, &rows);
        VEC_EACH (row, &rows) {
            row->metric = metric;
            add_row(callgrind, row, ++row_number, &frames);
        }
    }
}

static void write_text(const char *text, FILE *out)
{
    CLEANUP(free_p) char *printable = text_printable(*text ? text : CALLGRIND_UNKNOWN);
    fputs(printable, out);
}

/** A name is spelled once, and from then on known by its number. */
static void write_name(const char *key, struct map *named, uint32_t id, const char *name, FILE *out)
{
    uint64_t *number = map_slot(named, id);
    bool is_new = !*number;
    if (is_new)
        *number = named->entries.count;
    fprintf(out, "%s=(%" PRIu64 ")%s", key, *number, is_new ? " " : "");
    if (is_new)
        write_text(name, out);
    fputc('\n', out);
}

static void write_file(struct callgrind *callgrind, const char *key, string_id file)
{
    write_name(key, &callgrind->named_files, file, profile_text(callgrind->profile, file),
               callgrind->out);
}

static void write_function(struct callgrind *callgrind, function_id id, bool is_callee)
{
    const struct profile *profile = callgrind->profile;
    string_id object = profile->modules.items[profile->functions.items[id].module].path;
    write_name(is_callee ? "cob" : "ob", &callgrind->named_objects, object,
               profile_text(profile, object), callgrind->out);
    write_file(callgrind, is_callee ? "cfi" : "fl", callgrind->files.items[id]);
    write_name(is_callee ? "cfn" : "fn", &callgrind->named_functions, id,
               id ? profile_function_name(profile, id) : FRAME_UNKNOWN_CALLER, callgrind->out);
}

static int compare_sites(const void *left, const void *right, void *context)
{
    const struct site *sites = context;
    const struct site *a = &sites[*(const uint32_t *)left], *b = &sites[*(const uint32_t *)right];
    if (a->function != b->function || a->file != b->file)
        return COMPARE(pair_key(a->function, a->file), pair_key(b->function, b->file));
    return COMPARE(pair_key(a->line, a->callee), pair_key(b->line, b->callee));
}

static bool is_absorbed(const struct callgrind *callgrind, uint32_t position)
{
    const struct site *site = &callgrind->sites.items[position];
    return site->callee && !callgrind->calls.items[position] &&
           !callgrind->profile->stacks_estimated &&
           map_find(&callgrind->counted_sites, pair_key(site->function, site->callee));
}

static void write_sites(struct callgrind *callgrind)
{
    FILE *out = callgrind->out;
    CLEANUP(vec_deinit) u32_vec order = {0};
    VEC_RESERVE(&order, callgrind->sites.count);
    for (uint32_t i = 0; i < callgrind->sites.count; i++)
        if (!is_absorbed(callgrind, i))
            VEC_PUSH(&order, i);
    qsort_r(order.items, order.count, sizeof(*order.items), compare_sites, callgrind->sites.items);

    struct site last = {.function = UINT32_MAX};
    VEC_EACH (position, &order) {
        struct site site = callgrind->sites.items[*position];
        string_id home = callgrind->files.items[site.function];
        if (site.function != last.function) {
            fputc('\n', out);
            write_function(callgrind, site.function, false);
            last.file = home;
        }
        site.file = site.file ? site.file : home;
        if (site.file != last.file)
            write_file(callgrind, site.file == home ? "fe" : "fi", site.file);
        last = site;
        if (site.callee) {
            write_function(callgrind, site.callee, true);
            // callgrind_annotate would take the cost of no calls for the caller's own.
            fprintf(out, "calls=%" PRIu64 " %u\n", MAX(callgrind->calls.items[*position], 1),
                    callgrind->profile->functions.items[site.callee].line);
        }
        fprintf(out, "%u", site.line);
        for (size_t i = 0; i < callgrind->events.count; i++)
            fprintf(out, " %" PRIu64,
                    callgrind->costs.items[*position * callgrind->events.count + i]);
        fputc('\n', out);
    }
}

static void write_event_name(const struct metric_view *event, FILE *out)
{
    for (const char *at = event->name; *at; at++)
        fputc((uint8_t)*at <= ' ' || (uint8_t)*at > '~' || strchr(":=", *at) ? '_' : *at, out);
}

static void write_totals(const struct callgrind *callgrind, const char *key)
{
    fputs(key, callgrind->out);
    VEC_EACH (event, &callgrind->events)
        fprintf(callgrind->out, " %" PRIu64, profile_total(callgrind->profile, event).value);
    fputc('\n', callgrind->out);
}

static void write_header(const struct callgrind *callgrind)
{
    FILE *out = callgrind->out;
    fputs("# callgrind format\nversion: 1\ncreator: sonde " SONDE_VERSION "\ncmd: ", out);
    write_text(title_of_profile(callgrind->profile), out);
    fputs(callgrind->counted_sites.entries.count ? "\n" : "\ndesc: " CALLGRIND_NO_COUNTS "\n", out);
    fputs("positions: line\n", out);
    VEC_EACH (event, &callgrind->events) {
        fputs("event: ", out);
        write_event_name(event, out);
        fputs(" : ", out);
        write_event_name(event, out);
        fputs(" (", out);
        write_text(event->unit, out);
        fputs(")\n", out);
    }
    fputs("events:", out);
    VEC_EACH (event, &callgrind->events) {
        fputc(' ', out);
        write_event_name(event, out);
    }
    fputc('\n', out);
    write_totals(callgrind, "summary:");
}

struct error *callgrind_write(const struct profile *profile, const struct write_options *options,
                              FILE *out)
{
    CLEANUP(callgrind_deinit) struct callgrind callgrind = {profile, out};
    metrics_to_write(profile, options, &callgrind.events);
    VEC_RESIZE(&callgrind.last_rows, profile->functions.count);
    VEC_EACH (function, &profile->functions)
        VEC_PUSH(&callgrind.files, function->file);
    add_arcs(&callgrind);
    add_samples(&callgrind);
    write_header(&callgrind);
    write_sites(&callgrind);
    write_totals(&callgrind, "\ntotals:");
    return NULL;
}
