/*
 * Lines and inline chains for one module. Each unit is compiled, or taken from the cache, when an
 * address first falls in it; while the cache has all that is asked for, the DWARF is never opened.
 */
#pragma once

#include "symbolize/block_cache.h"
#include "symbolize/debug_reader.h"
#include "symbolize/unit_table.h"

struct line_index;

/** `cache` is borrowed, and may be NULL. */
struct line_index *line_index_create(const struct debug_source *source, struct block_cache *cache);
void line_index_destroy(struct line_index *index);

/** As unit_table_lookup(). The strings last as long as the index. */
void line_index_lookup(struct line_index *index, uint64_t address, raw_frame_vec *frames);

/** Calls `visit` with the raw name of every inlined copy of a function in the module. */
void line_index_each_inlined(struct line_index *index,
                             void (*visit)(void *context, const char *name), void *context);

const char *line_index_problem(const struct line_index *index);
