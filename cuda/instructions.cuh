/* Single instructions, and hints that keep the compiler from adding others to an inner loop. */
#ifndef PETREL_CUDA_INSTRUCTIONS_CUH
#define PETREL_CUDA_INSTRUCTIONS_CUH

#include "cuda/runtime.cuh"

__device__ inline float quick_sqrt(float x)
{
    float root;
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(x));
    return root;
}

__device__ inline float quick_exp2(float x)
{
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

__device__ inline float quick_log2(float x)
{
    float power;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

/* `count` ones, from bit `first` on. */
__device__ inline uint32_t bit_run(uint32_t first, uint32_t count)
{
    uint32_t bits;
    asm("bmsk.clamp.b32 %0, %1, %2;" : "=r"(bits) : "r"(first), "r"(count));
    return bits;
}

/* Hides how a value was made, or the compiler would take it apart and regroup the terms. */
__device__ inline uint32_t opaque(uint32_t value)
{
    asm("" : "+r"(value));
    return value;
}

/* For all lanes of a warp. Holds a value in a register that the compiler would else make or load
 * again at every use. */
template <class Word>
__device__ Word in_register(Word value)
{
    return __shfl_sync(~0u, value, lane());
}

#endif
