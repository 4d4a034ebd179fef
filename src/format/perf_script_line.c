#include "format/perf_script_line.h"

#define UNKNOWN "[unknown]"

enum {
    MAX_COMM_LENGTH = 256,   // the kernel allows 15, but other tools print this format too
    PERIOD_WIDTH = 10,       // perf pads a period to this
    MAX_NUMBER_IN_NAME = 99, // as in "worker 7"
    MAX_THREAD_ID = 1 << 22,
    ADDRESS_WIDTH = 16,
};

static bool parse_id(struct span word, uint32_t *id)
{
    *id = 0;
    return span_is(word, "-1") || span_to_u32(word, id);
}

static bool parse_ids(struct span word, uint32_t *pid, uint32_t *tid)
{
    struct span first = word, second = word;
    span_split(word, "/", &first, &second);
    return parse_id(first, pid) && parse_id(second, tid);
}

static bool is_ids(struct span word)
{
    uint32_t pid, tid;
    return parse_ids(word, &pid, &tid);
}

static bool is_cpu(struct span word)
{
    uint32_t cpu;
    return span_take_prefix(&word, "[") && span_take_suffix(&word, "]") && parse_id(word, &cpu);
}

static struct span last_word(struct span span)
{
    return span_take_last_word(&span);
}

/** Reads "COMM [PID/]TID [CPU] MISC" from its end. False if it has no number at all. */
static bool parse_task(struct span task, struct script_header *header)
{
    static const char *const modes[] = {"U", "K", "H", "G", "g"};
    struct span before = task;
    if (span_is_one_of(span_take_last_word(&before), modes, sizeof(modes) / sizeof(*modes)) &&
        (is_cpu(last_word(before)) || is_ids(last_word(before))))
        task = before;
    bool has_cpu = is_cpu(last_word(task));
    if (has_cpu)
        span_take_last_word(&task);
    bool has_ids = is_ids(last_word(task));
    if (has_ids)
        parse_ids(span_take_last_word(&task), &header->pid, &header->tid);
    header->comm = span_trim(task);
    return has_cpu || has_ids;
}

/** With no time between them, only its padding and its neighbour tell a period from a thread ID. */
static void take_period(struct span *task, struct script_header *header)
{
    struct span before = *task;
    struct span word = span_take_last_word(&before);
    uint64_t period, neighbour;
    if (!span_to_u64(word, &period))
        return;
    bool is_padded = before.length && span_end(word) - span_end(before) > PERIOD_WIDTH;
    struct span previous = last_word(before);
    bool follows_ids = span_to_u64(previous, &neighbour) ? neighbour > MAX_NUMBER_IN_NAME
                                                         : is_ids(previous) || is_cpu(previous);
    if (follows_ids || (is_padded && (is_ids(previous) || period > MAX_THREAD_ID))) {
        header->period = period;
        *task = before;
    }
}

static bool parse_time(struct span word, uint64_t *time_ns)
{
    return is_digit(span_first(word)) && span_take_suffix(&word, ":") &&
           (memchr(word.text, '.', word.length) || memchr(word.text, ',', word.length)) &&
           span_seconds_to_ns(word, time_ns);
}

static void parse_after_time(struct span line, struct script_header *header)
{
    header->rest = line;
    struct span word = span_take_word(&line);
    uint64_t period;
    if (span_to_u64(word, &period)) {
        struct span after = line;
        word = span_take_word(&line);
        // With no event, this number is either the period or the address of the only frame.
        uint64_t address;
        if (span_last(word) == ':' || !word.length || span_hex_to_u64(word, &address)) {
            header->period = period;
            header->rest = after;
        }
    }
    if (span_take_suffix(&word, ":")) {
        header->event = word;
        header->rest = line;
    }
}

bool script_parse_header(struct span line, struct script_header *header)
{
    *header = (struct script_header){0};
    struct span rest = line;
    while (rest.length && rest.text - line.text < MAX_COMM_LENGTH) {
        struct span word = span_take_word(&rest);
        if (span_last(word) != ':' || !parse_time(word, &header->time_ns))
            continue;
        header->has_time = true;
        parse_task(span_between(line.text, word.text), header);
        parse_after_time(rest, header);
        return true;
    }
    for (rest = line; rest.length && rest.text - line.text < MAX_COMM_LENGTH;) {
        struct span word = span_take_word(&rest);
        struct span task = span_trim(span_between(line.text, word.text));
        if (!span_take_suffix(&word, ":") || !word.length)
            continue;
        take_period(&task, header);
        if (parse_task(task, header) && (header->comm.length || !rest.length)) {
            header->event = word;
            header->rest = rest;
            return true;
        }
        *header = (struct script_header){0};
    }
    return false;
}

void script_parse_bare_header(struct span line, struct script_header *header)
{
    *header = (struct script_header){0};
    struct span task = line;
    struct span event = span_take_last_word(&task);
    if (span_take_suffix(&event, ":")) {
        header->event = event;
        line = task;
    }
    take_period(&line, header);
    parse_task(line, header);
}

bool script_take_address(struct span *line, uint64_t *address)
{
    struct span rest = *line;
    if (!span_hex_to_u64(span_take_word(&rest), address))
        return false;
    *line = rest;
    return true;
}

bool script_split_off_frame(struct span line, size_t indent, struct span *before,
                            struct span *frame)
{
    for (struct span rest = line; rest.length;) {
        struct span word = span_take_last_word(&rest);
        size_t width = (size_t)(span_end(word) - span_end(rest)) + (rest.length ? 0 : indent);
        uint64_t address;
        if (width >= ADDRESS_WIDTH && span_end(word) < span_end(line) &&
            span_hex_to_u64(word, &address)) {
            *before = rest;
            *frame = span_between(word.text, span_end(line));
            return true;
        }
    }
    return false;
}

/** Removes the last parenthesis, unless it is a function's list of parameters. */
static struct span take_module(struct span *text)
{
    if (span_last(*text) != ')')
        return (struct span){0};
    size_t depth = 0, at = text->length;
    while (at-- > 0) {
        depth += text->text[at] == ')';
        if (text->text[at] == '(' && !--depth)
            break;
    }
    struct span symbol, module;
    if (!depth && (!at || is_blank(text->text[at - 1]))) {
        symbol = (struct span){text->text, at};
        module = span_between(text->text + at + 1, span_end(*text) - 1);
    } else if (span_split_last(*text, " (/", &symbol, &module)) {
        module = span_between(module.text - 1, span_end(module) - 1); // a path that is unbalanced
    } else {
        return (struct span){0};
    }
    *text = span_trim(symbol);
    return module;
}

struct script_frame script_parse_frame(struct span text)
{
    struct script_frame frame = {.module = take_module(&text)};
    frame.inlined = span_is(frame.module, "inlined");
    if (frame.inlined || span_is(frame.module, UNKNOWN))
        frame.module.length = 0;
    span_drop_offset(&frame.module);
    span_drop_offset(&text);
    if (!span_is(text, UNKNOWN))
        frame.symbol = text;
    return frame;
}
