/**
 * A SQLite connection that remembers its first error. After one, statements do nothing and give no
 * rows, so a caller runs its steps and then checks once. It belongs to one thread at a time.
 */
#pragma once

#include <sqlite3.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/hash.h"

struct connection {
    sqlite3 *db;
    struct map statements; // prepared, by the address of their SQL
    struct error *error;
};

/** The arguments of a statement: numbers for ?1, ?2 and so on, and then the blob if it is set. */
struct arguments {
    const int64_t *numbers;
    size_t count;
    const struct bytes *blob;
};

#define NUMBERS(...) \
    .numbers = (int64_t[]){__VA_ARGS__}, .count = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)
#define ARGUMENTS(...) ((struct arguments){NUMBERS(__VA_ARGS__)})
#define ARGUMENTS_AND_BLOB(bytes, ...) ((struct arguments){NUMBERS(__VA_ARGS__), .blob = (bytes)})
#define NO_ARGUMENTS ((struct arguments){0})

void connection_open(struct connection *connection, const char *path, int flags);
void connection_close(struct connection *connection);

/** Records `err`, which may be NULL, unless there is an earlier error. */
void connection_fail(struct connection *connection, struct error *err);

/** Runs statements that take no arguments. */
void connection_script(struct connection *connection, const char *sql);

/** Starts a statement, to be read with connection_next(). `sql` must be a constant. */
sqlite3_stmt *connection_query(struct connection *connection, const char *sql,
                               struct arguments arguments);
bool connection_next(struct connection *connection, sqlite3_stmt *rows);

/** Runs a statement to its end. Gives the first value that it yields, or 0. */
int64_t connection_run(struct connection *connection, const char *sql, struct arguments arguments);

/** Ends the transaction, if any: commits it, or after an error rolls it back. Gives the error. */
MUST_USE struct error *connection_finish(struct connection *connection);

static inline uint64_t column_u64(sqlite3_stmt *rows, int column)
{
    return (uint64_t)sqlite3_column_int64(rows, column);
}

/** Borrowed until the next row. */
static inline struct bytes column_bytes(sqlite3_stmt *rows, int column)
{
    const uint8_t *data = sqlite3_column_blob(rows, column);
    return (struct bytes){data ? data : (const uint8_t *)"",
                          (size_t)sqlite3_column_bytes(rows, column)};
}
