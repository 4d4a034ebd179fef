#include "report/overview.h"

#include "analysis/accounting.h"
#include "profile/facts.h"
#include "report/quantity.h"

void buffer_append_extent(struct buffer *out, const struct analysis *analysis)
{
    const struct population *population = &analysis->population;
    buffer_append_amount(out, &analysis->metric, population->total);
    if (population->exact)
        buffer_append_text(out, ", counted exactly");
    else if (!text_equal(analysis->metric.name, METRIC_SAMPLES))
        buffer_printf(out, " in %s sample%s", format_count(population->samples).text,
                      population->samples == 1 ? "" : "s");
}

void overview_write_title(const struct analysis *analysis, const struct terminal *terminal)
{
    CLEANUP(buffer_deinit) struct buffer title = {0};
    buffer_append_extent(&title, analysis);
    const char *command = profile_fact(analysis->profile, FACT_COMMAND);
    if (command && *command)
        buffer_printf(&title, ": %s", command);
    terminal_line(terminal, TINT_NONE, "%s", buffer_text(&title));
}

static void describe_accounting(const struct profile *profile, struct buffer *out)
{
    struct accounting accounting = accounting_of(profile);
    if (accounting.stacks > 0) {
        double whole = (double)accounting.whole_stacks / (double)accounting.stacks;
        buffer_printf(out, "%s of stacks are whole; ", format_percent(whole).text);
    }
    if (accounting.stacks > 0 || accounting.lost_samples > 0)
        buffer_printf(out, "%s samples lost; ", format_count(accounting.lost_samples).text);
    if (accounting.throttled > 0)
        buffer_printf(out, "throttled %s times; ", format_count(accounting.throttled).text);
    if (accounting.charged_cpu_ns > 0 && accounting.sampled_cpu_ns > 0)
        buffer_printf(out, "%s sampled of %s charged by the kernel; ",
                      format_duration(accounting.sampled_cpu_ns).text,
                      format_duration(accounting.charged_cpu_ns).text);
    if (profile->stacks_estimated)
        buffer_append_text(out, "The input is a call graph: self costs and call counts are its "
                                "own, but stacks, and totals made from them, are estimates; ");
    if (out->size > 0) {
        out->size -= strlen("; ");
        buffer_append_char(out, '.');
    }
}

void overview_write_caveats(const struct analysis *analysis, const struct terminal *terminal)
{
    CLEANUP(buffer_deinit) struct buffer accounting = {0};
    CLEANUP(warnings_deinit) warning_vec warnings = {0};
    describe_accounting(analysis->profile, &accounting);
    warnings_find(analysis, &warnings);
    if (accounting.size > 0 || warnings.count > 0)
        terminal_blank_line(terminal);
    if (accounting.size > 0)
        terminal_paragraph(terminal, TINT_NONE, "", buffer_text(&accounting));
    VEC_EACH (warning, &warnings)
        terminal_paragraph(terminal, TINT_YELLOW, "Warning: ", *warning);
}
