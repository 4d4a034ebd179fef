#include "cli/report.h"

#include "base/text.h"
#include "cli/pager.h"
#include "report/source_file.h"

#define DEFAULT_TREE_SHARE 0.005

const struct cli_option report_options[] = {
    {"by", 0, "KEY",
     "Group by function (the default), line, file, module, thread, process or "
     "label:KEY",
     .suggestions = "function|line|file|module|thread|process|label:"},
    {"sort", 0, "ORDER", "Sort by self or total cost; lines by total unless told, the rest by self",
     .choices = "self|total"},
    {"tree", 0, NULL, "Show the call tree, from the roots down"},
    {"callers", 0, "REGEX", "Show the callers and callees of matching functions"},
    {"rows", 'n', "ROWS", "Show this many rows (25); 0 shows all"},
    {"min-share", 0, "PERCENT", "Leave calls with less than this out of the tree (0.5)"},
    {"json", 0, NULL, "Write JSON, with all rows"},
    {0},
};

static struct error *parse_grouping(const char *text, struct table_request *table)
{
    static const char *const names[] = {
        [BY_FUNCTION] = "function", [BY_LINE] = "line",     [BY_FILE] = "file",
        [BY_MODULE] = "module",     [BY_THREAD] = "thread", [BY_PROCESS] = "process",
    };
    for (size_t by = 0; by < ARRAY_SIZE(names); by++) {
        if (text_equal(text, names[by])) {
            table->by = (enum grouping)by;
            return NULL;
        }
    }
    if (!text_starts_with(text, "label:"))
        return error_new(ERROR_USAGE,
                         "--by takes function, line, file, module, thread, process or label:KEY, "
                         "not '%s'",
                         text);
    table->by = BY_LABEL;
    table->label = text + strlen("label:");
    return NULL;
}

struct error *report_parse_request(const struct args *args, struct report_request *request)
{
    *request = (struct report_request){.tree = args_has(args, "tree"),
                                       .callers = args_text(args, "callers", NULL),
                                       .min_share = DEFAULT_TREE_SHARE};
    TRY(parse_grouping(args_text(args, "by", "function"), &request->table));
    int views = request->tree + (request->callers != NULL) + (request->table.by != BY_FUNCTION);
    if (views > 1)
        return error_new(ERROR_USAGE, "choose one of --tree, --callers and --by");
    request->where_to_look = views == 0 && !args_has(args, "by") && !args_has(args, "sort");
    request->other_heap_metrics = request->where_to_look && !args_has(args, "metric");

    const char *order = args_text(args, "sort", request->table.by == BY_LINE ? "total" : "self");
    request->table.order = text_equal(order, "total") ? ORDER_BY_TOTAL : ORDER_BY_SELF;
    uint64_t rows = request->tree ? 0 : DEFAULT_REPORT_ROWS;
    TRY(args_number(args, "rows", 0, UINT32_MAX, &rows));
    request->max_rows = rows;
    return args_percent(args, "min-share", &request->min_share);
}

struct error *report_print(const struct args *args, const struct report_request *request,
                           const struct input *input)
{
    CLEANUP(analysis_destroy_p) struct analysis *analysis = input_analyse(input);
    if (args_has(args, "json"))
        return report_write_json(analysis, request, stdout);

    CLEANUP(pager_close) struct pager pager = {0};
    TRY(pager_open(args, &pager));
    return report_write_text(analysis, request, &pager.terminal);
}

static struct error *run(struct args *args)
{
    struct report_request request;
    TRY(report_parse_request(args, &request));
    CLEANUP(input_deinit) struct input input = {0};
    TRY(input_load(args, args->operands.items, args->operands.count, &input));
    if (request.where_to_look || request.table.by == BY_LINE)
        source_files_fill_in(input.profile, &input.source_dirs);
    return report_print(args, &request, &input);
}

const struct command report_command = {
    .name = "report",
    .summary = "Say where the cost is, how sure that is, and what fixing it would gain",
    .usage = "[OPTIONS] [FILE...]",
    .description =
        "Opens with where to look: the lines of your own code that cost most, with the time of "
        "the libraries that they call. A table of functions follows.\n\n"
        "Self is the share of samples taken in a function itself. Total is the share that have it "
        "anywhere on the stack, which is what removing it would save. The interval covers the "
        "luck of sampling, not change from one run to the next.",
    .examples = "sonde report\n"
                "sonde report --by line --focus parse\n"
                "sonde report --callers malloc\n"
                "sonde report --tree --thread worker run1.sonde run2.sonde",
    .groups = {{"Options", report_options}, {"Display", display_options}, PROFILE_OPTION_GROUPS},
    .run = run,
};
