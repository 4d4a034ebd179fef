/* The short texts of a fleet: Pyroscope's names, cgroup paths, times, token files and refusals. */
#include "fleet/agent/cgroup_labels.h"
#include "fleet/remote.h"
#include "fleet/server/pyroscope.h"
#include "fleet/times.h"
#include "fuzz.h"

static void check_refusal(const uint8_t *data, size_t size)
{
    CLEANUP(http_reply_deinit) struct http_reply reply = {HTTP_BAD_REQUEST};
    buffer_append(&reply.body, data, size);
    error_destroy(remote_refusal(&(struct remote){.name = "a server"}, &reply));
}

static void check_tokens(char *text)
{
    CLEANUP(tokens_deinit) struct tokens tokens = {0};
    CLEANUP(error_destroy_p) struct error *err = tokens_parse(text, &tokens);
    if (err)
        return;
    // The first goes into a header, and no file lets in a client that gives none.
    const char *first = tokens.all.items[0];
    if (strpbrk(first, "\r\n ") || !tokens_accept(&tokens, first) || tokens_accept(&tokens, ""))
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
    int64_t time_s = 0;
    error_destroy(time_parse(text, 1740837600, &time_s));
    if (time_s < 0 || time_s > LATEST_TIME_S)
        abort();
    check_refusal(data, size);
    check_tokens(text);
    return 0;
}
