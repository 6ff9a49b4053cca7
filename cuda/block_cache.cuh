/* The driver takes longer to allocate and free a small frame's arrays than the GPU takes to use
 * them, and freeing waits for every stream. So the arrays of one frame are kept for the next. */
#ifndef PETREL_CUDA_BLOCK_CACHE_CUH
#define PETREL_CUDA_BLOCK_CACHE_CUH

#include <cstddef>
#include <list>

/* For work that is queued in one order, so that a block can be reused without waiting. */
class block_cache
{
  public:
    explicit block_cache(size_t most_spare_bytes) : most_spare_bytes(most_spare_bytes)
    {
    }
    block_cache(const block_cache &) = delete;
    block_cache &operator=(const block_cache &) = delete;
    ~block_cache();

    void *allocate(size_t bytes);
    void release(void *memory) noexcept;

    size_t count_spare_bytes() const
    {
        return spare_bytes;
    }

  private:
    struct block {
        void *memory;
        size_t bytes;
    };

    void *take_spare(size_t bytes);
    void free_oldest() noexcept;

    std::list<block> lent, spare; /* the latest first */
    size_t spare_bytes = 0;
    const size_t most_spare_bytes;
};

#endif
