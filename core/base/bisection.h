/* The search in a table that is in the order of time. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_BASE_BISECTION_H
#define PETREL_CORE_BASE_BISECTION_H

#include "core/base/maths.h"

/* The last entry that has begun by a time, or else the first. There must be one. `first_start` is
 * in the first entry, and the entries are `entry_bytes` apart. */
HOST_DEVICE int last_begun(const double *first_start, size_t entry_bytes, int count, double time)
{
    const size_t stride = entry_bytes / sizeof(double);
    int index = 0;
    for (int left = count; left > 1; left -= left / 2)
        if (first_start[(index + left / 2) * stride] <= time)
            index += left / 2;
    return index;
}

#endif
