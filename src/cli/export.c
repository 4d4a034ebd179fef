#include "base/text.h"
#include "cli/graph_options.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "report/source_file.h"

static const struct cli_option export_options[] = {
    {"format", 'f', "FORMAT", "What to write (default: by the extension of OUT)"},
    {"output", 'o', "OUT", "Write to this file instead of standard output"},
    {"lines", 0, NULL, "Tell the lines of a function apart, in folded and speedscope output"},
    {"per-thread", 0, NULL, "Start each folded stack with its process and thread"},
    {0},
};

/** Other tools' files have no place for these, so they are said as the file is written. */
static void say_what_is_left_out(const struct input *input, const struct output_format *format)
{
    const struct profile *profile = input->profile;
    VEC_EACH (warning, &profile->warnings)
        cli_warn("%s", profile_text(profile, *warning));
    if (profile->stacks_estimated && format->export && format->export != callgrind_write)
        cli_warn("The source holds a call graph and no stacks: self costs are exact, but the "
                 "stacks are an estimate.");
    if (input->metric_given || (format->traits & OUTPUT_ALL_METRICS))
        return;
    CLEANUP(buffer_deinit) struct buffer others = {0};
    for (metric_id id = 0; id < profile->metrics.count; id++)
        if (id != input->metric.first && id != input->metric.second)
            buffer_printf(&others, " %s", profile_text(profile, profile->metrics.items[id].name));
    if (others.size)
        cli_note("writing the metric %s; --metric can choose another:%s", input->metric.name,
                 buffer_text(&others));
}

static struct error *run_export(struct args *args)
{
    const char *path = args_text(args, "output", NULL);
    const struct output_format *format;
    TRY(output_choose_format(args_text(args, "format", NULL), path, NULL, &format));
    struct graph_options graph;
    TRY(graph_options_from_args(args, &graph));

    CLEANUP(input_deinit) struct input input = {.exact_times = format->traits & OUTPUT_TIMES};
    TRY(input_load(args, args->operands.items, args->operands.count, &input));
    if (input.source_dirs.count > 0 && text_equal(format->name, "html"))
        source_files_fill_in_listings(input.profile, &input.source_dirs);
    say_what_is_left_out(&input, format);

    struct output_request request = output_request_for(&input);
    request.graph = &graph;
    request.options.lines = args_has(args, "lines");
    request.options.per_thread = args_has(args, "per-thread");
    return output_write(format, &request, path);
}

const struct command export_command = {
    .name = "export",
    .summary = "Convert profiles to a picture or to another tool's format",
    .usage = "[FILE...] -f FORMAT [-o OUT] [OPTIONS]",
    .description =
        "Writes one of these formats: sonde, folded, pprof, callgrind, speedscope, firefox, "
        "llvm-sample, dot, graph-svg, svg (a flame graph) or html.\n\n"
        "Like every command, it reads Sonde's own files, pprof, folded stacks, perf.data, the text "
        "of perf script, gperftools' CPU and heap profiles, gmon.out, callgrind, the reports of "
        "gprof and VTune, DTrace stacks, and backtraces saved from gdb, pstack or sonde stacks. "
        "The format is told by content, and may be compressed with gzip or zstd.",
    .examples = "sonde export -f svg -o flame.svg\n"
                "sonde export perf.data -o profile.pb.gz\n"
                "perf script | sonde export - -f folded",
    .groups = {{"Options", export_options},
               {"Call graph", call_graph_options},
               PROFILE_OPTION_GROUPS},
    .run = run_export,
};
