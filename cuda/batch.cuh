/* A batch on the GPU: the pieces of its rays, sorted by brick, and who works on which. */
#ifndef PETREL_CUDA_BATCH_CUH
#define PETREL_CUDA_BATCH_CUH

#include "cuda/runtime.cuh"

extern "C" {
#include "core/device/exchange.h"
#include "core/device/projector.h"
#include "cuda/packed_piece.h"
}

/* Of a block that holds a brick. Each may have 128 registers; on Hopper, more are up to 6% slower.
 */
enum { BRICK_THREADS = 512 };

/* A thread asks for the pieces to come before it knows whether there are any, since a load in a
 * branch would be waited for at once. So arrays by piece have this many more entries. */
enum { SPARE_PIECES = 2 * BRICK_THREADS + WARP };

/* A brick's pieces are sorted by class, so that those of a warp end together. But short ones wait
 * for shared memory and long ones for instructions. So they are cut into a band for each warp, and
 * dealt out such that a block takes from all the bands at once. Tubes are not, since each width has
 * code of its own, and together those would not fit the cache. */
__host__ __device__ inline bool are_dealt_out(const bricks &grid)
{
    return !grid.hold_tubes;
}

/* The place of a brick's sorted piece `rank`, of `count`. */
__device__ inline uint32_t dealt_place(uint32_t rank, uint32_t count)
{
    constexpr uint32_t BANDS = BRICK_THREADS / WARP;
    constexpr uint32_t BAND_STEP = 7; /* from turn to turn, which evens out a warp's work soon */
    const uint32_t turns = count / BRICK_THREADS;
    if (rank >= turns * BRICK_THREADS)
        return rank;
    const uint32_t band = rank / WARP / turns;
    const uint32_t turn = rank / WARP % turns;
    return turn * BRICK_THREADS + (band + BAND_STEP * turn) % BANDS * WARP + rank % WARP;
}

/* Consecutive pieces of one brick, from a whole number of warps past its first. */
struct job {
    brick where;
    uint32_t begin, end;
};

/* Each piece has a slot for its forward projection. Its ray's ratio then takes the first of every
 * so many of the ray's slots, which spares most of the writes. A tag names both slots in one word.
 */
enum { RATIO_ROWS = 4 };

__device__ inline uint32_t tag_of(uint32_t slot, uint32_t place_in_ray)
{
    return slot * RATIO_ROWS + place_in_ray % RATIO_ROWS;
}

__device__ inline uint32_t own_slot(uint32_t tag)
{
    return tag / RATIO_ROWS;
}

__device__ inline uint32_t ratio_slot(uint32_t tag)
{
    return own_slot(tag) - tag % RATIO_ROWS * WARP;
}

struct alignas(8) warp_rows {
    uint32_t first;
    uint32_t full; /* so many have a piece in every lane */
};

/* Pointers to the device. */
struct batch_view {
    /* By piece, in the order of the bricks. */
    packed_piece *pieces;
    float *tof_rates_per_mm;
    uint32_t tof_rate_stride; /* in bytes; 0 if one serves all */
    uint32_t *tags;

    /* Values stand in rows of 32 slots. The rays of warp w have a column each in the rows from
     * rows[w].first up to the next warp's, and bit l of a row says if lane l has a piece there. */
    warp_rows *rows;
    uint32_t *row_lanes;

    /* By ray. */
    float *weights;
    float *terms;  /* the ray's value or place; or none, if all are zero */
    float *counts; /* the events that it stands for; or none */

    /* Block b does jobs[first_job[b]] up to jobs[first_job[b + 1]]. */
    uint32_t *first_job;
    job *jobs;

    uint32_t ray_count;
    int blocks;
};

/* A plane's TOF weight is 2^-(this x its distance from the decay)^2; 0 without TOF. */
__host__ __device__ inline float tof_rate_per_mm(float tof_sigma_mm)
{
    return tof_sigma_mm > 0 ? GAUSSIAN_RATE / tof_sigma_mm : 0;
}

struct ray_batch {
    /* Only those blocks whose bricks begin in that slab of the sums. */
    batch_view slab_view(int slab) const
    {
        batch_view part = view;
        part.first_job += first_block[slab];
        part.blocks = first_block[slab + 1] - first_block[slab];
        return part;
    }

    batch_view view;
    int first_block[MOST_SLABS + 1]; /* by slab, and one past the last */
    cuda_array<char> memory;
    cuda_array<float> weights; /* by place, if it was planned in order; 0 for a ray that misses */
};

#endif
