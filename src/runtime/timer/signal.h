/*
 * Keeps one real-time signal for the timers. Programs block all signals in their threads, and
 * daemons reset every handler, which would blind the sampler or end the process. Once the signal
 * is claimed, hooks keep it unblocked and handled; a handler that the program sets for it still
 * gets the signals that are not the timers'.
 */
#pragma once

#include <signal.h>
#include <ucontext.h>

enum {
    TIMER_SIGNAL = 61, // SIGRTMAX - 3: programs count up from SIGRTMIN, or take the very last
    TIMER_SIGNAL_MARK = 0x534f4e44,
};

/** Looks up what the hooks pass on to, since signal handlers may call them. */
void timer_signal_prime_hooks(void);

/** `on_tick` runs with all signals blocked. */
void timer_signal_claim(void (*on_tick)(const ucontext_t *context));

/** For the calling thread. */
void timer_signal_unblock(void);
