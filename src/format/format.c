#include "format/format.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "format/decode.h"
#include "format/readers.h"
#include "profile/facts.h"
#include "profile/metric.h"
#include "profile/sonde_file.h"

static bool detect_sonde(struct span head)
{
    return sonde_file_detect(head.text, head.length);
}

static struct error *read_sonde(struct reading *reading)
{
    struct bytes all;
    TRY(stream_peek_all(reading->in, &all));
    struct sonde_read_options options = {.max_expanded_size = reading->options->max_expanded_size};
    struct profile *profile;
    TRY(sonde_file_read(all.data, all.size, &options, &profile));
    profile_destroy(reading->profile);
    reading->profile = profile;
    return NULL;
}

static const struct format_reader sonde_reader = {"sonde", detect_sonde, read_sonde};

/** In the order that they are tried: those with the surest signs come first. */
static const struct format_reader *const readers[] = {
    &sonde_reader,     &perf_data_reader,       &gmon_reader,      &gperftools_cpu_reader,
    &pprof_reader,     &gperftools_heap_reader, &callgrind_reader, &gprof_reader,
    &backtrace_reader, &perf_script_reader,     &dtrace_reader,    &folded_reader,
};

static struct error *choose_reader(struct reading *reading, const struct format_reader **out)
{
    struct bytes bytes = stream_peek(reading->in, HEAD_SIZE);
    TRY(stream_take_error(reading->in));
    if (!bytes.size)
        return error_new(ERROR_CORRUPT, "it is empty");
    struct span head = {(const char *)bytes.data, MIN(bytes.size, HEAD_SIZE)};
    const char *wanted = reading->options->format;
    for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
        if (wanted && !text_equal(wanted, readers[i]->name))
            continue;
        reading->is_pasted = readers[i]->is_pasted;
        if (readers[i]->detect(reading->is_pasted ? tidy_pasted_text(head, &reading->tidied)
                                                  : head)) {
            *out = readers[i];
            return NULL;
        }
    }
    if (wanted)
        return error_new(ERROR_CORRUPT, "it is not in the %s format", wanted);
    return error_hint(error_new(ERROR_CORRUPT, "it is not a profile in any known format"),
                      "`sonde export --help` lists the formats that Sonde reads");
}

/** Checks and completes what the reader of another tool's format has left. */
static struct error *finish_import(struct reading *reading, const struct format_reader *reader)
{
    struct profile *profile = reading->profile;
    CLEANUP(free_p) char *skipped = reading_describe_skipped(reading);
    if (!profile->samples.count && !profile->arcs.count &&
        (skipped || !reading->options->allow_empty)) {
        if (skipped)
            return error_new(ERROR_CORRUPT, "no samples when read as %s; %s", reader->name,
                             skipped);
        return error_new(ERROR_CORRUPT, "this %s file holds no samples", reader->name);
    }
    if (skipped)
        profile_warn(profile, "%s: %s.", reading->name, skipped);
    profile_set_fact(profile, FACT_FORMAT, reader->name);
    profile_name_the_rest(profile);
    return profile_check_totals(profile);
}

static struct error *read_detected(struct reading *reading)
{
    const struct format_reader *reader = &folded_reader;
    TRY(choose_reader(reading, &reader));
    CLEANUP(error_destroy_p) struct error *err = reader->read(reading);
    TRY(stream_take_error(reading->in)); // the cause, when a reader found its input cut short
    TRY(TAKE(err));
    return reader == &sonde_reader ? NULL : finish_import(reading, reader);
}

/** Takes over `reading.in`. */
static struct error *read_profile(struct reading reading, struct profile **out)
{
    static const struct read_options defaults = {0};
    if (!reading.options)
        reading.options = &defaults;
    reading.in = decode_stream(reading.in, reading.options->max_expanded_size);
    reading.profile = profile_create();
    struct error *err = read_detected(&reading);
    if (!err)
        *out = TAKE(reading.profile);
    profile_destroy(reading.profile);
    stream_destroy(reading.in);
    buffer_deinit(&reading.tidied);
    return err;
}

struct error *format_read_file(const char *path, const struct read_options *options,
                               struct profile **out)
{
    bool is_stdin = text_equal(path, "-");
    CLEANUP(close_p) int fd = is_stdin ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (!is_stdin && fd < 0)
        return error_errno(errno, "cannot open %s", path);
    struct reading reading = {
        .in = stream_from_fd(is_stdin ? STDIN_FILENO : fd),
        .name = is_stdin ? "standard input" : path,
        .options = options,
        .may_open_files = true,
    };
    return error_wrap(read_profile(reading, out), "%s", reading.name);
}

struct error *format_read_memory(const void *bytes, size_t size, const struct read_options *options,
                                 struct profile **out)
{
    struct reading reading = {
        .in = stream_from_memory(bytes, size),
        .name = "The input",
        .options = options,
    };
    return read_profile(reading, out);
}
