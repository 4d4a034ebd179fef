/*
 * A read-only file mapping that survives the file's truncation. Touching a page past the end of a
 * file raises SIGBUS; for these mappings a handler puts zeros there instead and notes it. A page of
 * zeros follows each mapping, so that a string whose terminator was overwritten still ends.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mapped_file;

/** Maps `size` (not 0) bytes of `fd`, which may be closed afterwards. NULL and errno on failure. */
struct mapped_file *mapped_file_create(int fd, size_t size);
void mapped_file_destroy(struct mapped_file *file);

const uint8_t *mapped_file_data(const struct mapped_file *file);
bool mapped_file_was_truncated(const struct mapped_file *file);
