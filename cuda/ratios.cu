#include "cuda/ratios.cuh"

#include <cub/block/block_reduce.cuh>

namespace
{

/* The kernel waits on three loads in a row, so a thread keeps those of several rays in flight. */
constexpr int RAYS_PER_THREAD = 4;
/* Most rays with TOF have no more pieces. */
constexpr int PIECES_IN_FLIGHT = 4;
constexpr uint32_t NO_SLOT = ~0u;

struct ray_pieces {
    __device__ void find(const batch_view &batch, uint32_t ray)
    {
        first = __ldg(batch.first_piece + min(ray, batch.ray_count));
        end = __ldg(batch.first_piece + min(ray + 1, batch.ray_count));
#pragma unroll
        for (int j = 0; j < PIECES_IN_FLIGHT; j++)
            slots[j] = first + j < end ? __ldg(batch.slots + first + j) : NO_SLOT;
    }

    /* In their order along the ray, so the sum does not depend on the batch. */
    __device__ float sum_first(const float *values) const
    {
        float sum = 0;
#pragma unroll
        for (const uint32_t slot : slots)
            sum += slot != NO_SLOT ? values[slot] : 0;
        return sum;
    }

    __device__ float add_rest(const batch_view &batch, const float *values, float sum) const
    {
#pragma unroll 4
        for (uint32_t piece = first + PIECES_IN_FLIGHT; piece < end; piece++)
            sum += values[__ldg(batch.slots + piece)];
        return sum;
    }

    __device__ void fill(const batch_view &batch, float *values, float value) const
    {
#pragma unroll
        for (const uint32_t slot : slots)
            if (slot != NO_SLOT)
                values[slot] = value;
        for (uint32_t piece = first + PIECES_IN_FLIGHT; piece < end; piece++)
            values[__ldg(batch.slots + piece)] = value;
    }

    uint32_t first, end;
    uint32_t slots[PIECES_IN_FLIGHT];
};

__global__ void ratios(batch_view batch, float *values, ratio_scale scale, tally *tally)
{
    const uint32_t start = blockIdx.x * FLAT_BLOCK * RAYS_PER_THREAD + threadIdx.x;
    ray_pieces pieces[RAYS_PER_THREAD];
    float2 terms[RAYS_PER_THREAD];
    float shaped_sums[RAYS_PER_THREAD];
#pragma unroll
    for (int j = 0; j < RAYS_PER_THREAD; j++) {
        terms[j] = __ldcs(batch.terms + min(start + j * FLAT_BLOCK, batch.ray_count - 1));
        pieces[j].find(batch, start + j * FLAT_BLOCK);
        shaped_sums[j] = pieces[j].sum_first(values);
    }
    longlong2 sums = {};
#pragma unroll
    for (int j = 0; j < RAYS_PER_THREAD; j++)
        if (start + j * FLAT_BLOCK < batch.ray_count) {
            const struct event_ratio ratio = event_ratio(
                scale, terms[j].x, pieces[j].add_rest(batch, values, shaped_sums[j]), terms[j].y);
            pieces[j].fill(batch, values, ratio.quanta);
            sums = add_pairs()(sums, {ratio.log2_denominator, ratio.explained});
        }

    sums = cub::BlockReduce<longlong2, FLAT_BLOCK>().Reduce(sums, add_pairs());
    if (threadIdx.x == 0) {
        atomicAdd((unsigned long long *)&tally->log2_denominators, sums.x);
        atomicAdd((unsigned long long *)&tally->explained_events, sums.y);
    }
}

} // namespace

void project_ratios(const batch_view &batch, float *values, ratio_scale scale, tally *tally)
{
    launch_flat(ratios, divide_up(batch.ray_count, RAYS_PER_THREAD), batch, values, scale, tally);
}
