#include "capture/privilege.h"

#include <linux/seccomp.h>
#include <unistd.h>

#include "base/capabilities.h"
#include "capture/procfs.h"

/** In /proc, which may belong to another PID namespace. */
static pid_t own_id(void)
{
    struct buffer text = {0};
    pid_t id = proc_read(&text, "/proc/self/stat") ? (pid_t)strtol(text.data, NULL, 10) : getpid();
    buffer_deinit(&text);
    return id;
}

bool privilege_has_capability(unsigned capability)
{
    return capabilities_get() >> capability & 1;
}

bool privilege_has_seccomp_filter(void)
{
    uint64_t mode;
    return proc_status_number(own_id(), "Seccomp", 10, &mode) && mode == SECCOMP_MODE_FILTER;
}
