/* Round numbers for axes, color bars and scale bars. */
#ifndef PETREL_IO_TICKS_H
#define PETREL_IO_TICKS_H

#include <math.h>

/* The largest of 1, 2 and 5 times a power of ten that is at most `limit`, which is positive. */
static inline double ticks_round_step(double limit)
{
    const double power = pow(10, floor(log10(limit)));
    if (limit >= 5 * power)
        return 5 * power;
    return limit >= 2 * power ? 2 * power : power;
}

#endif
