/* The bootstrap takes a noisy image for the truth, and in EM a voxel's variance grows with its
 * value. So where the counts are sparse, most variances come out too low and a few far too high,
 * while their mean is right. Pooling moves each toward the mean of its neighbors'. */
#ifndef PETREL_CORE_RECON_POOLING_H
#define PETREL_CORE_RECON_POOLING_H

#include "core/recon/spread.h"

/* Of a finished spread, on a grid of that size. */
bool pool_deviations(struct spread *spread, const int size[3], struct error *error);

#endif
