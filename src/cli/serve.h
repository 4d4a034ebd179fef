/* Serving the viewer for one profile: what `view` and `record --serve` share. */
#pragma once

#include <stdbool.h>

#include "http/listener.h"
#include "report/html.h"

/**
 * Serves the page for `profile` on `listener`, prints its address, and returns once SIGINT, SIGTERM
 * or SIGHUP arrives. Open the listener before any long work, so that a busy port fails first.
 * With `open_browser` it also opens the page, where there is a desktop to show it on.
 */
struct error *serve_profile(const struct http_listener *listener, const struct profile *profile,
                            const struct html_options *options, bool open_browser)
    __attribute__((warn_unused_result));
