#include "capture/privilege.h"

#include <linux/seccomp.h>
#include <unistd.h>

#include "capture/procfs.h"

bool privilege_has_capability(unsigned capability)
{
    uint64_t effective;
    return proc_status_number(getpid(), "CapEff", 16, &effective) && (effective >> capability & 1);
}

bool privilege_has_seccomp_filter(void)
{
    uint64_t mode;
    return proc_status_number(getpid(), "Seccomp", 10, &mode) && mode == SECCOMP_MODE_FILTER;
}
