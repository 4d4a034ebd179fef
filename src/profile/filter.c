#include "profile/filter.h"

#include <regex.h>

#include "base/text.h"
#include "profile/metric.h"

enum {
    MAX_SUGGESTIONS = 8,
    MAX_SUGGESTION_BYTES = 60,
    REGEX_MESSAGE_SIZE = 256
};

static void regfree_p(regex_t **regex)
{
    if (*regex)
        regfree(*regex);
}

static struct error *compile(const char *option, const char *pattern, regex_t *regex)
{
    int code = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (!code)
        return NULL;
    char cause[REGEX_MESSAGE_SIZE];
    regerror(code, regex, cause, sizeof(cause));
    return error_hint(
        error_new(ERROR_USAGE, "--%s: '%s' is not a regular expression: %s", option, pattern,
                  cause),
        "the syntax is that of `grep -E`; put a backslash before any of ( ) [ ] { } * + ? . |");
}

/** A name pasted from a report matches itself, whatever brackets it holds. */
static bool matches(const regex_t *regex, const char *pattern, const char *name)
{
    return text_equal(pattern, name) || (regex && regexec(regex, name, 0, NULL, 0) == 0);
}

/** `regex` is NULL for a pattern that is none, which may still be a name. */
static bool function_matches(const struct filter *filter, const regex_t *regex, const char *pattern,
                             const char *name)
{
    if (matches(regex, pattern, name))
        return true;
    CLEANUP(free_p) char *shorter = xstrdup(name);
    for (unsigned form = 0; filter->shorten && filter->shorten(name, form, shorter); form++) {
        if (!text_equal(shorter, name) && matches(regex, pattern, shorter))
            return true;
    }
    return false;
}

/** Sets `*marks` to a flag for each function, which the caller frees. */
static struct error *mark_functions(const struct profile *profile, const struct filter *filter,
                                    const char *option, const char *pattern, bool **marks)
{
    *marks = xcalloc(profile->functions.count, sizeof(bool));
    if (!pattern)
        return NULL;
    regex_t regex;
    CLEANUP(error_destroy_p) struct error *err = compile(option, pattern, &regex);
    CLEANUP(regfree_p) regex_t *compiled = err ? NULL : &regex;
    for (function_id id = 1; id < profile->functions.count; id++)
        (*marks)[id] =
            function_matches(filter, compiled, pattern, profile_function_name(profile, id));
    return memchr(*marks, true, profile->functions.count) ? NULL : TAKE(err);
}

/** A flag for each stack that holds a marked function, for the caller to free. */
static bool *mark_stacks(const struct profile *profile, const bool *functions)
{
    bool *stacks = xcalloc(profile->stacks.count, sizeof(bool));
    for (stack_id id = 1; id < profile->stacks.count; id++) {
        struct stack_node node = profile->stacks.items[id];
        const frame_id *frames = profile_location_frames(profile, node.location);
        stacks[id] = stacks[node.parent];
        for (uint32_t i = 0; i < profile->locations.items[node.location].frame_count; i++)
            stacks[id] |= functions[profile->frames.items[frames[i]].function];
    }
    return stacks;
}

/** Keeps the samples whose index at `offset` in the struct has a mark equal to `wanted`. */
static void keep_marked(struct profile *profile, size_t offset, const bool *marks, bool wanted)
{
    size_t kept = 0;
    VEC_EACH (sample, &profile->samples) {
        uint32_t id;
        memcpy(&id, (const char *)sample + offset, sizeof(id));
        if (marks[id] == wanted)
            profile->samples.items[kept++] = *sample;
    }
    profile->samples.count = kept;
}

/** A few distinct names, for a message that says what is available. */
struct suggestions {
    struct interner seen;
    struct buffer text;
};

static void suggestions_deinit(struct suggestions *suggestions)
{
    interner_deinit(&suggestions->seen);
    buffer_deinit(&suggestions->text);
}

static void suggest(struct suggestions *suggestions, const char *name)
{
    size_t count = suggestions->seen.strings.count;
    if (!*name || count > MAX_SUGGESTIONS ||
        interner_add(&suggestions->seen, name, strlen(name)) < count)
        return;
    buffer_printf(&suggestions->text, "%s%s", count ? ", " : "",
                  count < MAX_SUGGESTIONS ? name : "...");
}

