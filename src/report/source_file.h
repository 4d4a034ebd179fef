/** Source files as they are now, for what a profile did not keep of them. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

enum source_state {
    SOURCE_MISSING,
    SOURCE_SAME,    // as far as can be told
    SOURCE_CHANGED, // it differs from the lines that the profile kept
    SOURCE_NEWER,   // the profile kept none, and the file was written after the recording
};

struct source_file {
    const struct profile *profile;
    string_id name;
    char *path; // where it was found
    enum source_state state;
    struct buffer text;
    string_vec lines; // line N is items[N - 1]
};

/**
 * Looks in each of `folders` for ever shorter endings of the path `name`, then at the path itself,
 * with the invoking user's rights. Replaces what `file` held; it may be zeroed.
 */
void source_file_load(struct source_file *file, const struct profile *profile, string_id name,
                      const string_vec *folders);
void source_file_deinit(struct source_file *file);

/** The line as it was recorded; else as it is now, unless the file has changed; else NULL. */
const char *source_file_line(const struct source_file *file, uint32_t line);

/** Adds to `profile` the sampled lines of the user's own files, if it kept none of them. */
void source_files_fill_in(struct profile *profile, const string_vec *folders);

/** The same for the viewer's listings: of every file that can be found, with the lines around. */
void source_files_fill_in_listings(struct profile *profile, const string_vec *folders);
