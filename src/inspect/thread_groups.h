/** What threads have to do with each other: equal stacks, and waits that form a circle. */
#pragma once

#include "inspect/backtrace.h"

/** Positions in `backtraces.threads`. */
typedef VEC(u32_vec) thread_groups;

/** Threads with the same stack and the same values, in order of their lowest ID. */
void thread_groups_by_stack(const struct backtraces *backtraces, thread_groups *groups);

/** Each thread of a group waits for the next, and the last for the first. */
void thread_groups_deadlocked(const struct backtraces *backtraces, thread_groups *groups);

void thread_groups_deinit(thread_groups *groups);
