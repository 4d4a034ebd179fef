#include "cli/runs.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/messages.h"
#include "profile/merge.h"

struct loader {
    const struct args *args;
    struct runs *runs;
    bool for_graph;
    struct error *unmatched; // why a filter left nothing of some run
    bool any_matched;
};

struct path_list {
    string_vec paths;
    struct arena arena;
};

static void path_list_deinit(struct path_list *list)
{
    vec_deinit(&list->paths);
    arena_deinit(&list->arena);
}

// `record` leaves the profile that it replaces as FILE.old, which is no run of the series.
static int may_be_run(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && !text_ends_with(entry->d_name, ".old");
}

static struct error *list_runs(const char *operand, struct path_list *list)
{
    struct stat status;
    if (stat(operand, &status) != 0 || !S_ISDIR(status.st_mode)) {
        VEC_PUSH(&list->paths, operand);
        return NULL;
    }
    struct dirent **entries;
    int count = scandir(operand, &entries, may_be_run, alphasort);
    if (count < 0)
        return error_errno(errno, "cannot list %s", operand);
    for (int i = 0; i < count; i++) {
        CLEANUP(free_p)
        char *path = xasprintf("%s%s%s", operand, text_ends_with(operand, "/") ? "" : "/",
                               entries[i]->d_name);
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            VEC_PUSH(&list->paths, arena_copy_text(&list->arena, path, strlen(path)));
        free(entries[i]);
    }
    free(entries);
    if (list->paths.count == 0)
        return error_hint(error_new(ERROR_NOT_FOUND, "the folder %s holds no profiles", operand),
                          "record each run into it: sonde record -o FOLDER/1.sonde -- COMMAND");
    return NULL;
}

// A function that one build lacks costs nothing there, so a filter may leave a run empty.
static struct error *read_run(struct loader *loader, const char *path, struct input *input)
{
    struct error *err = input_load(loader->args, &path, 1, input);
    if (err && err->kind == ERROR_NOT_FOUND && input->profile && !input->metric.name)
        return error_wrap(err, "%s", path);
    if (!err || err->kind != ERROR_NOT_FOUND || !input->profile) {
        loader->any_matched |= !err;
        return err;
    }
    input->profile->samples.count = 0;
    error_destroy(loader->unmatched);
    loader->unmatched = error_wrap(err, "%s", path);
    return NULL;
}

static struct error *add_run(struct loader *loader, enum side side, const char *path)
{
    CLEANUP(input_deinit) struct input input = {0};
    TRY(read_run(loader, path, &input));
    CLEANUP(analysis_destroy_p) struct analysis *analysis = input_analyse(&input);
    // A recording that failed must not pass for a run that took no time.
    if (!input.unfiltered_total && !(input.metric.flags & (METRIC_EXACT | METRIC_SNAPSHOT)))
        return error_wrap(analysis_expect_samples(analysis), "%s", path);
    TRY(error_wrap(comparison_add_run(loader->runs->comparison, side, analysis),
                   "cannot compare %s", path));
    if (!loader->for_graph)
        return NULL;
    struct input *merged = &loader->runs->merged[side];
    if (merged->profile)
        return error_wrap(profile_merge(merged->profile, input.profile), "%s", path);
    *merged = input;
    input = (struct input){0};
    return NULL;
}

static struct error *add_side(struct loader *loader, enum side side)
{
    CLEANUP(path_list_deinit) struct path_list list = {0};
    TRY(list_runs(loader->args->operands.items[side], &list));
    VEC_EACH (path, &list.paths) {
        cli_progress("reading %s", *path);
        TRY(add_run(loader, side, *path));
    }
    cli_progress_clear();
    return NULL;
}

// Carries each rounding over to the next sample, so that totals stay true.
static struct error *scale_weights(struct profile *profile, size_t times, size_t over)
{
    CLEANUP(free_p) uint64_t *left_over = xcalloc(profile->metrics.count, sizeof *left_over);
    VEC_EACH (sample, &profile->samples) {
        unsigned __int128 weight = (unsigned __int128)sample->weight * times;
        weight += left_over[sample->metric];
        left_over[sample->metric] = (uint64_t)(weight % over);
        sample->weight = (uint64_t)MIN(weight / over, UINT64_MAX);
    }
    return profile_check_totals(profile);
}

struct error *runs_load(const struct args *args, bool for_graph, struct runs *runs)
{
    struct comparison *comparison = runs->comparison = comparison_create(for_graph);
    struct loader loader = {args, runs, for_graph};
    struct error *err = add_side(&loader, SIDE_BASE) ?: add_side(&loader, SIDE_NEW);
    CLEANUP(error_destroy_p) struct error *unmatched = loader.unmatched;
    TRY(err);
    if (!loader.any_matched)
        return TAKE(unmatched);
    if (unmatched)
        cli_warn("%s; that run counts as having no such cost", unmatched->message);
    comparison_finish(comparison, args_has(args, "full-names"));
    if (!for_graph)
        return NULL;
    return scale_weights(runs->merged[SIDE_BASE].profile, comparison->runs[SIDE_NEW],
                         comparison->runs[SIDE_BASE]);
}

void runs_deinit(struct runs *runs)
{
    comparison_destroy(TAKE(runs->comparison));
    input_deinit(&runs->merged[SIDE_BASE]);
    input_deinit(&runs->merged[SIDE_NEW]);
}
