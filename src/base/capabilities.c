#include "base/capabilities.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

struct request {
    struct __user_cap_header_struct header;
    struct __user_cap_data_struct halves[_LINUX_CAPABILITY_U32S_3];
};

static struct request ask(void)
{
    struct request request = {.header.version = _LINUX_CAPABILITY_VERSION_3};
    syscall(SYS_capget, &request.header, request.halves);
    return request;
}

uint64_t capabilities_get(void)
{
    struct request request = ask();
    return (uint64_t)request.halves[1].effective << 32 | request.halves[0].effective;
}

void capabilities_set(uint64_t effective)
{
    struct request request = ask();
    request.halves[0].effective = (uint32_t)effective;
    request.halves[1].effective = (uint32_t)(effective >> 32);
    syscall(SYS_capset, &request.header, request.halves);
}
