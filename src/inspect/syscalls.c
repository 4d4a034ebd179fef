#include "inspect/syscalls.h"

#include "base/macros.h"

static const char *const names[] = {
#include "inspect/syscall_names.h"
};

const char *syscall_name(long number)
{
    return number >= 0 && number < syscall_limit() ? names[number] : NULL;
}

long syscall_limit(void)
{
    return (long)ARRAY_SIZE(names);
}
