#include "cli/stop_signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>

struct error *stop_signals_open(int *fd)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) // under nohup
        sigaddset(&stops, SIGHUP);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    *fd = signalfd(-1, &stops, SFD_CLOEXEC);
    return *fd < 0 ? error_errno(errno, "cannot watch for signals") : NULL;
}
