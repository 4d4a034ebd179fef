#include "http/client.h"

#include <ctype.h>
#include <curl/curl.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "http/address.h"

#define MAX_REPLY_SIZE (2 * GIB)
#define CONNECT_TIMEOUT_MS 10000L

#define CURL_FUNCTIONS(X) \
    X(global_init)        \
    X(easy_init)          \
    X(easy_setopt)        \
    X(easy_perform)       \
    X(easy_getinfo)       \
    X(easy_strerror)      \
    X(easy_cleanup)       \
    X(slist_append)       \
    X(slist_free_all)

// Linking libcurl, and the thirty libraries behind it, would add 5 ms to every command's start.
static struct {
    bool loaded;
#define DECLARE(name) __typeof__(curl_##name) *name; // NOLINT(bugprone-macro-parentheses)
    CURL_FUNCTIONS(DECLARE)
} curl;

static void load_curl(void)
{
    // The GnuTLS build shares its libraries with the server's.
    void *library = dlopen("libcurl-gnutls.so.4", RTLD_NOW);
    if (!library)
        library = dlopen("libcurl.so.4", RTLD_NOW);
    if (!library)
        return;
    bool found = true;
#define LOOK_UP(name) found &= (curl.name = dlsym(library, "curl_" #name)) != NULL;
    CURL_FUNCTIONS(LOOK_UP)
    curl.loaded = found && curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

struct error *http_client_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_curl);
    if (curl.loaded)
        return NULL;
    return error_hint(error_new(ERROR_UNSUPPORTED, "cannot load libcurl"), "install libcurl4");
}

static size_t receive(char *bytes, size_t item_size, size_t count, void *context)
{
    struct buffer *body = context;
    if (body->size + item_size * count > MAX_REPLY_SIZE)
        return 0;
    buffer_append(body, bytes, item_size * count);
    return item_size * count;
}

static int should_give_up(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                          curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    const struct http_call *call = context;
    return call->give_up_ns && monotonic_ns() > *call->give_up_ns;
}

static struct curl_slist *make_headers(const struct http_call *call)
{
    struct curl_slist *headers = NULL;
    if (call->body)
        headers =
            must_allocate(curl.slist_append(headers, "Content-Type: application/octet-stream"));
    if (call->token) {
        CLEANUP(free_p) char *authorization = xasprintf("Authorization: Bearer %s", call->token);
        headers = must_allocate(curl.slist_append(headers, authorization));
    }
    return headers;
}

static void configure(CURL *handle, const struct http_call *call)
{
    curl.easy_setopt(handle, CURLOPT_URL, call->url);
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "sonde/" SONDE_VERSION);
    curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)call->timeout_ms);
    curl.easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl.easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, should_give_up);
    curl.easy_setopt(handle, CURLOPT_XFERINFODATA, call);
    if (http_url_is_loopback(call->url))
        curl.easy_setopt(handle, CURLOPT_PROXY, ""); // a proxy's loopback is not ours
    if (call->ca_file) {
        curl.easy_setopt(handle, CURLOPT_CAINFO, call->ca_file);
        curl.easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    if (call->body) {
        curl.easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body->size);
        curl.easy_setopt(handle, CURLOPT_POSTFIELDS,
                         call->body->size ? (const char *)call->body->data : "");
    }
}

struct error *http_send(const struct http_call *call, struct http_reply *reply)
{
    TRY(http_client_load());
    char detail[CURL_ERROR_SIZE] = "";
    CURL *handle = must_allocate(curl.easy_init());
    struct curl_slist *headers = make_headers(call);
    configure(handle, call);
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, detail);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, &reply->body);
    CURLcode code = curl.easy_perform(handle);
    curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &reply->status);
    curl.easy_cleanup(handle);
    curl.slist_free_all(headers);
    if (code == CURLE_OK)
        return NULL;
    struct error *err = error_new(ERROR_SYSTEM, "%s", *detail ? detail : curl.easy_strerror(code));
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return error_hint(err, "if a private authority signed its certificate, give --ca-file");
    return err;
}

void http_reply_deinit(struct http_reply *reply)
{
    buffer_deinit(&reply->body);
}

void http_append_parameter(struct buffer *url, const char *name, const char *value)
{
    buffer_printf(url, "%c%s=", strchr(buffer_text(url), '?') ? '&' : '?', name);
    for (const unsigned char *at = (const unsigned char *)value; *at; at++) {
        if (isascii(*at) && (isalnum(*at) || strchr("-._~", *at)))
            buffer_append_char(url, (char)*at);
        else
            buffer_printf(url, "%%%02X", *at);
    }
}

void http_append_number(struct buffer *url, const char *name, uint64_t value)
{
    http_append_parameter(url, name, "");
    buffer_printf(url, "%" PRIu64, value);
}
