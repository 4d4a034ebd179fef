#include "cli/input.h"

#include <sys/stat.h>

#include "analysis/short_name.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/debug_files.h"
#include "cli/machine_code.h"
#include "cli/messages.h"
#include "format/format.h"
#include "profile/filter.h"
#include "profile/merge.h"
#include "record/naming.h"

#define SLOW_TO_READ_SIZE (4 * MIB)

const struct cli_option filter_options[] = {
    {"metric", 0, "NAME",
     "What to measure, such as cpu, wall, samples or allocated; `sonde info` lists a profile's",
     .suggestions = "samples|cpu|wall|off-cpu|allocated|allocations|peak|leaked|churn"},
    {"focus", 0, "REGEX", "Keep only the samples with a matching function on the stack"},
    {"ignore", 0, "REGEX", "Drop the samples with a matching function on the stack"},
    {"hide", 0, "REGEX", "Take matching functions out of stacks, charging their callers"},
    {"thread", 0, "TID|REGEX", "Keep only these threads"},
    {"process", 0, "PID|REGEX", "Keep only these processes"},
    {"label", 0, "KEY=VALUE", "Keep only the samples with this label; may repeat"},
    {"time", 0, "FROM..TO", "Keep only this part of the run, such as 1.5s..3s or 10s.."},
    {"no-inline", 0, NULL, "Charge inlined code to the function that holds it"},
    {0},
};

const struct cli_option input_options[] = {
    {"full-names", 0, NULL, "Show template arguments and parameters in full"},
    {"raw-symbols", 0, NULL,
     "Keep a function's clones (.cold, .part, .isra) apart; needs the recorded binaries"},
    {"source-dir", 0, "DIR", "Look for source files here too; may repeat"},
    DEBUG_FILE_OPTIONS,
    BINARY_OPTION,
    {"unit", 0, "UNIT", "What the numbers in folded or DTrace stacks are (default: samples)",
     .choices = FOLDED_UNITS},
    {0},
};

struct error *input_binary(const struct args *args, const char **path)
{
    *path = args_text(args, "binary", NULL);
    if (*path && access(*path, F_OK) != 0)
        return error_errno(errno, "--binary: cannot open %s", *path);
    return NULL;
}

static struct error *parse_time_range(const char *text, struct filter *filter)
{
    const char *dots = strstr(text, "..");
    if (!dots)
        return error_new(ERROR_USAGE, "'%s' is not a range such as 1.5s..3s", text);
    CLEANUP(free_p) char *from = xstrndup(text, (size_t)(dots - text));
    const char *to = dots + strlen("..");
    filter->by_time = true;
    filter->to_ns = UINT64_MAX;
    if (*from)
        TRY(parse_duration(from, &filter->from_ns));
    if (*to)
        TRY(parse_duration(to, &filter->to_ns));
    if (filter->from_ns >= filter->to_ns)
        return error_new(ERROR_USAGE, "the range '%s' ends before it begins", text);
    return NULL;
}

static bool shorten(const char *name, unsigned form, char *out)
{
    if (form > (NAME_PARAMETERS | NAME_TEMPLATE_ARGUMENTS))
        return false;
    short_name(name, (enum name_detail)form, out);
    return true;
}

static struct error *apply_filters(const struct args *args, struct input *input)
{
    CLEANUP(vec_deinit) string_vec labels = {0};
    args_all(args, "label", &labels);
    struct filter filter = {
        .focus = args_text(args, "focus", NULL),
        .ignore = args_text(args, "ignore", NULL),
        .hide = args_text(args, "hide", NULL),
        .thread = args_text(args, "thread", NULL),
        .process = args_text(args, "process", NULL),
        .labels = labels.items,
        .label_count = labels.count,
        .no_inline = args_has(args, "no-inline"),
        .shorten = shorten,
    };
    const char *range = args_text(args, "time", NULL);
    if (range)
        TRY(error_wrap(parse_time_range(range, &filter), "--time"));
    if (range && (input->metric.flags & METRIC_SNAPSHOT))
        return error_new(ERROR_USAGE, "--time cannot be used with %s, which is one instant's state",
                         input->metric.name);
    return profile_filter(input->profile, &filter);
}

