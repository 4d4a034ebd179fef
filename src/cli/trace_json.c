#include "cli/trace_report.h"

#include "report/json_values.h"

static json_t *json_latency(const struct probe_summary *probe)
{
    if (!probe->timed_calls)
        return json_null();
    json_t *bins = json_array();
    VEC_EACH (bin, &probe->histogram)
        json_array_append_new(bins,
                              json_pack("{so so so}", "from_ns", json_count(bin->from_ns), "to_ns",
                                        json_count(bin->to_ns), "calls", json_count(bin->calls)));
    const struct {
        const char *key;
        uint64_t value;
    } figures[] = {
        {"timed_calls", probe->timed_calls},
        {"total_ns", probe->totals.total_ns},
        {"mean_ns", probe->totals.total_ns / probe->timed_calls},
        {"min_ns", probe->totals.shortest_ns},
        {"p50_ns", probe_summary_percentile_ns(probe, 0.5)},
        {"p90_ns", probe_summary_percentile_ns(probe, 0.9)},
        {"p99_ns", probe_summary_percentile_ns(probe, 0.99)},
        {"max_ns", probe->totals.longest_ns},
    };
    json_t *latency = json_object();
    for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
        json_object_set_new(latency, figures[i].key, json_count(figures[i].value));
    json_object_set_new(latency, "histogram", bins);
    return latency;
}

/** Leaf first. */
static json_t *json_frames(const struct profile *profile, stack_id stack)
{
    CLEANUP(vec_deinit) u32_vec frames = {0};
    profile_stack_frames(profile, stack, &frames);
    json_t *list = json_array();
    for (size_t i = frames.count; i-- > 0;) {
        const struct frame *frame = &profile->frames.items[frames.items[i]];
        json_array_append_new(list,
                              json_pack("{so so so}", "name",
                                        json_text(profile_function_name(profile, frame->function)),
                                        "file", json_text(profile_text(profile, frame->file)),
                                        "line", json_count_or_null(frame->line)));
    }
    return list;
}

static json_t *json_stacks(const struct trace_report *report, const struct probe_summary *probe)
{
    json_t *list = json_array();
    for (size_t i = 0; i < MIN(probe->stacks.count, report->row_limit); i++) {
        const struct calling_stack *stack = &probe->stacks.items[i];
        json_array_append_new(list,
                              json_pack("{so so}", "calls", json_count(stack->calls), "frames",
                                        json_frames(report->profile, stack->stack)));
    }
    return list;
}

static json_t *json_arguments(const struct trace_report *report, const struct probe_summary *probe)
{
    json_t *list = json_array();
    VEC_EACH (argument, &probe->arguments) {
        json_t *values = json_array();
        for (size_t i = 0; i < MIN(argument->values.count, report->row_limit); i++) {
            const struct argument_value *value = &argument->values.items[i];
            json_array_append_new(values, json_pack("{so so}", "value", json_text(value->text),
                                                    "calls", json_count(value->calls)));
        }
        json_array_append_new(
            list, json_pack("{so so}", "name", json_text(argument->name), "values", values));
    }
    return list;
}

static json_t *json_probe(const struct trace_report *report, const struct probe_summary *probe)
{
    static const char *const kinds[] = {
        [PROBE_FUNCTION] = "function", [PROBE_SYSCALL] = "syscall", [PROBE_USDT] = "usdt"};
    CLEANUP(free_p) char *note = probe_summary_latency_note(probe);
    json_t *object = json_object();
    json_object_set_new(object, "name", json_text(probe->probe->name));
    json_object_set_new(object, "kind", json_text(kinds[probe->probe->kind]));
    json_object_set_new(object, "module", json_text(probe->probe->module));
    json_object_set_new(object, "calls", json_count(probe->totals.calls));
    json_object_set_new(object, "latency", json_latency(probe));
    json_object_set_new(object, "latency_note", json_text(note));
    json_object_set_new(object, "stacks", json_stacks(report, probe));
    if (report->has_arguments) {
        json_object_set_new(object, "arguments", json_arguments(report, probe));
        json_object_set_new(object, "arguments_are_registers",
                            json_boolean(probe->probe->is_untyped));
    }
    return object;
}

void trace_report_write_json(const struct trace_report *report, FILE *out)
{
    json_t *probes = json_array();
    VEC_EACH (probe, &report->summary->probes)
        json_array_append_new(probes, json_probe(report, probe));
    json_t *warnings = json_array();
    VEC_EACH (warning, &report->profile->warnings)
        json_array_append_new(warnings, json_text(profile_text(report->profile, *warning)));
    json_write_and_release(json_pack("{so so so}", "duration_ns",
                                     json_count(report->profile->duration_ns), "probes", probes,
                                     "warnings", warnings),
                           out);
}
