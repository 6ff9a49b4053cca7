#include "cuda/by_ray.cuh"

#include <cub/block/block_reduce.cuh>

namespace
{

/* Most rays with TOF have no more pieces. */
constexpr uint32_t PIECES_IN_FLIGHT = 4;
/* Once there are blocks enough to fill a large card, a thread takes up to so many rays. */
constexpr uint64_t FILLING_BLOCKS = 1024;
constexpr int RAYS_PER_THREAD = 8;
/* Of a caller's typical value. One that is ten times as large still takes the fast path. */
constexpr double LEAST_QUANTA = 0x1p17;
constexpr int MAGNITUDES_PER_THREAD = 32;

/* The slots of a ray's pieces. */
class ray_column
{
  public:
    __device__ ray_column(const batch_view &batch, uint32_t ray)
        : row_lanes(batch.row_lanes), own(batch.rows[ray / WARP]),
          rows(batch.rows[ray / WARP + 1].first - own.first)
    {
    }

    __device__ bool has_piece(uint32_t row) const
    {
        return row < rows && (row_lanes[own.first + row] >> lane() & 1);
    }

    /* In their order along the ray, so the sum does not depend on the batch. */
    __device__ float sum(const float *values) const
    {
        values += own.first * WARP + lane();
        float sum = 0;
#pragma unroll
        for (uint32_t row = 0; row < PIECES_IN_FLIGHT; row++)
            sum += row < own.full ? __ldcs(values + row * WARP) : 0;
#pragma unroll 2
        for (uint32_t row = min(own.full, PIECES_IN_FLIGHT); row < rows; row++) {
            const float value = __ldcs(values + (size_t)row * WARP);
            sum += has_piece(row) ? value : 0;
        }
        return sum;
    }

    __device__ void fill(float *values, float value) const
    {
        values += own.first * WARP + lane();
#pragma unroll
        for (uint32_t row = 0; row < PIECES_IN_FLIGHT; row++)
            if (row < rows)
                values[row * WARP] = value;
#pragma unroll 1
        for (uint32_t row = PIECES_IN_FLIGHT; row < rows; row++)
            values[(size_t)row * WARP] = value;
    }

  private:
    const uint32_t *row_lanes;
    warp_rows own;
    uint32_t rows;
};

/* Calls use(ray, column) for this thread's rays. It asks for each column a turn ahead. */
template <class Use>
__device__ void for_each_ray(const batch_view &batch, Use use)
{
    const uint32_t stride = gridDim.x * FLAT_BLOCK;
    const uint32_t last = batch.ray_count - 1;
    ray_column next(batch, min((uint32_t)flat_index(), last));
#pragma unroll 1
    for (auto ray = (uint32_t)flat_index(); ray <= last; ray += stride) {
        const ray_column column = next;
        next = ray_column(batch, min(ray + stride, last));
        use(ray, column);
    }
}

unsigned blocks_for(const batch_view &batch)
{
    const uint64_t most = divide_up(batch.ray_count, FLAT_BLOCK);
    return (unsigned)MIN(most, MAX(most / RAYS_PER_THREAD, FILLING_BLOCKS));
}

__device__ uint32_t place_of(const batch_view &batch, uint32_t ray)
{
    return batch.terms ? __float_as_uint(__ldcs(batch.terms + ray)) : 0;
}

__global__ void ratios(batch_view batch, float *values, ratio_scale scale, tally *tally)
{
    await_earlier_kernels();
    scale.quanta_per_unit = ratio_quanta_per_unit(scale);
    scale.typical_denominator = nullptr;
    longlong2 sums = {};
    for_each_ray(batch, [&](uint32_t ray, const ray_column &column) {
        const float weight = __ldcs(batch.weights + ray);
        const float term = batch.terms ? __ldcs(batch.terms + ray) : 0;
        const float count = batch.counts ? __ldcs(batch.counts + ray) : 1;
        const struct event_ratio ratio =
            event_ratio(scale, weight, column.sum(values), term, count);
        column.fill(values, ratio.quanta);
        sums = add_pairs()(sums, {ratio.log2_denominator, ratio.explained});
    });

    sums = cub::BlockReduce<longlong2, FLAT_BLOCK>().Reduce(sums, add_pairs());
    if (threadIdx.x == 0) {
        atomicAdd((unsigned long long *)&tally->log2_denominators, sums.x);
        atomicAdd((unsigned long long *)&tally->explained_events, sums.y);
    }
}

__global__ void gather(batch_view batch, const float *pieces, float *values)
{
    for_each_ray(batch, [&](uint32_t ray, const ray_column &column) {
        const uint32_t place = place_of(batch, ray);
        const float value = __ldcs(batch.weights + ray) * column.sum(pieces);
        values[place] = column.has_piece(0) ? value : 0;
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
    for_each_ray(batch, [&](uint32_t ray, const ray_column &column) {
        const float weighted = __ldcs(batch.weights + ray) * values[place_of(batch, ray)];
        column.fill(pieces, isnan(quanta_per_unit) ? 0 : (float)(quanta_per_unit * weighted));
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
