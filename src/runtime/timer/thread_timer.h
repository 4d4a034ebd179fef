/* The kernel's CPU timers and clocks, by system call: libc's wrappers may allocate. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** Sends TIMER_SIGNAL to `tid` at every tick that finds it running. Negative on failure. */
int thread_timer_create(uint32_t tid);

/** Does so for all other threads of the process. These timers last as long as it does. */
void thread_timer_create_for_others(void);

void thread_timer_delete(int timer);

/** The calling thread's CPU time. */
uint64_t thread_timer_clock_ns(void);
