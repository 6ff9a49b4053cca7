/* Shares a batch's pieces out among thread blocks, so that all finish at about the same time. */
#ifndef PETREL_CUDA_SCHEDULE_CUH
#define PETREL_CUDA_SCHEDULE_CUH

#include "cuda/batch.cuh"

#include <vector>

struct schedule {
    std::vector<job> jobs;
    std::vector<uint32_t> first_job; /* by block, and one past the last */
    int first_block[MOST_SLABS + 1]; /* by slab, and one past the last */
};

/* The most blocks that a schedule has for each that the card runs at once. */
enum { MOST_WAVES = 7 };
static_assert((int)MOST_SLABS <= MOST_WAVES, "a slab has one wave");

/* `bucket_starts` gives the first piece of every bucket, and then the number of pieces. A brick
 * belongs to the slab of its first voxel, so no later slab's blocks reach into an earlier one. */
schedule schedule_jobs(const bricks &bricks, const int size[3], int slab_count,
                       const uint32_t *bucket_starts, int concurrent_blocks);

#endif
