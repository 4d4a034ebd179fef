#include <stdarg.h>
#include <time.h>

#include "analysis/accounting.h"
#include "analysis/contents.h"
#include "analysis/module_list.h"
#include "base/clock.h"
#include "profile/facts.h"
#include "report/info.h"
#include "report/overview.h"
#include "report/quantity.h"
#include "report/table.h"

enum {
    LABEL_COLUMNS = 12,
    MODULES_SHOWN = 30,
    NAMES_PER_REMEDY = 8,
};

PRINTF_LIKE(3)
static void write_entry(const struct terminal *terminal, const char *label, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *text = xvasprintf(format, args);
    va_end(args);
    CLEANUP(free_p) char *lead = xasprintf("%-*s", LABEL_COLUMNS, label);
    terminal_paragraph(terminal, TINT_BOLD, lead, text);
}

static void write_fact(const struct profile *profile, const char *label, const char *key,
                       const struct terminal *terminal)
{
    const char *value = profile_fact(profile, key);
    if (value && *value)
        write_entry(terminal, label, "%s", value);
}

static void write_origin(const struct profile *profile, const struct terminal *terminal)
{
    write_fact(profile, "Command", FACT_COMMAND, terminal);
    write_fact(profile, "Directory", FACT_DIRECTORY, terminal);
    write_fact(profile, "Host", FACT_HOST, terminal);
    write_fact(profile, "Kernel", FACT_KERNEL, terminal);
    write_fact(profile, "Format", FACT_FORMAT, terminal);
    const char *engine = profile_fact(profile, FACT_ENGINE);
    const char *hertz = profile_fact(profile, FACT_FREQUENCY);
    if (engine && hertz)
        write_entry(terminal, "Engine", "%s, at %s Hz", engine, hertz);
    else
        write_fact(profile, "Engine", FACT_ENGINE, terminal);

    time_t seconds = (time_t)(profile->start_ns / NS_PER_SECOND);
    struct tm local;
    char date[64];
    if (seconds && localtime_r(&seconds, &local) && strftime(date, sizeof date, "%F %T %Z", &local))
        write_entry(terminal, "Started", "%s", date);
    if (profile->duration_ns)
        write_entry(terminal, "Duration", "%s", format_duration(profile->duration_ns).text);
}

static void write_contents(const struct profile *profile, const struct terminal *terminal)
{
    CLEANUP(contents_deinit) struct contents contents = contents_of(profile);
    if (contents.threads)
        write_entry(terminal, "Threads", "%s, in %s process%s", format_count(contents.threads).text,
                    format_count(contents.processes).text, contents.processes == 1 ? "" : "es");
    CLEANUP(buffer_deinit) struct buffer keys = {0};
    VEC_EACH (key, &contents.label_keys)
        buffer_printf(&keys, "%s%s", keys.size ? ", " : "", *key);
    if (keys.size)
        write_entry(terminal, "Labels", "%s", buffer_text(&keys));
    if (contents.calls)
        write_entry(terminal, "Calls", "%s, counted exactly", format_count(contents.calls).text);
}

static struct short_text percent_of(uint64_t part, uint64_t whole)
{
    return format_percent((double)part / (double)whole);
}

static void write_stacks(const struct profile *profile, const struct accounting *sums,
                         const struct terminal *terminal)
{
    write_entry(terminal, "Stacks", "%s are whole (%s of %s)",
                percent_of(sums->whole_stacks, sums->stacks).text,
                format_count(sums->whole_stacks).text, format_count(sums->stacks).text);
    VEC_EACH (counter, &profile->counters) {
        const char *cause = accounting_cut_cause(profile, counter);
        if (cause)
            write_entry(terminal, "", "%s cut short: %s", format_count(counter->value).text, cause);
    }
    if (sums->no_user_stack)
        write_entry(terminal, "", "%s more samples had no user stack",
                    format_count(sums->no_user_stack).text);
    if (sums->kernel_unwound || text_equal(profile_fact(profile, FACT_ENGINE) ?: "", "bpf"))
        write_entry(terminal, "", "%s were unwound in the kernel",
                    percent_of(sums->kernel_unwound, sums->stacks).text);
}

static void write_accounting(const struct analysis *analysis, const struct terminal *terminal)
{
    const struct profile *profile = analysis->profile;
    struct accounting sums = accounting_of(profile);
    if (sums.stacks)
        write_stacks(profile, &sums, terminal);
    if (profile->stacks_estimated)
        write_entry(terminal, "Stacks", "estimated from a call graph");
    if (sums.stacks || sums.lost_samples)
        write_entry(terminal, "Lost", "%s samples", format_count(sums.lost_samples).text);
    if (sums.throttled)
        write_entry(terminal, "Throttled", "%s times", format_count(sums.throttled).text);
    if (sums.charged_cpu_ns && !analysis_is_filtered(analysis))
        write_entry(terminal, "CPU time",
                    "%s sampled, %s of the %s that the kernel charged (%s "
                    "of that in the kernel itself)",
                    format_duration(sums.sampled_cpu_ns).text,
                    percent_of(sums.sampled_cpu_ns, sums.charged_cpu_ns).text,
                    format_duration(sums.charged_cpu_ns).text,
                    format_duration(sums.charged_system_ns).text);
}

