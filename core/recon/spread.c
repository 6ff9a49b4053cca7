#include "core/recon/spread.h"

#include "core/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool spread_create(struct spread *spread, size_t voxels, struct error *error)
{
    *spread = (struct spread){.voxels = voxels};
    spread->mean = memory_allocate(voxels, sizeof(float), error);
    spread->deviation = memory_allocate(voxels, sizeof(float), error);
    return spread->mean && spread->deviation;
}

void spread_free(struct spread *spread)
{
    free(spread->mean);
    free(spread->deviation);
    *spread = (struct spread){0};
}

void spread_clear(struct spread *spread)
{
    spread->count = 0;
    memset(spread->mean, 0, spread->voxels * sizeof(float));
    memset(spread->deviation, 0, spread->voxels * sizeof(float));
}

void spread_add(struct spread *spread, const float *image)
{
    const double share = 1.0 / ++spread->count;
#pragma omp parallel for
    for (size_t j = 0; j < spread->voxels; j++) {
        const double step = (double)image[j] - spread->mean[j];
        spread->mean[j] = (float)(spread->mean[j] + share * step);
        spread->deviation[j] = (float)(spread->deviation[j] + (1 - share) * step * step);
    }
}

void spread_finish(struct spread *spread, float dose)
{
    const double factor = spread->count > 1 ? spread_variance_factor(spread->count, dose) : 0;
#pragma omp parallel for
    for (size_t j = 0; j < spread->voxels; j++)
        spread->deviation[j] = (float)sqrt(factor * spread->deviation[j]);
}

double spread_relative_noise(const struct spread *spread)
{
    double deviations = 0;
    double means = 0;
    for (size_t j = 0; j < spread->voxels; j++) {
        deviations += spread->deviation[j];
        means += spread->mean[j];
    }
    return means > 0 ? deviations / means : 0;
}
