#include "fleet/server/server.h"

#include <poll.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/procfs.h"
#include "cli/debug_files.h"
#include "cli/messages.h"
#include "cli/stop_signals.h"

#define DEFAULT_ADDRESS ":4040"
#define DEFAULT_DATA_DIRECTORY "sonde-data"
#define DEFAULT_SQLITE_SIZE (50 * GIB)
#define MAX_SETTING_FILE_SIZE MIB
#define MAX_CONNECTIONS 30000

static const struct cli_option storage_options[] = {
    {"data", 0, "DIR", "Keep the SQLite database here (" DEFAULT_DATA_DIRECTORY ")"},
    {"clickhouse", 0, "URL[,URL...]",
     "Keep everything in these ClickHouse shards, each http[s]://[USER:PASSWORD@]HOST:PORT"
     "[/DATABASE]; may repeat"},
    {"clickhouse-file", 0, "FILE", "The same from a file, a URL on each line, to hide passwords"},
    {"ca-file", 0, "FILE", "Trust these certificate authorities for ClickHouse"},
    {"retention", 0, "DURATION", "Keep sums by the hour this long (30d)"},
    {"detail-retention", 0, "DURATION", "Keep each upload's own time this long (7d)"},
    {"max-size", 0, "SIZE",
     "Past this size drop the oldest detail, then the oldest sums; 0 for never (50G for SQLite)"},
    {"upkeep-interval", 0, "DURATION", "Roll up and apply the retention this often (5m)"},
    DEBUG_FILE_OPTIONS,
    {0},
};

static const struct cli_option access_options[] = {
    {"listen", 0, "[HOST]:PORT", "Where to listen; no HOST means loopback (" DEFAULT_ADDRESS ")"},
    {"read-token-file", 0, "FILE", "Queries need one of the tokens in this file"},
    {"write-token-file", 0, "FILE", "Uploads need one of the tokens in this file"},
    {"no-auth", 0, NULL, "Listen beyond loopback even without tokens"},
    {"tls-cert", 0, "FILE", "Speak HTTPS, with this PEM certificate chain"},
    {"tls-key", 0, "FILE", "The certificate's private key"},
    {0},
};

static const struct cli_option limit_options[] = {
    {"max-body", 0, "SIZE", "Refuse an upload that is larger as sent (16M)"},
    {"max-expanded", 0, "SIZE", "Refuse an upload that is larger when unpacked (64M)"},
    {"max-series", 0, "COUNT", "Refuse new series past this many in an hour (1000000)"},
    {"max-connections", 0, "COUNT", "Refuse requests while more connections are open (1024)"},
    {"query-timeout", 0, "DURATION", "End a query that takes longer (60s)"},
    {0},
};

/** The options, and what they borrow from. */
struct setup {
    struct server_options options;
    struct debug_files debug_files;
    struct buffer certificate;
    struct buffer private_key;
};

static void setup_deinit(struct setup *setup)
{
    store_destroy(setup->options.store);
    tokens_deinit(&setup->options.read_tokens);
    tokens_deinit(&setup->options.write_tokens);
    debug_files_deinit(&setup->debug_files);
    buffer_deinit(&setup->certificate);
    buffer_deinit(&setup->private_key);
}

static void warn(const char *text)
{
    cli_warn("%s", text);
}

static bool uses_clickhouse(const struct args *args)
{
    return args_has(args, "clickhouse") || args_has(args, "clickhouse-file");
}

static struct error *parse_retention(const struct args *args, struct retention *retention)
{
    uint64_t age_ns = 30 * DAY_S * NS_PER_SECOND;
    uint64_t detail_age_ns = 7 * DAY_S * NS_PER_SECOND;
    TRY(args_duration(args, "retention", &age_ns));
    TRY(args_duration(args, "detail-retention", &detail_age_ns));
    retention->age_s = (int64_t)(age_ns / NS_PER_SECOND);
    retention->detail_age_s = (int64_t)(MIN(detail_age_ns, age_ns) / NS_PER_SECOND);
    if (retention->detail_age_s < HOUR_S)
        return error_new(ERROR_USAGE, "--retention and --detail-retention take 1h or more");
    retention->max_bytes = uses_clickhouse(args) ? 0 : DEFAULT_SQLITE_SIZE;
    return args_size(args, "max-size", &retention->max_bytes);
}

static struct error *parse_limits(const struct args *args, struct server_options *options)
{
    *options = (struct server_options){
        .upkeep_interval_ns = 5 * MINUTE_S * NS_PER_SECOND,
        .query_timeout_ns = MINUTE_S * NS_PER_SECOND,
        .max_body_size = 16 * MIB,
        .max_expanded_size = 64 * MIB,
        .max_series = 1000000,
        .max_connections = 1024,
        .warn = warn,
    };
    TRY(args_duration(args, "upkeep-interval", &options->upkeep_interval_ns));
    TRY(args_duration(args, "query-timeout", &options->query_timeout_ns));
    TRY(args_size(args, "max-body", &options->max_body_size));
    TRY(args_size(args, "max-expanded", &options->max_expanded_size));
    TRY(args_number(args, "max-series", 1, INT32_MAX, &options->max_series));
    TRY(args_number(args, "max-connections", 1, MAX_CONNECTIONS, &options->max_connections));
    if (!options->upkeep_interval_ns || !options->query_timeout_ns || !options->max_body_size ||
        !options->max_expanded_size)
        return error_new(ERROR_USAGE, "an interval, a timeout or a limit on uploads cannot be 0");
    return parse_retention(args, &options->retention);
}

