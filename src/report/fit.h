/** Making text from a profile printable, and short enough. */
#pragma once

#include "base/buffer.h"

/** The terminal columns that printable text takes. */
size_t text_columns(const char *text);

/** How many bytes of printable `text` fit in `columns`. It ends between characters. */
size_t text_bytes_within(const char *text, size_t columns);

/**
 * Appends `text`, made printable, in at most `columns`; 0 is no limit. A name loses its parameters
 * and template arguments first, then its outer scopes, and a path its outer folders. Then it loses
 * its end. Brackets stay balanced.
 */
void buffer_append_fitted_name(struct buffer *out, const char *text, size_t columns);

/** The same for what may be "FILE:LINE", which keeps its line. */
void buffer_append_fitted_place(struct buffer *out, const char *text, size_t columns);

/** The same for prose and source code, which only lose their end. */
void buffer_append_fitted_text(struct buffer *out, const char *text, size_t columns);

/** Appends a line of source code with its tabs turned into spaces. It is not yet printable. */
void buffer_append_untabbed(struct buffer *out, const char *text);
