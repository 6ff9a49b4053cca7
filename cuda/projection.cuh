/* The kernels that hold a brick in shared memory, and the ratio step between them. */
#ifndef PETREL_CUDA_PROJECTION_CUH
#define PETREL_CUDA_PROJECTION_CUH

#include "cuda/walk.cuh"

/* Each queues its work and returns. */

/* From the image to each piece's sum. */
void project_forward(const brick_pass &pass, const float *image);

/* From the pieces' sums to their ratios; adds to the tally's sums over events. */
void project_ratios(const brick_pass &pass, ratio_scale scale, tally *tally);

/* From the ratios into the integer sums. */
void project_back(const brick_pass &pass, unsigned long long *sums);

#endif
