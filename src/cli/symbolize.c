#include "base/file.h"
#include "base/text.h"
#include "cli/debug_files.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "format/format.h"
#include "record/naming.h"

#include <ctype.h>

#define HEXADECIMAL 16
#define OUTPUT_BATCH_SIZE (64 * KIB)

static const struct cli_option symbolize_options[] = {
    {"output", 'o', "OUT", "Where to write the profile; may be FILE itself"},
    DEBUG_FILE_OPTIONS,
    {"binary", 0, "FILE", "The profiled program, for formats that hold no names"},
    {"addresses", 0, NULL,
     "Take FILE as a binary, and name the hexadecimal addresses on standard input"},
    {0},
};

static void append_number(struct buffer *out, uint32_t number)
{
    if (number >= 10)
        append_number(out, number / 10);
    buffer_append_char(out, (char)('0' + number % 10));
}

/** In the layout of `addr2line -fiC`, with an empty line after each address. */
static void append_frames(struct buffer *out, struct symbolizer *symbolizer, uint64_t address)
{
    struct symbolized found = {.frames = &(struct source_frame){.name = "??", .file = ""},
                               .frame_count = 1};
    symbolizer_lookup(symbolizer, (struct elf_addr){address}, &found);
    for (size_t index = 0; index < found.frame_count; index++) {
        const struct source_frame *frame = &found.frames[index];
        buffer_append_printable(out, frame->name);
        buffer_append_char(out, '\n');
        buffer_append_printable(out, *frame->file ? frame->file : "??");
        buffer_append_char(out, ':');
        append_number(out, frame->line);
        buffer_append_char(out, '\n');
    }
    buffer_append_char(out, '\n');
}

static struct error *read_addresses(u64_vec *addresses)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    TRY(error_wrap(fd_read_all(STDIN_FILENO, GIB, &text), "standard input"));
    const char *separators = " \t\r\n";
    char *rest = NULL;
    for (char *word = strtok_r((char *)buffer_text(&text), separators, &rest); word;
         word = strtok_r(NULL, separators, &rest)) {
        char *end;
        errno = 0;
        VEC_PUSH(addresses, strtoull(word, &end, HEXADECIMAL));
        if (*end || errno || !isxdigit((unsigned char)*word))
            return error_new(ERROR_USAGE, "'%.40s' is not a hexadecimal address", word);
    }
    return NULL;
}

static struct error *name_addresses(const char *path, const struct debug_options *options)
{
    CLEANUP(elf_file_destroy_p) struct elf_file *elf = NULL;
    CLEANUP(vec_deinit) u64_vec addresses = {0};
    TRY(elf_file_open(path, &elf));
    TRY(read_addresses(&addresses));
    CLEANUP(symbolizer_destroy_p)
    struct symbolizer *symbolizer =
        symbolizer_create(elf, &(struct debug_search){*options, NO_TARGET_ROOT});
    CLEANUP(buffer_deinit) struct buffer out = {0};
    VEC_EACH (address, &addresses) {
        append_frames(&out, symbolizer, *address);
        if (out.size >= OUTPUT_BATCH_SIZE || address == &VEC_LAST(&addresses)) {
            TRY(error_wrap(fd_write_all(STDOUT_FILENO, out.data, out.size), "standard output"));
            out.size = 0;
        }
    }
    if (symbolizer_problem(symbolizer))
        cli_warn("some names are missing: %s", symbolizer_problem(symbolizer));
    return NULL;
}

static void tell_outcome(const struct profile *profile, size_t renamed)
{
    VEC_EACH (warning, &profile->warnings)
        cli_warn("%s", profile_text(profile, *warning));
    size_t lacking = 0;
    VEC_EACH (module, &profile->modules)
        lacking += module->naming == NAMING_NONE || module->naming == NAMING_EXPORTED;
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
    struct read_options reading = {
        .binary = args_text(args, "binary", NULL), .exact_times = true, .debug = options};
    struct profile *profile = NULL;
    TRY(format_read_file(args->operands.items[0], &reading, &profile));
    CLEANUP(input_deinit) struct input input = {.profile = profile};
    TRY(profile_metric_view(profile, NULL, &input.metric));

    size_t renamed = naming_name_profile(profile, &(struct naming_options){.debug = *options});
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
    return name_addresses(args->operands.items[0], &debug.options);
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
