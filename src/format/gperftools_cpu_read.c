/** gperftools' CPU profile: machine words of a header and of counted stacks, then a memory map. */
#include <byteswap.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "format/address_stacks.h"
#include "format/readers.h"
#include "profile/facts.h"
#include "profile/metric.h"

enum {
    WORDS_AFTER_SIZE = 3, // the header's second word: a version, the period and padding follow
    DEPTH_LIMIT = 254,
    OLD_DEPTH_LIMIT = 64,
    STRAY_SHARE = 32, // one stack in this many may lack the signal frame that the others have
};

struct word_format {
    size_t size;
    bool swapped;
};

static uint64_t read_word(struct cursor *in, struct word_format format)
{
    uint64_t word = cursor_uint(in, format.size);
    if (!format.swapped)
        return word;
    return format.size == sizeof(uint32_t) ? bswap_32((uint32_t)word) : bswap_64(word);
}

static bool read_header(struct cursor *in, struct word_format *format, uint64_t *period_us)
{
    static const struct word_format formats[] = {{8, false}, {4, false}, {8, true}, {4, true}};
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        *format = formats[i];
        *in = cursor_over(in->data, in->size);
        if (read_word(in, *format) || read_word(in, *format) != WORDS_AFTER_SIZE ||
            read_word(in, *format))
            continue;
        *period_us = read_word(in, *format);
        read_word(in, *format);
        if (*period_us && !in->failed)
            return true;
    }
    return false;
}

static struct error *read_records(struct address_stacks *stacks, struct word_format format,
                                  u64_vec *counts)
{
    struct reading *reading = stacks->code.reading;
    for (;;) {
        uint64_t start = reading->in->offset;
        struct cursor in = stream_take(reading->in, 2 * format.size);
        uint64_t count = read_word(&in, format), depth = read_word(&in, format);
        TRY(reading_check_depth(reading, depth));
        if (!in.failed)
            in = stream_take(reading->in, depth * format.size);
        if (in.failed) {
            profile_warn(reading->profile,
                         "%s is cut short at byte %" PRIu64
                         ": the program did not stop its profiler.",
                         reading->name, start);
            stream_skip(reading->in, reading->in->window.size);
            return NULL;
        }
        if (!count && depth == 1)
            return NULL;
        size_t first = stacks->addresses.count;
        for (size_t i = 0; i < depth; i++) {
            uint64_t address = read_word(&in, format);
            // The leaf comes from the signal's context, and some unwinders then give it again.
            if (i != 1 || address != stacks->addresses.items[first])
                VEC_PUSH(&stacks->addresses, i ? address - 1 : address);
        }
        TRY(address_stacks_add(stacks, stacks->addresses.count - first));
        VEC_PUSH(counts, count);
    }
}

static bool is_signal_return(struct code_map *code, uint64_t address)
{
    static const char x86_64_sigreturn[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05";
    const struct code_range *range = code_map_find(code, address);
    if (!range)
        return false;
    const char *name = path_basename(profile_text(code->reading->profile, range->path));
    if (!text_starts_with(name, "libpthread") && !text_starts_with(name, "libc.") &&
        !text_starts_with(name, "libc-"))
        return false;
    struct elf_section bytes;
    return !code_map_bytes(code, range, code_map_location(code, range, address), &bytes) ||
           (bytes.size >= sizeof(x86_64_sigreturn) &&
            memcmp(bytes.data, x86_64_sigreturn, sizeof(x86_64_sigreturn) - 1) == 0);
}

/** Some builds leave the return from their own signal handler between the leaf and its caller. */
static void drop_signal_frames(struct address_stacks *stacks)
{
    uint64_t *addresses = stacks->addresses.items;
    CLEANUP(map_deinit) struct map callers = {0};
    VEC_EACH (stack, &stacks->stacks)
        if (stack->depth > 1)
            ++*map_slot(&callers, addresses[stack->first + 1]);
    VEC_EACH (caller, &callers.entries) {
        if (caller->value < stacks->stacks.count - stacks->stacks.count / STRAY_SHARE ||
            !is_signal_return(&stacks->code, caller->key + 1))
            continue;
        VEC_EACH (stack, &stacks->stacks) {
            uint64_t leaf = stack->depth ? addresses[stack->first] : 0;
            if (stack->depth < 2 || addresses[stack->first + 1] != caller->key)
                continue;
            size_t dropped = stack->depth > 2 && addresses[stack->first + 2] + 1 == leaf ? 2 : 1;
            *stack = (struct address_stack){stack->first + dropped, stack->depth - dropped};
            addresses[stack->first] = leaf;
        }
    }
}

static struct error *read_gperftools_cpu(struct reading *reading)
{
    struct cursor header = cursor_over(reading->in->window.data, reading->in->window.size);
    struct word_format format;
    uint64_t period_us = 0;
    read_header(&header, &format, &period_us);
    stream_skip(reading->in, header.offset);

    CLEANUP(address_stacks_deinit) struct address_stacks stacks = {.code.reading = reading};
    CLEANUP(vec_deinit) u64_vec counts = {0};
    TRY(read_records(&stacks, format, &counts));
    TRY(address_stacks_read_map(&stacks));
    drop_signal_frames(&stacks);

    struct sample sample = {.metric =
                                profile_metric(reading->profile, METRIC_CPU, UNIT_NANOSECONDS, 0)};
    size_t limit = stacks.deepest > OLD_DEPTH_LIMIT ? DEPTH_LIMIT : OLD_DEPTH_LIMIT;
    for (size_t i = 0; i < counts.count; i++) {
        sample.count = counts.items[i];
        sample.weight =
            saturating_multiply(sample.count, saturating_multiply(period_us, NS_PER_US));
        sample.stack = address_stacks_resolve(&stacks, stacks.stacks.items[i], limit);
        if (sample.count)
            reading_add_sample(reading, sample);
    }
    code_map_name_locations(&stacks.code);
    return NULL;
}

static bool detect_gperftools_cpu(struct span head)
{
    struct cursor in = cursor_over(head.text, head.length);
    struct word_format format;
    uint64_t period_us;
    return read_header(&in, &format, &period_us);
}

const struct format_reader gperftools_cpu_reader = {"gperftools-cpu", detect_gperftools_cpu,
                                                    read_gperftools_cpu};
