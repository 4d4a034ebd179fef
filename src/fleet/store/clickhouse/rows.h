/** Reading the rows that ClickHouse answers with, in its RowBinary format. There is no I/O here. */
#pragma once

#include "fleet/store/store.h"

struct rows {
    const char *sender; // for messages; borrowed
    struct buffer bytes;
};

void rows_deinit(struct rows *rows);

/** Reads exactly one row of `count` UInt64. */
MUST_USE struct error *rows_read_numbers(const struct rows *rows, uint64_t *numbers, size_t count);

/** Appends a column of UInt64: seconds or days since 1970, none past LATEST_TIME_S. */
MUST_USE struct error *rows_read_times(const struct rows *rows, u64_vec *times);

/** Adds rows of three UInt64: a key, a count and a weight. */
MUST_USE struct error *rows_add_points(const struct rows *rows, struct sums *sums);

/** Visits rows of a UInt64 and a String: a key and a body. */
MUST_USE struct error *rows_visit_entries(const struct rows *rows, struct entry_sink sink);