static struct error *no_match(const char *what, const char *pattern, struct suggestions *available)
{
    return error_new(ERROR_NOT_FOUND, "no %s matches '%s'; the profile has %s", what, pattern,
                     available->text.size ? buffer_text(&available->text) : "none");
}

static struct error *no_function(const struct profile *profile, const struct filter *filter)
{
    CLEANUP(suggestions_deinit) struct suggestions available = {0};
    for (function_id id = 1; id < profile->functions.count; id++) {
        const char *name = profile_function_name(profile, id);
        CLEANUP(free_p) char *shown = xstrdup(name);
        if (filter->shorten)
            filter->shorten(name, 0, shown);
        if (strlen(shown) <= MAX_SUGGESTION_BYTES)
            suggest(&available, shown);
    }
    return error_hint(error_new(ERROR_NOT_FOUND, "no function matches '%s'", filter->focus),
                      "the profile has %s; `sonde report -n 0` lists them all",
                      available.text.size ? buffer_text(&available.text) : "none");
}

static struct error *filter_stacks(struct profile *profile, const struct filter *filter, bool focus)
{
    const char *pattern = focus ? filter->focus : filter->ignore;
    if (!pattern)
        return NULL;
    CLEANUP(free_p) bool *functions = NULL;
    TRY(mark_functions(profile, filter, focus ? "focus" : "ignore", pattern, &functions));
    if (focus && !memchr(functions, true, profile->functions.count))
        return no_function(profile, filter);
    CLEANUP(free_p) bool *stacks = mark_stacks(profile, functions);
    keep_marked(profile, offsetof(struct sample, stack), stacks, focus);
    return NULL;
}

static struct error *filter_tasks(struct profile *profile, const char *pattern, bool by_process)
{
    if (!pattern)
        return NULL;
    const char *what = by_process ? "process" : "thread";
    regex_t regex;
    TRY(compile(what, pattern, &regex));
    CLEANUP(regfree_p) regex_t *guard = &regex;
    CLEANUP(free_p) bool *marks = xcalloc(profile->threads.count, sizeof(bool));
    CLEANUP(suggestions_deinit) struct suggestions available = {0};
    uint64_t number;
    bool by_number = parse_u64(pattern, &number);
    for (thread_id id = 1; id < profile->threads.count; id++) {
        struct thread thread = profile->threads.items[id];
        uint32_t task = by_process ? thread.pid : thread.tid;
        const char *name = profile_text(profile, by_process ? thread.process_name : thread.name);
        marks[id] = by_number ? task == number : matches(&regex, pattern, name);
        CLEANUP(free_p) char *both = xasprintf("%s (%u)", name, task);
        suggest(&available, both);
    }
    if (!memchr(marks, true, profile->threads.count))
        return no_match(what, pattern, &available);
    keep_marked(profile, offsetof(struct sample, thread), marks, true);
    return NULL;
}

static struct error *filter_label(struct profile *profile, const char *pair)
{
    if (!strchr(pair, '='))
        return error_new(ERROR_USAGE, "--label takes KEY=VALUE, not '%s'", pair);
    CLEANUP(free_p) bool *marks = xcalloc(profile->labels.count, sizeof(bool));
    CLEANUP(suggestions_deinit) struct suggestions available = {0};
    for (labels_id id = 1; id < profile->labels.count; id++) {
        struct label_node node = profile->labels.items[id];
        CLEANUP(free_p)
        char *text =
            xasprintf("%s=%s", profile_text(profile, node.key), profile_text(profile, node.value));
        marks[id] = marks[node.parent] || text_equal(text, pair);
        suggest(&available, text);
    }
    if (!memchr(marks, true, profile->labels.count))
        return no_match("label", pair, &available);
    keep_marked(profile, offsetof(struct sample, labels), marks, true);
    return NULL;
}

