/*
 * How much CPU time a tick stands for.
 *
 * While ticks fall at random in the program, each stands for one tick, however young its thread.
 * They do not always: a long system call raises one signal for many ticks, and on a busy machine
 * the scheduler may start a thread just after each tick and stop it before the next. So a thread
 * keeps the balance between its exact CPU clock and the weight given out, and a tick also takes
 * whatever exceeds a small allowance. Without the allowance, the late part of every short burst
 * of work would outweigh the early part.
 *
 * A thread that ends leaves its balance to the next one that started in the same function.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** All zero is an account whose thread's clock started at an unknown time. */
struct weight_account {
    bool has_clock;
    bool has_inherited;
    uint8_t family;
    uint64_t clock_ns;  // the last reading of the thread's CPU clock
    int64_t balance_ns; // time used, less weight given
};

/** For a thread that runs `thread_main`, and whose clock reads `clock_ns`. */
struct weight_account weight_account_open(uint64_t thread_main, uint64_t clock_ns);

/** The weight of a tick at which the thread's clock reads `clock_ns`. May be 0. */
uint64_t weight_of_tick(struct weight_account *account, uint64_t clock_ns, uint64_t tick_ns);

void weight_account_close(const struct weight_account *account, uint64_t clock_ns);

/** In the child: forgets the balances of the parent's threads. */
void weight_after_fork(void);
