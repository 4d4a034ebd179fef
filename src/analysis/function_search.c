#include "analysis/function_search.h"

#include <regex.h>

#include "analysis/short_name.h"
#include "base/text.h"

enum {
    NAMES_SUGGESTED = 8,
    MAX_SUGGESTION_BYTES = 60,
};

static int costliest_first(const void *left, const void *right, void *costs)
{
    function_id a = *(const function_id *)left, b = *(const function_id *)right;
    const struct cost *cost = costs;
    if (cost[a].total != cost[b].total)
        return COMPARE(cost[b].total, cost[a].total);
    return COMPARE(a, b);
}

static void list_functions_seen(const struct analysis *analysis, u32_vec *seen)
{
    for (function_id function = 1; function < analysis->functions.count; function++) {
        if (analysis->functions.items[function].total || analysis->calls.items[function])
            VEC_PUSH(seen, function);
    }
    if (seen->count > 1)
        qsort_r(seen->items, seen->count, sizeof *seen->items, costliest_first,
                analysis->functions.items);
}

static bool is_called(const struct analysis *analysis, function_id function, const char *wanted)
{
    const struct profile *profile = analysis->profile;
    const char *name = profile_function_name(profile, function);
    string_id linkage_name = profile->functions.items[function].linkage_name;
    CLEANUP(free_p) char *bare = xstrdup(name);
    short_name(name, NAME_BARE, bare);
    return text_equal(wanted, name) || text_equal(wanted, bare) ||
           text_equal(wanted, analysis_name(analysis, function)) ||
           (linkage_name && text_equal(wanted, profile_text(profile, linkage_name)));
}

static struct error *match_pattern(const struct analysis *analysis, const char *pattern,
                                   const u32_vec *seen, u32_vec *functions)
{
    regex_t regex;
    int code = regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (code != 0) {
        char reason[128];
        regerror(code, &regex, reason, sizeof reason);
        return error_new(ERROR_USAGE, "'%s' is not a valid regular expression: %s", pattern,
                         reason);
    }
    VEC_EACH (function, seen) {
        const char *full_name = profile_function_name(analysis->profile, *function);
        if (regexec(&regex, analysis_name(analysis, *function), 0, NULL, 0) == 0 ||
            regexec(&regex, full_name, 0, NULL, 0) == 0)
            VEC_PUSH(functions, *function);
    }
    regfree(&regex);
    return NULL;
}

static struct error *suggest_names(struct error *err, const struct analysis *analysis,
                                   const u32_vec *seen)
{
    CLEANUP(buffer_deinit) struct buffer list = {0};
    size_t listed = 0;
    VEC_EACH (function, seen) {
        const char *name = analysis_name(analysis, *function);
        if (listed < NAMES_SUGGESTED && strlen(name) <= MAX_SUGGESTION_BYTES)
            buffer_printf(&list, "%s%s", listed++ ? ", " : "", name);
    }
    return error_hint(err, "the costliest functions are %s; `sonde report -n 0` lists them all",
                      buffer_text(&list));
}

struct error *function_search(const struct analysis *analysis, const char *pattern,
                              u32_vec *functions)
{
    CLEANUP(vec_deinit) u32_vec seen = {0};
    list_functions_seen(analysis, &seen);
    size_t before = functions->count;
    VEC_EACH (function, &seen) {
        if (is_called(analysis, *function, pattern))
            VEC_PUSH(functions, *function);
    }
    if (functions->count > before)
        return NULL;

    struct error *err = match_pattern(analysis, pattern, &seen, functions);
    if (!err && functions->count == before)
        err = error_new(ERROR_NOT_FOUND, "no sampled function matches '%s'", pattern);
    return err ? suggest_names(err, analysis, &seen) : NULL;
}
