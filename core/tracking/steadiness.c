#include "core/tracking/steadiness.h"

#include "core/base/memory.h"
#include "core/registration/smoothing.h"

#include <stdlib.h>

/* In voxels: the band of detail, the window in which contrast is taken to change alike, the reach
 * of a distrusted voxel, and the smoothing of its change. */
static const double BAND_SIGMAS[2] = {1, 3.5}, WINDOW_SIGMA = 6, REACH_SIGMA = 2, CHANGE_SIGMA = 1;
/* A misfit counts from so many times the usual one. Trust is halved where the excess is this share
 * of that, on average. */
static const double OUTLYING = 3.5;
static const float HALVING_EXCESS = 0.03f;
enum { CLIPPING_ROUNDS = 3 };

/* Of the roots, which have the same noise at any activity. Uses two spare volumes. */
static void take_detail(const struct volume *trust, const float *image, float *detail, float *spare)
{
    const size_t count = grid_voxel_count(&trust->grid);
    memcpy(detail, image, count * sizeof *detail);
    smooth_volume(&(struct volume){trust->grid, detail}, BAND_SIGMAS[0], spare);
    for (size_t i = 0; i < count; i++)
        spare[i] = detail[i] = sqrtf(detail[i]);
    smooth_volume(&(struct volume){trust->grid, spare}, BAND_SIGMAS[1], spare + count);
    for (size_t i = 0; i < count; i++)
        detail[i] = trust->values[i] * (detail[i] - spare[i]);
}

/* Leaves the square of what a local multiple of `late` does not explain. Uses three spare volumes.
 */
static void take_misfit(const struct grid *grid, float *early, const float *late, float *spare)
{
    const size_t count = grid_voxel_count(grid);
    float *products = spare + count;
    float *squares = spare + 2 * count;
    for (size_t i = 0; i < count; i++) {
        products[i] = early[i] * late[i];
        squares[i] = late[i] * late[i];
    }
    smooth_volume(&(struct volume){*grid, products}, WINDOW_SIGMA, spare);
    smooth_volume(&(struct volume){*grid, squares}, WINDOW_SIGMA, spare);
    for (size_t i = 0; i < count; i++) {
        const float misfit = early[i] - (squares[i] > 0 ? products[i] / squares[i] * late[i] : 0);
        early[i] = misfit * misfit;
    }
}

/* The mean where the activity is, with outliers clipped. */
static double usual_misfit(const struct volume *trust, const float *misfits, const float *activity)
{
    double usual = INFINITY;
    for (int round = 0; round < CLIPPING_ROUNDS; round++) {
        const double most = OUTLYING * OUTLYING * usual;
        double sum = 0;
        double weight = 1e-60;
        for (size_t i = 0; i < grid_voxel_count(&trust->grid); i++) {
            sum += trust->values[i] * activity[i] * MIN(misfits[i], most);
            weight += trust->values[i] * activity[i];
        }
        usual = sum / weight;
    }
    return usual;
}

bool steadiness_weigh(const struct volume *trust, float *changes, const float *early,
                      const float *late, struct error *error)
{
    const size_t count = grid_voxel_count(&trust->grid);
    float *misfits = memory_allocate(5 * count, sizeof *misfits, error);
    if (!misfits)
        return false;
    float *late_detail = misfits + count;
    float *spare = misfits + 2 * count;
    take_detail(trust, early, misfits, spare);
    take_detail(trust, late, late_detail, spare);
    take_misfit(&trust->grid, misfits, late_detail, spare);
    const double least = OUTLYING * OUTLYING * usual_misfit(trust, misfits, late) + 1e-60;
    for (size_t i = 0; i < count; i++)
        misfits[i] = (float)CLAMP(misfits[i] / least - 1, 0, 1e3);
    smooth_volume(&(struct volume){trust->grid, misfits}, REACH_SIGMA, spare);
    for (size_t i = 0; i < count; i++)
        changes[i] = early[i] - late[i];
    smooth_volume(&(struct volume){trust->grid, changes}, CHANGE_SIGMA, spare);
    for (size_t i = 0; i < count; i++) {
        const float steadiness = 1 / (1 + misfits[i] / HALVING_EXCESS);
        changes[i] = fabsf(changes[i]) * trust->values[i] * (1 - steadiness);
        trust->values[i] *= steadiness;
    }
    free(misfits);
    return true;
}
