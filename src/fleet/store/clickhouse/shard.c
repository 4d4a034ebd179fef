#include "fleet/store/clickhouse/shard.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/text.h"
#include "http/address.h"
#include "http/client.h"
#include "http/status.h"

#define DEFAULT_DATABASE "sonde"
#define UPKEEP_TIMEOUT_NS (1800 * NS_PER_SECOND)
#define PROMPT_TIMEOUT_NS (20 * NS_PER_SECOND)
#define MAX_SQL_SIZE MIB
#define SPILL_TO_DISK_SIZE GIB
#define SHOWN_ERROR_LENGTH 400

struct error *shard_init(struct shard *shard, const char *url, const char *ca_file)
{
    TRY(http_check_url(url));
    const char *path = strchrnul(strstr(url, "://") + strlen("://"), '/');
    shard->url = xstrndup(url, (size_t)(path - url));
    shard->database = xstrdup(*path && path[1] ? path + 1 : DEFAULT_DATABASE);
    shard->name = http_url_for_display(url);
    shard->ca_file = ca_file;
    if (shard->database[strspn(shard->database, "abcdefghijklmnopqrstuvwxyz0123456789_")])
        return error_new(ERROR_USAGE, "%s: a database's name holds only a to z, digits and '_'",
                         shard->name);
    return NULL;
}

void shard_deinit(struct shard *shard)
{
    free(shard->url);
    free(shard->database);
    free(shard->name);
    map_deinit(&shard->known);
}

void shard_mark_stale(struct shard *shard, int64_t time_s)
{
    int64_t seen_s = shard->stale_from_s;
    while (time_s < seen_s && !atomic_compare_exchange_weak(&shard->stale_from_s, &seen_s, time_s))
        ;
}

struct statement {
    const char *database; // NULL before there is one
    const char *insert;   // the statement, when `body` holds its rows
    struct bytes body;
    uint64_t timeout_ns;
};

static void build_url(const struct shard *shard, const struct statement *statement,
                      struct buffer *url)
{
    buffer_printf(url, "%s/", shard->url);
    if (statement->database)
        http_append_parameter(url, "database", statement->database);
    if (statement->insert)
        http_append_parameter(url, "query", statement->insert);
    // Otherwise an error could follow the status 200 and half of the rows.
    http_append_number(url, "wait_end_of_query", 1);
    http_append_number(url, "max_query_size", MAX_SQL_SIZE);
    http_append_number(url, "max_bytes_before_external_group_by", SPILL_TO_DISK_SIZE);
    http_append_number(url, "max_execution_time", statement->timeout_ns / NS_PER_SECOND + 1);
}

static struct error *send_statement(const struct shard *shard, const struct statement *statement,
                                    struct rows *rows)
{
    CLEANUP(buffer_deinit) struct buffer url = {0};
    build_url(shard, statement, &url);
    struct http_call call = {.url = buffer_text(&url),
                             .body = &statement->body,
                             .ca_file = shard->ca_file,
                             .timeout_ms = statement->timeout_ns / NS_PER_MS + 1};
    CLEANUP(http_reply_deinit) struct http_reply reply = {0};
    TRY(error_wrap(http_send(&call, &reply), "ClickHouse at %s does not answer", shard->name));
    if (reply.status != HTTP_OK) {
        const char *reason = buffer_text(&reply.body);
        return error_new(ERROR_SYSTEM, "ClickHouse at %s answered %ld: %.*s", shard->name,
                         reply.status, (int)MIN(strcspn(reason, "\n"), SHOWN_ERROR_LENGTH), reason);
    }
    if (rows) {
        rows_deinit(rows);
        *rows = (struct rows){shard->name, reply.body};
        reply.body = (struct buffer){0};
    }
    return NULL;
}

static struct statement statement_of(const char *database, const char *sql, uint64_t timeout_ns)
{
    return (struct statement){.database = database,
                              .body = {(const uint8_t *)sql, strlen(sql)},
                              .timeout_ns = timeout_ns};
}

struct error *shard_create_database(const struct shard *shard)
{
    CLEANUP(free_p) char *sql = xasprintf("CREATE DATABASE IF NOT EXISTS `%s`", shard->database);
    struct statement statement = statement_of(NULL, sql, PROMPT_TIMEOUT_NS);
    return send_statement(shard, &statement, NULL);
}

struct error *shard_run(const struct shard *shard, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *sql = xvasprintf(format, args);
    va_end(args);
    struct statement statement = statement_of(shard->database, sql, UPKEEP_TIMEOUT_NS);
    return send_statement(shard, &statement, NULL);
}

struct error *shard_select(const struct shard *shard, uint64_t deadline_ns, struct rows *rows,
                           const char *format, ...)
{
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *query = xvasprintf(format, args);
    va_end(args);
    CLEANUP(free_p) char *sql = xasprintf("%s FORMAT RowBinary", query);
    uint64_t now_ns = monotonic_ns();
    uint64_t timeout_ns = deadline_ns ? MAX(deadline_ns, now_ns) - now_ns : UPKEEP_TIMEOUT_NS;
    struct statement statement = statement_of(shard->database, sql, timeout_ns);
    return send_statement(shard, &statement, rows);
}

struct error *shard_select_numbers(const struct shard *shard, const char *sql, uint64_t *numbers,
                                   size_t count)
{
    CLEANUP(rows_deinit) struct rows rows = {0};
    TRY(shard_select(shard, monotonic_ns() + PROMPT_TIMEOUT_NS, &rows, "%s", sql));
    return rows_read_numbers(&rows, numbers, count);
}

struct error *shard_insert(const struct shard *shard, const char *table, const struct buffer *rows)
{
    if (!rows->size)
        return NULL;
    CLEANUP(free_p) char *insert = xasprintf("INSERT INTO %s FORMAT RowBinary", table);
    struct statement statement = {.database = shard->database,
                                  .insert = insert,
                                  .body = buffer_bytes(rows),
                                  .timeout_ns = PROMPT_TIMEOUT_NS};
    return send_statement(shard, &statement, NULL);
}
