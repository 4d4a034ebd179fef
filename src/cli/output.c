#include "cli/output.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/output_file.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/pictures.h"
#include "format/span.h"
#include "profile/sonde_file.h"
#include "report/html.h"

static struct error *write_sonde(const struct output_request *request, FILE *out)
{
    return sonde_file_write(request->profile, out);
}

static struct error *write_html(const struct output_request *request, FILE *out)
{
    const struct html_options options = {
        .base = request->base,
        .metric = request->options.metric_given ? request->options.metric.name : NULL,
        .full_names = request->full_names,
    };
    return html_write(request->profile, &options, out);
}

static const struct output_format formats[] = {
    {"svg", ".svg", OUTPUT_COMPARES, .write = picture_write_flame_graph},
    {"html", ".html .htm", OUTPUT_ALL_METRICS | OUTPUT_COMPARES, .write = write_html},
    {"dot", ".dot .gv", .write = picture_write_dot},
    {"graph-svg", ".graph.svg", .write = picture_write_graph_svg},
    {"sonde", ".sonde", OUTPUT_BINARY | OUTPUT_ALL_METRICS | OUTPUT_TIMES, .write = write_sonde},
    {"folded", ".folded .collapsed", .export = folded_write},
    {"pprof", ".pb.gz .pprof", OUTPUT_BINARY | OUTPUT_ALL_METRICS, .export = pprof_write},
    {"callgrind", ".callgrind", OUTPUT_ALL_METRICS, .export = callgrind_write},
    {"speedscope", ".speedscope.json", OUTPUT_TIMES, .export = speedscope_write},
    {"firefox", ".firefox.json .gecko.json", OUTPUT_TIMES, .export = firefox_write},
    {"llvm-sample", ".afdo .llvm-sample", .export = llvm_sample_write},
};

struct output_request output_request_for(const struct input *input)
{
    return (struct output_request){
        .profile = input->profile,
        .options = {.metric = input->metric, .metric_given = input->metric_given},
        .unfiltered_total = input->unfiltered_total,
        .full_names = input->full_names,
    };
}

/** The format with the longest extension that `path` ends in, or NULL. */
static const struct output_format *format_for_path(const char *path)
{
    const struct output_format *best = NULL;
    size_t best_length = 0;
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        for (struct span rest = span_of(formats[i].extensions); rest.length;) {
            struct span extension = span_take_word(&rest);
            if (extension.length > best_length && extension.length <= strlen(path) &&
                span_is(extension, path + strlen(path) - extension.length)) {
                best = &formats[i];
                best_length = extension.length;
            }
        }
    }
    return best;
}

void output_list_formats(unsigned traits, struct buffer *names)
{
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        if ((formats[i].traits & traits) == traits)
            buffer_printf(names, " %s", formats[i].name);
}

static struct error *suggest_formats(struct error *err, unsigned traits)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    output_list_formats(traits, &names);
    return error_hint(err, "choose with -f from:%s", buffer_text(&names));
}

static void warn_if_name_misleads(const char *path, const char *format)
{
    static const char *const foreign[] = {".json", ".txt", ".csv", ".png", ".pdf", ".pb", ".gz"};
    for (size_t i = 0; i < ARRAY_SIZE(foreign); i++)
        if (text_ends_with(path, foreign[i]))
            cli_warn("the ending %s chooses no format, so %s will be a .%s file; `sonde export -f` "
                     "converts it",
                     foreign[i], path, format);
}

struct error *output_choose_format(const char *name, const char *path, const char *fallback,
                                   const struct output_format **out)
{
    const struct output_format *by_path = !name && path ? format_for_path(path) : NULL;
    if (!name && path && !by_path && fallback)
        warn_if_name_misleads(path, fallback);
    if (!name)
        name = by_path ? by_path->name : fallback;
    if (!name && path)
        return suggest_formats(
            error_new(ERROR_USAGE, "cannot tell the format from the name %s", path), 0);
    if (!name)
        return suggest_formats(error_new(ERROR_USAGE, "no output format is given"), 0);
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        if (text_equal(name, formats[i].name)) {
            *out = &formats[i];
            return NULL;
        }
    }
    return suggest_formats(error_new(ERROR_USAGE, "unknown format '%s'", name), 0);
}

struct error *output_write_stream(const struct output_format *format,
                                  const struct output_request *request, FILE *out)
{
    if (request->base && !(format->traits & OUTPUT_COMPARES))
        return suggest_formats(
            error_new(ERROR_USAGE, "the %s format cannot show a difference", format->name),
            OUTPUT_COMPARES);
    if ((format->traits & OUTPUT_BINARY) && isatty(fileno(out)))
        return error_hint(
            error_new(ERROR_USAGE, "the %s format is binary, and not for a terminal", format->name),
            "name a file with -o, or redirect the output");
    if (format->export)
        return format->export(request->profile, &request->options, out);
    return format->write(request, out);
}

struct error *output_write(const struct output_format *format, const struct output_request *request,
                           const char *path)
{
    signal(SIGXFSZ, SIG_IGN); // a limit on the size of files is then an error like a full disk
    if (!path || text_equal(path, "-")) {
        TRY(output_write_stream(format, request, stdout));
        if (fflush(stdout) != 0 || ferror(stdout))
            return error_errno(errno, "cannot write to standard output");
        return NULL;
    }
    CLEANUP(output_file_destroy_p) struct output_file *file = NULL;
    TRY(output_file_create(path, &file));
    TRY(output_write_stream(format, request, output_file_stream(file)));
    return output_file_commit(file);
}
