/** The reports and pictures, one for each input, on whatever the readers make of the input. */
#include "fuzz.h"

#include "format/format.h"
#include "report/diff.h"
#include "report/dot.h"
#include "report/flame_svg.h"
#include "report/info.h"
#include "report/report.h"

static void write_table(const struct analysis *analysis, const struct terminal *terminal)
{
    enum grouping by = terminal->width % (BY_LABEL + 1);
    struct report_request request = {{by, "reason"}, .max_rows = 5};
    error_destroy(report_write_text(analysis, &request, terminal));
}

static void write_advice(const struct analysis *analysis, const struct terminal *terminal)
{
    struct report_request request = {
        .where_to_look = true, .other_heap_metrics = true, .tree = true, .max_rows = 5};
    error_destroy(report_write_text(analysis, &request, terminal));
}

static void write_callers(const struct analysis *analysis, const struct terminal *terminal)
{
    struct report_request request = {.callers = "a", .max_rows = 2};
    error_destroy(terminal->width % 2 ? report_write_text(analysis, &request, terminal)
                                      : report_write_json(analysis, &request, terminal->out));
}

static void write_pictures(const struct analysis *analysis, const struct terminal *terminal)
{
    struct graph_options options = DEFAULT_GRAPH_OPTIONS;
    options.limits.max_nodes = 3;
    error_destroy(dot_write(analysis, &options, terminal->out));
    flame_svg_write(analysis, terminal->out);
}

static void write_difference(const struct analysis *analysis, const struct terminal *terminal)
{
    CLEANUP(comparison_destroy_p) struct comparison *comparison = comparison_create(true);
    error_destroy(comparison_add_run(comparison, SIDE_BASE, analysis));
    error_destroy(comparison_add_run(comparison, SIDE_NEW, analysis));
    comparison_finish(comparison, false);
    diff_write_text(comparison, &(struct diff_request){.max_rows = 5}, terminal);
    flame_svg_write_diff(comparison, terminal->out);
}

static void (*const views[])(const struct analysis *, const struct terminal *) = {
    write_table, write_advice, write_callers, write_pictures, write_difference, info_write_text,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *nowhere;
    if (!nowhere)
        nowhere = must_allocate(fopen("/dev/null", "we"));
    CLEANUP(profile_destroy_p) struct profile *profile = NULL;
    struct read_options options = {.max_expanded_size = MIB};
    struct metric_view metric;
    CLEANUP(error_destroy_p) struct error *err = format_read_memory(data, size, &options, &profile);
    if (err || (err = profile_metric_view(profile, NULL, &metric)))
        return 0;
    CLEANUP(analysis_destroy_p)
    struct analysis *analysis = analysis_create(profile, &metric, false);
    uint64_t choice = hash_bytes(data, size);
    const struct terminal terminal = {nowhere, .width = 20 + (unsigned)(choice >> 32) % 100};
    views[choice % ARRAY_SIZE(views)](analysis, &terminal);
    return 0;
}
