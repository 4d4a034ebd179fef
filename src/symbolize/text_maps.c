#include "symbolize/text_maps.h"

#include "base/file.h"
#include "base/text.h"

#include <string.h>
#include <sys/stat.h>

#define KALLSYMS_PATH "/proc/kallsyms"
#define MAX_TEXT_SIZE (512 * MIB)
// kallsyms has no sizes. Code that follows the last symbol of a module is not that symbol's.
#define MAX_KERNEL_FUNCTION_SIZE (128 * KIB)

struct line {
    const char *at;
    const char *end;
};

typedef void line_parser(struct symtab *symtab, struct line line);

/** Reads a number, with or without "0x", and the blanks that must follow it. */
static bool read_hex(struct line *line, uint64_t *value)
{
    const char *start = line->at;
    line->at += parse_hex_prefix(start, (size_t)(line->end - start), value);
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

struct error *symtab_load_kernel(struct symtab *symtab)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    TRY(file_read(KALLSYMS_PATH, MAX_TEXT_SIZE, &text));
    symtab_add_kallsyms(symtab, text.data, text.size);
    symtab_finish(symtab);
    if (!symtab->symbols.count)
        return error_new(ERROR_UNSUPPORTED, "kernel.kptr_restrict hides the addresses in %s",
                         KALLSYMS_PATH);
    return NULL;
}

/** Anyone can make a file in /tmp, or a link from there to a file that is not theirs to read. */
static struct error *open_perf_map(const struct perf_map *map, const struct stat *named, int *fd)
{
    if (!S_ISREG(named->st_mode) || named->st_nlink != 1 ||
        (named->st_uid != map->owner && named->st_uid != 0))
        return error_new(ERROR_UNSUPPORTED,
                         "its perf map is not a plain file that belongs to the process's user");
    TRY(file_open_untrusted(map->path, fd));
    struct stat opened;
    if (fstat(*fd, &opened) != 0 || opened.st_dev != named->st_dev ||
        opened.st_ino != named->st_ino)
        return error_new(ERROR_UNSUPPORTED, "its perf map was replaced while it was opened");
    return NULL;
}

struct error *symtab_load_perf_map(struct symtab *symtab, struct perf_map *map)
{
    struct stat status;
    if (lstat(map->path, &status) != 0)
        return NULL;
    if (S_ISREG(status.st_mode) && (size_t)status.st_size == map->bytes_read)
        return NULL;
    CLEANUP(close_p) int fd = -1;
    TRY(open_perf_map(map, &status, &fd));
    // A shorter file is a new one: the JVM writes its whole map each time it is asked.
    if ((size_t)status.st_size < map->bytes_read)
        map->bytes_read = 0;
    lseek(fd, (off_t)map->bytes_read, SEEK_SET);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if ((size_t)status.st_size > MAX_TEXT_SIZE)
        return error_new(ERROR_LIMIT, "its perf map is over %zu MiB", MAX_TEXT_SIZE / MIB);
    TRY(fd_read_all(fd, MAX_TEXT_SIZE, &text));
    map->bytes_read += symtab_add_perf_map(symtab, text.data, text.size);
    symtab_finish(symtab);
    return NULL;
}
