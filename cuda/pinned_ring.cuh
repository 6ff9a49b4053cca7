/* Pinned buffers between the host and the GPU: the host works on one while the other travels. */
#ifndef PETREL_CUDA_PINNED_RING_CUH
#define PETREL_CUDA_PINNED_RING_CUH

#include "cuda/runtime.cuh"

class pinned_ring
{
  public:
    pinned_ring(size_t buffer_bytes, bool waits_asleep) : buffer_bytes(buffer_bytes)
    {
        for (cudaEvent_t &event : sent)
            check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming |
                                                       (waits_asleep ? cudaEventBlockingSync : 0)));
    }

    pinned_ring(const pinned_ring &) = delete;
    pinned_ring &operator=(const pinned_ring &) = delete;

    ~pinned_ring()
    {
        for (cudaEvent_t event : sent)
            cudaEventDestroy(event);
    }

    /* Waits until it is free. */
    char *next_buffer()
    {
        check(cudaEventSynchronize(sent[turn]));
        return buffers.reserve(BUFFERS * buffer_bytes) + turn * buffer_bytes;
    }

    void send(void *to, size_t bytes)
    {
        queue_copy(static_cast<char *>(to), buffers.data() + turn * buffer_bytes, bytes);
        pass_turn();
    }

    /* These two are for plain memory of the host, which CUDA would copy on one thread. */
    void write(char *to, const char *from, size_t bytes)
    {
        for (size_t done = 0; done < bytes; done += buffer_bytes) {
            const size_t count = MIN(buffer_bytes, bytes - done);
            memory_copy(next_buffer(), from + done, count);
            send(to + done, count);
        }
    }

    void read(char *to, const char *from, size_t bytes)
    {
        const size_t lag = BUFFERS * buffer_bytes;
        for (size_t asked = 0; asked < bytes + lag; asked += buffer_bytes) {
            char *buffer = next_buffer();
            if (asked >= lag)
                memory_copy(to + (asked - lag), buffer, MIN(buffer_bytes, bytes - (asked - lag)));
            if (asked < bytes)
                queue_copy(buffer, from + asked, MIN(buffer_bytes, bytes - asked));
            pass_turn();
        }
    }

  private:
    void pass_turn()
    {
        check(cudaEventRecord(sent[turn], current_stream));
        turn = (turn + 1) % BUFFERS;
    }

    static constexpr int BUFFERS = 2;
    size_t buffer_bytes;
    cuda_array<char, place::pinned_host> buffers;
    cudaEvent_t sent[BUFFERS] = {};
    int turn = 0;
};

#endif
