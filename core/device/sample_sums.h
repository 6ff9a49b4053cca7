/* Sums that many threads add to, whatever their number. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_DEVICE_SAMPLE_SUMS_H
#define PETREL_CORE_DEVICE_SAMPLE_SUMS_H

#include "core/base/maths.h"

/* Sums over the samples are integers, in a few copies. Each item of a step that adds to them is a
 * worker. On a CPU that has a copy to itself and many samples; on a GPU it has one sample. */
struct sample_sums {
    int64_t *quanta;
    int length, copies;
    int per_worker;
};

HOST_DEVICE int64_t *sample_sums_of(const struct sample_sums *sums, size_t worker)
{
    return sums->quanta + (size_t)((int)worker % sums->copies) * sums->length;
}

HOST_DEVICE void sample_sums_add(int64_t *sum, float quanta)
{
#ifdef __CUDA_ARCH__
    if (quanta >= 1)
        atomicAdd((unsigned long long *)sum, (unsigned long long)quanta);
#else
    *sum += (int64_t)quanta;
#endif
}

/* Over the copies, which it clears. */
HOST_DEVICE int64_t sample_sums_take(const struct sample_sums *sums, size_t index)
{
    int64_t total = 0;
    for (int copy = 0; copy < sums->copies; copy++) {
        int64_t *sum = sums->quanta + (size_t)copy * sums->length + index;
        total += *sum;
        *sum = 0;
    }
    return total;
}

#endif
