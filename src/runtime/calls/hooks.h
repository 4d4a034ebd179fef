/*
 * The functions that code built with -pg or -finstrument-functions calls. Unless calls are being
 * counted they pass on to libc's, so that a program still writes its gmon.out.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void call_hooks_start(bool is_counting);

/* For mcount_x86_64.S. */

/** Where to jump instead of counting, or NULL. */
extern void *next_mcount __attribute__((visibility("hidden")));
extern void *next_fentry __attribute__((visibility("hidden")));

/** Counts a call that the thread's index does not have yet. */
void call_hooks_count(uint64_t caller, uint64_t callee);
