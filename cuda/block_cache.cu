#include "cuda/runtime.cuh"

#include <algorithm>

namespace
{

constexpr size_t MOST_SPARE_BLOCKS = 512;
constexpr size_t LEAST_BLOCK_BYTES = 512;
/* Of the spare bytes. A larger block would push the others out. */
constexpr size_t BLOCK_PARTS = 4;
/* Kept blocks are padded, which the room for events does not allow for in large ones. */
constexpr size_t MOST_BLOCK_BYTES = 128 << 20;

void *ask_driver(size_t bytes, place where)
{
    void *memory = nullptr;
    const cudaError_t status =
        where == place::device ? cudaMalloc(&memory, bytes) : cudaMallocHost(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
        (void)cudaGetLastError(); /* or the next launch would report it again */
        return nullptr;
    }
    check(status);
    return memory;
}

} // namespace

void *allocate_bytes(size_t bytes, place where)
{
    void *memory = ask_driver(bytes, where);
    if (!memory)
        throw_error(ERROR_NO_MEMORY, "the GPU has no room for another %s; lower --memory",
                    memory_size_text((double)bytes).text);
    return memory;
}

block_cache::~block_cache()
{
    while (!spare.empty())
        free_oldest();
    if (current_cache == this)
        current_cache = nullptr;
}

void block_cache::free_oldest() noexcept
{
    (void)cudaFree(spare.back().memory);
    spare_bytes -= spare.back().bytes;
    spare.pop_back();
}

/* The smallest that is large enough, unless it would waste much; or null. */
void *block_cache::take_spare(size_t bytes)
{
    auto best = spare.end();
    for (auto block = spare.begin(); block != spare.end(); ++block)
        if (block->bytes >= bytes && block->bytes <= 2 * bytes &&
            (best == spare.end() || block->bytes < best->bytes))
            best = block;
    if (best == spare.end())
        return nullptr;
    spare_bytes -= best->bytes;
    lent.splice(lent.begin(), spare, best);
    return best->memory;
}

void *block_cache::allocate(size_t bytes)
{
    const bool is_kept = bytes <= std::min(most_spare_bytes / BLOCK_PARTS, MOST_BLOCK_BYTES);
    if (is_kept) {
        if (void *memory = take_spare(std::max(bytes, LEAST_BLOCK_BYTES)))
            return memory;
        bytes = std::max(bytes + bytes / 16, LEAST_BLOCK_BYTES); /* the next frame may need more */
    }
    void *memory = ask_driver(bytes, place::device);
    if (!memory) {
        while (!spare.empty())
            free_oldest();
        memory = allocate_bytes(bytes, place::device);
    }
    if (is_kept)
        lent.push_front({memory, bytes});
    return memory;
}

void block_cache::release(void *memory) noexcept
{
    const auto found = std::find_if(lent.begin(), lent.end(),
                                    [&](const block &each) { return each.memory == memory; });
    if (found == lent.end()) {
        (void)cudaFree(memory);
        return;
    }
    spare_bytes += found->bytes;
    spare.splice(spare.begin(), lent, found);
    while (spare_bytes > most_spare_bytes || spare.size() > MOST_SPARE_BLOCKS)
        free_oldest();
}
