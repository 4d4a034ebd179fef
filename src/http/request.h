/** A request as the server holds it. Handlers use the functions of server.h. */
#pragma once

#include "http/mhd.h"
#include "http/server.h"

struct http_request {
    const struct microhttpd *mhd;
    struct MHD_Connection *connection;
    const char *method;
    const char *path;
    struct buffer body;
    size_t received;               // of the body, whether kept or not
    struct MHD_Response *response; // NULL until it is answered
    enum http_status status;
};
