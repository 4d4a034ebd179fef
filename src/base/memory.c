#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static int failure_status;

void memory_set_failure_status(int status)
{
    failure_status = status;
}

void out_of_memory(void)
{
    fputs("sonde: error: out of memory\n  raise the limit on memory, such as `ulimit -v`\n",
          stderr);
    if (failure_status)
        quick_exit(failure_status);
    abort();
}

void *must_allocate(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

void *xmalloc(size_t size)
{
    return must_allocate(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
    return must_allocate(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xreallocarray(void *memory, size_t count, size_t size)
{
    return must_allocate(reallocarray(memory, MAX(count, 1), MAX(size, 1)));
}

void *xmemdup(const void *bytes, size_t size)
{
    void *copy = xmalloc(size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *xstrdup(const char *text)
{
    return must_allocate(strdup(text));
}

char *xstrndup(const char *text, size_t max_length)
{
    return must_allocate(strndup(text, max_length));
}

char *xvasprintf(const char *format, va_list args)
{
    char *text = NULL;
    return must_allocate(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    return text;
}
