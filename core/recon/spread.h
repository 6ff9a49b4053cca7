/* The mean and the deviation of each voxel over a frame's replicates, by Welford's recurrence. */
#ifndef PETREL_CORE_RECON_SPREAD_H
#define PETREL_CORE_RECON_SPREAD_H

#include "core/base/error.h"

#include <stddef.h>

struct spread {
    size_t voxels; /* 0 without replicates */
    int count;
    float *mean;
    float *deviation; /* until it is finished, the sum of the squares about the mean */
};

/* Free the spread either way. */
bool spread_create(struct spread *spread, size_t voxels, struct error *error);
void spread_free(struct spread *spread);

void spread_clear(struct spread *spread);
void spread_add(struct spread *spread, const float *image);
void spread_finish(struct spread *spread, float dose);

/* Of a finished spread: the sum of the deviations over that of the means, or 0 if it is empty. */
double spread_relative_noise(const struct spread *spread);

/* Turns a sum of squares into the variance of independent scans. Replicates at a lower dose share
 * that part of their events, which they do not differ by. */
static inline double spread_variance_factor(int count, float dose)
{
    return 1 / ((count - 1.0) * (dose < 1 ? 1.0 - dose : 1));
}

#endif
