#include "report/html_summary.h"

#include <time.h>

#include "analysis/accounting.h"
#include "analysis/hotspots.h"
#include "base/clock.h"
#include "base/text.h"
#include "profile/facts.h"

enum {
    MAX_LEADS = 8,
    MAX_PATH_STEPS = 4,
};

json_t *html_json_text(const char *text)
{
    CLEANUP(free_p) char *printable = text_printable(text ? text : "");
    return must_allocate(json_string_nocheck(printable));
}

PRINTF_LIKE(3) static void add_pair(json_t *pairs, const char *label, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *text = xvasprintf(format, args);
    va_end(args);
    json_array_append_new(pairs, json_pack("[oo]", html_json_text(label), html_json_text(text)));
}

static void add_start(json_t *pairs, uint64_t start_ns)
{
    time_t seconds = (time_t)(start_ns / NS_PER_SECOND);
    struct tm parts;
    char text[sizeof "YYYY-MM-DD hh:mm:ss UTC"];
    if (start_ns && gmtime_r(&seconds, &parts) && strftime(text, sizeof text, "%F %T UTC", &parts))
        add_pair(pairs, "Started", "%s", text);
}

json_t *html_json_facts(const struct profile *profile)
{
    static const struct {
        const char *key, *label, *suffix;
    } shown[] = {
        {FACT_COMMAND, "Command", ""},  {FACT_DIRECTORY, "Folder", ""},
        {FACT_HOST, "Host", ""},        {FACT_KERNEL, "Kernel", ""},
        {FACT_ENGINE, "Engine", ""},    {FACT_FREQUENCY, "Sampling rate", " Hz"},
        {FACT_FORMAT, "Read from", ""},
    };
    json_t *pairs = json_array();
    for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
        const char *value = profile_fact(profile, shown[i].key);
        if (value && *value)
            add_pair(pairs, shown[i].label, "%s%s", value, shown[i].suffix);
    }
    add_start(pairs, profile->start_ns);
    if (profile->duration_ns)
        add_pair(pairs, "Duration", "%s", format_duration(profile->duration_ns).text);
    return pairs;
}

static void add_part(json_t *pairs, const char *label, uint64_t part, uint64_t whole)
{
    add_pair(pairs, label, "%.1f%% (%s of %s)", 100 * (double)part / (double)whole,
             format_count(part).text, format_count(whole).text);
}

static void add_causes_of_cuts(json_t *pairs, const struct profile *profile)
{
    VEC_EACH (counter, &profile->counters) {
        const char *key = profile_text(profile, counter->key);
        if (!counter->value || !text_starts_with(key, COUNTER_TRUNCATED_PREFIX))
            continue;
        CLEANUP(free_p) char *label = xasprintf("Cut: %s", key + strlen(COUNTER_TRUNCATED_PREFIX));
        add_pair(pairs, label, "%s", format_count(counter->value).text);
    }
}

json_t *html_json_accounting(const struct profile *profile)
{
    struct accounting counts = accounting_of(profile);
    json_t *pairs = json_array();
    if (counts.stacks)
        add_part(pairs, "Whole stacks", counts.whole_stacks, counts.stacks);
    add_causes_of_cuts(pairs, profile);
    if (counts.stacks && counts.kernel_unwound)
        add_part(pairs, "Unwound in kernel", counts.kernel_unwound, counts.stacks);
    if (counts.no_user_stack)
        add_pair(pairs, "No user stack", "%s", format_count(counts.no_user_stack).text);
    if (counts.stacks || counts.lost_samples)
        add_pair(pairs, "Lost samples", "%s", format_count(counts.lost_samples).text);
    if (counts.throttled)
        add_pair(pairs, "Times throttled", "%s", format_count(counts.throttled).text);
    if (counts.sampled_cpu_ns)
        add_pair(pairs, "CPU time sampled", "%s", format_duration(counts.sampled_cpu_ns).text);
    if (counts.charged_cpu_ns)
        add_pair(pairs, "CPU time charged", "%s, of which %s in the kernel",
                 format_duration(counts.charged_cpu_ns).text,
                 format_duration(counts.charged_system_ns).text);
    return pairs;
}

json_t *html_json_warnings(const struct analysis *analysis)
{
    CLEANUP(warnings_deinit) warning_vec warnings = {0};
    warnings_find(analysis, &warnings);
    json_t *list = json_array();
    VEC_EACH (warning, &warnings)
        json_array_append_new(list, html_json_text(*warning));
    return list;
}

// The innermost callers, outermost first. Recursion makes one step.
static json_t *callers_json(struct html_tables *tables, const struct profile *profile,
                            const struct hotspot *spot)
{
    json_t *steps = json_array();
    function_id callee = profile->frames.items[spot->line.frame].function;
    for (size_t i = spot->path.count; i-- > 0 && json_array_size(steps) < MAX_PATH_STEPS;) {
        function_id caller = profile->frames.items[spot->path.items[i]].function;
        if (caller != callee)
            json_array_insert_new(steps, 0,
                                  json_integer(html_tables_function(tables, profile, caller)));
        callee = caller;
    }
    return steps;
}

static json_t *lead_json(struct html_tables *tables, const struct analysis *analysis,
                         const struct hotspot *spot)
{
    const struct profile *profile = analysis->profile;
    const struct frame *frame = &profile->frames.items[spot->line.frame];
    const char *source = profile_source_line(profile, frame->file, frame->line);
    json_t *library = spot->library
                          ? json_integer(html_tables_function(tables, profile, spot->library))
                          : json_null();
    return json_pack("{sI sf so sI so so so}", "func",
                     (json_int_t)html_tables_function(tables, profile, frame->function), "share",
                     population_fraction(&analysis->population, spot->cost), "file",
                     html_json_text(path_basename(profile_text(profile, frame->file))), "line",
                     (json_int_t)frame->line, "source",
                     html_json_text(source ? source + strspn(source, " \t") : NULL), "library",
                     library, "callers", callers_json(tables, profile, spot));
}

json_t *html_json_leads(struct html_tables *tables, const struct analysis *analysis)
{
    CLEANUP(hotspots_deinit) hotspot_vec hotspots = {0};
    hotspots_find(analysis, MAX_LEADS, &hotspots);
    json_t *leads = json_array();
    VEC_EACH (spot, &hotspots)
        json_array_append_new(leads, lead_json(tables, analysis, spot));
    return leads;
}
