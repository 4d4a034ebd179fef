/* Why a thread is blocked, judged by the system call that it is in. */
#pragma once

#include "capture/event.h"

/** `number` is negative for a thread that blocked in a page fault or another exception. */
enum raw_wait wait_reason_of_syscall(long number);
