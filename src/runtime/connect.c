#include "runtime/connect.h"

#include "channel/socket.h"
#include "runtime/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/** A connected socket, or minus the error. A full backlog fails instead of blocking. */
static long open_socket(uint64_t number)
{
    long fd = SYSTEM_CALL(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return fd;
    struct sockaddr_un address;
    socklen_t length = channel_socket_address(number, &address);
    long result = SYSTEM_CALL(SYS_connect, fd, &address, length);
    if (result == 0)
        return fd;
    SYSTEM_CALL(SYS_close, fd);
    return result;
}

static bool send_hello(long socket_fd, int memory_fd, uint64_t token, bool is_fork)
{
    struct channel_hello hello = {
        .token = token,
        .time_ns = system_time_ns(),
        .own_pid = (uint32_t)SYSTEM_CALL(SYS_getpid, 0),
        .is_fork = is_fork,
    };
    SYSTEM_CALL(SYS_prctl, PR_GET_NAME, hello.name);

    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(memory_fd))] = {0};
    struct iovec content = {&hello, sizeof(hello)};
    struct msghdr message = {.msg_iov = &content,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof(control)};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof(memory_fd));
    memcpy(CMSG_DATA(rights), &memory_fd, sizeof(memory_fd));
    return SYSTEM_CALL(SYS_sendmsg, socket_fd, &message, MSG_NOSIGNAL) == sizeof(hello);
}

static struct channel *map_channel(long memory_fd)
{
    // Growing a file past the limit raises SIGXFSZ, which would end the program.
    struct rlimit file_size = {0};
    SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &file_size);
    if (file_size.rlim_cur < sizeof(struct channel) ||
        SYSTEM_CALL(SYS_ftruncate, memory_fd, sizeof(struct channel)) < 0 ||
        SYSTEM_CALL(SYS_fcntl, memory_fd, F_ADD_SEALS, F_SEAL_SHRINK) < 0)
        return NULL;
    long address = SYSTEM_CALL(SYS_mmap, 0, sizeof(struct channel), PROT_READ | PROT_WRITE,
                               MAP_SHARED, memory_fd, 0);
    return address < 0 ? NULL : (struct channel *)address;
}

static struct channel *share_channel(long socket_fd, uint64_t token, bool is_fork)
{
    long memory_fd =
        SYSTEM_CALL(SYS_memfd_create, CHANNEL_FILE_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (memory_fd < 0)
        return NULL;
    struct channel *channel = map_channel(memory_fd);
    if (channel && !send_hello(socket_fd, (int)memory_fd, token, is_fork)) {
        system_unmap(channel, sizeof(*channel));
        channel = NULL;
    }
    SYSTEM_CALL(SYS_close, memory_fd);
    return channel;
}

struct channel *connect_to_recorder(uint64_t address, uint64_t token, bool is_fork)
{
    long socket_fd = open_socket(address);
    if (socket_fd < 0)
        return NULL;
    struct channel *channel = share_channel(socket_fd, token, is_fork);
    SYSTEM_CALL(SYS_close, socket_fd);
    return channel;
}

bool connect_is_refused(uint64_t address)
{
    long socket_fd = open_socket(address);
    if (socket_fd >= 0)
        SYSTEM_CALL(SYS_close, socket_fd);
    return socket_fd == -ECONNREFUSED;
}
