/** Which request goes where, who may make it, and how an error becomes a response. */
#pragma once

#include "http/server.h"

// The context of both is the `struct server`.
http_handler routes_screen;
http_handler routes_handle;
