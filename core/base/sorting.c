#include "core/base/sorting.h"

#include <stdlib.h>

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

void sort_floats(float *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_floats);
}

float quantile_of_floats(float *values, size_t count, double share)
{
    sort_floats(values, count);
    return values[(size_t)(share * (double)count)];
}
