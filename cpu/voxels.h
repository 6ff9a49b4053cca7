/* The device's work on whole volumes. Sums run over fixed parts in a fixed order, whatever the
 * threads. */
#ifndef PETREL_CPU_VOXELS_H
#define PETREL_CPU_VOXELS_H

#include "cpu/kernels.h"

void cpu_convolve(struct device *device, const struct stencil *stencil, const int size[3],
                  const float *from, float *to);
void cpu_spread(struct device *device, const struct stencil_field *field, const float *from,
                float *to);
void cpu_blend(struct device *device, const struct volume_blend *blend, const float *source,
               float *to);
bool cpu_mask(struct device *device, const struct masking *masking, const int size[3],
              struct mask_figures *figures, struct error *error);
void cpu_scale(struct device *device, const struct scaling *scaling, size_t count);
void cpu_digest(struct device *device, const struct digest_job *job);
void cpu_average_blocks(struct device *device, const struct block_averaging *averaging);
void cpu_scale_blocks(struct device *device, const struct voxel_blocks *blocks,
                      const float *factors, float *image);
void cpu_em_step(struct device *device, const struct em_step *step, size_t count,
                 const struct ledger_entry *entry);
void cpu_prior_step(struct device *device, const struct prior_step *step,
                    struct prior_volumes volumes, const int size[3],
                    const struct ledger_entry *entry);
void cpu_summarize(struct device *device, const float *image, float *previous, size_t count,
                   struct image_summary *result);

#endif
