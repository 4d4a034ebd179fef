#include "fleet/store/clickhouse/rows.h"

void rows_deinit(struct rows *rows)
{
    buffer_deinit(&rows->bytes);
}

static struct cursor start(const struct rows *rows)
{
    return cursor_over(rows->bytes.data, rows->bytes.size);
}

static struct error *finish(const struct rows *rows, const struct cursor *in)
{
    if (!in->failed && !cursor_left(in))
        return NULL;
    return error_new(ERROR_SYSTEM, "ClickHouse at %s sent malformed rows", rows->sender);
}

struct error *rows_read_numbers(const struct rows *rows, uint64_t *numbers, size_t count)
{
    struct cursor in = start(rows);
    for (size_t i = 0; i < count; i++)
        numbers[i] = cursor_u64(&in);
    return finish(rows, &in);
}

struct error *rows_read_times(const struct rows *rows, u64_vec *times)
{
    struct cursor in = start(rows);
    while (cursor_left(&in)) {
        VEC_PUSH(times, cursor_u64(&in));
        if (VEC_LAST(times) > LATEST_TIME_S)
            cursor_fail(&in);
    }
    return finish(rows, &in);
}

struct error *rows_add_points(const struct rows *rows, struct sums *sums)
{
    struct cursor in = start(rows);
    while (cursor_left(&in)) {
        uint64_t key = cursor_u64(&in);
        uint64_t count = cursor_u64(&in);
        sums_add(sums, (struct point){key, count, cursor_u64(&in)});
    }
    return finish(rows, &in);
}

struct error *rows_visit_entries(const struct rows *rows, struct entry_sink sink)
{
    struct cursor in = start(rows);
    while (cursor_left(&in)) {
        uint64_t key = cursor_u64(&in);
        struct cursor body = cursor_slice(&in, cursor_uleb128(&in));
        if (!in.failed)
            TRY(sink.visit(sink.context, key, (struct bytes){body.data, body.size}));
    }
    return finish(rows, &in);
}
