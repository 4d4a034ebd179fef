#include "symbolize/text_maps.h"

#include <string.h>

// kallsyms has no sizes. Code that follows the last symbol of a module is not that symbol's.
#define MAX_KERNEL_FUNCTION_SIZE (128 * KIB)
#define HEX_DIGIT_BITS 4

struct line {
    const char *at;
    const char *end;
};

typedef void line_parser(struct symtab *symtab, struct line line);

static int hex_digit(char character)
{
    if (character >= '0' && character <= '9')
        return character - '0';
    char lower = (char)(character | ('a' - 'A'));
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/** Reads a number, with or without "0x", and the blanks that must follow it. */
static bool read_hex(struct line *line, uint64_t *value)
{
    if (line->end - line->at > 2 && line->at[0] == '0' && line->at[1] == 'x')
        line->at += 2;
    const char *start = line->at;
    for (*value = 0; line->at < line->end && hex_digit(*line->at) >= 0; line->at++)
        *value = *value << HEX_DIGIT_BITS | (uint64_t)hex_digit(*line->at);
    const char *digits_end = line->at;
    while (line->at < line->end && (*line->at == ' ' || *line->at == '\t'))
        line->at++;
    return digits_end > start && line->at > digits_end;
}

static const char *copy_rest(struct symtab *symtab, struct line line)
{
    return arena_copy_text(&symtab->names, line.at, (size_t)(line.end - line.at));
}

/** "ADDRESS TYPE NAME", perhaps with a tab and "[MODULE]". */
static void parse_kallsyms_line(struct symtab *symtab, struct line line)
{
    struct symbol symbol = {.size = MAX_KERNEL_FUNCTION_SIZE,
                            .flags = SYMBOL_OPEN_ENDED | SYMBOL_MAY_BE_ALIAS};
    if (!read_hex(&line, &symbol.start) || !symbol.start || line.end - line.at < 3)
        return;
    char type = *line.at;
    if (type != 't' && type != 'T' && type != 'w' && type != 'W')
        return;
    line.at += 2;
    const char *tab = memchr(line.at, '\t', (size_t)(line.end - line.at));
    line.end = tab ? tab : line.end;
    symbol.name = copy_rest(symtab, line);
    symtab_add(symtab, symbol);
}

/** "START SIZE NAME". Code space is reused, so a later line overrides an earlier one. */
static void parse_perf_map_line(struct symtab *symtab, struct line line)
{
    uint64_t start;
    uint64_t size;
    if (read_hex(&line, &start) && read_hex(&line, &size) && size <= UINT32_MAX)
        symtab_add(symtab, (struct symbol){.start = start,
                                           .name = copy_rest(symtab, line),
                                           .size = (uint32_t)size,
                                           .generation = (uint32_t)symtab->symbols.count,
                                           .flags = SYMBOL_MAY_BE_ALIAS});
}

static size_t parse_lines(struct symtab *symtab, const char *text, size_t size, line_parser *parse)
{
    size_t done = 0;
    for (const char *newline; done < size && (newline = memchr(text + done, '\n', size - done));) {
        struct line line = {text + done, newline};
        if (line.end > line.at && line.end[-1] == '\r')
            line.end--;
        parse(symtab, line);
        done = (size_t)(newline - text) + 1;
    }
    return done;
}

size_t symtab_add_kallsyms(struct symtab *symtab, const char *text, size_t size)
{
    return parse_lines(symtab, text, size, parse_kallsyms_line);
}

size_t symtab_add_perf_map(struct symtab *symtab, const char *text, size_t size)
{
    return parse_lines(symtab, text, size, parse_perf_map_line);
}
