/* Constants and small helpers, valid as both C11 and CUDA. */
#ifndef PETREL_CORE_MATHS_H
#define PETREL_CORE_MATHS_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a function that the CPU and the GPU both compile from this one source. */
#ifdef __CUDACC__
#define HOST_DEVICE static __host__ __device__ __forceinline__
#else
#define HOST_DEVICE static inline
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)

#define FWHM_PER_SIGMA 2.3548200450309493
/* Half the speed of light: how far an event moves along its line per ps of time difference. */
#define TOF_MM_PER_PS 0.149896229

HOST_DEVICE uint64_t divide_up(uint64_t value, uint64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

HOST_DEVICE float dot3f(const float a[3], const float b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

HOST_DEVICE double dot3(const double a[3], const double b[3])
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

HOST_DEVICE void cross3(const double a[3], const double b[3], double product[3])
{
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

/* Scales to length 1; false if the vector has no direction. */
HOST_DEVICE bool normalize3(double vector[3])
{
    const double length = sqrt(dot3(vector, vector));
    if (length == 0 || !isfinite(length))
        return false;
    for (int axis = 0; axis < 3; axis++)
        vector[axis] /= length;
    return true;
}

#endif
