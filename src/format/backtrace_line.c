#include "format/backtrace_line.h"

#include <ctype.h>

/** Where `word` last stands between blanks, or starts the line. */
static bool split_at_last_word(struct span line, const char *word, struct span *before,
                               struct span *after)
{
    struct span head = line, rest;
    while (span_split_last(head, word, &head, &rest)) {
        rest = span_between(rest.text, span_end(line));
        if ((!head.length || is_blank(span_last(head))) && is_blank(span_first(rest))) {
            *before = head;
            *after = span_trim(rest);
            return true;
        }
    }
    return false;
}

bool backtrace_take_place(struct span *line, struct backtrace_line *frame)
{
    struct span before, after;
    if (split_at_last_word(*line, "at", &before, &after) &&
        span_take_line_number(&after, &frame->line))
        frame->file = after;
    else if (split_at_last_word(*line, "from", &before, &after) && span_last(after) != ')' &&
             (!before.length || span_last(span_trim(before)) == ')'))
        frame->module = after;
    else if (span_split_last(*line, "  in ", &before, &after) && span_last(after) != ')')
        frame->module = after;
    else
        return false;
    *line = span_trim(before);
    return true;
}

/** Whether the text after a parenthesis is values, and not the types of a C++ signature. */
static bool starts_arguments(struct span text)
{
    size_t length = 0;
    while (length < text.length &&
           (isalnum((uint8_t)text.text[length]) || strchr("_#@.", text.text[length])))
        length++;
    return !text.length || span_is(text, ")") || span_is(text, "...)") ||
           (length && length < text.length && text.text[length] == '=');
}

static struct span without_arguments(struct span call)
{
    for (size_t at = 1; at < call.length; at++)
        if (call.text[at] == '(' && is_blank(call.text[at - 1]) &&
            starts_arguments(span_between(call.text + at + 1, span_end(call))))
            return span_trim((struct span){call.text, at});
    return call;
}

/** The pstack of Debian prints "0xADDRESS: FUNCTION + 0xOFFSET (WORDS) + SIZE". */
static bool parse_pstack_frame(struct span line, struct backtrace_line *frame)
{
    struct span address = span_take_word(&line), rest;
    if (!span_starts_with(address, "0x") || !span_take_suffix(&address, ":") ||
        !span_hex_to_u64(address, &frame->address) || !line.length)
        return false;
    span_split(line, " (", &line, &rest);
    span_split(line, " + ", &line, &rest);
    frame->number = UINT32_MAX;
    frame->function = line;
    return true;
}

bool backtrace_parse_lwp_frame(struct span line, struct backtrace_line *frame)
{
    struct span rest;
    *frame = (struct backtrace_line){.number = UINT32_MAX};
    if (!span_hex_to_u64(span_take_word(&line), &frame->address) ||
        !span_split(line, " (", &line, &rest))
        return false;
    if (span_first(line) != '?')
        frame->function = span_trim(line);
    return true;
}

static bool parse_numbered_frame(struct span line, struct backtrace_line *frame)
{
    if (!span_take_prefix(&line, "#") || !is_digit(span_first(line)) ||
        !span_to_u32(span_take_word(&line), &frame->number))
        return false;
    struct span rest = line, function, module;
    struct span first = span_take_word(&rest);
    bool has_address = span_starts_with(first, "0x") && span_hex_to_u64(first, &frame->address);
    bool is_gdb = !has_address;
    if (has_address) {
        line = rest;
        is_gdb = span_is(span_take_word(&rest), "in");
        line = is_gdb ? rest : line;
    }
    if (span_take_suffix(&line, "[inlined]")) {
        frame->is_inlined = true;
        line = span_trim(line);
    }
    bool is_sonde = span_contains(line, "  at ") || span_contains(line, "  in ");
    if (!backtrace_take_place(&line, frame) && !is_gdb) {
        // eu-stack -m prints "FUNCTION - MODULE", and with -a a "- 1" before them.
        span_take_prefix(&line, "- 1 ");
        if (span_split_last(line, "- ", &function, &module)) {
            line = span_trim(function);
            frame->module = module;
        }
    }
    frame->function = without_arguments(line);
    // gdb gives an address to every caller, unless it shares that of a function inlined into it.
    frame->holds_inlined = !has_address && !is_sonde && frame->function.length < line.length &&
                           span_first(line) != '<';
    return has_address || line.length;
}

bool backtrace_parse_frame(struct span line, struct backtrace_line *frame)
{
    *frame = (struct backtrace_line){0};
    if (!parse_numbered_frame(line, frame) && !parse_pstack_frame(line, frame))
        return false;
    if (span_is(frame->function, "??") || span_is(frame->function, "????"))
        frame->function.length = 0;
    return true;
}

static bool take_leading_number(struct span *text, uint32_t *number)
{
    struct span digits = {text->text, 0};
    while (digits.length < text->length && is_digit(text->text[digits.length]))
        digits.length++;
    *text = span_between(span_end(digits), span_end(*text));
    return span_to_u32(digits, number);
}

/** "ID (NAME): STATE", as Sonde prints both processes and threads. */
static bool parse_id_and_name(struct span text, uint32_t *id, struct span *name)
{
    struct span state;
    return take_leading_number(&text, id) && span_take_prefix(&text, " (") &&
           span_split(text, "): ", name, &state);
}

bool backtrace_parse_thread(struct span line, uint32_t *tid, struct span *name)
{
    struct span before, after;
    *tid = 0;
    *name = (struct span){0};
    if (span_starts_with(line, "---") && span_split(line, "lwp# ", &before, &after))
        return take_leading_number(&after, tid);
    if (span_take_prefix(&line, "TID "))
        return take_leading_number(&line, tid);
    if (!span_take_prefix(&line, "Thread ") || !is_digit(span_first(line)))
        return false;
    if (span_last(line) != ':')
        return parse_id_and_name(line, tid, name);
    if (span_split(line, "LWP ", &before, &after) || span_split(line, "(process ", &before, &after))
        take_leading_number(&after, tid);
    if (span_split(line, "\"", &before, &after))
        span_split_last(after, "\"", name, &after);
    return true;
}

bool backtrace_parse_process(struct span line, uint32_t *pid, struct span *name)
{
    *name = (struct span){0};
    if (span_take_prefix(&line, "Process "))
        return parse_id_and_name(line, pid, name);
    return (span_take_prefix(&line, "PID ") || span_take_prefix(&line, "Attaching to process ")) &&
           take_leading_number(&line, pid);
}
