#include "report/info.h"
#include "cli/input.h"
#include "cli/pager.h"

static const struct cli_option options[] = {
    {"json", 0, NULL, "Write JSON"},
    {0},
};

static struct error *run(struct args *args)
{
    CLEANUP(input_deinit) struct input input = {0};
    TRY(input_load(args, args->operands.items, args->operands.count, &input));
    CLEANUP(analysis_destroy_p) struct analysis *analysis = input_analyse(&input);
    if (args_has(args, "json")) {
        info_write_json(analysis, stdout);
        return NULL;
    }
    CLEANUP(pager_close) struct pager pager = {0};
    TRY(pager_open(args, &pager));
    info_write_text(analysis, &pager.terminal);
    return NULL;
}

const struct command info_command = {
    .name = "info",
    .summary = "Say what a profile holds, and how much of the run it accounts for",
    .usage = "[OPTIONS] [FILE...]",
    .description =
        "Shows what was recorded and how, the share of whole stacks, lost samples, and the CPU "
        "time sampled against the CPU time that the kernel charged. Then it lists the metrics, "
        "and the modules with the symbols that each has and how to get those that are missing.",
    .examples = "sonde info\n"
                "sonde info --json perf.data",
    .groups = {{"Options", options}, {"Display", display_options}, PROFILE_OPTION_GROUPS},
    .run = run,
};
