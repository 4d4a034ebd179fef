/* The compressed forms that ELF sections come in. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Each returns a buffer to free(), with a NUL after its last byte, or NULL if the input is damaged
 * or claims a size that it cannot have.
 */
uint8_t *decompress_zlib(const uint8_t *packed, size_t packed_size, uint64_t size);
uint8_t *decompress_zstd(const uint8_t *packed, size_t packed_size, uint64_t size);
uint8_t *decompress_xz(const uint8_t *packed, size_t packed_size, size_t *size_out);
