#include "record/source_lines.h"

#include <string.h>

#include "base/file.h"

#define MAX_FILE_SIZE (16 * MIB)

enum {
    CONTEXT_LINES = 3,        // around a line whose function cannot be kept whole
    MAX_FUNCTION_LINES = 400, // before a sampled line, and again after it
    MAX_LINE_LENGTH = 500,
};

struct wanted_line {
    string_id file;
    uint32_t line;
    uint32_t function_line; // 0 if the function starts too far up, or in another file
};

struct source_file {
    string_id name;
    struct buffer text;
    VEC(const char *) lines; // line N is items[N - 1]
};

static void source_file_deinit(struct source_file *file)
{
    buffer_deinit(&file->text);
    vec_deinit(&file->lines);
}

static void read_source(struct source_file *file, const struct profile *profile, string_id name)
{
    source_file_deinit(file);
    file->name = name;
    CLEANUP(close_p) int fd = -1;
    CLEANUP(error_destroy_p)
    struct error *err = file_open_untrusted(profile_text(profile, name), &fd);
    if (!err)
        err = fd_read_all(fd, MAX_FILE_SIZE, &file->text);
    if (err || strlen(buffer_text(&file->text)) != file->text.size)
        return;
    for (char *rest = file->text.data; rest && *rest;)
        VEC_PUSH(&file->lines, strsep(&rest, "\n"));
}

static size_t indentation(const char *line)
{
    return strspn(line, " \t");
}

/** DWARF does not say where a function ends: take the first brace that is as far out as it. */
static uint32_t function_end(const struct source_file *file, const struct wanted_line *wanted)
{
    size_t depth = indentation(file->lines.items[wanted->function_line - 1]);
    size_t limit = MIN(file->lines.count, (size_t)wanted->line + MAX_FUNCTION_LINES);
    for (uint32_t number = wanted->line; number <= limit; number++) {
        const char *line = file->lines.items[number - 1];
        if (indentation(line) <= depth && line[indentation(line)] == '}')
            return number;
    }
    return wanted->line + CONTEXT_LINES;
}

static void store_around(struct profile *profile, const struct source_file *file,
                         const struct wanted_line *wanted)
{
    if (!file->lines.items || wanted->line > file->lines.count)
        return;
    uint32_t first = wanted->line > CONTEXT_LINES ? wanted->line - CONTEXT_LINES : 1;
    uint32_t last = wanted->line + CONTEXT_LINES;
    if (wanted->function_line) {
        first = wanted->function_line;
        last = function_end(file, wanted);
    }
    for (uint32_t number = first; number <= MIN(last, file->lines.count); number++) {
        if (profile_source_line(profile, file->name, number))
            continue;
        const char *text = file->lines.items[number - 1];
        size_t length = MIN(strcspn(text, "\r"), (size_t)MAX_LINE_LENGTH);
        profile_set_source_line(profile, file->name, number,
                                profile_string_n(profile, text, length));
    }
}

static int compare_wanted(const void *left, const void *right)
{
    const struct wanted_line *a = left, *b = right;
    return COMPARE(pair_key(a->file, a->line), pair_key(b->file, b->line));
}

void source_lines_store(struct profile *profile, frame_id first)
{
    CLEANUP(vec_deinit) VEC(struct wanted_line) wanted = {0};
    for (frame_id id = first; id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        const struct function *function = profile_frame_function(profile, id);
        if (!frame->file || !frame->line || profile_source_line(profile, frame->file, frame->line))
            continue;
        bool starts_near = function->file == frame->file && function->line <= frame->line &&
                           frame->line - function->line <= MAX_FUNCTION_LINES;
        VEC_PUSH(&wanted,
                 (struct wanted_line){frame->file, frame->line, starts_near ? function->line : 0});
    }
    VEC_SORT(&wanted, compare_wanted);
    CLEANUP(source_file_deinit) struct source_file file = {0};
    VEC_EACH (line, &wanted) {
        if (line->file != file.name)
            read_source(&file, profile, line->file);
        store_around(profile, &file, line);
    }
}
