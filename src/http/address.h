/** Reading listen addresses, Host headers and URLs, with no socket and no lookup of names. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/**
 * Reads "HOST:PORT", "[IPV6]:PORT", ":PORT" or "PORT". No host means loopback. The caller frees
 * `*host`; `*port` points into `address`.
 */
MUST_USE struct error *http_parse_address(const char *address, char **host, const char **port);

/** Whether a Host header, with any port or none, is an IP address, "localhost" or `name`. */
bool http_host_matches(const char *header, const char *name);

/** Refuses what is not an http:// or https:// URL without a query. */
MUST_USE struct error *http_check_url(const char *url);

/** Whether a URL's host is "localhost" or an address of loopback. */
bool http_url_is_loopback(const char *url);

/** The URL without its user and password, to show. The caller frees it. */
char *http_url_for_display(const char *url);
