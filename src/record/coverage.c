#include "record/coverage.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/facts.h"

// A gap is told if it is this much of the whole, and more than the kernel's ticks may blur.
#define TOLD_SHARE 0.05
#define TOLD_GAP_NS (40 * NS_PER_MS)
#define CHANCE_SIGMAS 4

static const char *remedy(const struct profile *profile, const struct coverage *coverage,
                          double gap_ns)
{
    double lost_ns = (double)profile_counter(profile, COUNTER_LOST) * (double)coverage->period_ns;
    if (lost_ns > gap_ns / 2 || profile_counter(profile, COUNTER_THROTTLED))
        return "Samples were lost or throttled: lower the rate with -F.";
    if (text_equal(coverage->engine, "perf"))
        return "The perf engine misses set-user-ID programs, and threads that end within a period: "
               "raise the "
               "rate with -F, or use the bpf engine (with sudo) or --engine timer.";
    if (text_equal(coverage->engine, "ptrace"))
        return "The ptrace engine misses short threads and processes: use the bpf engine (with "
               "sudo) or --engine timer.";
    if (text_equal(coverage->engine, "timer"))
        return "The timer engine misses static and set-user-ID programs, and the start and end of "
               "each process: use the bpf engine (with sudo).";
    return "The usual causes are time that a hypervisor took, and code run with interrupts off.";
}

static bool is_worth_telling(double gap_ns, double whole_ns, double by_chance_ns)
{
    return gap_ns > whole_ns * TOLD_SHARE && gap_ns > TOLD_GAP_NS + by_chance_ns;
}

void coverage_warn(struct profile *profile, const struct coverage *coverage)
{
    double whole_ns = (double)(coverage->charged.user_ns + coverage->charged.system_ns);
    double gap_ns = whole_ns - (double)coverage->sampled_ns;
    double kernel_ns = coverage->user_only ? MIN((double)coverage->charged.system_ns, gap_ns) : 0;
    if (is_worth_telling(kernel_ns, whole_ns, 0))
        profile_warn(profile,
                     "This profile is user-only: %.0f%% of the CPU time (%s) was system time, in "
                     "the kernel, and is not covered. Record with sudo, or with --engine timer, "
                     "to see which calls spend it.",
                     100 * kernel_ns / whole_ns, format_duration((uint64_t)kernel_ns).text);
    gap_ns -= kernel_ns;
    double by_chance_ns = CHANCE_SIGMAS * sqrt(whole_ns * (double)coverage->period_ns);
    if (is_worth_telling(gap_ns, whole_ns, by_chance_ns))
        profile_warn(profile,
                     "%.0f%% of the CPU time (%s) was not sampled, so shares may be skewed. %s",
                     100 * gap_ns / whole_ns, format_duration((uint64_t)gap_ns).text,
                     remedy(profile, coverage, gap_ns));
}
