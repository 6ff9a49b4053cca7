/* cmocka, an assertion for real numbers that NaN fails, and seeded random numbers. */
#ifndef PETREL_TESTS_SUPPORT_CHECK_H
#define PETREL_TESTS_SUPPORT_CHECK_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define assert_near(value, expected, tolerance)                                                    \
    check_near(value, expected, tolerance, #value, __FILE__, __LINE__)

static inline void check_near(double value, double expected, double tolerance, const char *text,
                              const char *file, int line)
{
    if (fabs(value - expected) <= tolerance)
        return;
    print_error("%s is %.9g, not %.9g +- %.3g\n", text, value, expected, tolerance);
    _fail(file, line);
}

/* Repeatable after srand48. */
static inline double uniform(double low, double high)
{
    return low + (high - low) * drand48();
}

#endif
