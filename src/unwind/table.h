/*
 * The unwind information of one ELF file. Nothing is parsed ahead of time: each query finds one
 * function's entry by binary search and interprets that alone.
 *
 * All addresses here are ELF addresses, as the linker laid them out. The bytes may be hostile.
 * Nothing allocates, locks or does I/O, so all of it is safe in a signal handler, and a table may
 * be shared between threads.
 */
#pragma once

#include "unwind/rule.h"

#include <stddef.h>

/** Borrowed bytes and the ELF address of the first. All zero when absent. */
struct unwind_bytes {
    const uint8_t *data;
    size_t size;
    uint64_t address;
};

/** Every part is optional. */
struct unwind_sections {
    struct unwind_bytes eh_frame_hdr;
    /* With an eh_frame_hdr, any range that contains .eh_frame will do, such as its segment. */
    struct unwind_bytes eh_frame;
    struct unwind_bytes debug_frame; /* decompressed; its address is unused */
    struct unwind_bytes gopclntab;
    /* The executable segment: lets guesses about code without rules be checked. */
    struct unwind_bytes code;
    uint64_t text_address; /* of .text; used with gopclntab only */
    uint64_t entry;        /* e_entry: start-up code often lacks rules, yet is the root */
};

struct unwind_index_entry {
    uint64_t start;
    uint32_t offset;
    bool in_debug_frame;
};

/** Embed it anywhere; the fields are private. It needs no clean-up. */
struct unwind_table {
    struct unwind_sections sections;
    uint32_t id;                 /* public: never reused, and not 0 */
    const uint8_t *search_table; /* the sorted pairs of .eh_frame_hdr */
    size_t search_count;
    const struct unwind_index_entry *index; /* the entries that search_table does not list */
    size_t index_count;
};

/** Entries of index that the sections need: 0 with a usable .eh_frame_hdr and no .debug_frame. */
size_t unwind_index_length(const struct unwind_sections *sections);

/**
 * Prepares `table`. The sections' bytes and `index`, which has room for `index_length` entries and
 * may be NULL, must outlive it. Each call gives the table a new identity in rule caches.
 */
void unwind_table_init(struct unwind_table *table, const struct unwind_sections *sections,
                       struct unwind_index_entry *index, size_t index_length);

/** The range [start, end) of the function whose unwind entry covers `address`, if one does. */
bool unwind_table_function(const struct unwind_table *table, uint64_t address, uint64_t *start,
                           uint64_t *end);

/** The range [start, end) around `address` that no entry covers, unless one covers `address`. */
bool unwind_table_gap(const struct unwind_table *table, uint64_t address, uint64_t *start,
                      uint64_t *end);

/** The compact rule at `address`. */
struct unwind_rule unwind_table_rule(const struct unwind_table *table, uint64_t address);

/** Receives a rule that holds from `address` up to the address of the next call. */
typedef void unwind_row_fn(void *context, uint64_t address, struct unwind_rule rule);

/** Compiles all of [start, end), gaps included, in rising order. The first row is at `start`. */
void unwind_table_rows(const struct unwind_table *table, uint64_t start, uint64_t end,
                       unwind_row_fn *emit, void *context);
