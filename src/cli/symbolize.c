#include "base/text.h"
#include "cli/address_names.h"
#include "cli/debug_files.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "format/format.h"
#include "record/naming.h"

static const struct cli_option symbolize_options[] = {
    {"output", 'o', "OUT", "Where to write the profile; may be FILE itself"},
    DEBUG_FILE_OPTIONS,
    BINARY_OPTION,
    {"addresses", 0, NULL,
     "Take FILE as a binary, and name the hexadecimal addresses on standard input"},
    {0},
};

static void tell_outcome(const struct profile *profile, size_t renamed)
{
    VEC_EACH (warning, &profile->warnings)
        cli_warn("%s", profile_text(profile, *warning));
    size_t lacking = 0;
    VEC_EACH (module, &profile->modules)
        lacking += module->kind != MODULE_VDSO &&
                   (module->naming == NAMING_NONE || module->naming == NAMING_EXPORTED);
    cli_note("%s %s a new name", format_count(renamed).text,
             renamed == 1 ? "address has" : "addresses have");
    if (lacking)
        cli_note("%zu %s symbols; `sonde info` says how to get them", lacking,
                 lacking == 1 ? "module still lacks" : "modules still lack");
}

static struct error *name_profile(const struct args *args, const struct debug_options *options)
{
    const char *path = args_text(args, "output", NULL);
    if (!path)
        return error_hint(error_new(ERROR_USAGE, "no output was named"),
                          "add -o OUT, which may be the profile itself");
    const struct output_format *format;
    TRY(output_choose_format(NULL, path, "sonde", &format));
    struct read_options reading = {.exact_times = true, .debug = options};
    TRY(input_binary(args, &reading.binary));
    struct profile *profile = NULL;
    cli_progress("reading %s", args->operands.items[0]);
    TRY(format_read_file(args->operands.items[0], &reading, &profile));
    CLEANUP(input_deinit) struct input input = {.profile = profile};
    TRY(profile_metric_view(profile, NULL, &input.metric));

    cli_progress("reading debug files");
    size_t renamed = naming_name_profile(profile, &(struct naming_options){.debug = *options});
    cli_progress_clear();
    struct output_request request = output_request_for(&input);
    TRY(output_write(format, &request, path));
    tell_outcome(profile, renamed);
    return NULL;
}

static struct error *run_symbolize(struct args *args)
{
    TRY(args_expect_operands(args, 1, 1));
    CLEANUP(debug_files_deinit) struct debug_files debug = {0};
    TRY(debug_files_init(&debug, args));
    if (!args_has(args, "addresses"))
        return name_profile(args, &debug.options);
    if (args_has(args, "output"))
        return error_new(ERROR_USAGE, "--addresses writes to standard output, and takes no -o");
    return print_address_names(args->operands.items[0], &debug.options);
}

const struct command symbolize_command = {
    .name = "symbolize",
    .summary = "Name a profile's addresses again, with debug files found since",
    .usage = "FILE -o OUT [OPTIONS]",
    .description =
        "A profile keeps each address and the build ID of its module. This looks for every "
        "module's files again: at its old path, under each --debug-dir, in /usr/lib/debug, and on "
        "the servers in $DEBUGINFOD_URLS. A file must have the same build ID, and a name is never "
        "replaced by a poorer one.\n\n"
        "With --addresses it prints, for each address as the linker laid it out, the function and "
        "line of every inlined frame, innermost first.",
    .examples = "sonde symbolize profile.sonde -o named.sonde --debug-dir ./debug\n"
                "echo 0x1139 | sonde symbolize --addresses ./main",
    .groups = {{"Options", symbolize_options}},
    .run = run_symbolize,
};
