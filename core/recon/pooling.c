#include "core/recon/pooling.h"

#include "core/base/memory.h"
#include "core/model/prior.h"

#include <stdlib.h>

/* A voxel whose deviation is less than this share of its value keeps a part of its own. */
static const double SPARSE_VOXEL_NOISE = 0.6;

/* `value` points at the voxel. */
static float cube_mean(const float *value, const struct cube *cube)
{
    double sum = 0;
    int count = 0;
    for (int place = 0; place < CUBE_PLACES; place++)
        if (cube->offsets[place] != 0 || place == CUBE_CENTER) {
            sum += value[cube->offsets[place]];
            count++;
        }
    return (float)(sum / count);
}

static void average_cubes(const float *values, const int size[3], float *means)
{
#pragma omp parallel for collapse(2)
    for (int z = 0; z < size[2]; z++)
        for (int y = 0; y < size[1]; y++)
            for (int x = 0; x < size[0]; x++) {
                const size_t j = ((size_t)z * size[1] + y) * size[0] + x;
                const struct neighbors neighbors = neighbors_of(size, x, y, z);
                const struct cube cube = cube_of(&neighbors);
                means[j] = cube_mean(values + j, &cube);
            }
}

/* A second averaging shows what the first did to an edge or a peak, so that is undone. */
static float pooled_variance(double own, double value, double averaged, double twice_averaged)
{
    if (own == 0 || twice_averaged == 0)
        return (float)own;
    const double pooled = averaged * averaged / twice_averaged;
    const double sparse = pow(SPARSE_VOXEL_NOISE * value, 2);
    return (float)(own < sparse ? own + own / sparse * (pooled - own) : pooled);
}

bool pool_deviations(struct spread *spread, const int size[3], struct error *error)
{
    const size_t voxels = spread->voxels;
    float *averaged = memory_allocate(2 * voxels, sizeof *averaged, error);
    if (!averaged)
        return false;
    float *twice_averaged = averaged + voxels;
    float *variance = spread->deviation;
    for (size_t j = 0; j < voxels; j++)
        variance[j] *= variance[j];
    average_cubes(variance, size, averaged);
    average_cubes(averaged, size, twice_averaged);
    for (size_t j = 0; j < voxels; j++)
        spread->deviation[j] =
            sqrtf(pooled_variance(variance[j], spread->mean[j], averaged[j], twice_averaged[j]));
    free(averaged);
    return true;
}
