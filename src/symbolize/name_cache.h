/* Keeps a demangler's answers between runs: for C++, they cost more than all else in a lookup. */
#pragma once

#include "symbolize/block_cache.h"
#include "symbolize/demangle.h"

/** Block numbers from here up are taken. */
#define FIRST_NAMES_BLOCK ((uint64_t)1 << 63)

/** Teaches `demangler` what `cache` holds, which it then borrows. */
void name_cache_load(struct block_cache *cache, struct demangler *demangler);

/** Adds to `cache` what `demangler` has worked out itself. */
void name_cache_save(struct block_cache *cache, const struct demangler *demangler);

/** The same as name_cache_load(), for one block, aligned to 8. */
void name_cache_load_block(struct bytes block, struct demangler *demangler);
