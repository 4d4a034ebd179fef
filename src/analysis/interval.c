#include "analysis/interval.h"

#include <math.h>

#define TAIL 0.025
#define NORMAL_95 1.959963984540054
#define PRECISION 1e-10
#define TINY 1e-300

/* Past these sizes the normal distribution is right to every digit that is shown. */
#define NORMAL_BETA_SHAPE 1e6
#define NORMAL_DEGREES 1e5

enum {
    MAX_FRACTION_TERMS = 10000,
    MAX_ROOT_STEPS = 200,
};

static double log_beta(double a, double b)
{
    int sign;
    return lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
}

static double nonzero(double value)
{
    return fabs(value) < TINY ? TINY : value;
}

/* The continued fraction of DLMF 8.17.22, evaluated by Lentz's method. */
static double beta_fraction(double x, double a, double b)
{
    double value = 1, upper = 1, lower = 0;
    for (int term = 1; term < MAX_FRACTION_TERMS; term++) {
        double m = floor(term / 2.0);
        double numerator = term % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                                    : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        lower = 1 / nonzero(1 + numerator * lower);
        upper = nonzero(1 + numerator / upper);
        value *= upper * lower;
        if (fabs(upper * lower - 1) < PRECISION)
            break;
    }
    return 1 / value;
}

static double beta_cdf(double x, double a, double b)
{
    if (x <= 0 || x >= 1)
        return x <= 0 ? 0 : 1;
    double front = exp(a * log(x) + b * log1p(-x) - log_beta(a, b));
    /* The fraction converges quickly only left of the mode; the other side is its mirror image. */
    if (x < (a + 1) / (a + b + 2))
        return front * beta_fraction(x, a, b) / a;
    return 1 - front * beta_fraction(1 - x, b, a) / b;
}

static double beta_density(double x, double a, double b)
{
    return exp((a - 1) * log(x) + (b - 1) * log1p(-x) - log_beta(a, b));
}

/* The point with TAIL of Beta(a, b) below it: Newton's method, kept inside a bracket. */
static double beta_lower_quantile(double a, double b)
{
    double mean = a / (a + b);
    double x = mean - NORMAL_95 * sqrt(mean * (1 - mean) / (a + b + 1));
    if (fmin(a, b) > NORMAL_BETA_SHAPE)
        return x;
    struct interval bracket = {0, mean};
    for (int step = 0; step < MAX_ROOT_STEPS; step++) {
        if (!(x > bracket.low && x < bracket.high))
            x = (bracket.low + bracket.high) / 2;
        double excess = beta_cdf(x, a, b) - TAIL;
        if (fabs(excess) < PRECISION * 100)
            return x;
        *(excess > 0 ? &bracket.high : &bracket.low) = x;
        x -= excess / beta_density(x, a, b);
    }
    return (bracket.low + bracket.high) / 2;
}

struct interval share_interval(double hits, double samples)
{
    if (!(samples > 0))
        return (struct interval){0, 1};
    hits = fmin(fmax(hits, 0), samples);
    double a = hits + 1, b = samples - hits + 1;
    return (struct interval){beta_lower_quantile(a, b), 1 - beta_lower_quantile(b, a)};
}

double speedup_without(double share)
{
    return share >= 1 ? INFINITY : 1 / (1 - share);
}

double student_two_tailed(double t, double degrees)
{
    if (degrees > NORMAL_DEGREES)
        return erfc(fabs(t) / M_SQRT2);
    return beta_cdf(degrees / (degrees + t * t), degrees / 2, 0.5);
}

double student_95(double degrees)
{
    if (degrees > NORMAL_DEGREES)
        return NORMAL_95;
    struct interval bracket = {0, NORMAL_95};
    while (student_two_tailed(bracket.high, degrees) > 2 * TAIL)
        bracket.high *= 2;
    while (bracket.high - bracket.low > PRECISION * bracket.high) {
        double t = (bracket.low + bracket.high) / 2;
        *(student_two_tailed(t, degrees) > 2 * TAIL ? &bracket.low : &bracket.high) = t;
    }
    return bracket.high;
}
