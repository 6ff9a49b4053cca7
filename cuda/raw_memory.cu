#include "cuda/runtime.cuh"

extern "C" {
#include "cuda/backend.h"
}

namespace
{

void *allocate(size_t bytes)
{
    void *memory = nullptr;
    if (cudaMalloc(&memory, bytes) == cudaSuccess)
        cudaMemset(memory, 0, bytes);
    return memory;
}

void release(void *memory)
{
    cudaFree(memory);
}

bool copy(void *to, const void *from, size_t bytes)
{
    return cudaMemcpy(to, from, bytes, cudaMemcpyDefault) == cudaSuccess;
}

__global__ void invert_values(float *values, size_t count, float additive)
{
    const size_t i = flat_index();
    if (i < count)
        values[i] = 1 / (values[i] + additive);
}

void invert(float *values, size_t count, float additive)
{
    invert_values<<<divide_up(count, FLAT_BLOCK), FLAT_BLOCK>>>(values, count, additive);
}

} // namespace

const raw_memory *cuda_raw_memory(int device)
{
    static const raw_memory memory = {allocate, release, copy, invert};
    return cudaSetDevice(device) == cudaSuccess ? &memory : nullptr;
}
