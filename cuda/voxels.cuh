/* Work on whole volumes, as device.h describes it. Each call queues its work. */
#ifndef PETREL_CUDA_VOXELS_CUH
#define PETREL_CUDA_VOXELS_CUH

#include "cuda/batch.cuh"

enum { MOST_SUMMING_BLOCKS = 1024 };

/* On the device, for one kernel at a time. It starts zeroed. */
struct sum_room {
    double parts[MOST_SUMMING_BLOCKS][4];
    unsigned blocks_done;
    mask_figures figures;
};

/* The taps of these three are on the device. */
void voxels_convolve(int3 size, const stencil &stencil, const float *from, float *to);
bool voxels_convolve_at_once(int3 size, const filter &filter, const float *from, float *to);
void voxels_spread(const stencil_field &field, const float *from, float *to);

void voxels_blend(const volume_blend &blend, const float *source, float *to);

void voxels_collect(int3 size, unsigned long long *sums, double quanta_per_unit, float *to);

/* With the scale on the device. */
void voxels_collect_signed(int3 size, unsigned long long *sums, const double *quanta_per_unit,
                           float *to);

/* Leaves its figures in the room. */
void voxels_mask(int3 size, const masking &masking, sum_room *room);
void voxels_scale(size_t count, const scaling &scaling);
void voxels_average_blocks(const block_averaging &averaging);
void voxels_scale_blocks(const voxel_blocks &blocks, const float *factors, float *image);

void voxels_em_step(size_t count, const em_step &step, const ledger_entry &entry, sum_room *room);
void voxels_prior_step(int3 size, const prior_step &step, prior_volumes volumes,
                       const ledger_entry &entry, sum_room *room);
void voxels_summarize(size_t count, const float *image, float *previous, image_summary *summary,
                      sum_room *room);

#endif
