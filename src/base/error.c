#include "base/error.h"

#include <string.h>

#include "base/memory.h"

struct error *error_new(enum error_kind kind, const char *format, ...)
{
    struct error *err = xmalloc(sizeof(*err));
    va_list args;
    va_start(args, format);
    *err = (struct error){.kind = kind, .message = xvasprintf(format, args)};
    va_end(args);
    return err;
}

struct error *error_errno(int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *action = xvasprintf(format, args);
    va_end(args);
    struct error *err = error_new(ERROR_SYSTEM, "%s: %s", action, strerror(code));
    err->system_errno = code;
    return err;
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
    if (!err)
        return NULL;
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *context = xvasprintf(format, args);
    va_end(args);
    CLEANUP(free_p) char *cause = err->message;
    err->message = xasprintf("%s: %s", context, cause);
    return err;
}

struct error *error_hint(struct error *err, const char *format, ...)
{
    if (!err)
        return NULL;
    CLEANUP(free_p) char *replaced = err->hint;
    va_list args;
    va_start(args, format);
    err->hint = xvasprintf(format, args);
    va_end(args);
    return err;
}

void error_destroy(struct error *err)
{
    if (!err)
        return;
    free(err->message);
    free(err->hint);
    free(err);
}