/** Whether any of the sample falls in the range. A wait is cut to the part that does. */
static bool cut_to_range(const struct profile *profile, const struct filter *filter,
                         struct sample *sample)
{
    const struct metric *metric = &profile->metrics.items[sample->metric];
    if (metric->flags & METRIC_SNAPSHOT)
        return false;
    if (!text_equal(profile_text(profile, metric->name), METRIC_OFF_CPU))
        return sample->time_ns >= filter->from_ns && sample->time_ns < filter->to_ns;
    uint64_t end_ns = MIN(sample->time_ns + sample->weight, filter->to_ns);
    sample->time_ns = MAX(sample->time_ns, filter->from_ns);
    sample->weight = end_ns > sample->time_ns ? end_ns - sample->time_ns : 0;
    return sample->weight;
}

static struct error *filter_time(struct profile *profile, const struct filter *filter)
{
    bool timed = !profile->samples.count;
    VEC_EACH (sample, &profile->samples)
        timed |= sample->time_ns != 0;
    if (!timed)
        return error_new(ERROR_USAGE,
                         "--time cannot be used: this profile's samples have no times");
    size_t kept = 0;
    VEC_EACH (sample, &profile->samples)
        if (cut_to_range(profile, filter, sample))
            profile->samples.items[kept++] = *sample;
    profile->samples.count = kept;
    return NULL;
}

/** The location without its hidden frames, or 0 if none is left. */
static location_id thin_location(struct profile *profile, location_id id, const bool *hidden,
                                 bool no_inline)
{
    struct location location = profile->locations.items[id];
    CLEANUP(vec_deinit) u32_vec kept = {0};
    for (uint32_t i = 0; i < location.frame_count; i++) {
        frame_id frame = profile_location_frames(profile, id)[i];
        struct frame details = profile->frames.items[frame];
        if (!hidden[details.function] && !(no_inline && details.inlined))
            VEC_PUSH(&kept, frame);
    }
    if (!kept.count)
        return 0;
    if (!location.address)
        return profile_location_of(profile, kept.items, kept.count);
    profile_name_location(profile, id, kept.items, kept.count);
    return id;
}

static struct error *hide_frames(struct profile *profile, const struct filter *filter)
{
    CLEANUP(free_p) bool *hidden = NULL;
    TRY(mark_functions(profile, filter, "hide", filter->hide, &hidden));
    size_t location_count = profile->locations.count;
    CLEANUP(free_p) location_id *locations = xcalloc(location_count, sizeof(*locations));
    for (location_id id = 1; id < location_count; id++)
        locations[id] = thin_location(profile, id, hidden, filter->no_inline);
    size_t stack_count = profile->stacks.count;
    CLEANUP(free_p) stack_id *stacks = xcalloc(stack_count, sizeof(*stacks));
    for (stack_id id = 1; id < stack_count; id++) {
        struct stack_node node = profile->stacks.items[id];
        stacks[id] = stacks[node.parent];
        if (locations[node.location])
            stacks[id] = profile_stack(profile, stacks[id], locations[node.location]);
    }
    // A stack with nothing left keeps its weight, so that shares stay true.
    VEC_EACH (sample, &profile->samples) {
        if (sample->stack && !stacks[sample->stack])
            stacks[sample->stack] =
                profile_stack(profile, 0, profile_location_named(profile, 0, "[hidden]"));
        sample->stack = stacks[sample->stack];
    }
    return NULL;
}

/** Exact arc costs describe the whole profile, so they are no longer true of a part. */
static void forget_arc_costs(struct profile *profile)
{
    VEC_EACH (arc, &profile->arcs)
        arc->cost = 0;
}

struct error *profile_filter(struct profile *profile, const struct filter *filter)
{
    size_t sample_count = profile->samples.count;
    if (filter->by_time)
        TRY(filter_time(profile, filter));
    TRY(filter_tasks(profile, filter->process, true));
    TRY(filter_tasks(profile, filter->thread, false));
    for (size_t i = 0; i < filter->label_count; i++)
        TRY(filter_label(profile, filter->labels[i]));
    TRY(filter_stacks(profile, filter, true));
    TRY(filter_stacks(profile, filter, false));
    if (filter->hide || filter->no_inline)
        TRY(hide_frames(profile, filter));
    if (filter->hide || profile->samples.count < sample_count)
        forget_arc_costs(profile);
    return NULL;
}
