#include "report/overview.h"

#include <math.h>

#include "analysis/accounting.h"
#include "analysis/waits.h"
#include "profile/facts.h"
#include "report/quantity.h"

void buffer_append_extent(struct buffer *out, const struct analysis *analysis)
{
    const struct population *population = &analysis->population;
    buffer_append_amount(out, &analysis->metric, population->total);
    // A report of times, such as gprof's, was sampled: it only does not say how often.
    bool is_stated_time =
        analysis->profile->stacks_estimated && text_equal(analysis->metric.unit, UNIT_NANOSECONDS);
    if (population->exact)
        buffer_append_text(out, is_stated_time ? "" : ", counted exactly");
    else if (!text_equal(analysis->metric.name, METRIC_SAMPLES))
        buffer_printf(out, " in %s sample%s", format_count(population->samples).text,
                      population->samples == 1 ? "" : "s");
    // Samples of time tile the run, so their sum is sure. Those of the heap fall at random.
    if (!population->exact && population->total && !metric_has_speedup(&analysis->metric))
        buffer_printf(out, ", ±%.1f%%", 100 * student_95(INFINITY) / sqrt(population->effective));
}

static void write_waits(const struct analysis *analysis, const struct terminal *terminal)
{
    CLEANUP(vec_deinit) wait_total_vec waits = {0};
    waits_by_reason(analysis, &waits);
    CLEANUP(buffer_deinit) struct buffer reasons = {0};
    uint64_t running = analysis->population.total;
    VEC_EACH (wait, &waits) {
        double share = population_fraction(&analysis->population, wait->cost);
        buffer_printf(&reasons, "%s%s %s", reasons.size ? ", " : "", wait->reason,
                      format_percent(share).text);
        running -= wait->cost;
    }
    if (waits.count == 0)
        return;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (running)
        buffer_printf(&text, "Running %s. ",
                      format_percent(population_fraction(&analysis->population, running)).text);
    buffer_printf(&text, "Waiting: %s.", buffer_text(&reasons));
    terminal_paragraph(terminal, TINT_NONE, "", buffer_text(&text));
}

static void write_filter_note(const struct analysis *analysis, const struct terminal *terminal)
{
    double part = (double)analysis->population.total / (double)analysis->unfiltered_total;
    CLEANUP(free_p)
    char *text = xasprintf("The filters keep %s of the profile, and shares are of that part.%s",
                           format_percent(part).text,
                           analysis->profile->arcs.count ? " Calls are those of the whole." : "");
    terminal_paragraph(terminal, TINT_NONE, "", text);
}

void overview_write_title(const struct analysis *analysis, const struct terminal *terminal)
{
    CLEANUP(buffer_deinit) struct buffer title = {0};
    buffer_append_extent(&title, analysis);
    const char *command = profile_fact(analysis->profile, FACT_COMMAND);
    if (command && *command)
        buffer_printf(&title, ": %s", command);
    terminal_line(terminal, TINT_NONE, "%s", buffer_text(&title));
    if (analysis_is_filtered(analysis))
        write_filter_note(analysis, terminal);
    write_waits(analysis, terminal);
}

static void describe_accounting(const struct analysis *analysis, struct buffer *out)
{
    struct accounting accounting = accounting_of(analysis->profile);
    if (accounting.stacks > 0) {
        double whole = (double)accounting.whole_stacks / (double)accounting.stacks;
        buffer_printf(out, "%s of stacks are whole; ", format_percent(whole).text);
    }
    if (accounting.stacks > 0 || accounting.lost_samples > 0)
        buffer_printf(out, "%s samples lost; ", format_count(accounting.lost_samples).text);
    if (accounting.throttled > 0)
        buffer_printf(out, "throttled %s times; ", format_count(accounting.throttled).text);
    if (accounting.charged_cpu_ns > 0 && accounting.sampled_cpu_ns > 0 &&
        !analysis_is_filtered(analysis))
        buffer_printf(out, "%s sampled of %s charged by the kernel; ",
                      format_duration(accounting.sampled_cpu_ns).text,
                      format_duration(accounting.charged_cpu_ns).text);
    if (out->size > 0) {
        out->size -= strlen("; ");
        buffer_append_text(out, analysis->profile->stacks_estimated ? ". " : ".");
    }
    if (analysis->arcs_have_costs)
        buffer_append_text(out, "The input is a call graph. Its costs and counts are shown as they "
                                "are, but trees, paths and totals within a cycle are estimates.");
    else if (analysis->profile->stacks_estimated)
        buffer_append_text(out, "The input is a call graph. Self costs and counts are its own, but "
                                "stacks, and totals made from them, are estimates.");
}

void overview_write_caveats(const struct analysis *analysis, const struct terminal *terminal)
{
    CLEANUP(buffer_deinit) struct buffer accounting = {0};
    CLEANUP(warnings_deinit) warning_vec warnings = {0};
    describe_accounting(analysis, &accounting);
    warnings_find(analysis, &warnings);
    if (accounting.size > 0 || warnings.count > 0)
        terminal_blank_line(terminal);
    if (accounting.size > 0)
        terminal_paragraph(terminal, TINT_NONE, "", buffer_text(&accounting));
    VEC_EACH (warning, &warnings)
        terminal_paragraph(terminal, TINT_YELLOW, "Warning: ", *warning);
}

void buffer_append_brief_caveats(struct buffer *out, const struct analysis *analysis)
{
    uint64_t lost = profile_counter(analysis->profile, COUNTER_LOST);
    if (analysis_is_filtered(analysis))
        buffer_append_text(out, "; filtered");
    if (lost)
        buffer_printf(out, "; %s samples lost", format_count(lost).text);
    if (analysis->profile->stacks_estimated)
        buffer_append_text(out, "; stacks are estimated from a call graph");
}