static void write_metrics(const struct profile *profile, const struct terminal *terminal)
{
    enum {
        NAME,
        TOTAL,
        SAMPLES
    };
    static const struct column columns[] = {
        {"Metric", COLUMN_NAME}, {"Total", COLUMN_NUMBER}, {"Samples", COLUMN_NUMBER}, {0}};
    CLEANUP(table_deinit) struct table table = {.columns = columns};
    CLEANUP(vec_deinit) metric_view_vec views = {0};
    profile_metric_views(profile, &views);
    VEC_EACH (view, &views) {
        struct metric_total total = profile_total(profile, view);
        table_add_row(&table);
        table_set(&table, NAME, TINT_NONE, view->name);
        table_set(&table, TOTAL, TINT_NONE, format_cost(view, total.value).text);
        table_set(&table, SAMPLES, TINT_NONE,
                  view->flags & METRIC_EXACT ? "exact" : format_count(total.count).text);
    }
    terminal_blank_line(terminal);
    table_write(&table, terminal);
}

static void write_module_table(const struct analysis *analysis, const module_use_vec *modules,
                               const struct terminal *terminal)
{
    enum {
        SELF,
        TOTAL,
        SYMBOLS,
        PATH,
        BUILD_ID
    };
    static const struct column columns[] = {{"Self", COLUMN_NUMBER},      {"Total", COLUMN_NUMBER},
                                            {"Symbols", COLUMN_WORD},     {"Module", COLUMN_NAME},
                                            {"Build ID", COLUMN_WORD, 1}, {0}};
    const struct profile *profile = analysis->profile;
    const struct population *population = &analysis->population;
    CLEANUP(table_deinit) struct table table = {.columns = columns};
    size_t shown = 0;
    VEC_EACH (use, modules) {
        const struct module *module = &profile->modules.items[use->module];
        if (!use->module || ++shown > MODULES_SHOWN)
            continue;
        table_add_row(&table);
        table_set(&table, SELF, TINT_NONE, percent_of(use->cost.self, population->total).text);
        table_set(&table, TOTAL, TINT_NONE, percent_of(use->cost.total, population->total).text);
        table_set(&table, SYMBOLS, module_remedy(profile, use) ? TINT_YELLOW : TINT_NONE,
                  module_naming_word(module) ?: "");
        table_set(&table, PATH, TINT_NONE, profile_text(profile, module->path));
        table_set(&table, BUILD_ID, TINT_FAINT, profile_text(profile, module->build_id));
    }
    if (shown)
        terminal_blank_line(terminal);
    table_write(&table, terminal);
    if (shown > MODULES_SHOWN)
        terminal_line(terminal, TINT_FAINT, "%zu more modules: --json lists all.",
                      shown - MODULES_SHOWN);
}

static void write_remedy(const struct profile *profile, const module_use_vec *modules,
                         const char *remedy, const struct terminal *terminal)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    size_t count = 0;
    VEC_EACH (use, modules) {
        const char *path = profile_text(profile, profile->modules.items[use->module].path);
        if (use->module && module_remedy(profile, use) == remedy && count++ < NAMES_PER_REMEDY)
            buffer_printf(&text, "%s%s", text.size ? ", " : "", path_basename(path));
    }
    if (count > NAMES_PER_REMEDY)
        buffer_printf(&text, " and %zu more", count - NAMES_PER_REMEDY);
    buffer_printf(&text, ". %s.", remedy);
    terminal_paragraph(terminal, TINT_YELLOW, "Lacking symbols: ", buffer_text(&text));
}

static void write_modules(const struct analysis *analysis, const struct terminal *terminal)
{
    CLEANUP(vec_deinit) module_use_vec modules = {0};
    module_list_build(analysis, &modules);
    write_module_table(analysis, &modules, terminal);
    CLEANUP(map_deinit) struct map given = {0};
    VEC_EACH (use, &modules) {
        const char *remedy = use->module ? module_remedy(analysis->profile, use) : NULL;
        if (!remedy || (*map_slot(&given, (uintptr_t)remedy))++)
            continue;
        terminal_blank_line(terminal);
        write_remedy(analysis->profile, &modules, remedy, terminal);
    }
}

void info_write_text(const struct analysis *analysis, const struct terminal *terminal)
{
    write_origin(analysis->profile, terminal);
    write_contents(analysis->profile, terminal);
    write_accounting(analysis, terminal);
    write_metrics(analysis->profile, terminal);
    write_modules(analysis, terminal);

    CLEANUP(warnings_deinit) warning_vec warnings = {0};
    warnings_of_samples(analysis, &warnings);
    if (warnings.count)
        terminal_blank_line(terminal);
    VEC_EACH (warning, &warnings)
        terminal_paragraph(terminal, TINT_YELLOW, "Warning: ", *warning);
}
