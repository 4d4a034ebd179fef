#include "fleet/remote.h"

#include "base/file.h"
#include "base/text.h"
#include "http/address.h"

#define MAX_SHOWN_LENGTH 600

struct error *remote_init(struct remote *remote, const char *url, const char *token_file,
                          const char *ca_file)
{
    TRY(http_check_url(url));
    TRY(http_client_load());
    if (ca_file && access(ca_file, R_OK) != 0)
        return error_errno(errno, "cannot read %s", ca_file);
    remote->url = xstrndup(url, strlen(url) - text_ends_with(url, "/"));
    remote->name = http_url_for_display(remote->url);
    remote->ca_file = ca_file;
    return token_file ? tokens_read(token_file, &remote->tokens) : NULL;
}

void remote_deinit(struct remote *remote)
{
    free(remote->url);
    free(remote->name);
    tokens_deinit(&remote->tokens);
}

struct error *remote_refusal(const struct remote *remote, struct http_reply *reply)
{
    CLEANUP(free_p) char *text = xstrndup(buffer_text(&reply->body), MAX_SHOWN_LENGTH);
    char *rest = text;
    const char *cause = strsep(&rest, "\n");
    struct error *err =
        error_new(ERROR_SYSTEM, "%s answered %ld: %s", remote->name, reply->status, cause);
    if (reply->status == HTTP_UNAUTHORIZED)
        return error_hint(err, "give one with --token-file");
    return rest && *rest ? error_hint(err, "%s", strsep(&rest, "\n")) : err;
}

struct error *remote_call(const struct remote *remote, struct http_call call,
                          struct http_reply *reply)
{
    CLEANUP(free_p) char *url = xasprintf("%s%s", remote->url, call.url);
    call.url = url;
    call.token = remote->tokens.all.count ? remote->tokens.all.items[0] : NULL;
    call.ca_file = remote->ca_file;
    struct error *err = http_send(&call, reply);
    if (err) {
        reply->status = 0;
        return error_wrap(err, "cannot reach %s", remote->name);
    }
    return reply->status == HTTP_OK ? NULL : remote_refusal(remote, reply);
}
