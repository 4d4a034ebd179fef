/* What this process is allowed, for telling the user why the kernel said no. */
#pragma once

#include <stdbool.h>

/** Whether a capability, such as CAP_SYS_PTRACE, is in effect. */
bool privilege_has_capability(unsigned capability);

/** Whether a seccomp filter is installed, as in a container. */
bool privilege_has_seccomp_filter(void);