static struct error *read_credentials(const struct args *args, struct setup *setup)
{
    struct server_options *options = &setup->options;
    options->open_to_all = args_has(args, "no-auth");
    if (args_has(args, "read-token-file"))
        TRY(tokens_read(args_text(args, "read-token-file", NULL), &options->read_tokens));
    if (args_has(args, "write-token-file"))
        TRY(tokens_read(args_text(args, "write-token-file", NULL), &options->write_tokens));
    if (args_has(args, "tls-cert") != args_has(args, "tls-key"))
        return error_new(ERROR_USAGE, "--tls-cert and --tls-key go together");
    if (!args_has(args, "tls-cert"))
        return NULL;
    TRY(file_read(args_text(args, "tls-cert", NULL), MAX_SETTING_FILE_SIZE, &setup->certificate));
    TRY(file_read(args_text(args, "tls-key", NULL), MAX_SETTING_FILE_SIZE, &setup->private_key));
    options->certificate = buffer_text(&setup->certificate);
    options->private_key = buffer_text(&setup->private_key);
    return NULL;
}

static struct error *open_store(const struct args *args, struct store **store)
{
    if (!uses_clickhouse(args))
        return sqlite_store_open(args_text(args, "data", DEFAULT_DATA_DIRECTORY), store);
    if (args_has(args, "data"))
        return error_new(ERROR_USAGE, "choose one of --data and --clickhouse");
    CLEANUP(vec_deinit) string_vec given = {0}, urls = {0};
    CLEANUP(buffer_deinit) struct buffer list = {0};
    if (args_has(args, "clickhouse-file"))
        TRY(file_read(args_text(args, "clickhouse-file", NULL), MAX_SETTING_FILE_SIZE, &list));
    args_all(args, "clickhouse", &given);
    VEC_EACH (text, &given)
        buffer_printf(&list, ",%s", *text);
    CLEANUP(free_p) char *text = buffer_release(&list);
    for (char *rest = text, *url; (url = strsep(&rest, ", \t\r\n"));)
        if (*url)
            VEC_PUSH(&urls, url);
    if (!urls.count)
        return error_new(ERROR_USAGE, "no ClickHouse URL is given");
    return clickhouse_store_open(&urls, args_text(args, "ca-file", NULL), store);
}

static struct error *run_server(struct args *args)
{
    TRY(args_expect_operands(args, 0, 0));
    CLEANUP(close_p) int stop_fd = -1;
    CLEANUP(setup_deinit) struct setup setup = {0};
    struct server_options *options = &setup.options;
    TRY(parse_limits(args, options));
    TRY(read_credentials(args, &setup));
    TRY(debug_files_init(&setup.debug_files, args));
    options->debug = setup.debug_files.options;
    raise_open_file_limit();

    CLEANUP(http_listener_destroy_p) struct http_listener *listener = NULL;
    TRY(http_listener_open(args_text(args, "listen", DEFAULT_ADDRESS), &listener));
    TRY(server_check_access(listener, options));
    TRY(open_store(args, &options->store));
    TRY(stop_signals_open(&stop_fd));
    CLEANUP(server_destroy_p) struct server *server = NULL;
    TRY(server_start(listener, options, &server));
    if (!http_listener_is_loopback(listener) && !options->certificate)
        cli_warn("without --tls-cert, tokens and profiles cross the network unencrypted");
    cli_note("serving %s at %s://%s",
             uses_clickhouse(args) ? "ClickHouse" : args_text(args, "data", DEFAULT_DATA_DIRECTORY),
             options->certificate ? "https" : "http", http_listener_authority(listener));
    while (poll(&(struct pollfd){stop_fd, POLLIN}, 1, -1) < 0)
        ;
    return NULL;
}

const struct command server_command = {
    .name = "server",
    .summary = "Store the profiles of many machines, and answer queries over them",
    .usage = "[--listen HOST:PORT] [--data DIR | --clickhouse URL] [OPTIONS]",
    .description =
        "Takes profiles from `sonde agent` and from Pyroscope's SDKs, and serves them to `sonde "
        "query` and to the viewer at its own address. It needs no set-up: the samples go into "
        "SQLite. With --clickhouse, any number of servers share one store.\n\n"
        "It listens on loopback unless told otherwise; any other address needs tokens.",
    .examples = "sonde server\n"
                "sonde server --listen 0.0.0.0:4040 --read-token-file read.token "
                "--write-token-file write.token\n"
                "sonde server --clickhouse http://ch1:8123,http://ch2:8123 --debug-dir /srv/debug",
    .groups = {{"Access", access_options}, {"Storage", storage_options}, {"Limits", limit_options}},
    .run = run_server,
};
