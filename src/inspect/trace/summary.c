#include "inspect/trace/summary.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/text.h"
#include "inspect/values/operand.h"
#include "inspect/values/scalars.h"

// Without a type, a number past this is likelier to be an address than a quantity.
#define LARGEST_LIKELY_QUANTITY ((int64_t)1 << 32)

uint64_t probe_summary_percentile_ns(const struct probe_summary *probe, double share)
{
    const struct ebpf_probe_totals *totals = &probe->totals;
    double calls_left = share * (double)probe->timed_calls;
    uint32_t bucket = 0;
    while (bucket + 1 < EBPF_BUCKET_COUNT && (double)totals->buckets[bucket] < calls_left)
        calls_left -= (double)totals->buckets[bucket++];
    uint64_t start_ns = ebpf_bucket_start_ns(bucket);
    double width_ns = (double)(ebpf_bucket_start_ns(bucket + 1) - start_ns);
    uint64_t ns =
        start_ns + (uint64_t)(width_ns * calls_left / (double)MAX(totals->buckets[bucket], 1));
    return MIN(MAX(ns, totals->shortest_ns), totals->longest_ns);
}

char *probe_summary_latency_note(const struct probe_summary *probe)
{
    if (probe->probe->kind == PROBE_USDT || probe->timed_calls >= probe->totals.calls)
        return NULL;
    if (!probe->timed_calls && probe->probe->why_untimed)
        return xasprintf("Counted without latency: %s.", probe->probe->why_untimed);
    return xasprintf("No latency for %s of its calls, which were not seen to return: they were "
                     "still running, or ended by an exception, longjmp or exit.",
                     format_count(probe->totals.calls - probe->timed_calls).text);
}

static void bin_latencies(struct probe_summary *probe)
{
    const uint32_t buckets_per_bin = 1 << EBPF_BUCKET_BITS;
    size_t bins_in_use = 0;
    for (uint32_t first = 0; first < EBPF_BUCKET_COUNT; first += buckets_per_bin) {
        struct latency_bin bin = {ebpf_bucket_start_ns(first),
                                  ebpf_bucket_start_ns(first + buckets_per_bin)};
        for (uint32_t i = 0; i < buckets_per_bin; i++)
            bin.calls += probe->totals.buckets[first + i];
        probe->timed_calls += bin.calls;
        if (probe->timed_calls)
            VEC_PUSH(&probe->histogram, bin);
        bins_in_use = bin.calls ? probe->histogram.count : bins_in_use;
    }
    probe->histogram.count = bins_in_use;
}

static void append_quoted(struct buffer *out, const struct ebpf_value *value)
{
    buffer_append_char(out, '"');
    for (size_t i = 0; i < sizeof(value->text) && value->text[i]; i++) {
        char byte = value->text[i];
        if (strchr("\"\\\n\t", byte))
            buffer_append_char(out, '\\');
        buffer_append_char(out, (char)(byte == '\n' ? 'n' : byte == '\t' ? 't' : byte));
    }
    buffer_append_text(out, value->form == EBPF_VALUE_CUT_TEXT ? "\"..." : "\"");
}

static void append_integer(struct buffer *out, const struct parameter *parameter, uint64_t bits)
{
    unsigned bit_count = 8U * parameter->place.size;
    int64_t number = (int64_t)extend_bits(bits, bit_count, parameter->is_signed);
    bool is_address = parameter->place.kind != EBPF_ARGUMENT_INTEGER &&
                      (number > LARGEST_LIKELY_QUANTITY || number < -LARGEST_LIKELY_QUANTITY);
    Dwarf_Die type = parameter->type;
    if (parameter->has_type)
        append_scalar(out, &type, (struct scalar){bits, bit_count});
    else if (parameter->place.kind == EBPF_ARGUMENT_TEXT)
        buffer_append_text(out, "NULL");
    else if (is_address)
        buffer_printf(out, "0x%" PRIx64, bits);
    else
        buffer_printf(out, "%" PRId64, number);
}

static void add_value(void *context, const struct ebpf_value *value, uint64_t calls)
{
    struct trace_summary *summary = context;
    struct probe_summary *probe = &summary->probes.items[value->probe];
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (value->form == EBPF_VALUE_INTEGER)
        append_integer(&text, &probe->probe->parameters.items[value->number], value->integer);
    else if (value->form == EBPF_VALUE_UNREADABLE)
        buffer_append_text(&text, "<unreadable>");
    else
        append_quoted(&text, value);
    VEC_PUSH(
        &probe->arguments.items[value->number].values,
        (struct argument_value){arena_copy_text(&summary->texts, text.data, text.size), calls});
}

