/* How petrel and the peer are both timed. */
#ifndef PETREL_APP_BENCH_MEDIAN_H
#define PETREL_APP_BENCH_MEDIAN_H

#include "core/base/error.h"

enum { BENCH_MOST_REPEATS = 9 };

/* Runs `work` once to warm up, then gives the median of `repeats` runs. */
bool bench_median_ms(bool (*work)(void *context, struct error *error), void *context, int repeats,
                     double *milliseconds, struct error *error);

#endif
