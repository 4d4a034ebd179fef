/*
 * Numbered blocks of bytes, kept between runs in one file per key under ~/.cache/sonde.
 *
 * Files only grow, by whole checksummed records, so concurrent runs need no lock and damage costs
 * only time. The folder must be the user's alone, and the least recently used files make room.
 * An unusable cache is no error: every function accepts NULL, and finds and keeps nothing.
 */
#pragma once

#include "base/cursor.h"
#include "base/macros.h"

#define BLOCK_CACHE_MAX_BYTES (512 * MIB)

struct block_cache;

/** `key` is a file name. NULL if there is no safe place for a cache. */
struct block_cache *block_cache_open(const char *key);
void block_cache_close(struct block_cache *cache);

bool block_cache_has(const struct block_cache *cache, uint64_t number);
/** A block that was there when the cache was opened: aligned to 8, and borrowed until it closes. */
bool block_cache_get(struct block_cache *cache, uint64_t number, struct bytes *block_out);
void block_cache_put(struct block_cache *cache, uint64_t number, struct bytes block);
