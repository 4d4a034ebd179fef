/** Undoing how a file was saved: compression, UTF-16, byte order marks and old line ends. */
#pragma once

#include "format/stream.h"

/** Compressed data may expand to the first size, and past it while within the ratio. */
#define DECODE_FREE_EXPANSION (512 * MIB)
#define DECODE_MAX_RATIO 500

#define UTF8_MARK "\xef\xbb\xbf"

/**
 * Takes over `stream`, and returns one with plain bytes, and text as UTF-8 with no mark.
 * `max_size`, unless it is 0, replaces the limit above.
 */
struct stream *decode_stream(struct stream *stream, size_t max_size);
