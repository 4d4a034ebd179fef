/**
 * Errors that carry their story. A fallible function returns NULL on success; whoever receives an
 * error returns it, wraps it or destroys it. Messages are lower case and end without a full stop.
 */
#pragma once

#include "base/macros.h"

enum error_kind {
    ERROR_SYSTEM,      // a system call failed: see `system_errno`
    ERROR_USAGE,       // the request makes no sense as given
    ERROR_CORRUPT,     // input breaks its format
    ERROR_LIMIT,       // input is past a stated limit
    ERROR_NOT_FOUND,   // a name matches nothing
    ERROR_UNSUPPORTED, // this machine, or this release, cannot do it
};

struct error {
    enum error_kind kind;
    int system_errno;
    char *message;
    char *hint; // the next step for the user, or NULL
};

MUST_USE PRINTF_LIKE(2)
    __attribute__((returns_nonnull)) struct error *error_new(enum error_kind kind,
                                                             const char *format, ...);

/** "MESSAGE: strerror(code)". */
MUST_USE PRINTF_LIKE(2)
    __attribute__((returns_nonnull)) struct error *error_errno(int code, const char *format, ...);

/** Puts "CONTEXT: " before the message. NULL stays NULL. */
MUST_USE PRINTF_LIKE(2) struct error *error_wrap(struct error *err, const char *format, ...);

/** Sets the next step, printed on a line of its own. NULL stays NULL. */
MUST_USE PRINTF_LIKE(2) struct error *error_hint(struct error *err, const char *format, ...);

void error_destroy(struct error *err);
DEFINE_CLEANUP(error_destroy, struct error *)

/** Returns the error of `call`, if there is one. */
#define TRY(call)                      \
    do {                               \
        struct error *tried_ = (call); \
        if (tried_)                    \
            return tried_;             \
    } while (0)
