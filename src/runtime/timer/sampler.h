/*
 * CPU sampling with a timer for each thread.
 *
 * The kernel checks CPU timers at its tick, and only those of the running thread. Every timer is
 * always due, so the thread that a tick finds running gets a signal, however young it is. A timer
 * with a longer period would never fire in a short thread.
 *
 * weight.h says what a tick is worth. Rates below the tick's keep every nth one.
 */
#pragma once

#include "runtime/stack/trace.h"

/** Runs in the signal handler, with all signals blocked. */
typedef void timer_listener(const struct trace *trace, uint64_t periods);

/** Samples every present and future thread into the channel. */
void timer_start_for_recorder(uint64_t frequency_hz);

/** Likewise, for a listener. Timers that already run keep their rate. These never stop. */
void timer_start_for_listener(uint64_t frequency_hz, timer_listener *listener);

bool timer_is_started(void);

/** The CPU time that one period stands for: never less than a tick. */
uint64_t timer_period_ns(void);

/** Gives a new thread its timer, until the thread ends. */
void timer_add_thread(uint64_t thread_main);

/** In the child, which inherits no timer. */
void timer_after_fork(void);
