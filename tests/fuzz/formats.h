/** What the fuzzers of other tools' formats share. */
#pragma once

#include <sys/mman.h>

#include "base/file.h"
#include "binary/debug_search.h"
#include "format/format.h"
#include "format/writers.h"
#include "fuzz.h"

/** The profile, or NULL if the input was refused. */
static inline struct profile *fuzz_reader(const char *format, const uint8_t *data, size_t size)
{
    struct read_options options = {.format = format, .max_expanded_size = 64 * KIB};
    struct profile *profile = NULL;
    error_destroy(format_read_memory(data, size, &options, &profile));
    return profile;
}

struct memory_file {
    int fd;
    char path[32];
};

static inline struct memory_file memory_file_of(const void *data, size_t size)
{
    struct memory_file file = {memfd_create("input", MFD_CLOEXEC)};
    if (file.fd < 0 || write(file.fd, data, size) != (ssize_t)size)
        abort();
    snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
    return file;
}

/** For the formats that are read only from files. */
static inline void fuzz_file_reader(const char *format, const char *binary, const uint8_t *data,
                                    size_t size)
{
    struct memory_file file = memory_file_of(data, size);
    struct debug_options debug = {.no_download = true, .no_lines = true, .no_cache = true};
    struct read_options options = {
        .binary = binary, .debug = &debug, .format = format, .max_expanded_size = 64 * KIB};
    struct profile *profile = NULL;
    error_destroy(format_read_file(file.path, &options, &profile));
    profile_destroy(profile);
    close(file.fd);
}

/** Writes a profile, which may be NULL, in each format, and destroys it. */
static inline void fuzz_writers(struct profile *profile)
{
    enum {
        FEW_SAMPLES = 200
    };
    static format_writer *const writers[] = {folded_write, pprof_write, callgrind_write,
                                             speedscope_write, llvm_sample_write};
    static FILE *sink;
    if (!sink)
        sink = must_allocate(fopen("/dev/null", "we"));
    struct write_options options = {.lines = true, .per_thread = true};
    CLEANUP(error_destroy_p)
    struct error *empty = profile ? profile_metric_view(profile, NULL, &options.metric) : NULL;
    if (profile && !empty) {
        for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
            error_destroy(writers[i](profile, &options, sink));
        // This one repeats a stack for each unit of its weight.
        if (profile_total(profile, &options.metric).value < FEW_SAMPLES)
            error_destroy(firefox_write(profile, &options, sink));
    }
    profile_destroy(profile);
}
