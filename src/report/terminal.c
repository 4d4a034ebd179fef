#include "report/terminal.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/fit.h"

#define HOT_SHARE 0.2
#define WARM_SHARE 0.05
#define COLD_SHARE 0.0005

enum tint tint_of_share(double share)
{
    if (share >= WARM_SHARE)
        return share >= HOT_SHARE ? TINT_RED : TINT_YELLOW;
    return share >= COLD_SHARE ? TINT_NONE : TINT_FAINT;
}

void terminal_write(const struct terminal *terminal, enum tint tint, const char *printable)
{
    static const char *const codes[] = {
        [TINT_BOLD] = "1",    [TINT_FAINT] = "2",  [TINT_RED] = "31",
        [TINT_YELLOW] = "33", [TINT_GREEN] = "32", [TINT_CYAN] = "36",
    };
    if (terminal->colour && tint != TINT_NONE && *printable)
        fprintf(terminal->out, "\033[%sm%s\033[0m", codes[tint], printable);
    else
        fputs(printable, terminal->out);
}

void terminal_blank_line(const struct terminal *terminal)
{
    fputc('\n', terminal->out);
}

void terminal_line(const struct terminal *terminal, enum tint tint, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *text = xvasprintf(format, args);
    va_end(args);
    CLEANUP(buffer_deinit) struct buffer line = {0};
    buffer_append_fitted_text(&line, text, terminal->width);
    terminal_write(terminal, tint, buffer_text(&line));
    terminal_blank_line(terminal);
}

// Where to break `text`: at the last space that fits, or in the middle of a word that is too long.
static size_t line_length(const char *text, size_t columns)
{
    size_t length = text_bytes_within(text, columns);
    const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
    return space && space > text ? (size_t)(space - text) : length;
}

void terminal_paragraph(const struct terminal *terminal, enum tint tint, const char *lead,
                        const char *text)
{
    const size_t widest_character = 2;
    size_t indent = text_columns(lead);
    size_t room =
        terminal->width >= indent + widest_character ? terminal->width - indent : SIZE_MAX;
    CLEANUP(free_p) char *printable = text_printable(text);
    terminal_write(terminal, tint, lead);
    for (const char *rest = printable;;) {
        size_t length = line_length(rest, room);
        fprintf(terminal->out, "%.*s\n", (int)length, rest);
        rest += length + strspn(rest + length, " ");
        if (!*rest)
            break;
        fprintf(terminal->out, "%*s", (int)indent, "");
    }
}
