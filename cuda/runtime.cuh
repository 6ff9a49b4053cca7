/* The CUDA runtime with errors as exceptions, which backend.cu stops before they reach C. */
#ifndef PETREL_CUDA_RUNTIME_CUH
#define PETREL_CUDA_RUNTIME_CUH

#include <cmath>

extern "C" {
#include "core/base/error.h"
#include "core/base/maths.h"
#include "core/base/memory.h"
}

#include <cuda_runtime.h>
#include <utility>

enum { WARP = 32, FLAT_BLOCK = 256 };

template <class... Values>
[[noreturn]] void throw_error(error_kind kind, const char *format, Values... values)
{
    error failure;
    error_set(&failure, kind, format, values...);
    throw failure;
}

inline void check(cudaError_t status)
{
    if (status != cudaSuccess)
        throw_error(status == cudaErrorMemoryAllocation ? ERROR_NO_MEMORY : ERROR_NO_DEVICE,
                    "the GPU failed: %s", cudaGetErrorString(status));
}

enum class place { device, pinned_host };

/* An array that grows on demand, losing its contents, and never shrinks. */
template <class T, place where = place::device>
class cuda_array
{
  public:
    cuda_array() = default;
    cuda_array(const cuda_array &) = delete;
    cuda_array &operator=(const cuda_array &) = delete;
    ~cuda_array()
    {
        release();
    }

    T *reserve(size_t count)
    {
        if (count <= capacity)
            return elements;
        /* Batches differ a little, and each new allocation stalls the device. */
        const size_t wanted = capacity > 0 ? count + count / 16 : count;
        release();
        const size_t bytes = wanted * sizeof(T);
        const cudaError_t status = where == place::device ? cudaMalloc(&elements, bytes)
                                                          : cudaMallocHost(&elements, bytes);
        if (status == cudaErrorMemoryAllocation)
            throw_error(ERROR_NO_MEMORY, "the GPU has no room for another %s; lower --memory",
                        memory_size_text((double)bytes).text);
        check(status);
        capacity = wanted;
        return elements;
    }

    T *upload(const T *values, size_t count)
    {
        check(cudaMemcpyAsync(reserve(count), values, count * sizeof(T), cudaMemcpyDefault));
        return elements;
    }

    void clear()
    {
        check(cudaMemsetAsync(elements, 0, capacity * sizeof(T)));
    }

    void swap(cuda_array &other) noexcept
    {
        std::swap(elements, other.elements);
        std::swap(capacity, other.capacity);
    }

    T *data() const
    {
        return elements;
    }

  private:
    void release()
    {
        if (elements)
            (void)(where == place::device ? cudaFree(elements) : cudaFreeHost(elements));
        elements = nullptr;
        capacity = 0;
    }

    T *elements = nullptr;
    size_t capacity = 0;
};

/* Waits for all earlier work. */
template <class T>
void download(T *to, const T *from, size_t count)
{
    check(cudaMemcpy(to, from, count * sizeof(T), cudaMemcpyDeviceToHost));
}

/* For reductions of two sums at once. */
struct add_pairs {
    template <class Pair>
    __device__ Pair operator()(Pair a, Pair b) const
    {
        return {a.x + b.x, a.y + b.y};
    }
};

__device__ inline size_t flat_index()
{
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

/* Runs a kernel with at least `count` threads, to be numbered by flat_index. */
template <class... Parameters, class... Arguments>
void launch_flat(void (*kernel)(Parameters...), size_t count, Arguments... arguments)
{
    if (count > 0)
        kernel<<<(unsigned)divide_up(count, FLAT_BLOCK), FLAT_BLOCK>>>(arguments...);
    check(cudaGetLastError());
}

#endif
