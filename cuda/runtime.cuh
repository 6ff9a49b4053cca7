/* The CUDA runtime with errors as exceptions, which `attempt` stops before they reach C. */
#ifndef PETREL_CUDA_RUNTIME_CUH
#define PETREL_CUDA_RUNTIME_CUH

#include "cuda/block_cache.cuh"

#include <cmath>

extern "C" {
#include "core/base/error.h"
#include "core/base/maths.h"
#include "core/base/memory.h"
}

#include <cuda_runtime.h>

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

/* Where this thread's kernels and copies go, and where its arrays come from. `attempt` sets them to
 * its device's. */
inline thread_local cudaStream_t current_stream = nullptr;
inline thread_local block_cache *current_cache = nullptr;
inline thread_local bool may_launch_early = false;
/* If set, the thread waits asleep on this event. CUDA's own waits keep a core busy. */
inline thread_local cudaEvent_t current_alarm = nullptr;

inline void sleep_through_queued_work()
{
    if (current_alarm && cudaStreamQuery(current_stream) == cudaErrorNotReady) {
        (void)cudaGetLastError();
        check(cudaEventRecord(current_alarm, current_stream));
        check(cudaEventSynchronize(current_alarm));
    }
}

/* For device memory, and for pinned memory that stays as it is until the stream is waited for. */
template <class T>
void queue_copy(T *to, const T *from, size_t count)
{
    check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, current_stream));
}

/* Waits, since CUDA does not say when a copy has finished with host memory. */
template <class T>
void copy_and_wait(T *to, const T *from, size_t count)
{
    sleep_through_queued_work();
    queue_copy(to, from, count);
    check(cudaStreamSynchronize(current_stream));
}

enum class place { device, pinned_host };

/* From the driver. */
void *allocate_bytes(size_t bytes, place where);

/* An array that grows on demand, losing its contents. It must not outlast its device. */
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
        cache = where == place::device ? current_cache : nullptr;
        const size_t bytes = wanted * sizeof(T);
        elements = static_cast<T *>(cache ? cache->allocate(bytes) : allocate_bytes(bytes, where));
        capacity = wanted;
        return elements;
    }

    T *upload(const T *values, size_t count)
    {
        copy_and_wait(reserve(count), values, count);
        return count > 0 ? elements : nullptr;
    }

    void clear()
    {
        check(cudaMemsetAsync(elements, 0, capacity * sizeof(T), current_stream));
    }

    T *data() const
    {
        return elements;
    }

    void release()
    {
        if (elements && cache)
            cache->release(elements);
        else if (elements)
            (void)(where == place::device ? cudaFree(elements) : cudaFreeHost(elements));
        elements = nullptr;
        capacity = 0;
    }

  private:
    T *elements = nullptr;
    size_t capacity = 0;
    block_cache *cache = nullptr;
};

/* For reductions of two sums at once. */
struct add_pairs {
    template <class Pair>
    __device__ Pair operator()(Pair a, Pair b) const
    {
        return {a.x + b.x, a.y + b.y};
    }
};

__device__ inline int lane()
{
    return threadIdx.x % WARP;
}

__device__ inline size_t flat_index()
{
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

/* The first statement of a kernel that is launched early. */
__device__ inline void await_earlier_kernels()
{
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
#endif
}

struct launch_shape {
    dim3 blocks, threads;
    size_t shared_bytes;
};

/* Lets the blocks take their places while the kernel before is ending, which saves some
 * microseconds. */
template <class... Parameters, class... Arguments>
void launch_early(void (*kernel)(Parameters...), launch_shape shape, Arguments... arguments)
{
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config = {shape.blocks,   shape.threads, shape.shared_bytes,
                                       current_stream, &early,        may_launch_early};
    if (shape.blocks.x > 0)
        check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

/* Runs a kernel with at least `count` threads, to be numbered by flat_index. */
template <class... Parameters, class... Arguments>
void launch_flat(void (*kernel)(Parameters...), size_t count, Arguments... arguments)
{
    if (count > 0)
        kernel<<<(unsigned)divide_up(count, FLAT_BLOCK), FLAT_BLOCK, 0, current_stream>>>(
            arguments...);
    check(cudaGetLastError());
}

#endif
