/* The short texts of a fleet: Pyroscope's names, cgroup paths, Host headers and times. */
#include "fleet/agent/cgroup_labels.h"
#include "fleet/server/pyroscope.h"
#include "fleet/times.h"
#include "fuzz.h"
#include "http/listener.h"

static void check_host(const char *host)
{
    static struct http_listener *listener;
    if (!listener && http_listener_open(":0", &listener))
        abort();
    // A page that is served from any domain under .com must never get in.
    if (http_listener_accepts_host(listener, host) && strstr(host, ".com"))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(free_p) char *text = xstrndup((const char *)data, size);
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(vec_deinit) label_vec labels = {0};
    const char *type = NULL;
    error_destroy(pyroscope_parse_name(text, &arena, &labels, &type));
    cgroup_labels(text, &arena, &labels);
    check_host(text);
    int64_t time_s = 0;
    error_destroy(time_parse(text, 1740837600, &time_s));
    if (time_s < 0 || time_s > LATEST_TIME_S)
        abort();
    return 0;
}
