#include "core/model/bowsher.h"

#include "core/base/sorting.h"

#include <string.h>

/* The noise is read from a lattice of cubes, with at most so many along an axis. */
enum { CUBES_ALONG = 24, MOST_CUBES = CUBES_ALONG * CUBES_ALONG * CUBES_ALONG };
/* Edges only add to a cube's spread, so the quieter cubes tell the noise. */
static const double QUIET_SHARE = 0.25;
/* That quantile of the cubes' spreads, in Gaussian noise of sigma 1. */
static const double QUIET_SPREAD = 0.55;
/* Two voxels of one tissue differ by less than this in 97% of cases. */
static const double TOLERANCE_SIGMAS = 3;
/* Of the anatomy's standard deviation. More would begin to join gray matter with white. */
static const double MOST_TOLERANCE_SHARE = 0.25;

/* The median absolute deviation of the cube about a voxel, which an edge between two flat tissues
 * leaves at 0. A cube that has a gap or is all flat, as a masked background is, gives NaN. */
static float spread_about(const float *anatomy, const struct neighbors *neighbors)
{
    const struct cube cube = cube_of(neighbors);
    float values[CUBE_PLACES];
    for (int place = 0; place < CUBE_PLACES; place++) {
        values[place] = anatomy[cube.offsets[place]];
        if (isnan(values[place]))
            return NAN;
    }
    const float median = quantile_of_floats(values, CUBE_PLACES, 0.5);
    if (values[0] == values[CUBE_PLACES - 1])
        return NAN;
    for (int place = 0; place < CUBE_PLACES; place++)
        values[place] = fabsf(values[place] - median);
    return quantile_of_floats(values, CUBE_PLACES, 0.5);
}

/* The largest difference that is put down to the noise. */
static float find_tolerance(const struct volume *anatomy)
{
    const int *size = anatomy->grid.size;
    int strides[3];
    for (int axis = 0; axis < 3; axis++)
        strides[axis] = (size[axis] + CUBES_ALONG - 1) / CUBES_ALONG;
    float spreads[MOST_CUBES];
    int count = 0;
    double sum = 0;
    double squares = 0;
    for (int z = 1; z + 1 < size[2]; z += strides[2])
        for (int y = 1; y + 1 < size[1]; y += strides[1])
            for (int x = 1; x + 1 < size[0]; x += strides[0]) {
                const float *voxel = anatomy->values + grid_index(&anatomy->grid, x, y, z);
                const struct neighbors neighbors = neighbors_of(size, x, y, z);
                spreads[count] = spread_about(voxel, &neighbors);
                if (isnan(spreads[count]))
                    continue;
                count++;
                sum += *voxel;
                squares += (double)*voxel * *voxel;
            }
    if (count == 0)
        return 0;
    const double sigma = quantile_of_floats(spreads, count, QUIET_SHARE) / QUIET_SPREAD;
    const double deviation = sqrt(fmax(squares - sum * sum / count, 0) / count);
    return (float)fmin(TOLERANCE_SIGMAS * sigma, MOST_TOLERANCE_SHARE * deviation);
}

struct rule {
    float tolerance;
    bool balanced;
};

static float difference_of(float value, float other)
{
    const float difference = isnan(value) && isnan(other) ? 0 : other - value;
    return isnan(difference) ? INFINITY : difference;
}

/* Orders neighbors by their difference, and then by the number of axes that they are apart on. To
 * balance, the `excess` of the partners so far counts too, as this one would leave it. The bits of
 * floats that are not negative are in the order of their values. */
static uint64_t unlikeness(struct rule rule, float difference, float excess, int axes)
{
    const float cost = MAX(fabsf(difference), rule.tolerance) +
                       (rule.balanced ? MAX(fabsf(excess + difference), rule.tolerance) : 0);
    uint32_t bits;
    memcpy(&bits, &cost, sizeof bits);
    return (uint64_t)bits << 2 | axes;
}

/* Takes the most alike of the open places, again and again. `anatomy` points at the voxel. */
static uint32_t choose(const float *anatomy, const struct neighbors *neighbors, struct rule rule)
{
    const struct cube cube = cube_of(neighbors);
    float differences[CUBE_PLACES];
    int axes[CUBE_PLACES];
    uint32_t inside = 0;
    int wanted = 0;
    UNROLLED
    for (int place = 0; place < CUBE_PLACES; place++) {
        const ptrdiff_t k = cube.offsets[place];
        differences[place] = difference_of(anatomy[0], anatomy[k]);
        axes[place] = __builtin_popcount(pair_kind(place));
        inside |= (uint32_t)(k != 0) << place;
        wanted += k != 0 && axes[place] == 1;
    }
    uint32_t open = inside;
    for (double excess = 0; wanted > 0;) {
        uint64_t ranks[CUBE_PLACES];
        uint64_t least = UINT64_MAX;
        for (int place = 0; place < CUBE_PLACES; place++) {
            ranks[place] = open >> place & 1
                               ? unlikeness(rule, differences[place], (float)excess, axes[place])
                               : UINT64_MAX;
            least = MIN(least, ranks[place]);
        }
        for (int place = 0; place < CUBE_PLACES; place++)
            if (ranks[place] == least) {
                open ^= 1u << place;
                excess += isfinite(differences[place]) ? differences[place] : 0;
                wanted--;
            }
    }
    return inside ^ open;
}

void bowsher_choose(const struct volume *anatomy, struct prior_form form, uint32_t *partners)
{
    const struct rule rule = {form.symmetric ? 0 : find_tolerance(anatomy), form.balanced};
    const int *size = anatomy->grid.size;
#pragma omp parallel for collapse(2)
    for (int z = 0; z < size[2]; z++)
        for (int y = 0; y < size[1]; y++)
            for (int x = 0; x < size[0]; x++) {
                const size_t j = grid_index(&anatomy->grid, x, y, z);
                const struct neighbors neighbors = neighbors_of(size, x, y, z);
                partners[j] = choose(anatomy->values + j, &neighbors, rule);
            }
}
