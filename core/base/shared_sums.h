/* Integers that the threads of a CPU or a GPU change at once. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_BASE_SHARED_SUMS_H
#define PETREL_CORE_BASE_SHARED_SUMS_H

#include "core/base/maths.h"

/* NOLINTBEGIN(readability-non-const-parameter,misc-const-correctness): the builtins write */

/* Returns the sum before. */
HOST_DEVICE int64_t shared_add(int64_t *sum, int64_t value)
{
#ifdef __CUDA_ARCH__
    return (int64_t)atomicAdd((unsigned long long *)sum, (unsigned long long)value);
#else
    return __atomic_fetch_add(sum, value, __ATOMIC_RELAXED);
#endif
}

/* For a sum that the neighboring threads add to as well. A whole warp then adds only once. */
HOST_DEVICE void shared_add_with_neighbors(int64_t *sum, int64_t value)
{
#ifdef __CUDA_ARCH__
    int is_alike;
    if (__activemask() == ~0u && __match_all_sync(~0u, (unsigned long long)sum, &is_alike)) {
        for (int step = warpSize / 2; step > 0; step /= 2)
            value += __shfl_xor_sync(~0u, (long long)value, step);
        if (threadIdx.x % warpSize > 0)
            return;
    }
#endif
    if (value != 0)
        shared_add(sum, value);
}

HOST_DEVICE void shared_raise(int64_t *most, int64_t value)
{
#ifdef __CUDA_ARCH__
    if (value > *most)
        atomicMax((long long *)most, (long long)value);
#else
    int64_t seen = __atomic_load_n(most, __ATOMIC_RELAXED);
    while (value > seen && !__atomic_compare_exchange_n(most, &seen, value, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED))
        continue;
#endif
}

/* NOLINTEND(readability-non-const-parameter,misc-const-correctness) */

#endif
