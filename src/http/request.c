#include "http/request.h"

#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

#define BEARER "Bearer "
#define MULTIPART "multipart/form-data"
#define FORM_BUFFER_SIZE (64 * KIB)

const char *http_request_method(const struct http_request *request)
{
    return request->method;
}

const char *http_request_path(const struct http_request *request)
{
    return request->path;
}

const char *http_request_parameter(const struct http_request *request, const char *name)
{
    return request->mhd->lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

const char *http_request_header(const struct http_request *request, const char *name)
{
    return request->mhd->lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

struct bytes http_request_body(const struct http_request *request)
{
    return request->body.size ? buffer_bytes(&request->body) : (struct bytes){(const uint8_t *)""};
}

static bool header_starts_with(const char *value, const char *prefix)
{
    return value && strncasecmp(value, prefix, strlen(prefix)) == 0;
}

char *http_request_secret(const struct http_request *request)
{
    const char *authorization = http_request_header(request, "Authorization");
    if (header_starts_with(authorization, BEARER))
        return xstrdup(authorization + strlen(BEARER));
    char *password = NULL;
    char *user = request->mhd->basic_auth_get_username_password(request->connection, &password);
    char *secret = xstrdup(password ? password : "");
    request->mhd->free(user);
    request->mhd->free(password);
    return secret;
}

struct form_field {
    const char *name;
    struct buffer *value;
    bool found;
};

static enum MHD_Result take_form_part(void *context, enum MHD_ValueKind kind, const char *key,
                                      const char *file_name, const char *content_type,
                                      const char *encoding, const char *bytes, uint64_t offset,
                                      size_t size)
{
    (void)kind, (void)file_name, (void)content_type, (void)encoding, (void)offset;
    struct form_field *field = context;
    if (key && text_equal(key, field->name)) {
        field->found = true;
        buffer_append(field->value, bytes, size);
    }
    return MHD_YES;
}

bool http_request_form_field(const struct http_request *request, const char *name,
                             struct buffer *value)
{
    if (!header_starts_with(http_request_header(request, "Content-Type"), MULTIPART))
        return false;
    const struct microhttpd *mhd = request->mhd;
    struct form_field field = {name, value};
    struct MHD_PostProcessor *form =
        mhd->create_post_processor(request->connection, FORM_BUFFER_SIZE, take_form_part, &field);
    if (!form)
        return false;
    bool parsed = mhd->post_process(form, request->body.data, request->body.size) == MHD_YES;
    return mhd->destroy_post_processor(form) == MHD_YES && parsed && field.found;
}

void http_respond(struct http_request *request, enum http_status status, const char *content_type,
                  const void *body, size_t size)
{
    const struct microhttpd *mhd = request->mhd;
    struct MHD_Response *response =
        must_allocate(mhd->create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY));
    mhd->add_response_header(response, "Content-Type", content_type);
    mhd->add_response_header(response, "Cache-Control", "no-store");
    mhd->add_response_header(response, "X-Content-Type-Options", "nosniff");
    mhd->add_response_header(response, "X-Frame-Options", "DENY");
    mhd->add_response_header(response, "Referrer-Policy", "no-referrer");
    if (status == HTTP_UNAUTHORIZED)
        mhd->add_response_header(response, "WWW-Authenticate", "Bearer");
    request->response = response;
    request->status = status;
}

void http_respond_text(struct http_request *request, enum http_status status, const char *text)
{
    http_respond(request, status, "text/plain; charset=utf-8", text, strlen(text));
}
