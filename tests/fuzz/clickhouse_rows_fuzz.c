/*
 * A whole query over a store that answers with the input's rows. The input holds three answers,
 * each after its size in 16 bits: series, sums and stacks. The rest is the locations.
 */
#include "fleet/server/merge.h"
#include "fleet/store/clickhouse/rows.h"
#include "fuzz.h"

struct canned_store {
    struct store store;
    struct rows series, sums, stacks, locations;
};

static struct error *no_horizons(struct store *store, struct horizons *horizons)
{
    (void)store;
    *horizons = (struct horizons){0};
    return NULL;
}

static struct error *find_series(struct store *store, const struct store_scope *scope,
                                 const u64_vec *terms, struct entry_sink sink)
{
    (void)scope, (void)terms;
    return rows_visit_entries(&((struct canned_store *)store)->series, sink);
}

static struct error *sum(struct store *store, const struct sum_request *request, struct sums *sums)
{
    (void)request;
    return rows_add_points(&((struct canned_store *)store)->sums, sums);
}

static struct error *load(struct store *store, const struct store_scope *scope,
                          enum entry_kind kind, const u64_vec *keys, struct entry_sink sink)
{
    (void)scope, (void)keys;
    const struct canned_store *canned = (struct canned_store *)store;
    return rows_visit_entries(kind == ENTRY_STACK ? &canned->stacks : &canned->locations, sink);
}

/** A copy of just that size, so that a read past its end is seen. */
static struct rows take_rows(struct cursor *in, size_t size)
{
    struct cursor part = cursor_slice(in, MIN(size, cursor_left(in)));
    return (struct rows){"a shard", {part.size ? xmemdup(part.data, part.size) : NULL, part.size}};
}

static void check_numbers(const struct rows *rows)
{
    uint64_t numbers[3];
    CLEANUP(error_destroy_p)
    struct error *no_row = rows_read_numbers(rows, numbers, ARRAY_SIZE(numbers));
    if (!no_row != (rows->bytes.size == sizeof(numbers)))
        abort();
    CLEANUP(vec_deinit) u64_vec times = {0};
    CLEANUP(error_destroy_p) struct error *no_times = rows_read_times(rows, &times);
    if (!no_times && times.count * sizeof(uint64_t) != rows->bytes.size)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct store_ops ops = {
        .horizons = no_horizons, .find_series = find_series, .sum = sum, .load = load};
    struct cursor in = cursor_over(data, size);
    CLEANUP(rows_deinit) struct rows series = take_rows(&in, cursor_u16(&in));
    CLEANUP(rows_deinit) struct rows sums = take_rows(&in, cursor_u16(&in));
    CLEANUP(rows_deinit) struct rows stacks = take_rows(&in, cursor_u16(&in));
    CLEANUP(rows_deinit) struct rows locations = take_rows(&in, SIZE_MAX);
    check_numbers(&sums);

    struct canned_store canned = {{.ops = &ops}, series, sums, stacks, locations};
    struct query query = {"", {0, HOUR_S}, UINT64_MAX};
    CLEANUP(vec_deinit) string_vec kept = {0};
    VEC_PUSH(&kept, LABEL_HOST);
    CLEANUP(profile_destroy_p) struct profile *profile = NULL;
    error_destroy(merge_query(&canned.store, &query, &kept, &profile));
    return 0;
}
