#include "report/fit.h"

#include "analysis/short_name.h"
#include "base/memory.h"
#include "base/text.h"

#define ELLIPSIS "…"

enum {
    TAB_COLUMNS = 4,
    MAX_OPEN_BRACKETS = 16,
};

static size_t character_columns(uint32_t code_point)
{
    // wcwidth() would need a UTF-8 locale to be set, which batch jobs and containers often lack.
    static const struct {
        uint32_t first, last, columns;
    } ranges[] = {
        {0x0300, 0x036f, 0}, {0x1100, 0x115f, 2},   {0x200b, 0x200f, 0},   {0x2e80, 0xa4cf, 2},
        {0xac00, 0xd7a3, 2}, {0xf900, 0xfaff, 2},   {0xfe00, 0xfe0f, 0},   {0xfe30, 0xfe6f, 2},
        {0xff00, 0xff60, 2}, {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
    };
    for (size_t i = 0; i < ARRAY_SIZE(ranges) && code_point >= ranges[i].first; i++) {
        if (code_point <= ranges[i].last)
            return ranges[i].columns;
    }
    return 1;
}

// Moves past one character, and returns its columns.
static size_t step(const char **text)
{
    const size_t longest_character = 4;
    uint32_t code_point = 0;
    size_t length = utf8_decode(*text, strnlen(*text, longest_character), &code_point);
    *text += MAX(length, 1);
    return length ? character_columns(code_point) : 1;
}

size_t text_columns(const char *text)
{
    size_t columns = 0;
    while (*text)
        columns += step(&text);
    return columns;
}

size_t text_bytes_within(const char *text, size_t columns)
{
    const char *end = text, *next = text;
    for (size_t used = 0; *next && (used += step(&next)) <= columns;)
        end = next;
    return (size_t)(end - text);
}

/** The brackets that are open at some point of a name, as the characters that close them. */
struct open_brackets {
    char closers[MAX_OPEN_BRACKETS];
    size_t count;
    bool overflowed;
};

// Moves past a character or an operator's name, and returns its columns.
static size_t step_in_name(const char *name, const char **at, struct open_brackets *open)
{
    static const char openers[] = "([{<", closers[] = ")]}>";
    size_t operator_length = operator_name_length(name, *at);
    if (operator_length > 0) {
        *at += operator_length;
        return operator_length;
    }
    const char *opener = strchr(openers, **at);
    bool is_arrow = *at > name && text_starts_with(*at - 1, "->");
    if (opener && open->count == MAX_OPEN_BRACKETS)
        open->overflowed = true;
    else if (opener)
        open->closers[open->count++] = closers[opener - openers];
    else if (open->count > 0 && **at == open->closers[open->count - 1] && !is_arrow)
        open->count--;
    return step(at);
}

// The longest ending that fits and begins at a "::" or "/" outside brackets; else the shortest.
static const char *drop_scopes(const char *name, size_t columns)
{
    struct open_brackets open = {0};
    const char *ending = name;
    size_t left = text_columns(name);
    for (const char *at = name; *at && !open.overflowed; left -= step_in_name(name, &at, &open)) {
        bool is_scope = text_starts_with(at, "::") || *at == '/';
        if (is_scope && open.count == 0 && at > name) {
            ending = at;
            if (left < columns)
                break;
        }
    }
    return ending;
}

static void append_cut_name(struct buffer *out, const char *name, size_t columns)
{
    struct open_brackets open = {0}, open_at_end = {0};
    const char *at = name, *end = name;
    size_t used = 0;
    while (*at) {
        used += step_in_name(name, &at, &open);
        if (open.overflowed || used + 1 + open.count > columns)
            break;
        end = at;
        open_at_end = open;
    }
    buffer_append(out, name, (size_t)(end - name));
    buffer_append_text(out, ELLIPSIS);
    while (open_at_end.count > 0)
        buffer_append_char(out, open_at_end.closers[--open_at_end.count]);
}

void buffer_append_fitted_name(struct buffer *out, const char *text, size_t columns)
{
    CLEANUP(free_p) char *printable = text_printable(text);
    const char *name = printable;
    if (columns > 1 && text_columns(name) > columns) {
        name = drop_scopes(printable, columns);
        if (name != printable) {
            buffer_append_text(out, ELLIPSIS);
            columns--;
        }
    }
    if (columns == 0 || text_columns(name) <= columns)
        buffer_append_text(out, name);
    else
        append_cut_name(out, name, columns);
}

void buffer_append_fitted_text(struct buffer *out, const char *text, size_t columns)
{
    CLEANUP(free_p) char *printable = text_printable(text);
    if (columns == 0 || text_columns(printable) <= columns) {
        buffer_append_text(out, printable);
        return;
    }
    buffer_append(out, printable, text_bytes_within(printable, columns - 1));
    buffer_append_text(out, ELLIPSIS);
}

void buffer_append_untabbed(struct buffer *out, const char *text)
{
    for (size_t start = out->size; *text; text++) {
        if (*text == '\t')
            buffer_printf(out, "%*s", (int)(TAB_COLUMNS - (out->size - start) % TAB_COLUMNS), "");
        else
            buffer_append_char(out, *text);
    }
}
