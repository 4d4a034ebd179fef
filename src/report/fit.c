#include "report/fit.h"

#include "analysis/short_name.h"
#include "base/memory.h"
#include "base/text.h"

#define ELLIPSIS "…"

enum {
    TAB_COLUMNS = 4,
    MAX_OPEN_BRACKETS = 16,
    SHORTEST_SCOPE = 8, // columns; less of a class's name is no help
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

// Replaces what the outermost brackets of one kind hold, where that is shorter. A bracket that
// follows no name, as in "(anonymous namespace)" or Rust's "<T as Trait>", is part of the path.
static char *collapse_brackets(const char *name, char closer)
{
    struct buffer out = {0};
    struct open_brackets open = {0};
    const char *inside = NULL, *copied = name;
    for (const char *at = name; *at && !open.overflowed;) {
        const char *before = at;
        size_t depth = open.count;
        step_in_name(name, &at, &open);
        if (depth == 0 && open.count == 1) {
            bool follows_name = before > name && !strchr(" :.", before[-1]);
            inside = follows_name && open.closers[0] == closer ? at : NULL;
        } else if (depth == 1 && open.count == 0 && inside && before - inside > 1) {
            buffer_append(&out, copied, (size_t)(inside - copied));
            buffer_append_text(&out, ELLIPSIS);
            copied = before;
        }
    }
    buffer_append_text(&out, copied);
    return buffer_release(&out);
}

// The longest ending that fits and begins at a "::" or "/" outside brackets; else the shortest.
// `*scope` is set to the start of the scope or folder just before it.
static const char *drop_scopes(const char *name, size_t columns, const char **scope)
{
    struct open_brackets open = {0};
    const char *ending = *scope = name;
    size_t left = text_columns(name);
    for (const char *at = name; *at && !open.overflowed; left -= step_in_name(name, &at, &open)) {
        bool is_scope = text_starts_with(at, "::") || *at == '/';
        if (is_scope && open.count == 0 && at > name) {
            *scope = ending + strspn(ending, ":/");
            ending = at;
            if (left < columns)
                break;
        }
    }
    return ending;
}

static void append_cut_name(struct buffer *out, const char *name, size_t columns)
{
    if (text_columns(name) <= columns) {
        buffer_append_text(out, name);
        return;
    }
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

// A method means little without its class, so as much of that stays as fits.
static void append_without_scopes(struct buffer *out, const char *name, size_t columns)
{
    const char *scope;
    const char *ending = drop_scopes(name, columns, &scope);
    size_t needed = text_columns(ending);
    if (ending == name) {
        append_cut_name(out, name, columns);
    } else if (*ending == ':' && needed + SHORTEST_SCOPE <= columns) {
        CLEANUP(free_p) char *whole_scope = xstrndup(scope, (size_t)(ending - scope));
        append_cut_name(out, whole_scope, columns - needed);
        buffer_append_text(out, ending);
    } else if (needed < columns) {
        buffer_append_text(out, ELLIPSIS);
        buffer_append_text(out, ending);
    } else {
        append_cut_name(out, ending + strspn(ending, ":/"), columns);
    }
}

void buffer_append_fitted_name(struct buffer *out, const char *text, size_t columns)
{
    CLEANUP(free_p) char *name = text_printable(text);
    for (const char *closer = ")>"; *closer && columns && text_columns(name) > columns; closer++) {
        CLEANUP(free_p) char *longer = name;
        name = collapse_brackets(longer, *closer);
    }
    if (columns == 0 || text_columns(name) <= columns)
        buffer_append_text(out, name);
    else if (columns > 1)
        append_without_scopes(out, name, columns);
    else
        buffer_append_text(out, ELLIPSIS);
}

void buffer_append_fitted_place(struct buffer *out, const char *text, size_t columns)
{
    CLEANUP(free_p) char *printable = text_printable(text);
    const char *line = strrchr(printable, ':');
    bool has_line = line && line[1] && !line[1 + strspn(line + 1, "0123456789")];
    if (!has_line || columns <= text_columns(line) + 1) {
        buffer_append_fitted_name(out, text, columns);
        return;
    }
    CLEANUP(free_p) char *file = xstrndup(printable, (size_t)(line - printable));
    buffer_append_fitted_name(out, file, columns - text_columns(line));
    buffer_append_text(out, line);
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
