/** DTrace's aggregations by stack: lines of "MODULE`FUNCTION+OFFSET" from the leaf, then a number.
 */
#include "format/readers.h"
#include "format/tally.h"
#include "format/text_stack.h"

enum {
    KEY_INDENT = 2,   // of an aggregation's other keys, such as execname
    FRAME_INDENT = 14 // unless the file has been reformatted
};

struct dtrace {
    struct reading *reading;
    struct text_stack stack;
    struct tally tally;
    stack_id root;       // the key that came before the stack, if any
    size_t first_indent; // of the stack's first line
};

static void dtrace_deinit(struct dtrace *dtrace)
{
    text_stack_deinit(&dtrace->stack);
    tally_deinit(&dtrace->tally);
}

static bool is_column_heading(struct span line)
{
    return span_starts_with(line, "CPU") && span_take_suffix(&line, "FUNCTION:NAME");
}

/** What dtrace itself says: its messages, and "CPU ID FUNCTION:NAME" of each probe that fires. */
static bool is_chatter(struct span line)
{
    uint64_t cpu, id;
    return line_is_filler(line) || span_starts_with(line, "dtrace: ") || span_is(line, "^C") ||
           is_column_heading(line) ||
           (span_to_u64(span_take_word(&line), &cpu) && span_to_u64(span_take_word(&line), &id) &&
            span_contains(line, ":"));
}

static frame_id frame_of(struct reading *reading, struct span line)
{
    struct span path = {0};
    span_split(line, "`", &path, &line);
    span_drop_offset(&line);
    module_id module = reading_module(reading, path, "");
    uint64_t address;
    bool is_nameless = module && span_starts_with(line, "0x") && span_hex_to_u64(line, &address);
    struct frame frame = {.function = is_nameless
                                          ? reading_nameless_function(reading, module, address)
                                          : reading_function(reading, line, module)};
    return profile_frame(reading->profile, frame);
}

static struct error *read_line(struct dtrace *dtrace, struct span line)
{
    struct reading *reading = dtrace->reading;
    struct text_stack *stack = &dtrace->stack;
    long double number;
    if (span_to_real(line, &number)) {
        stack_id leaf = text_stack_take(stack, reading, dtrace->root);
        dtrace->root = 0;
        return tally_add(&dtrace->tally, reading,
                         leaf ? leaf : reading_root(reading, FRAME_NO_USER_STACK), number);
    }
    if (stack->frames.count == 1 && dtrace->first_indent <= KEY_INDENT &&
        reading->line_indent >= FRAME_INDENT) {
        // Text at the margin is a script's own title; an indented key is the stack's owner.
        stack_id key = text_stack_take(stack, reading, 0);
        dtrace->root = dtrace->first_indent ? key : 0;
    }
    if (!stack->frames.count)
        dtrace->first_indent = reading->line_indent;
    return text_stack_push(stack, reading, frame_of(reading, line));
}

static struct error *read_dtrace(struct reading *reading)
{
    CLEANUP(dtrace_deinit) struct dtrace dtrace = {reading};
    for (struct span line; reading_next_line(reading, &line);)
        if (!is_chatter(line))
            TRY(read_line(&dtrace, line));
    if (dtrace.stack.frames.count)
        reading_skip_line(reading, "the last stack has no count");
    return tally_finish(&dtrace.tally, reading);
}

static bool detect_dtrace(struct span head)
{
    bool after_frame = false;
    for (struct span line; head_next_line(&head, &line);) {
        long double number;
        uint64_t address;
        if (is_column_heading(line) || (after_frame && span_to_real(line, &number)))
            return true;
        if (!line.length)
            continue;
        after_frame = span_contains(line, "`") ||
                      (span_starts_with(line, "0x") && span_hex_to_u64(line, &address));
        after_frame &= !span_to_real(span_take_last_word(&line), &number);
    }
    return false;
}

const struct format_reader dtrace_reader = {"dtrace", detect_dtrace, read_dtrace};
