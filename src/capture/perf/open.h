/* perf_event_open(2), and what to tell the user when it fails. */
#pragma once

#include <linux/perf_event.h>

#include "base/vec.h"
#include "capture/source.h"

/** A descriptor that closes on exec, or -1 with errno set. Raises the limit on files if need be. */
int perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags);

/** Whether the kernel accepts the event for Sonde itself: 0 or an errno. */
int perf_probe(const struct perf_event_attr *attr);

/** The true cause of a failure (sysctl, seccomp, capability, limit) and the smallest remedy. */
MUST_USE struct error *perf_explain(int error_number, const struct capture_target *target);

/** An error if `error_number` means that the machine cannot count the event; otherwise NULL. */
MUST_USE struct error *perf_explain_missing_counter(int error_number, const char *event_name);

/** The kernel's limit, which it lowers by itself when sampling takes too long. */
uint32_t perf_highest_rate_hz(void);

/** Appends the numbers of the CPUs that are online. */
void perf_online_cpus(u32_vec *cpus);