/** A metric may be asked for by Sonde's name for it or by another tool's. */
static struct error *choose_metric(const struct profile *profile, const char *name,
                                   struct metric_view *view)
{
    static const struct {
        const char *asked, *stored;
    } synonyms[] = {
        {METRIC_ALLOCATED, "alloc_space"}, {METRIC_ALLOCATIONS, "alloc_objects"},
        {METRIC_LEAKED, "inuse_space"},    {"cpu-clock", METRIC_CPU},
        {"task-clock", METRIC_CPU},
    };
    CLEANUP(error_destroy_p) struct error *err = profile_metric_view(profile, name, view);
    for (size_t i = 0; err && name && i < ARRAY_SIZE(synonyms); i++) {
        if (!text_equal(name, synonyms[i].asked))
            continue;
        CLEANUP(error_destroy_p)
        struct error *missing = profile_metric_view(profile, synonyms[i].stored, view);
        if (!missing)
            return NULL;
    }
    return TAKE(err);
}

struct error *input_adopt(const struct args *args, struct profile *profile, struct input *input)
{
    *input = (struct input){.profile = profile,
                            .metric_given = args_has(args, "metric"),
                            .full_names = args_has(args, "full-names")};
    args_all(args, "source-dir", &input->source_dirs);
    VEC_EACH (folder, &input->source_dirs) {
        if (access(*folder, X_OK) != 0)
            return error_errno(errno, "--source-dir %s", *folder);
    }
    TRY(choose_metric(profile, args_text(args, "metric", NULL), &input->metric));
    if (args_has(args, "raw-symbols"))
        machine_code_split_clones(args, profile);
    input->unfiltered_total = profile_total(profile, &input->metric).value;
    return apply_filters(args, input);
}

static struct error *read_first(const char *path, const struct read_options *options,
                                struct profile **profile)
{
    struct stat status;
    if (stat(path, &status) == 0 && (uint64_t)status.st_size > SLOW_TO_READ_SIZE)
        cli_progress("reading %s (%s)", path, format_size((uint64_t)status.st_size).text);
    return format_read_file(path, options, profile);
}

struct error *input_load(const struct args *args, const char *const *paths, size_t count,
                         struct input *input)
{
    CLEANUP(debug_files_deinit) struct debug_files debug = {0};
    TRY(debug_files_init(&debug, args));
    struct read_options options = {
        .debug = &debug.options,
        .unit = args_text(args, "unit", NULL),
        .exact_times = input->exact_times || args_has(args, "time"),
    };
    TRY(input_binary(args, &options.binary));
    CLEANUP(profile_destroy_p) struct profile *profile = NULL;
    struct error *err = read_first(count ? paths[0] : DEFAULT_PROFILE_PATH, &options, &profile);
    if (err && !count && err->system_errno == ENOENT)
        return error_hint(err, "name a profile, or make one with `sonde record -- COMMAND`");
    TRY(err);
    for (size_t i = 1; i < count; i++) {
        CLEANUP(profile_destroy_p) struct profile *next = NULL;
        cli_progress("reading %zu of %zu: %s", i + 1, count, paths[i]);
        TRY(format_read_file(paths[i], &options, &next));
        TRY(error_wrap(profile_merge(profile, next), "cannot merge %s with %s", paths[0],
                       paths[i]));
    }
    if (debug.directories.count) {
        cli_progress("reading debug files");
        naming_name_profile(profile, &(struct naming_options){.debug = debug.options});
    }
    cli_progress_clear();
    return input_adopt(args, TAKE(profile), input);
}

struct analysis *input_analyse(const struct input *input)
{
    struct analysis *analysis = analysis_create(input->profile, &input->metric, input->full_names);
    analysis->unfiltered_total = input->unfiltered_total;
    return analysis;
}

void input_deinit(struct input *input)
{
    profile_destroy(TAKE(input->profile));
    vec_deinit(&input->source_dirs);
}
