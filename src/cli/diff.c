#include "report/diff.h"

#include <math.h>

#include "base/text.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/pager.h"
#include "cli/runs.h"
#include "report/report.h"

static const struct cli_option options[] = {
    {"fail-over", 0, "PERCENT",
     "Exit with 1 if the total, or the --focus part, surely grew by more than this"},
    {"sort", 0, "ORDER", "Sort by the change in self cost (the default) or in total cost",
     .choices = "self|total"},
    {"rows", 'n', "ROWS", "Show this many rows (25); 0 shows all"},
    {"json", 0, NULL, "Write JSON, with all rows"},
    {"format", 'f', "FORMAT", "Write a differential flame graph: svg, or html for the viewer",
     .format_traits = OUTPUT_COMPARES},
    {"output", 'o', "OUT", "Write the graph to this file, and the table to standard output"},
    {0},
};

static struct error *parse_request(const struct args *args, struct diff_request *request)
{
    bool by_total = text_equal(args_text(args, "sort", "self"), "total");
    *request = (struct diff_request){by_total ? ORDER_BY_TOTAL : ORDER_BY_SELF, .fail_over = NAN};
    uint64_t rows = DEFAULT_REPORT_ROWS;
    TRY(args_number(args, "rows", 0, UINT32_MAX, &rows));
    request->max_rows = rows;
    return args_percent(args, "fail-over", &request->fail_over);
}

static struct error *write_table(const struct args *args, const struct comparison *comparison,
                                 const struct diff_request *request)
{
    if (args_has(args, "json")) {
        diff_write_json(comparison, request, stdout);
        return NULL;
    }
    CLEANUP(pager_close) struct pager pager = {0};
    TRY(pager_open(args, &pager));
    diff_write_text(comparison, request, &pager.terminal);
    return NULL;
}

static struct error *write_graph(const struct runs *runs, const struct output_format *format,
                                 const char *path)
{
    struct output_request request = output_request_for(&runs->merged[SIDE_NEW]);
    request.base = runs->merged[SIDE_BASE].profile;
    request.comparison = runs->comparison;
    return output_write(format, &request, path);
}

static int judge(const struct comparison *comparison, double limit)
{
    struct verdict verdict = comparison_verdict(comparison);
    CLEANUP(buffer_deinit) struct buffer growth = {0};
    buffer_append_growth(&growth, comparison);
    fflush(stdout);
    if (verdict_grew_over(&verdict, limit)) {
        cli_note("%s grew by more than %g%%: %s", comparison->metric.name, 100 * limit,
                 buffer_text(&growth));
        return EXIT_REGRESSION;
    }
    if (verdict.ratio > 1 + limit && verdict.bounds.low < verdict.ratio)
        cli_warn(
            "%s may have grown by more than %g%%, but the noise leaves it open: %s. Record for "
            "longer, or compare more runs",
            comparison->metric.name, 100 * limit, buffer_text(&growth));
    return EXIT_OK;
}

static struct error *run(struct args *args)
{
    struct diff_request request;
    TRY(args_expect_operands(args, SIDE_COUNT, SIDE_COUNT));
    TRY(parse_request(args, &request));
    const char *path = args_text(args, "output", NULL);
    const struct output_format *format = NULL;
    if (path || args_has(args, "format"))
        TRY(output_choose_format(args_text(args, "format", NULL), path, NULL, &format));
    bool graph_takes_stdout = format && (!path || text_equal(path, "-"));
    if (graph_takes_stdout && args_has(args, "json"))
        return error_new(ERROR_USAGE,
                         "--json and -f both want standard output: name a file with -o");

    CLEANUP(runs_deinit) struct runs runs = {0};
    TRY(runs_load(args, format != NULL, &runs));
    if (format)
        TRY(write_graph(&runs, format, path));
    if (!graph_takes_stdout)
        TRY(write_table(args, runs.comparison, &request));
    args->exit_status = judge(runs.comparison, request.fail_over);
    return NULL;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "Compare two profiles, or two folders of repeated runs",
    .usage = "[OPTIONS] BASE NEW",
    .description =
        "Shows the overall speed-up and each function's change in cost and share, and marks the "
        "changes that exceed the noise. Functions match by name, so the builds may differ.\n\n"
        "With one profile a side, the noise is that of sampling alone. Programs also vary from run "
        "to run: give a folder of profiles for each side, and their spread is used.\n\n"
        "--fail-over trips when the whole 95% interval of the growth lies above the limit.",
    .examples = "sonde diff before.sonde after.sonde\n"
                "sonde diff before.sonde after.sonde -o diff.svg\n"
                "sonde diff main-runs/ branch-runs/ --focus parse --fail-over 10%",
    .groups = {{"Options", options}, {"Display", display_options}, PROFILE_OPTION_GROUPS},
    .run = run,
};
