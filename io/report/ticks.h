/* Round numbers for axes, color bars and scale bars. */
#ifndef PETREL_IO_REPORT_TICKS_H
#define PETREL_IO_REPORT_TICKS_H

#include <math.h>
#include <stdio.h>

/* The largest of 1, 2 and 5 times a power of ten that is at most `limit`, which is positive. */
static inline double ticks_round_step(double limit)
{
    const double power = pow(10, floor(log10(limit)));
    if (limit >= 5 * power)
        return 5 * power;
    return limit >= 2 * power ? 2 * power : power;
}

struct tick_label {
    char text[32];
};

/* Short: 25000 stays, but 250000 is "2.5e5". */
static inline struct tick_label ticks_label(double value)
{
    const int exponent = value == 0 ? 0 : (int)floor(log10(fabs(value)) + 1e-9);
    struct tick_label label;
    if (exponent >= -3 && exponent <= 4)
        snprintf(label.text, sizeof label.text, "%g", value);
    else
        snprintf(label.text, sizeof label.text, "%ge%d", value / pow(10, exponent), exponent);
    return label;
}

#endif
