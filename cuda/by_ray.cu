#include "cuda/by_ray.cuh"

#include <cub/block/block_reduce.cuh>

namespace
{

/* Most rays with TOF have no more pieces. */
constexpr uint32_t PIECES_IN_FLIGHT = 3;
/* A thread takes neighboring rays together, for wide loads and stores. */
constexpr int QUARTET = 4;
/* Once there are blocks enough to fill a large card, a thread takes up to so many quartets. */
constexpr uint64_t FILLING_BLOCKS = 1024;
constexpr int QUARTETS_PER_THREAD = 4;
/* Of a caller's typical value. One that is ten times as large still takes the fast path. */
constexpr double LEAST_QUANTA = 0x1p17;
constexpr int MAGNITUDES_PER_THREAD = 32;

struct quartet {
    float of[QUARTET];
};

/* Arrays by ray are padded to whole quartets. An absent one has `usual` throughout. */
__device__ quartet load_quartet(const float *array, size_t first, float usual = 0)
{
    const float4 loaded =
        array ? __ldcs((const float4 *)(array + first)) : float4{usual, usual, usual, usual};
    return {{loaded.x, loaded.y, loaded.z, loaded.w}};
}

/* The slots of the pieces of a quartet of rays. */
class ray_columns
{
  public:
    __device__ ray_columns(const batch_view &batch, uint32_t first_ray)
        : row_lanes(batch.row_lanes), own(batch.rows[first_ray / WARP]),
          rows(batch.rows[first_ray / WARP + 1].first - own.first)
    {
    }

    /* Bit k is for the quartet's ray k. */
    __device__ uint32_t rays_with_piece(uint32_t row) const
    {
        return row < rows ? row_lanes[own.first + row] >> first_lane() : 0;
    }

    /* In their order along the ray, so the sum does not depend on the batch. */
    __device__ quartet sum(const float *values) const
    {
        __builtin_assume(values != nullptr);
        quartet sums = {};
        const auto add = [&](const quartet &pieces, uint32_t rays) {
#pragma unroll
            for (int k = 0; k < QUARTET; k++)
                sums.of[k] += rays >> k & 1 ? pieces.of[k] : 0;
        };
#pragma unroll
        for (uint32_t row = 0; row < PIECES_IN_FLIGHT; row++)
            add(row < own.full ? load_quartet(values, slot(row)) : quartet{}, ~0u);
#pragma unroll 2
        for (uint32_t row = min(own.full, PIECES_IN_FLIGHT); row < rows; row++)
            add(load_quartet(values, slot(row)), rays_with_piece(row));
        return sums;
    }

    /* Only the slots that a back projection reads. */
    __device__ void fill(float *values, const quartet &by_ray) const
    {
#pragma unroll 1
        for (uint32_t row = 0; row < rows; row += RATIO_ROWS)
            *(float4 *)(values + slot(row)) = {by_ray.of[0], by_ray.of[1], by_ray.of[2],
                                               by_ray.of[3]};
    }

  private:
    __device__ static uint32_t first_lane()
    {
        return threadIdx.x * QUARTET % WARP;
    }

    __device__ uint32_t slot(uint32_t row) const
    {
        return (own.first + row) * WARP + first_lane();
    }

