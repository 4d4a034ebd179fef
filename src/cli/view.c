#include "cli/input.h"
#include "cli/serve.h"
#include "report/source_file.h"

static const struct cli_option view_options[] = {
    {"base", 0, "FILE", "Compare with this earlier profile"},
    {"serve", 0, "[HOST]:PORT", "Listen here (default: any free port, for this machine only)"},
    {"no-browser", 0, NULL, "Print the page's address without opening it"},
    {0},
};

static struct error *run_view(struct args *args)
{
    CLEANUP(http_listener_destroy_p) struct http_listener *listener = NULL;
    TRY(http_listener_open(args_text(args, "serve", ":0"), &listener));

    CLEANUP(input_deinit) struct input input = {0};
    TRY(input_load(args, args->operands.items, args->operands.count, &input));
    // Others may read the page, so files that the profile names go into it only on request.
    if (input.source_dirs.count > 0)
        source_files_fill_in_listings(input.profile, &input.source_dirs);
    CLEANUP(input_deinit) struct input base = {0};
    const char *base_path = args_text(args, "base", NULL);
    if (base_path)
        TRY(input_load(args, &base_path, 1, &base));

    const struct html_options options = {
        .base = base.profile,
        .metric = input.metric_given ? input.metric.name : NULL,
        .full_names = input.full_names,
    };
    return serve_profile(listener, input.profile, &options, !args_has(args, "no-browser"));
}

const struct command view_command = {
    .name = "view",
    .summary = "Explore a profile in the browser",
    .usage = "[FILE...] [OPTIONS]",
    .description =
        "Serves one page with a flame graph, a table, a call graph, source lines, a timeline and a "
        "summary, until interrupted. It opens the page with $BROWSER, or on a desktop with "
        "xdg-open.\n\n"
        "To keep or send the same page as one offline file, use `sonde export -o FILE.html`.",
    .examples = "sonde view\n"
                "sonde view new.sonde --base old.sonde\n"
                "sonde view perf.data --serve :1234 --no-browser",
    .groups = {{"Options", view_options}, PROFILE_OPTION_GROUPS},
    .run = run_view,
};
