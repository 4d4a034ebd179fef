/** Allocation that ends the program on failure. Cap sizes from input before asking for them. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *memory, size_t count, size_t size);
NEVER_NULL void *xmemdup(const void *bytes, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t max_length);
NEVER_NULL PRINTF_LIKE(1) char *xasprintf(const char *format, ...);
NEVER_NULL __attribute__((format(printf, 1, 0))) char *xvasprintf(const char *format, va_list args);

/** Says so, and calls quick_exit() with the status below; if none was set, abort(). */
_Noreturn void out_of_memory(void);
void memory_set_failure_status(int status);

/** Ends the program when a library's allocation gave NULL; otherwise returns it. */
NEVER_NULL void *must_allocate(void *memory);

/** For CLEANUP() on any pointer from malloc. */
static inline void free_p(void *pointer)
{
    free(*(void **)pointer);
}
