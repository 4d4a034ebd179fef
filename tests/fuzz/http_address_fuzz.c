/* The input is an address to listen on, a Host header, and the URL of a server or of a shard. */
#include "fleet/store/clickhouse/shard.h"
#include "fuzz.h"
#include "http/address.h"

static void check_address(const char *address)
{
    CLEANUP(free_p) char *host = NULL;
    const char *port = NULL;
    CLEANUP(error_destroy_p) struct error *err = http_parse_address(address, &host, &port);
    if (err)
        return;
    // A browser that is given the address must get in.
    if (!*host || (*address != ':' && *address != '[' && port != address &&
                   !http_host_matches(address, host)))
        abort();
}

static void check_host(const char *header)
{
    // A page that is served from any domain under .com must never get in.
    if (http_host_matches(header, "sonde.test") && strstr(header, ".com"))
        abort();
}

static void check_url(const char *url)
{
    http_url_is_loopback(url);
    CLEANUP(shard_deinit) struct shard shard = {0};
    CLEANUP(error_destroy_p) struct error *err = shard_init(&shard, url, NULL);
    // The database's name goes into SQL, and the shard's into messages.
    if (!err && (strpbrk(shard.database, "`'\\") || strchr(shard.name, '@')))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(free_p) char *text = xstrndup((const char *)data, size);
    check_address(text);
    check_host(text);
    check_url(text);
    return 0;
}
