/**
 * Error bars. They cover the luck of sampling only, not change from one run to the next.
 */
#pragma once

struct interval {
    double low;
    double high;
};

/**
 * Central 95% interval of the true share when `hits` of `samples` were seen: that of
 * Beta(hits + 1, samples - hits + 1). Both may be fractional, for effective sample sizes.
 */
struct interval share_interval(double hits, double samples);

/** How many times faster the whole would be without a part of this share. INFINITY for 1. */
double speedup_without(double share);

/** The chance that Student's t with `degrees` of freedom lies further from 0 than `t`. */
double student_two_tailed(double t, double degrees);

/** The t that 95% of Student's distribution stays within. INFINITY degrees give the normal's. */
double student_95(double degrees);
