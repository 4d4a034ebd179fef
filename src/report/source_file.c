#include "report/source_file.h"

#include <sys/stat.h>

#include "analysis/own_code.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/facts.h"

#define MAX_SOURCE_SIZE (16 * MIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    SURELY_WHOLE_LENGTH = 200, // the recorder cuts lines somewhere past this
    MAX_FILES_FILLED_IN = 2000,
    LISTING_CONTEXT_LINES = 12,
    MAX_PATH_ENDINGS = 32,
};

void source_file_deinit(struct source_file *file)
{
    free(TAKE(file->path));
    buffer_deinit(&file->text);
    vec_deinit(&file->lines);
}

static const char *without_mark(const char *text)
{
    return text + (text_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
}

static bool same_line(const char *kept, const char *now)
{
    return strlen(kept) > SURELY_WHOLE_LENGTH ? text_starts_with(now, kept) : text_equal(now, kept);
}

static enum source_state judge(const struct source_file *file, const struct stat *status)
{
    const struct profile *profile = file->profile;
    bool compared = false;
    VEC_EACH (kept, &profile->source_lines) {
        if (kept->file != file->name || kept->line == 0)
            continue;
        if (kept->line > file->lines.count ||
            !same_line(without_mark(profile_text(profile, kept->text)),
                       file->lines.items[kept->line - 1]))
            return SOURCE_CHANGED;
        compared = true;
    }
    uint64_t written_ns =
        (uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status->st_mtim.tv_nsec;
    return !compared && profile->start_ns && written_ns > profile->start_ns ? SOURCE_NEWER
                                                                            : SOURCE_SAME;
}

static bool try_path(struct source_file *file, const char *folder, const char *ending)
{
    CLEANUP(free_p) char *path = folder ? xasprintf("%s/%s", folder, ending) : xstrdup(ending);
    CLEANUP(close_p) int fd = -1;
    struct stat status;
    file->text.size = 0;
    CLEANUP(error_destroy_p)
    struct error *err =
        file_open_untrusted(path, &fd) ?: fd_read_all(fd, MAX_SOURCE_SIZE, &file->text);
    if (err || fstat(fd, &status) != 0 || strlen(buffer_text(&file->text)) != file->text.size)
        return false;
    for (char *rest = file->text.data; rest && *rest;) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, "\r")] = '\0';
        VEC_PUSH(&file->lines, without_mark(line));
    }
    file->path = TAKE(path);
    file->state = judge(file, &status);
    return true;
}

void source_file_load(struct source_file *file, const struct profile *profile, string_id name,
                      const string_vec *folders)
{
    source_file_deinit(file);
    *file = (struct source_file){.profile = profile, .name = name, .state = SOURCE_MISSING};
    const char *path = profile_text(profile, name);
    const char *ending = path;
    for (size_t tried = 0; *ending && tried < MAX_PATH_ENDINGS; tried++) {
        ending += strspn(ending, "/");
        VEC_EACH (folder, folders) {
            if (try_path(file, *folder, ending))
                return;
        }
        ending += strcspn(ending, "/");
    }
    const char *directory = profile_fact(profile, FACT_DIRECTORY);
    if (!(directory && *path != '/' && try_path(file, directory, path)))
        try_path(file, NULL, path);
}

const char *source_file_line(const struct source_file *file, uint32_t line)
{
    const char *kept = profile_source_line(file->profile, file->name, line);
    if (kept)
        return without_mark(kept);
    if (file->state == SOURCE_CHANGED || line == 0 || line > file->lines.count)
        return NULL;
    return file->lines.items[line - 1];
}

// Each as pair_key(file, line), in order.
static void list_wanted_lines(const struct profile *profile, bool own_only, u64_vec *wanted)
{
    CLEANUP(free_p) bool *own = own_code_frames(profile);
    CLEANUP(free_p) bool *kept = xcalloc(profile->strings.strings.count, sizeof *kept);
    VEC_EACH (line, &profile->source_lines)
        kept[line->file] = true;
    for (frame_id id = 1; id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        if ((own[id] || !own_only) && frame->file && frame->line && !kept[frame->file])
            VEC_PUSH(wanted, pair_key(frame->file, frame->line));
    }
    VEC_SORT(wanted, compare_u64);
}

static void keep_lines(struct profile *profile, const struct source_file *file, uint32_t middle,
                       uint32_t around)
{
    uint64_t last = MIN((uint64_t)middle + around, file->lines.count);
    for (uint32_t line = middle - MIN(middle, around); line <= last; line++) {
        const char *text = source_file_line(file, line);
        if (text)
            profile_set_source_line(profile, file->name, line, profile_string(profile, text));
    }
}

static void fill_in(struct profile *profile, const string_vec *folders, bool listings)
{
    CLEANUP(vec_deinit) u64_vec wanted = {0};
    list_wanted_lines(profile, !listings, &wanted);
    CLEANUP(source_file_deinit) struct source_file file = {0};
    size_t files = 0, newer = 0;
    VEC_EACH (key, &wanted) {
        string_id name = (string_id)(*key >> 32);
        if (name != file.name) {
            if (++files > MAX_FILES_FILLED_IN)
                break;
            source_file_load(&file, profile, name, folders);
            if (file.state == SOURCE_NEWER && newer++ == 0)
                profile_warn(profile,
                             "%s is newer than the profile, so its lines may have changed. "
                             "Record again to be sure.",
                             file.path);
        }
        keep_lines(profile, &file, (uint32_t)*key, listings ? LISTING_CONTEXT_LINES : 0);
    }
}

void source_files_fill_in(struct profile *profile, const string_vec *folders)
{
    fill_in(profile, folders, false);
}

void source_files_fill_in_listings(struct profile *profile, const string_vec *folders)
{
    fill_in(profile, folders, true);
}
