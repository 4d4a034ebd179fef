/** DTrace's aggregations by stack: lines of "MODULE`FUNCTION+OFFSET" from the leaf, then a number.
 */
#include "format/readers.h"
#include "format/tally.h"
#include "format/text_stack.h"

#define KEY_INDENT 2 // of an aggregation's other keys, such as execname

struct dtrace {
    struct reading *reading;
    struct text_stack stack;
    struct tally tally;
    stack_id root;      // the keys that came before the stack, if any
    stack_id histogram; // the stack that the rows of a quantize() belong to
    bool has_frame;     // the lines so far are surely a stack, and not a title or a key
    size_t last_indent;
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

static bool is_sure_frame(struct span line)
{
    uint64_t address;
    return span_contains(line, "`") ||
           (span_starts_with(line, "0x") && span_hex_to_u64(line, &address));
}

/** A value stands alone, or in a column to the right of the keys that follow the stack. */
static bool take_value(struct span *line, long double *value)
{
    struct span keys = *line, word = span_take_last_word(&keys);
    bool is_apart = !keys.length || word.text - span_end(keys) > 1 || *span_end(keys) == '\t';
    if (!is_apart || !span_to_real(word, value))
        return false;
    *line = keys;
    return true;
}

static struct error *end_stack(struct dtrace *dtrace, struct span keys, stack_id *leaf)
{
    struct reading *reading = dtrace->reading;
    if (keys.length)
        TRY(text_stack_push(&dtrace->stack, reading, frame_of(reading, keys)));
    *leaf = text_stack_take(&dtrace->stack, reading, dtrace->root);
    if (!*leaf)
        *leaf = reading_root(reading, FRAME_NO_USER_STACK);
    dtrace->root = 0;
    dtrace->has_frame = false;
    return NULL;
}

static struct error *add_frame(struct dtrace *dtrace, struct span line)
{
    struct reading *reading = dtrace->reading;
    if (!dtrace->has_frame && reading->line_indent > dtrace->last_indent) {
        // Text at the margin was a script's own title; an indented key is the stack's owner.
        stack_id key = text_stack_take(&dtrace->stack, reading, dtrace->root);
        dtrace->root = dtrace->last_indent ? key : dtrace->root;
    }
    dtrace->has_frame |= reading->line_indent > KEY_INDENT || is_sure_frame(line);
    dtrace->last_indent = reading->line_indent;
    return text_stack_push(&dtrace->stack, reading, frame_of(reading, line));
}

static bool is_histogram_heading(struct span line)
{
    return span_starts_with(line, "value ") && span_contains(line, "- Distribution -");
}

static struct error *read_line(struct dtrace *dtrace, struct span line)
{
    struct span keys = line;
    long double value;
    stack_id leaf;
    if (is_histogram_heading(line))
        return end_stack(dtrace, (struct span){0}, &dtrace->histogram);
    if (dtrace->histogram && span_contains(line, " |") &&
        span_to_real(span_take_last_word(&keys), &value))
        return tally_add(&dtrace->tally, dtrace->reading, dtrace->histogram, value);
    dtrace->histogram = 0;
    keys = line;
    bool may_be_title = !dtrace->has_frame && !dtrace->reading->line_indent;
    if (!take_value(&keys, &value) || (keys.length && may_be_title))
        return add_frame(dtrace, line);
    TRY(end_stack(dtrace, keys, &leaf));
    return tally_add(&dtrace->tally, dtrace->reading, leaf, value);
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

/** A frame, and then a value. A key may have a line of its own between them. */
static bool detect_dtrace(struct span head)
{
    enum {
        LINES_TO_VALUE = 2
    };
    int lines_left = 0;
    for (struct span line; head_next_line(&head, &line);) {
        if (line_is_filler(line))
            continue;
        struct span rest = line;
        long double value;
        bool is_value = take_value(&rest, &value) && !span_contains(rest, ";");
        if (is_column_heading(line) || (lines_left && (is_value || is_histogram_heading(line))))
            return true;
        rest = line;
        bool is_frame = is_sure_frame(line) && !span_to_real(span_take_last_word(&rest), &value);
        lines_left = is_frame ? LINES_TO_VALUE : MAX(lines_left - 1, 0);
    }
    return false;
}

const struct format_reader dtrace_reader = {"dtrace", detect_dtrace, read_dtrace};
