#include "capture/runtime/listener.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "channel/socket.h"

enum {
    BACKLOG = 4096,
    MAX_WAITING = 256, // so that strangers who connect and say nothing cannot use up descriptors
    MAX_ACCEPTS = 256, // in one call, so that they cannot hold the reader either
};

enum greeting {
    GREETING_NOT_YET,
    GREETING_REFUSED,
    GREETING_ACCEPTED,
};

struct error *channel_listener_init(struct channel_listener *listener)
{
    *listener = (struct channel_listener){.fd = -1};
    uint64_t secrets[2];
    if (getrandom(secrets, sizeof(secrets), 0) != sizeof(secrets))
        return error_errno(errno, "cannot get random bytes");
    listener->address = secrets[0];
    listener->token = secrets[1];

    struct sockaddr_un address;
    socklen_t length = channel_socket_address(listener->address, &address);
    listener->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener->fd < 0 || bind(listener->fd, (struct sockaddr *)&address, length) != 0 ||
        listen(listener->fd, BACKLOG) != 0)
        return error_errno(errno, "cannot open a socket for libsonde.so");
    return NULL;
}

void channel_listener_deinit(struct channel_listener *listener)
{
    VEC_EACH (fd, &listener->waiting)
        close(*fd);
    vec_deinit(&listener->waiting);
    close_p(&listener->fd);
}

/** A file that could shrink, or that needs huge pages, would let the sender raise SIGBUS here. */
static struct channel *map_channel(int fd)
{
    struct stat file;
    struct statfs file_system;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) != 0 ||
        file.st_size != sizeof(struct channel) || fstatfs(fd, &file_system) != 0 ||
        file_system.f_type != TMPFS_MAGIC)
        return NULL;
    void *pages = mmap(NULL, sizeof(struct channel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void channel_unmap(struct channel *channel)
{
    channel->closed = true;
    munmap(channel, sizeof(*channel));
}

/** The descriptor that came with a message, or -1. The buffer has room for no second one. */
static int received_fd(const struct msghdr *message)
{
    int fd = -1;
    const struct cmsghdr *rights = CMSG_FIRSTHDR(message);
    if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS &&
        rights->cmsg_len == CMSG_LEN(sizeof(fd)))
        memcpy(&fd, CMSG_DATA(rights), sizeof(fd));
    return fd;
}

static enum greeting read_hello(int connection, uint64_t token, struct channel_arrival *arrival)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct iovec content = {&arrival->hello, sizeof(arrival->hello)};
    struct msghdr message = {.msg_iov = &content,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t size = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0)
        return errno == EAGAIN ? GREETING_NOT_YET : GREETING_REFUSED;

    CLEANUP(close_p) int memory_fd = received_fd(&message);
    struct ucred sender;
    socklen_t length = sizeof(sender);
    if (size != sizeof(arrival->hello) || arrival->hello.token != token || memory_fd < 0 ||
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &sender, &length) != 0 || sender.pid <= 0)
        return GREETING_REFUSED;
    arrival->pid = sender.pid;
    arrival->channel = map_channel(memory_fd);
    return arrival->channel ? GREETING_ACCEPTED : GREETING_REFUSED;
}

static void end_connection(struct channel_listener *listener, size_t at)
{
    int *fds = listener->waiting.items;
    close(fds[at]);
    memmove(fds + at, fds + at + 1, (--listener->waiting.count - at) * sizeof(*fds));
}

static bool accept_connection(struct channel_listener *listener)
{
    // An accept that finds nothing costs ten times as much: it makes the new socket first.
    if (poll(&(struct pollfd){.fd = listener->fd, .events = POLLIN}, 1, 0) != 1)
        return false;
    int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return false;
    if (listener->waiting.count == MAX_WAITING)
        end_connection(listener, 0);
    VEC_PUSH(&listener->waiting, fd);
    return true;
}

bool channel_listener_take(struct channel_listener *listener, struct channel_arrival *arrival)
{
    for (size_t at = 0, accepts = 0; accepts < MAX_ACCEPTS;) {
        if (at == listener->waiting.count) {
            if (!accept_connection(listener))
                break;
            at = listener->waiting.count - 1;
            accepts++;
        }
        enum greeting greeting = read_hello(listener->waiting.items[at], listener->token, arrival);
        if (greeting == GREETING_NOT_YET) {
            at++;
            continue;
        }
        end_connection(listener, at);
        if (greeting == GREETING_ACCEPTED)
            return true;
    }
    return false;
}
