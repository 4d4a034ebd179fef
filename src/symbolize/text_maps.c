#include "symbolize/text_maps.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define KALLSYMS_PATH "/proc/kallsyms"
#define MAX_TEXT_SIZE (512 * MIB)
// kallsyms has no sizes. Code that follows the last symbol of a module is not that symbol's.
#define MAX_KERNEL_FUNCTION_SIZE (128 * KIB)
#define TAIL_SIZE 256
#define CLOCK_SLACK_SECONDS 2 // file times are coarse, and clocks are adjusted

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
static struct error *check_perf_map(const struct jit_process *process, const char *path, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_errno(errno, "cannot read %s", path);
    if (status.st_nlink > 1 || (status.st_uid != process->owner && status.st_uid != 0))
        return error_new(ERROR_UNSUPPORTED, "%s does not belong to the process's user alone", path);
    if ((size_t)status.st_size > MAX_TEXT_SIZE)
        return error_new(ERROR_LIMIT, "%s is over %zu MiB", path, MAX_TEXT_SIZE / MIB);
    if (status.st_mtime + CLOCK_SLACK_SECONDS < process->start_time)
        return error_new(ERROR_NOT_FOUND, "%s is older than the process", path);
    return NULL;
}

static uint64_t hash_before(int fd, size_t end)
{
    char tail[TAIL_SIZE];
    size_t size = MIN(end, sizeof(tail));
    ssize_t got = pread(fd, tail, size, (off_t)(end - size));
    return hash_bytes(tail, (size_t)MAX(got, 0));
}

struct error *symtab_load_perf_map(struct symtab *symtab, struct perf_map *map)
{
    CLEANUP(free_p) char *path = xasprintf("/tmp/perf-%d.map", map->process.pid);
    CLEANUP(close_p) int fd = -1;
    CLEANUP(error_destroy_p)
    struct error *err = open_under_root(map->root_fd, path, O_NOFOLLOW, &fd);
    if (!err)
        err = check_perf_map(&map->process, path, fd);
    if (err)
        return err->system_errno == ENOENT || err->kind == ERROR_NOT_FOUND ? NULL : TAKE(err);
    // Most runtimes append. The JVM writes its whole map anew each time it is asked.
    if (hash_before(fd, map->bytes_read) != map->tail_hash)
        map->bytes_read = 0;
    lseek(fd, (off_t)map->bytes_read, SEEK_SET);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    TRY(error_wrap(fd_read_all(fd, MAX_TEXT_SIZE, &text), "%s", path));
    size_t used = symtab_add_perf_map(symtab, text.data, text.size);
    map->bytes_read += used;
    map->tail_hash = hash_before(fd, map->bytes_read);
    if (used)
        symtab_finish(symtab);
    return NULL;
}
