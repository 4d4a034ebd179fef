/** Loading the profiles that a command line names, with the options that all readers share. */
#pragma once

#include "analysis/analysis.h"
#include "cli/command.h"
#include "profile/metric.h"

#define DEFAULT_PROFILE_PATH "profile.sonde"

extern const struct cli_option filter_options[];
extern const struct cli_option input_options[];

/** For a command's `groups`. */
#define PROFILE_OPTION_GROUPS    \
    {"Filters", filter_options}, \
    {                            \
        "Input", input_options   \
    }

// clang-format off
#define BINARY_OPTION {"binary", 0, "FILE", "The profiled program, for formats that hold no names"}
// clang-format on

/** The value of --binary, or NULL. A missing file is refused even if no format would need it. */
MUST_USE struct error *input_binary(const struct args *args, const char **path);

struct input {
    struct profile *profile;
    struct metric_view metric; // chosen by --metric, or the default
    uint64_t unfiltered_total; // of that metric
    bool metric_given;
    bool full_names;
    string_vec source_dirs;
    bool exact_times; // set before input_load() to keep each time of a huge text profile
};

/** Reads, merges and filters `paths`, or DEFAULT_PROFILE_PATH if there are none. */
MUST_USE struct error *input_load(const struct args *args, const char *const *paths, size_t count,
                                  struct input *input);

/** Filters a profile that came from elsewhere. `input` owns it from here on, even on error. */
MUST_USE struct error *input_adopt(const struct args *args, struct profile *profile,
                                   struct input *input);

/** Adds up the chosen metric. The caller destroys the analysis, before `input`. */
struct analysis *input_analyse(const struct input *input);

void input_deinit(struct input *input);
