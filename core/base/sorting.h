/* Sorting and quantiles of floats, none of which is NaN. */
#ifndef PETREL_CORE_BASE_SORTING_H
#define PETREL_CORE_BASE_SORTING_H

#include <stddef.h>

/* From the least up. */
void sort_floats(float *values, size_t count);

/* The value that `share` of them lie below, for a share under 1. It sorts them. */
float quantile_of_floats(float *values, size_t count, double share);

#endif
