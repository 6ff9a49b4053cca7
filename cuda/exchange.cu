#include "cuda/exchange.cuh"

namespace
{

using word = unsigned long long;

/* Three maxima that begin at zero, so `first` is counted from the end. */
enum { LARGEST, FIRST_FROM_END, END, EXTREMES };
static_assert(EXTREMES * sizeof(word) <= sizeof(sums_extent), "they are found in the spare room");

constexpr size_t THREADS_PER_MULTIPROCESSOR = 4 * FLAT_BLOCK;

__global__ void find_extremes(const uint64_t *sums, size_t count, word *extremes)
{
    word own[EXTREMES] = {};
    for (size_t i = flat_index(); i < count; i += (size_t)gridDim.x * blockDim.x) {
        const word sum = sums[i];
        if (sum == 0)
            continue;
        own[LARGEST] = MAX(own[LARGEST], sum);
        own[FIRST_FROM_END] = MAX(own[FIRST_FROM_END], (word)(count - i));
        own[END] = i + 1;
    }
#pragma unroll
    for (int k = 0; k < EXTREMES; k++) {
        for (int step = WARP / 2; step > 0; step /= 2) {
            const word other = __shfl_xor_sync(~0u, own[k], step);
            own[k] = MAX(own[k], other);
        }
        if (threadIdx.x % WARP == 0)
            atomicMax(&extremes[k], own[k]);
    }
}

__global__ void fill_words(const __grid_constant__ packing packing)
{
    if (flat_index() < packing.word_count)
        packing_fill_word(&packing, flat_index());
}

__global__ void spread_words(const __grid_constant__ packing packing)
{
    if (flat_index() < packing.word_count)
        packing_spread_word(&packing, flat_index());
}

bool measure(device *device, const uint64_t *sums, size_t count, void *spare, sums_extent *extent,
             error *error)
{
    return attempt(device, error, [&](gpu_device &gpu) {
        word *found = static_cast<word *>(spare);
        word extremes[EXTREMES];
        check(cudaMemsetAsync(found, 0, sizeof extremes, current_stream));
        launch_flat(find_extremes, MIN(count, gpu.multiprocessors * THREADS_PER_MULTIPROCESSOR),
                    sums, count, found);
        copy_and_wait(extremes, found, EXTREMES);
        *extent = {extremes[LARGEST], count - extremes[FIRST_FROM_END], extremes[END]};
    });
}

void pack(device *device, const packing *packing)
{
    attempt(device, nullptr,
            [&](gpu_device &) { launch_flat(fill_words, packing->word_count, *packing); });
}

void unpack(device *device, const packing *packing)
{
    attempt(device, nullptr,
            [&](gpu_device &) { launch_flat(spread_words, packing->word_count, *packing); });
}

void follow_slab(device *device, int slab)
{
    attempt(device, nullptr, [&](gpu_device &gpu) { gpu.stream = gpu.slabs.follow(slab); });
}

void rejoin(device *device)
{
    gpu_of(device).stream = gpu_of(device).own_stream;
    attempt(device, nullptr, [](gpu_device &gpu) { gpu.slabs.rejoin(); });
}

bool lend_stream(device *device, void **stream, error *error)
{
    return attempt(device, error, [&](gpu_device &) { *stream = current_stream; });
}

bool poll_work(device *device, bool *is_idle, error *error)
{
    return attempt(device, error, [&](gpu_device &) {
        const cudaError_t status = cudaStreamQuery(current_stream);
        *is_idle = status != cudaErrorNotReady;
        if (*is_idle)
            check(status);
    });
}

} // namespace

const exchange_ops gpu_exchange = {measure, pack,        unpack,   follow_slab,
                                   rejoin,  lend_stream, poll_work};
