/*
 * Signals, for a command that records until it is told to stop or that wraps another.
 *
 * They are blocked and read from a descriptor, so none ends Sonde halfway. A wrapped command must
 * get each exactly once: one sent to Sonde alone is passed on, and one sent to the process group
 * has reached it already. The kernel does not say which it was, so a witness, a second process in
 * the group, is asked whether it got the signal too.
 */
#pragma once

#include <signal.h>

#include "base/error.h"

struct signal_relay {
    int fd;                 // readable when a signal has come
    sigset_t original_mask; // for the command
    pid_t witness;
    int witness_fd;
};

#define SIGNAL_RELAY_INIT ((struct signal_relay){.fd = -1, .witness_fd = -1})

/** Call it before any thread is started. */
MUST_USE struct error *signal_relay_open(struct signal_relay *relay);
void signal_relay_close(struct signal_relay *relay);

/** Call it before the command is released. */
void signal_relay_add_witness(struct signal_relay *relay);

/**
 * The next signal, or 0. Unless `command` is 0, it has been passed on if need be. SIGUSR2 is
 * Sonde's own, and never is.
 */
int signal_relay_next(struct signal_relay *relay, pid_t command);