    const uint32_t *row_lanes;
    warp_rows own;
    uint32_t rows;
};

/* Calls use(first ray, columns) for this thread's quartets. Columns are asked for a turn ahead. */
template <class Use>
__device__ void for_each_quartet(const batch_view &batch, Use use)
{
    const uint32_t stride = gridDim.x * FLAT_BLOCK * QUARTET;
    const uint32_t last = batch.ray_count - 1;
    const auto start = (uint32_t)flat_index() * QUARTET;
    ray_columns next(batch, min(start, last));
#pragma unroll 1
    for (uint32_t first = start; first <= last; first += stride) {
        const ray_columns columns = next;
        next = ray_columns(batch, min(first + stride, last));
        use(first, columns);
    }
}

/* Calls use(k) for the rays of a quartet that the batch has. */
template <class Use>
__device__ void for_each_ray(const batch_view &batch, uint32_t first, Use use)
{
#pragma unroll
    for (int k = 0; k < QUARTET; k++)
        if (first + k < batch.ray_count)
            use(k);
}

unsigned blocks_for(const batch_view &batch)
{
    const uint64_t most = divide_up(batch.ray_count, FLAT_BLOCK * QUARTET);
    return (unsigned)MIN(most, MAX(most / QUARTETS_PER_THREAD, FILLING_BLOCKS));
}

__global__ void ratios(batch_view batch, float *values, ratio_scale scale, tally *tally)
{
    await_earlier_kernels();
    scale.quanta_per_unit = ratio_quanta_per_unit(scale);
    scale.typical_denominator = nullptr;
    longlong2 sums = {};
    for_each_quartet(batch, [&](uint32_t first, const ray_columns &columns) {
        const quartet weights = load_quartet(batch.weights, first);
        const quartet terms = load_quartet(batch.terms, first);
        const quartet counts = load_quartet(batch.counts, first, 1);
        const quartet shaped = columns.sum(values);
        quartet quanta = {};
        for_each_ray(batch, first, [&](int k) {
            const struct event_ratio ratio =
                event_ratio(scale, weights.of[k], shaped.of[k], terms.of[k], counts.of[k]);
            quanta.of[k] = ratio.quanta;
            sums = add_pairs()(sums, {ratio.log2_denominator, ratio.explained});
        });
        columns.fill(values, quanta);
    });

    sums = cub::BlockReduce<longlong2, FLAT_BLOCK>().Reduce(sums, add_pairs());
    if (threadIdx.x == 0) {
        atomicAdd((unsigned long long *)&tally->log2_denominators, sums.x);
        atomicAdd((unsigned long long *)&tally->explained_events, sums.y);
    }
}

__global__ void gather(batch_view batch, const float *pieces, float *values)
{
    for_each_quartet(batch, [&](uint32_t first, const ray_columns &columns) {
        const quartet places = load_quartet(batch.terms, first);
        const quartet weights = load_quartet(batch.weights, first);
        const quartet shaped = columns.sum(pieces);
        const uint32_t hits = columns.rays_with_piece(0);
        for_each_ray(batch, first, [&](int k) {
            values[__float_as_uint(places.of[k])] =
                hits >> k & 1 ? weights.of[k] * shaped.of[k] : 0;
        });
    });
}

__global__ void weigh(const __grid_constant__ projector_geometry geometry, const ray *rays,
                      size_t count, float *weights)
{
    const size_t i = flat_index();
    if (i < count)
        weights[i] = rays[i].planes > 0 ? ray_weight(&geometry, rays + i) : 0;
}

__global__ void count_magnitudes(const float *weights, const float *values, uint32_t count,
                                 value_scale *scale)
{
    static_assert(EXPONENTS == (int)FLAT_BLOCK, "a thread looks after one count");
    __shared__ uint32_t counts[EXPONENTS];
    counts[threadIdx.x] = 0;
    __syncthreads();
    const uint32_t start = blockIdx.x * FLAT_BLOCK * MAGNITUDES_PER_THREAD + threadIdx.x;
#pragma unroll 8
    for (int j = 0; j < MAGNITUDES_PER_THREAD; j++) {
        const uint32_t i = start + j * FLAT_BLOCK;
        const float weight = i < count ? __ldcs(weights + i) : 0;
        const float value = i < count ? __ldcs(values + i) : 0;
        atomicAdd(counts + exponent_of(weight > 0 ? weight * value : 0), 1);
    }
    __syncthreads();
    if (counts[threadIdx.x] > 0)
        atomicAdd(scale->magnitudes.counts + threadIdx.x, counts[threadIdx.x]);
}

__global__ void choose_scale(value_scale *scale)
{
    __shared__ magnitudes near;
    near.counts[threadIdx.x] = scale->magnitudes.counts[threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0)
        scale->quanta_per_unit = magnitudes_quanta_per_unit(&near, LEAST_QUANTA);
}

__global__ void spread(batch_view batch, const float *values, const value_scale *scale,
                       float *pieces)
{
    const double quanta_per_unit = scale->quanta_per_unit;
    for_each_quartet(batch, [&](uint32_t first, const ray_columns &columns) {
        const quartet places = load_quartet(batch.terms, first);
        const quartet weights = load_quartet(batch.weights, first);
        quartet quanta = {};
        for_each_ray(batch, first, [&](int k) {
            const float weighted = weights.of[k] * values[__float_as_uint(places.of[k])];
            quanta.of[k] = isnan(quanta_per_unit) ? 0 : (float)(quanta_per_unit * weighted);
        });
        columns.fill(pieces, quanta);
    });
}

} // namespace

void by_ray_ratios(const batch_view &batch, float *pieces, ratio_scale scale, tally *tally)
{
    launch_early(ratios, {blocks_for(batch), FLAT_BLOCK}, batch, pieces, scale, tally);
}

void by_ray_gather(const batch_view &batch, const float *pieces, float *values)
{
    launch_flat(gather, (size_t)blocks_for(batch) * FLAT_BLOCK, batch, pieces, values);
}

void by_ray_weights(const projector_geometry &geometry, const ray *rays, size_t count,
                    float *weights)
{
    launch_flat(weigh, count, geometry, rays, count, weights);
}

void by_ray_count_magnitudes(const ray_batch &batch, const float *values, value_scale *scale)
{
    const uint32_t count = batch.view.ray_count;
    launch_flat(count_magnitudes, divide_up(count, MAGNITUDES_PER_THREAD), batch.weights.data(),
                values, count, scale);
}

void by_ray_choose_scale(value_scale *scale)
{
    launch_flat(choose_scale, EXPONENTS, scale);
}

void by_ray_spread(const batch_view &batch, const float *values, const value_scale *scale,
                   float *pieces)
{
    launch_flat(spread, (size_t)blocks_for(batch) * FLAT_BLOCK, batch, values, scale, pieces);
}
