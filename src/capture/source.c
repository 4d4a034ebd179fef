#include "capture/source.h"

#include "base/clock.h"

enum {
    ROUND_RATE_MULTIPLE = 5,
    DRIFT_DIVISOR = 73, // a prime: a whole period is swept in this many samples
};

uint64_t sampling_period_ns(uint32_t frequency_hz)
{
    uint64_t period_ns = NS_PER_SECOND / frequency_hz;
    if (frequency_hz % ROUND_RATE_MULTIPLE == 0)
        period_ns += period_ns / DRIFT_DIVISOR;
    return period_ns;
}
