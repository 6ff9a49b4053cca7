/* Turns rays into a batch: count their pieces, sort them, scan, and sort the pieces by brick. */
#ifndef PETREL_CUDA_PLANNER_CUH
#define PETREL_CUDA_PLANNER_CUH

#include "cuda/batch.cuh"

/* What the cutting of a ray depends on. */
struct cutting {
    projector_geometry model;
    bricks grid;
};

/* What a batch has to store. */
struct batch_needs {
    uint32_t pieces, rows;
    uint32_t terms, tof_sigmas; /* 0 or 1 */
};

/* Sorted rays have their pieces close together, which pays for a kernel that works by ray. */
enum class ray_order {
    as_given,
    by_position,
    by_position_in_runs, /* of the given order, so that values by place stay in the cache */
};

class planner
{
  public:
    planner(const bricks &bricks, int concurrent_blocks);

    /* The most device memory that planning and projecting take for one ray. */
    static size_t most_bytes_per_ray(const projector_geometry &projector);

    /* Returns the bytes that the batch will take. `rays`, and the events that they stand for if
     * those are given, must stay as they are until `fill` has run. */
    size_t measure(const projector_geometry &projector, const ray *rays, uint32_t count,
                   ray_order wanted, const float *counts = nullptr, int slab_count = 1);

    /* Also gives `values` each ray's value, for a back projection. */
    void fill(ray_batch &batch, cuda_array<float> &values);

    /* Frees what planning has taken. The stream must have been waited for. */
    void release_room();

  private:
    void sort_pairs(uint32_t count, int bits);
    size_t most_blocks() const;
    size_t lay_out(batch_view &view, char *memory) const;

    cutting cut;
    int concurrent_blocks;
    const ray *rays = nullptr;
    const float *event_counts = nullptr;
    const uint32_t *order = nullptr;
    uint32_t ray_count = 0;
    int slab_count = 1;
    batch_needs needs = {};

    cuda_array<uint32_t> keys, numbers, other_keys, other_numbers;
    const uint32_t *sorted_keys = nullptr, *sorted_numbers = nullptr; /* in one of each two */
    cuda_array<uint32_t> ray_numbers, piece_counts, bucket_starts;
    cuda_array<uint2> starts; /* by sorted ray: its first piece, and its warp's first row */
    cuda_array<uint32_t, place::pinned_host> host_bucket_starts;
    cuda_array<uint32_t, place::pinned_host> host_first_job;
    cuda_array<job, place::pinned_host> host_jobs;
    cuda_array<char> scratch;
};

#endif
