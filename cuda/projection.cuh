/* The kernels that hold a brick in shared memory. */
#ifndef PETREL_CUDA_PROJECTION_CUH
#define PETREL_CUDA_PROJECTION_CUH

#include "cuda/piece_reader.cuh"

/* Each queues its work and returns. */

/* From the image to each piece's sum. */
void project_forward(const brick_pass &pass, const float *image);

/* From the ratios into the integer sums. */
void project_back(const brick_pass &pass, unsigned long long *sums);

/* The same for quanta of either sign, into sums in two's complement. */
void project_back_signed(const brick_pass &pass, unsigned long long *sums);

#endif
