/*
 * The `ptrace` engine. At random instants it stops each thread that is running, copies its
 * registers and stack, and lets it go. A sample weighs the CPU time that the thread has used since
 * its last one, so totals hold however late a stop comes. Blocked threads are left alone, and no
 * thread stays traced between samples.
 */
#pragma once

#include "capture/source.h"

source_create_fn ptrace_engine_create;
