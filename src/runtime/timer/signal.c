#include "runtime/timer/signal.h"

#include "runtime/next.h"
#include "runtime/system.h"

#include <errno.h>
#include <sys/syscall.h>

static void (*_Atomic tick_handler)(const ucontext_t *context);
static struct sigaction program_action; // what the program believes is installed

static void pass_to_program(int number, siginfo_t *info, void *context)
{
    if (program_action.sa_handler == SIG_DFL || program_action.sa_handler == SIG_IGN)
        return;
    if (program_action.sa_flags & SA_SIGINFO)
        program_action.sa_sigaction(number, info, context);
    else
        program_action.sa_handler(number);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code != SI_TIMER || info->si_value.sival_int != TIMER_SIGNAL_MARK) {
        pass_to_program(number, info, context);
        return;
    }
    int saved_errno = errno;
    tick_handler(context);
    errno = saved_errno;
}

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return NEXT(sigaction)(number, action, old);
}

void timer_signal_claim(void (*on_tick)(const ucontext_t *context))
{
    // Go's stacks are too small for a signal's frame; it gives its threads alternate ones.
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    tick_handler = on_tick;
    real_sigaction(TIMER_SIGNAL, &action, &program_action);
}

void timer_signal_unblock(void)
{
    uint64_t set = UINT64_C(1) << (TIMER_SIGNAL - 1);
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &set, NULL, sizeof(set));
}

/** The set to use in place of `set`, which may be NULL. */
static const sigset_t *spare_timer_signal(int how, const sigset_t *set, sigset_t *copy)
{
    if (!tick_handler || !set || how == SIG_UNBLOCK)
        return set;
    *copy = *set;
    sigdelset(copy, TIMER_SIGNAL);
    return copy;
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    sigset_t copy;
    return NEXT(sigprocmask)(how, spare_timer_signal(how, set, &copy), old);
}

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    sigset_t copy;
    return NEXT(pthread_sigmask)(how, spare_timer_signal(how, set, &copy), old);
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!tick_handler)
        return real_sigaction(number, action, old);
    struct sigaction wanted = action ? *action : program_action;
    if (number == TIMER_SIGNAL) {
        if (old)
            *old = program_action;
        program_action = wanted;
        return 0;
    }
    // An alternate stack may have no room for a second handler, so that one is left undisturbed.
    if (!(wanted.sa_flags & SA_ONSTACK))
        sigdelset(&wanted.sa_mask, TIMER_SIGNAL);
    return real_sigaction(number, action ? &wanted : NULL, old);
}

static sighandler_t remember_handler(sighandler_t handler)
{
    sighandler_t old = program_action.sa_handler;
    program_action = (struct sigaction){.sa_handler = handler};
    return old;
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    __typeof__(&signal) next = NEXT(signal);
    return tick_handler && number == TIMER_SIGNAL ? remember_handler(handler)
                                                  : next(number, handler);
}

/** What signal() means in a program that is compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    __typeof__(&signal) next = NEXT(__sysv_signal);
    return tick_handler && number == TIMER_SIGNAL ? remember_handler(handler)
                                                  : next(number, handler);
}

void timer_signal_prime_hooks(void)
{
    // Each of these calls changes nothing.
    real_sigaction(TIMER_SIGNAL, NULL, NULL);
    sigprocmask(SIG_BLOCK, NULL, NULL);
    pthread_sigmask(SIG_BLOCK, NULL, NULL);
    signal(SIGKILL, SIG_DFL);
    __sysv_signal(SIGKILL, SIG_DFL);
}