static void add_probe(struct trace_summary *summary, const struct probe *probe,
                      const struct ebpf_probe_totals *totals)
{
    VEC_PUSH(&summary->probes, (struct probe_summary){probe, *totals});
    struct probe_summary *added = &VEC_LAST(&summary->probes);
    bin_latencies(added);
    VEC_EACH (parameter, &probe->parameters) {
        CLEANUP(free_p) char *numbered = xasprintf("arg%u", parameter->position);
        const char *name =
            parameter->name ?: arena_copy_text(&summary->texts, numbered, strlen(numbered));
        VEC_PUSH(&added->arguments, (struct argument_values){name});
    }
}

/** The first stack seen with the same lines: one line may hold several calls. */
static stack_id first_alike(const struct profile *profile, stack_id stack, struct map *firsts)
{
    uint64_t hash = 0;
    for (stack_id node = stack; node; node = profile->stacks.items[node].parent) {
        location_id location = profile->stacks.items[node].location;
        for (uint32_t i = 0; i < profile->locations.items[location].frame_count; i++) {
            const struct frame *frame =
                &profile->frames.items[profile_location_frames(profile, location)[i]];
            hash = hash_pair(hash, pair_key(frame->function, frame->line));
        }
    }
    uint64_t *first = map_slot(firsts, hash);
    *first = *first ?: stack;
    return (stack_id)*first;
}

static void add_stacks(struct trace_summary *summary, const struct profile *profile)
{
    CLEANUP(map_deinit) struct map firsts = {0};
    CLEANUP(map_deinit) struct map calls = {0};
    VEC_EACH (sample, &profile->samples) {
        string_id label = profile_label_value(profile, sample->labels, TRACER_PROBE_LABEL);
        stack_id stack = first_alike(profile, sample->stack, &firsts);
        *map_slot(&calls, pair_key(label, stack)) += sample->weight;
    }
    VEC_EACH (entry, &calls.entries) {
        const char *label = profile_text(profile, (string_id)(entry->key >> 32));
        VEC_EACH (probe, &summary->probes)
            if (text_equal(probe->probe->label, label))
                VEC_PUSH(&probe->stacks,
                         (struct calling_stack){(stack_id)entry->key, entry->value});
    }
}

static int compare_probes(const void *a, const void *b)
{
    const struct probe_summary *first = a, *second = b;
    return COMPARE(second->totals.calls, first->totals.calls)
               ?: strcmp(first->probe->label, second->probe->label);
}

static int compare_stacks(const void *a, const void *b)
{
    const struct calling_stack *first = a, *second = b;
    return COMPARE(second->calls, first->calls) ?: COMPARE(first->stack, second->stack);
}

static int compare_values(const void *a, const void *b)
{
    const struct argument_value *first = a, *second = b;
    return COMPARE(second->calls, first->calls) ?: strverscmp(first->text, second->text);
}

void trace_summary_init(struct trace_summary *summary, const struct catalog *catalog,
                        const struct profile *profile)
{
    for (size_t i = 0; i < catalog->probes.count; i++)
        add_probe(summary, &catalog->probes.items[i], &catalog->tracer->totals[i]);
    ebpf_tracer_each_value(catalog->tracer, add_value, summary);
    add_stacks(summary, profile);
    VEC_SORT(&summary->probes, compare_probes);
    VEC_EACH (probe, &summary->probes) {
        VEC_SORT(&probe->stacks, compare_stacks);
        VEC_EACH (argument, &probe->arguments)
            VEC_SORT(&argument->values, compare_values);
    }
}

void trace_summary_deinit(struct trace_summary *summary)
{
    VEC_EACH (probe, &summary->probes) {
        VEC_EACH (argument, &probe->arguments)
            vec_deinit(&argument->values);
        vec_deinit(&probe->arguments);
        vec_deinit(&probe->stacks);
        vec_deinit(&probe->histogram);
    }
    vec_deinit(&summary->probes);
    arena_deinit(&summary->texts);
}

bool trace_summary_lost_values(const struct trace_summary *summary)
{
    size_t kept = 0;
    bool has_gaps = false;
    VEC_EACH (probe, &summary->probes) {
        VEC_EACH (argument, &probe->arguments) {
            uint64_t calls = 0;
            VEC_EACH (value, &argument->values)
                calls += value->calls;
            has_gaps |= calls < probe->totals.calls;
            kept += argument->values.count;
        }
    }
    // A clone may lack an argument too. And the table evicts early, as each CPU reserves slots.
    return has_gaps && kept > EBPF_MAX_VALUES / 2;
}
