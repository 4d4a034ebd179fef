/* A lookup mostly waits for memory, so addresses are named in rising order and printed after. */
#include "cli/address_names.h"

#include "base/file.h"
#include "base/text.h"
#include "base/vec.h"
#include "binary/debuginfod.h"
#include "cli/messages.h"
#include "symbolize/symbolizer.h"

#include <ctype.h>

#define BATCH_SIZE (128 * KIB) // addresses
#define BUCKET_COUNT 4096
#define WRITE_SIZE (64 * KIB)
#define LOOKAHEAD 4
#define UNKNOWN "??"

struct printed_frame {
    const char *name;
    const char *file;
    uint32_t line;
};

struct query {
    uint64_t address;
    uint32_t first_frame;
    uint32_t frame_count;
};

typedef VEC(struct query) query_vec;
typedef VEC(struct printed_frame) frame_vec;

static struct error *read_queries(query_vec *queries)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    TRY(error_wrap(fd_read_all(STDIN_FILENO, GIB, &text), "standard input"));
    const char *at = buffer_text(&text);
    for (const char *end = at + text.size; at < end; at++) {
        if (isspace((unsigned char)*at))
            continue;
        const char *word = at;
        uint64_t address;
        at += parse_hex_prefix(at, (size_t)(end - at), &address);
        if (at < end && !isspace((unsigned char)*at))
            return error_new(ERROR_USAGE, "'%.*s' is not a hexadecimal address",
                             (int)strcspn(word, " \t\r\n"), word);
        VEC_PUSH(queries, (struct query){address});
    }
    return NULL;
}

/** A counting sort by the leading bits, which is order enough. */
static void order_roughly(const struct query *queries, size_t count, u32_vec *order)
{
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    for (size_t index = 0; index < count; index++) {
        lowest = MIN(lowest, queries[index].address);
        highest = MAX(highest, queries[index].address);
    }
    unsigned shift = 0;
    while ((highest - lowest) >> shift >= BUCKET_COUNT)
        shift++;
    uint32_t starts[BUCKET_COUNT + 1] = {0};
    for (size_t index = 0; index < count; index++)
        starts[((queries[index].address - lowest) >> shift) + 1]++;
    for (size_t bucket = 1; bucket < BUCKET_COUNT; bucket++)
        starts[bucket] += starts[bucket - 1];
    VEC_RESIZE(order, count);
    for (uint32_t index = 0; index < count; index++)
        order->items[starts[(queries[index].address - lowest) >> shift]++] = index;
}

static void answer(struct symbolizer *symbolizer, struct query *query, frame_vec *frames)
{
    static const struct source_frame unknown = {.name = UNKNOWN, .file = ""};
    struct symbolized found = {.frames = &unknown, .frame_count = 1};
    symbolizer_lookup(symbolizer, (struct elf_addr){query->address}, &found);
    query->first_frame = (uint32_t)frames->count;
    query->frame_count = (uint32_t)found.frame_count;
    for (size_t index = 0; index < found.frame_count; index++) {
        const struct source_frame *frame = &found.frames[index];
        VEC_PUSH(frames, (struct printed_frame){frame->name, frame->file, frame->line});
    }
}

static void append_frame(struct buffer *out, const struct printed_frame *frame)
{
    buffer_append_printable(out, frame->name);
    buffer_append_char(out, '\n');
    buffer_append_printable(out, *frame->file ? frame->file : UNKNOWN);
    char tail[sizeof(":4294967295\n")];
    char *start = tail + sizeof(tail);
    *--start = '\n';
    uint32_t line = frame->line;
    do
        *--start = (char)('0' + line % 10);
    while (line /= 10);
    *--start = ':';
    buffer_append(out, start, (size_t)(tail + sizeof(tail) - start));
}

static void prefetch_names(const struct query *query, const frame_vec *frames)
{
    for (uint32_t index = 0; index < query->frame_count; index++) {
        __builtin_prefetch(frames->items[query->first_frame + index].name);
        __builtin_prefetch(frames->items[query->first_frame + index].file);
    }
}

static struct error *print_batch(struct symbolizer *symbolizer, struct query *queries, size_t count)
{
    CLEANUP(vec_deinit) u32_vec order = {0};
    CLEANUP(vec_deinit) frame_vec frames = {0};
    order_roughly(queries, count, &order);
    for (size_t rank = 0; rank < count; rank++) {
        __builtin_prefetch(&queries[order.items[MIN(rank + LOOKAHEAD, count - 1)]]);
        answer(symbolizer, &queries[order.items[rank]], &frames);
    }

    CLEANUP(buffer_deinit) struct buffer out = {0};
    for (size_t index = 0; index < count; index++) {
        size_t soon = MIN(index + LOOKAHEAD, count - 1);
        __builtin_prefetch(&frames.items[queries[MIN(soon + LOOKAHEAD, count - 1)].first_frame]);
        prefetch_names(&queries[soon], &frames);
        for (uint32_t depth = 0; depth < queries[index].frame_count; depth++)
            append_frame(&out, &frames.items[queries[index].first_frame + depth]);
        buffer_append_char(&out, '\n');
        if (out.size >= WRITE_SIZE || index + 1 == count) {
            TRY(error_wrap(fd_write_all(STDOUT_FILENO, out.data, out.size), "standard output"));
            out.size = 0;
        }
    }
    return NULL;
}

struct error *print_address_names(const char *binary, const struct debug_options *options)
{
    CLEANUP(elf_file_destroy_p) struct elf_file *elf = NULL;
    CLEANUP(vec_deinit) query_vec queries = {0};
    TRY(elf_file_open(binary, &elf));
    TRY(read_queries(&queries));
    struct debug_search search = {*options, NO_TARGET_ROOT};
    CLEANUP(symbolizer_destroy_p) struct symbolizer *symbolizer = symbolizer_create(elf, &search);
    for (size_t done = 0; done < queries.count; done += BATCH_SIZE)
        TRY(print_batch(symbolizer, queries.items + done, MIN(queries.count - done, BATCH_SIZE)));
    if (debuginfod_gave_up())
        cli_warn(DEBUGINFOD_TIMEOUT_WARNING);
    if (symbolizer_problem(symbolizer))
        cli_warn("some names are missing: %s", symbolizer_problem(symbolizer));
    return NULL;
}
