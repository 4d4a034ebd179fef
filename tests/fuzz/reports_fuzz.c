/** Every report and picture, on whatever the readers make of the input. */
#include "fuzz.h"

#include "format/format.h"
#include "report/diff.h"
#include "report/dot.h"
#include "report/flame_svg.h"
#include "report/info.h"
#include "report/report.h"

static void write_tables(const struct analysis *analysis, const struct terminal *terminal)
{
    struct report_request request = {.table.label = "reason", .max_rows = 20};
    for (request.table.by = BY_FUNCTION; request.table.by <= BY_LABEL; request.table.by++)
        error_destroy(report_write_text(analysis, &request, terminal));
    request =
        (struct report_request){.where_to_look = true, .other_heap_metrics = true, .tree = true};
    error_destroy(report_write_text(analysis, &request, terminal));
    request.callers = ".";
    error_destroy(report_write_text(analysis, &request, terminal));
    error_destroy(report_write_json(analysis, &request, terminal->out));
    report_write_summary(analysis, terminal);
    info_write_text(analysis, terminal);
    info_write_json(analysis, terminal->out);
}

static void write_pictures(const struct analysis *analysis, const struct terminal *terminal)
{
    struct graph_options options = DEFAULT_GRAPH_OPTIONS;
    options.limits.max_nodes = 4;
    error_destroy(dot_write(analysis, &options, terminal->out));
    flame_svg_write(analysis, terminal->out);

    CLEANUP(comparison_destroy_p) struct comparison *comparison = comparison_create(true);
    error_destroy(comparison_add_run(comparison, SIDE_BASE, analysis));
    error_destroy(comparison_add_run(comparison, SIDE_NEW, analysis));
    comparison_finish(comparison, false);
    diff_write_text(comparison, &(struct diff_request){0}, terminal);
    flame_svg_write_diff(comparison, terminal->out);
}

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
    const struct terminal terminal = {nowhere, .width = 20 + (unsigned)(size % 100)};
    write_tables(analysis, &terminal);
    write_pictures(analysis, &terminal);
    return 0;
}
