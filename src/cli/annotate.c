#include "report/annotate.h"
#include "analysis/function_search.h"
#include "cli/input.h"
#include "cli/machine_code.h"
#include "cli/messages.h"
#include "cli/pager.h"
#include "report/json_values.h"
#include "report/overview.h"

enum {
    DEFAULT_FUNCTIONS = 5,
};

static const struct cli_option options[] = {
    {"asm", 0, NULL, "Show the machine code, under its source lines; needs the recorded binary"},
    {"all", 0, NULL, "Show long stretches that have no cost too"},
    {"functions", 'n', "COUNT", "Show this many of the functions that match (5); 0 shows all"},
    {"json", 0, NULL, "Write JSON"},
    {0},
};

struct annotations {
    VEC(struct annotate_request) requests;
    struct listing *listings; // for each request
    size_t left_out;
};

static void annotations_deinit(struct annotations *annotations)
{
    for (size_t i = 0; i < annotations->requests.count; i++)
        listing_deinit(&annotations->listings[i]);
    free(annotations->listings);
    vec_deinit(&annotations->requests);
}

static struct error *prepare(const struct args *args, const struct input *input,
                             const struct analysis *analysis, struct annotations *annotations)
{
    uint64_t limit = DEFAULT_FUNCTIONS;
    CLEANUP(vec_deinit) u32_vec functions = {0};
    TRY(args_number(args, "functions", 0, UINT32_MAX, &limit));
    TRY(analysis_expect_samples(analysis));
    TRY(function_search(analysis, args->operands.items[0], &functions));
    size_t count = limit ? MIN(functions.count, limit) : functions.count;
    annotations->left_out = functions.count - count;
    annotations->listings = xcalloc(count, sizeof *annotations->listings);
    for (size_t i = 0; i < count; i++) {
        struct listing *listing = args_has(args, "asm") ? &annotations->listings[i] : NULL;
        VEC_PUSH(&annotations->requests,
                 (struct annotate_request){functions.items[i], listing, &input->source_dirs,
                                           args_has(args, "all")});
        struct error *err =
            listing ? machine_code_list(args, analysis, functions.items[i], listing) : NULL;
        if (i == 0)
            TRY(err);
        if (err) { // a lesser match is shown as source
            cli_warn("%s", err->message);
            VEC_LAST(&annotations->requests).listing = NULL;
            error_destroy(err);
        }
    }
    return NULL;
}

static void write_json(const struct analysis *analysis, const struct annotations *annotations)
{
    json_t *result = json_heading(analysis), *functions = json_array();
    VEC_EACH (request, &annotations->requests)
        json_array_append_new(functions, annotate_json(analysis, request));
    json_object_set_new(result, "functions", functions);
    json_write_and_release(result, stdout);
}

static void write_text(const struct analysis *analysis, const struct annotations *annotations,
                       const struct terminal *terminal)
{
    overview_write_title(analysis, terminal);
    VEC_EACH (request, &annotations->requests) {
        terminal_blank_line(terminal);
        annotate_write_text(analysis, request, terminal);
    }
    if (annotations->left_out)
        terminal_line(terminal, TINT_FAINT, "%zu more functions match: -n 0 shows all.",
                      annotations->left_out);
    overview_write_caveats(analysis, terminal);
}

static struct error *run(struct args *args)
{
    TRY(args_expect_operands(args, 1, SIZE_MAX));
    CLEANUP(input_deinit) struct input input = {0};
    TRY(input_load(args, args->operands.items + 1, args->operands.count - 1, &input));
    CLEANUP(analysis_destroy_p) struct analysis *analysis = input_analyse(&input);
    CLEANUP(annotations_deinit) struct annotations annotations = {0};
    TRY(prepare(args, &input, analysis, &annotations));
    if (args_has(args, "json")) {
        write_json(analysis, &annotations);
        return NULL;
    }
    CLEANUP(pager_close) struct pager pager = {0};
    TRY(pager_open(args, &pager));
    write_text(analysis, &annotations, &pager.terminal);
    return NULL;
}

const struct command annotate_command = {
    .name = "annotate",
    .summary = "Show a function's source or machine code with the cost of each line",
    .usage = "[OPTIONS] FUNCTION [FILE...]",
    .description =
        "FUNCTION is a name, with or without parameters, or else a regular expression. An inlined "
        "function can be annotated like any other.\n\n"
        "A line's total includes what it calls and what was inlined there, which are listed under "
        "it. Shares are of the whole profile. The source is the one that the profile kept; files "
        "are read for the rest, and one that has changed is pointed out.",
    .examples = "sonde annotate parse_line\n"
                "sonde annotate --asm 'Matrix::multiply' run.sonde\n"
                "sonde annotate main perf.data --source-dir ~/src/project",
    .groups = {{"Options", options}, {"Display", display_options}, PROFILE_OPTION_GROUPS},
    .run = run,
};
