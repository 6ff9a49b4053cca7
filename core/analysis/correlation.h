/* Pearson's correlation of pairs of numbers. */
#ifndef PETREL_CORE_ANALYSIS_CORRELATION_H
#define PETREL_CORE_ANALYSIS_CORRELATION_H

#include <math.h>

struct correlation {
    double count, a, b, aa, bb, ab; /* sums */
};

static inline void correlation_add(struct correlation *sums, double a, double b)
{
    sums->count++;
    sums->a += a;
    sums->b += b;
    sums->aa += a * a;
    sums->bb += b * b;
    sums->ab += a * b;
}

/* 0 if either side is flat, to within the rounding of floats. */
static inline double correlation_value(const struct correlation *sums)
{
    const double flat = 1e-10 * sums->count;
    const double spread_a = sums->count * sums->aa - sums->a * sums->a;
    const double spread_b = sums->count * sums->bb - sums->b * sums->b;
    if (spread_a <= flat * sums->aa || spread_b <= flat * sums->bb)
        return 0;
    return (sums->count * sums->ab - sums->a * sums->b) / sqrt(spread_a * spread_b);
}

#endif
