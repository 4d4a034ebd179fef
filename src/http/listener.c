#include "http/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "http/address.h"

struct http_listener {
    int fd;
    bool loopback;
    char *host; // as it was given, without brackets
    char *authority;
    char machine[HOST_NAME_MAX + 1];
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

DEFINE_CLEANUP(freeaddrinfo, struct addrinfo *)

// Returns the socket, or -1 with errno set.
static int listen_at(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, address->ai_socktype | SOCK_CLOEXEC, address->ai_protocol);
    const int on = 1;
    if (fd < 0 ||
        (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
         bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static struct error *listen_error(int cause, const char *address)
{
    struct error *err = error_errno(cause, "cannot listen on %s", address);
    if (cause == EADDRINUSE)
        return error_hint(err, "choose another port, or port 0 for any that is free");
    if (cause == EACCES)
        return error_hint(err, "only root may use a port below 1024; choose a higher one");
    return err;
}

static struct error *bind_socket(struct http_listener *listener, const char *port,
                                 const char *address)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    CLEANUP(freeaddrinfo_p) struct addrinfo *found = NULL;
    int status = getaddrinfo(listener->host, port, &hints, &found);
    if (status != 0)
        return error_new(ERROR_NOT_FOUND, "cannot listen on %s: %s", address, gai_strerror(status));
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        listener->fd = listen_at(each);
        if (listener->fd >= 0)
            return NULL;
        // A name's other addresses would do, but a browser might then reach the other program.
        if (errno == EADDRINUSE)
            break;
    }
    return listen_error(errno, address);
}

static struct error *describe_socket(struct http_listener *listener)
{
    union socket_address bound = {0};
    socklen_t size = sizeof bound;
    if (getsockname(listener->fd, &bound.any, &size) != 0 ||
        gethostname(listener->machine, sizeof listener->machine - 1) != 0)
        return error_errno(errno, "cannot tell which address was bound");
    bool v6 = bound.any.sa_family == AF_INET6;
    bool everywhere =
        v6 ? IN6_IS_ADDR_UNSPECIFIED(&bound.v6.sin6_addr) : bound.v4.sin_addr.s_addr == INADDR_ANY;
    listener->loopback = v6 ? IN6_IS_ADDR_LOOPBACK(&bound.v6.sin6_addr)
                            : ntohl(bound.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    const char *host = everywhere ? listener->machine : listener->host;
    unsigned port = ntohs(v6 ? bound.v6.sin6_port : bound.v4.sin_port);
    listener->authority =
        strchr(host, ':') ? xasprintf("[%s]:%u", host, port) : xasprintf("%s:%u", host, port);
    return NULL;
}

struct error *http_listener_open(const char *address, struct http_listener **out)
{
    CLEANUP(http_listener_destroy_p) struct http_listener *listener = xcalloc(1, sizeof *listener);
    listener->fd = -1;
    const char *port;
    TRY(http_parse_address(address, &listener->host, &port));
    TRY(bind_socket(listener, port, address));
    TRY(describe_socket(listener));
    *out = TAKE(listener);
    return NULL;
}

void http_listener_destroy(struct http_listener *listener)
{
    if (!listener)
        return;
    if (listener->fd >= 0)
        close(listener->fd);
    free(listener->host);
    free(listener->authority);
    free(listener);
}

int http_listener_fd(const struct http_listener *listener)
{
    return listener->fd;
}

bool http_listener_is_loopback(const struct http_listener *listener)
{
    return listener->loopback;
}

const char *http_listener_authority(const struct http_listener *listener)
{
    return listener->authority;
}

bool http_listener_accepts_host(const struct http_listener *listener, const char *host)
{
    return http_host_matches(host, listener->host) ||
           (!listener->loopback && http_host_matches(host, listener->machine));
}
