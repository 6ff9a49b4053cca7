/* The step between the two brick kernels. */
#ifndef PETREL_CUDA_RATIOS_CUH
#define PETREL_CUDA_RATIOS_CUH

#include "cuda/batch.cuh"

/* Replaces each piece's sum in `values` by its ray's ratio; adds to the tally's sums over events.
 */
void project_ratios(const batch_view &batch, float *values, ratio_scale scale, tally *tally);

#endif
