/** gperftools' heap profile: lines of "OBJECTS: BYTES [OBJECTS: BYTES] @ ADDRESSES", then a map. */
#include <math.h>

#include "format/address_stacks.h"
#include "format/readers.h"
#include "profile/metric.h"

#define HEADER_START "heap profile:"

enum {
    DEPTH_LIMIT = 32
};

struct usage {
    uint64_t objects, bytes;
};

struct heap_row {
    struct usage in_use, allocated;
};

struct heap {
    struct address_stacks stacks;
    VEC(struct heap_row) rows;
    uint64_t interval; // the mean of the bytes between samples; 0 if all were counted
    bool has_allocated;
};

static void heap_deinit(struct heap *heap)
{
    address_stacks_deinit(&heap->stacks);
    vec_deinit(&heap->rows);
}

static bool take_usage(struct span *line, char end, struct usage *usage)
{
    return span_to_u64(span_trim(span_take_field(line, ':')), &usage->objects) &&
           span_to_u64(span_trim(span_take_field(line, end)), &usage->bytes);
}

/** Leaves what follows the "@". */
static bool take_row(struct span *line, struct heap_row *row)
{
    return take_usage(line, '[', &row->in_use) && take_usage(line, ']', &row->allocated) &&
           span_is(span_take_word(line), "@");
}

static struct error *read_header(struct heap *heap, struct span line)
{
    struct heap_row total;
    if (!take_row(&line, &total))
        return reading_error(heap->stacks.code.reading, ERROR_CORRUPT, "the heading is damaged");
    struct span kind = span_take_field(&line, '/');
    span_to_u64(span_take_word(&line), &heap->interval);
    if (span_is(kind, "heap"))
        heap->interval /= 2; // that form states twice the mean
    // Samplers that track only live blocks repeat those figures, or give zeros.
    heap->has_allocated = span_is(kind, "heapprofile") ||
                          (total.allocated.bytes && total.allocated.bytes != total.in_use.bytes);
    return NULL;
}

static struct error *read_row(struct heap *heap, struct span line)
{
    u64_vec *addresses = &heap->stacks.addresses;
    size_t first = addresses->count;
    struct heap_row row;
    bool is_valid = take_row(&line, &row);
    for (uint64_t address = 0; is_valid && line.length;) {
        is_valid = span_hex_to_u64(span_take_word(&line), &address);
        VEC_PUSH(addresses, address - 1);
    }
    if (!is_valid) {
        addresses->count = first;
        reading_skip_line(heap->stacks.code.reading, "it is not a row of counts and addresses");
        return NULL;
    }
    VEC_PUSH(&heap->rows, row);
    return address_stacks_add(&heap->stacks, addresses->count - first);
}

/** A block is sampled with a chance that grows with its size; dividing by that undoes it. */
static void add_usage(struct heap *heap, stack_id stack, struct usage usage, metric_id bytes_metric)
{
    if (!usage.objects)
        return;
    long double scale = 1;
    if (heap->interval > 1 && usage.bytes)
        scale = -1 / expm1l(-(long double)usage.bytes / usage.objects / heap->interval);
    const uint64_t amounts[] = {usage.bytes, usage.objects};
    for (metric_id i = 0; i < ARRAY_SIZE(amounts); i++) {
        struct sample sample = {.weight = saturating_round(floorl(amounts[i] * scale)),
                                .count = usage.objects,
                                .stack = stack,
                                .metric = bytes_metric + i};
        reading_add_sample(heap->stacks.code.reading, sample);
    }
}

static void add_samples(struct heap *heap)
{
    struct profile *profile = heap->stacks.code.reading->profile;
    uint32_t flags = heap->interval > 1 ? 0 : METRIC_EXACT;
    metric_id in_use = profile_metric(profile, "inuse_space", UNIT_BYTES, flags), allocated = 0;
    profile_metric(profile, "inuse_objects", UNIT_COUNT, flags);
    if (heap->has_allocated) {
        allocated = profile_metric(profile, "alloc_space", UNIT_BYTES, flags);
        profile_metric(profile, "alloc_objects", UNIT_COUNT, flags);
    }
    for (size_t i = 0; i < heap->rows.count; i++) {
        stack_id stack =
            address_stacks_resolve(&heap->stacks, heap->stacks.stacks.items[i], DEPTH_LIMIT);
        add_usage(heap, stack, heap->rows.items[i].in_use, in_use);
        if (heap->has_allocated)
            add_usage(heap, stack, heap->rows.items[i].allocated, allocated);
    }
    code_map_name_locations(&heap->stacks.code);
}

static struct error *read_gperftools_heap(struct reading *reading)
{
    CLEANUP(heap_deinit) struct heap heap = {.stacks.code.reading = reading};
    bool has_header = false;
    for (struct span line; reading_next_line(reading, &line);) {
        if (span_starts_with(line, "MAPPED_LIBRARIES") || span_starts_with(line, "--- Memory map"))
            break;
        if (span_take_prefix(&line, HEADER_START)) {
            TRY(read_header(&heap, line));
            has_header = true;
        } else if (has_header && !line_is_filler(line)) {
            TRY(read_row(&heap, line));
        }
    }
    TRY(address_stacks_read_map(&heap.stacks));
    add_samples(&heap);
    return NULL;
}

static bool detect_gperftools_heap(struct span head)
{
    struct heap_row total;
    for (struct span line; head_next_line(&head, &line);)
        if (span_take_prefix(&line, HEADER_START) && take_row(&line, &total))
            return true;
    return false;
}

const struct format_reader gperftools_heap_reader = {"gperftools-heap", detect_gperftools_heap,
                                                     read_gperftools_heap};
