/* A second stream, for the work on those slabs of the sums that a back projection has finished. */
#ifndef PETREL_CUDA_SLAB_STREAM_CUH
#define PETREL_CUDA_SLAB_STREAM_CUH

#include "cuda/runtime.cuh"

extern "C" {
#include "core/device/exchange.h"
}

class slab_stream
{
  public:
    slab_stream() = default;
    slab_stream(const slab_stream &) = delete;
    slab_stream &operator=(const slab_stream &) = delete;
    ~slab_stream()
    {
        for (cudaEvent_t mark : marks)
            if (mark)
                cudaEventDestroy(mark);
        if (stream)
            cudaStreamDestroy(stream);
    }

    /* The slab is finished once the current stream's work so far is. */
    void mark_finished(int slab)
    {
        record(marks[slab], current_stream);
    }

    cudaStream_t follow(int slab)
    {
        /* The ranks wait for this stream, so it has the first claim on a free multiprocessor. */
        if (!stream) {
            int most_urgent;
            check(cudaDeviceGetStreamPriorityRange(nullptr, &most_urgent));
            check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, most_urgent));
        }
        check(cudaStreamWaitEvent(stream, marks[slab]));
        return stream;
    }

    /* Has the current stream wait for this one. */
    void rejoin()
    {
        record(marks[MOST_SLABS], stream);
        check(cudaStreamWaitEvent(current_stream, marks[MOST_SLABS]));
    }

  private:
    static void record(cudaEvent_t &mark, cudaStream_t where)
    {
        if (!mark)
            check(cudaEventCreateWithFlags(&mark, cudaEventDisableTiming));
        check(cudaEventRecord(mark, where));
    }

    cudaStream_t stream = nullptr;
    cudaEvent_t marks[MOST_SLABS + 1] = {}; /* the last is for this stream's own end */
};

#endif
