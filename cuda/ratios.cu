#include "cuda/ratios.cuh"

#include <cub/block/block_reduce.cuh>

namespace
{

/* Adds a ray's pieces in their order along it, so the sum does not depend on the batch. */
__device__ struct event_ratio ray_ratio(const uint32_t *first, const uint32_t *end, float2 terms,
                                        float *values, ratio_scale scale)
{
    /* Most rays with TOF have no more pieces, and their loads can then all be in flight at once. */
    constexpr int AT_ONCE = 4;
    uint32_t slots[AT_ONCE];
    float sum = 0;
#pragma unroll
    for (int j = 0; j < AT_ONCE; j++)
        slots[j] = first + j < end ? __ldg(first + j) : ~0u;
#pragma unroll
    for (const uint32_t slot : slots)
        sum += slot != ~0u ? values[slot] : 0;
#pragma unroll 4
    for (const uint32_t *slot = first + AT_ONCE; slot < end; slot++)
        sum += values[__ldg(slot)];

    const struct event_ratio ratio = event_ratio(scale, terms.x, sum, terms.y);
#pragma unroll
    for (const uint32_t slot : slots)
        if (slot != ~0u)
            values[slot] = ratio.quanta;
    for (const uint32_t *slot = first + AT_ONCE; slot < end; slot++)
        values[__ldg(slot)] = ratio.quanta;
    return ratio;
}

constexpr int RAYS_PER_THREAD = 4;

__global__ void ratios(batch_view batch, float *values, ratio_scale scale, tally *tally)
{
    const uint32_t start = blockIdx.x * FLAT_BLOCK * RAYS_PER_THREAD + threadIdx.x;
    uint2 ranges[RAYS_PER_THREAD];
    float2 terms[RAYS_PER_THREAD];
#pragma unroll
    for (int j = 0; j < RAYS_PER_THREAD; j++) {
        const uint32_t i = min(start + j * FLAT_BLOCK, batch.ray_count - 1);
        ranges[j] = {batch.first_piece[i], batch.first_piece[i + 1]};
        terms[j] = __ldcs(batch.terms + i);
    }
    longlong2 sums = {};
#pragma unroll
    for (int j = 0; j < RAYS_PER_THREAD; j++)
        if (start + j * FLAT_BLOCK < batch.ray_count) {
            const struct event_ratio ratio = ray_ratio(
                batch.slots + ranges[j].x, batch.slots + ranges[j].y, terms[j], values, scale);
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
