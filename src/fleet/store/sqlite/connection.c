#include "fleet/store/sqlite/connection.h"

#include <errno.h>

enum {
    BUSY_TIMEOUT_MS = 30000
};

void connection_fail(struct connection *connection, struct error *err)
{
    if (connection->error)
        error_destroy(err);
    else
        connection->error = err;
}

static void check(struct connection *connection, int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE)
        return;
    int code = result == SQLITE_FULL ? ENOSPC : 0;
    if (result == SQLITE_IOERR || result == SQLITE_CANTOPEN)
        code = sqlite3_system_errno(connection->db);
    const char *reason = sqlite3_errmsg(connection->db);
    connection_fail(connection, code ? error_errno(code, "SQLite: %s", reason)
                                     : error_new(ERROR_SYSTEM, "SQLite: %s", reason));
}

void connection_open(struct connection *connection, const char *path, int flags)
{
    *connection = (struct connection){0};
    check(connection, sqlite3_open_v2(path, &connection->db,
                                      flags | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_NOFOLLOW, NULL));
    if (!connection->error)
        sqlite3_busy_timeout(connection->db, BUSY_TIMEOUT_MS);
}

static sqlite3_stmt *statement_at(uint64_t address)
{
    return (sqlite3_stmt *)(uintptr_t)address;
}

void connection_close(struct connection *connection)
{
    VEC_EACH (entry, &connection->statements.entries)
        sqlite3_finalize(statement_at(entry->value));
    map_deinit(&connection->statements);
    sqlite3_close(connection->db);
    error_destroy(connection->error);
}

void connection_script(struct connection *connection, const char *sql)
{
    if (!connection->error)
        check(connection, sqlite3_exec(connection->db, sql, NULL, NULL, NULL));
}

sqlite3_stmt *connection_query(struct connection *connection, const char *sql,
                               struct arguments arguments)
{
    uint64_t *prepared = map_slot(&connection->statements, (uintptr_t)sql);
    sqlite3_stmt *statement = statement_at(*prepared);
    if (!statement && !connection->error)
        check(connection, sqlite3_prepare_v2(connection->db, sql, -1, &statement, NULL));
    *prepared = (uintptr_t)statement;
    if (connection->error)
        return NULL;

    sqlite3_reset(statement);
    int position = 1;
    for (size_t i = 0; i < arguments.count; i++)
        check(connection, sqlite3_bind_int64(statement, position++, arguments.numbers[i]));
    const struct bytes *blob = arguments.blob;
    if (blob)
        check(connection,
              sqlite3_bind_blob64(statement, position, blob->size ? blob->data : (const void *)"",
                                  blob->size, SQLITE_STATIC));
    return statement;
}

bool connection_next(struct connection *connection, sqlite3_stmt *rows)
{
    if (connection->error)
        return false;
    int result = sqlite3_step(rows);
    check(connection, result);
    return result == SQLITE_ROW;
}

int64_t connection_run(struct connection *connection, const char *sql, struct arguments arguments)
{
    sqlite3_stmt *rows = connection_query(connection, sql, arguments);
    if (!connection_next(connection, rows))
        return 0;
    int64_t value = sqlite3_column_int64(rows, 0);
    while (connection_next(connection, rows))
        ;
    return value;
}

struct error *connection_finish(struct connection *connection)
{
    VEC_EACH (entry, &connection->statements.entries)
        sqlite3_reset(statement_at(entry->value));
    if (connection->db && !sqlite3_get_autocommit(connection->db)) {
        connection_script(connection, "COMMIT");
        if (connection->error)
            sqlite3_exec(connection->db, "ROLLBACK", NULL, NULL, NULL);
    }
    return TAKE(connection->error);
}
