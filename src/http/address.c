#include "http/address.h"

#include <arpa/inet.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

#define LOOPBACK_ADDRESS "127.0.0.1"
#define SCHEME_END "://"

static bool is_port(const char *text)
{
    uint64_t number = 0;
    return parse_u64(text, &number) && number <= UINT16_MAX;
}

/**
 * The HOST of "HOST" or "[HOST]", to be freed. `*port` is what follows a colon after it, or "".
 * NULL if that is not a port, or if anything else follows.
 */
static char *split_host(const char *text, const char **port)
{
    const char *bracket = *text == '[' ? strchr(text, ']') : NULL;
    const char *rest = bracket ? bracket + 1 : text + strcspn(text, ":");
    *port = rest + (*rest == ':');
    if (**port && (*rest != ':' || !is_port(*port)))
        return NULL;
    return bracket ? xstrndup(text + 1, (size_t)(bracket - text - 1))
                   : xstrndup(text, (size_t)(rest - text));
}

struct error *http_parse_address(const char *address, char **host, const char **port)
{
    *port = address;
    CLEANUP(free_p) char *name = strchr(address, ':') ? split_host(address, port) : xstrdup("");
    if (!name || !is_port(*port))
        return error_hint(error_new(ERROR_USAGE, "'%s' is not an address to listen on", address),
                          "write [HOST]:PORT, such as :8080, 0.0.0.0:8080 or [::1]:8080");
    *host = xstrdup(*name ? name : LOOPBACK_ADDRESS);
    return NULL;
}

bool http_host_matches(const char *header, const char *name)
{
    const char *port;
    CLEANUP(free_p) char *host = split_host(header, &port);
    struct in6_addr number;
    return host &&
           (inet_pton(AF_INET, host, &number) == 1 || inet_pton(AF_INET6, host, &number) == 1 ||
            strcasecmp(host, "localhost") == 0 || strcasecmp(host, name) == 0);
}

static const char *skip_scheme(const char *url)
{
    const char *end = url + strcspn(url, ":/@");
    return text_starts_with(end, SCHEME_END) ? end + strlen(SCHEME_END) : url;
}

/** What follows the last '@' in the first `length` bytes, or else all of `text`. */
static const char *skip_user(const char *text, size_t length)
{
    const char *end = memrchr(text, '@', length);
    return end ? end + 1 : text;
}

/** To be freed. NULL if the URL has no host with a port that makes sense. */
static char *url_host(const char *url)
{
    const char *authority = skip_scheme(url);
    const char *start = skip_user(authority, strcspn(authority, "/"));
    CLEANUP(free_p) char *host_and_port = xstrndup(start, strcspn(start, "/"));
    const char *port;
    CLEANUP(free_p) char *host = split_host(host_and_port, &port);
    return host && *host ? TAKE(host) : NULL;
}

static bool is_url(const char *url)
{
    CLEANUP(free_p) char *host = url_host(url);
    return host && (text_starts_with(url, "http://") || text_starts_with(url, "https://")) &&
           !strpbrk(url, "?# \t\r\n");
}

struct error *http_check_url(const char *url)
{
    if (is_url(url))
        return NULL;
    CLEANUP(free_p) char *shown = http_url_for_display(url);
    struct error *err = error_new(ERROR_USAGE, "'%s' is not a URL such as http://HOST:PORT", shown);
    return strchr(url, '@') ? error_hint(err, "escape a password's punctuation, such as / as %%2F")
                            : err;
}

bool http_url_is_loopback(const char *url)
{
    CLEANUP(free_p) char *host = url_host(url);
    struct in_addr v4;
    struct in6_addr v6;
    if (!host)
        return false;
    if (inet_aton(host, &v4))
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6);
    return strcasecmp(host, "localhost") == 0 || strcasecmp(host, "localhost.localdomain") == 0;
}

char *http_url_for_display(const char *url)
{
    const char *authority = skip_scheme(url);
    // What spoils a URL is often a slash in its password.
    size_t length = is_url(url) ? strcspn(authority, "/") : strlen(authority);
    return xasprintf("%.*s%s", (int)(authority - url), url, skip_user(authority, length));
}
