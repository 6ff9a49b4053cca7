/* The precision with which a piece is stored. Valid as both C11 and CUDA. */
#ifndef PETREL_CUDA_FIXED_POINT_H
#define PETREL_CUDA_FIXED_POINT_H

#include "core/base/maths.h"

/* Bits after the point. */
enum { POSITION_BITS = 17, SLOPE_BITS = 21, TOF_BITS = 20 };

HOST_DEVICE int32_t to_fixed(float value, int bits)
{
    return (int32_t)rintf(value * (float)(1 << bits));
}

HOST_DEVICE float from_fixed(int32_t value, int bits)
{
    return (float)value * (1 / (float)(1 << bits));
}

HOST_DEVICE float stored_slope(float slope)
{
    return from_fixed(to_fixed(slope, SLOPE_BITS), SLOPE_BITS);
}

#endif
