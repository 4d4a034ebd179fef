/**
 * A file that takes its name only when it is whole, so a failure leaves an older file as it was.
 * It is created as the invoking user, or under sudo as root where only root can write, and never
 * through a symbolic link of anyone but its creator or root.
 * A path that names a device or a pipe, such as /dev/stdout, is written directly.
 */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct output_file;

/** Fails at once if `path` could not be written. */
MUST_USE struct error *output_file_create(const char *path, struct output_file **out);

/** Where to write. Its descriptor may be used instead. Borrowed until output_file_destroy(). */
FILE *output_file_stream(struct output_file *file);

/** Reports any failed write, then gives the file its name. */
MUST_USE struct error *output_file_commit(struct output_file *file);

/** Gives the file its name now, moving an older one to PATH.old. Writing may go on. */
MUST_USE struct error *output_file_publish(struct output_file *file);

/** Closes the file, and removes it if it never got its name. */
void output_file_destroy(struct output_file *file);
DEFINE_CLEANUP(output_file_destroy, struct output_file *)
