#include "core/geometry/resample.h"

#include "core/base/memory.h"

#include <stdlib.h>

/* `result` differs from `source` along `axis` alone, and starts zeroed. */
static void average_along(const struct volume *source, int axis, double window_mm,
                          struct volume *result)
{
    const struct grid *from = &source->grid;
    const struct grid *to = &result->grid;
    const size_t inner = grid_index(from, axis == 0, axis == 1, axis == 2);
    const size_t outer = grid_voxel_count(from) / inner / from->size[axis];
    const double reach = 0.5 * window_mm / from->voxel_mm[axis];

#pragma omp parallel for collapse(2) if (grid_voxel_count(from) + grid_voxel_count(to) > 100000)
    for (size_t block = 0; block < outer; block++)
        for (int out = 0; out < to->size[axis]; out++) {
            /* Voxel i spans i to i + 1. */
            const double middle = grid_index_at(from, axis, grid_position_mm(to, axis, out)) + 0.5;
            const double low = MAX(middle - reach, 0);
            const double high = MIN(middle + reach, from->size[axis]);
            if (!(low < high))
                continue;
            float *output = result->values + (block * to->size[axis] + out) * inner;
            for (int in = (int)low; in < high; in++) {
                const float weight = (float)((MIN(high, in + 1) - MAX(low, in)) / (high - low));
                const float *input = source->values + (block * from->size[axis] + in) * inner;
                for (size_t i = 0; i < inner; i++)
                    output[i] += weight * input[i];
            }
        }
}

/* The axis not yet done that shrinks most, which keeps the intermediate images small. */
static int next_axis(const struct grid *from, const struct grid *to, const bool done[3])
{
    int best = 0;
    double least_growth = INFINITY;
    for (int axis = 2; axis >= 0; axis--) {
        const double growth = (double)to->size[axis] / from->size[axis];
        if (!done[axis] && growth < least_growth) {
            least_growth = growth;
            best = axis;
        }
    }
    return best;
}

bool resample_mean(const struct volume *source, const double window_mm[3], struct volume *result,
                   struct error *error)
{
    struct volume current = *source;
    bool done[3] = {false};
    for (int pass = 0; pass < 3 && current.values; pass++) {
        const int axis = next_axis(&source->grid, &result->grid, done);
        struct volume next = {.grid = current.grid};
        next.grid.size[axis] = result->grid.size[axis];
        next.grid.voxel_mm[axis] = result->grid.voxel_mm[axis];
        next.grid.origin_mm[axis] = result->grid.origin_mm[axis];
        next.values = memory_allocate(grid_voxel_count(&next.grid), sizeof(float), error);
        if (next.values)
            average_along(&current, axis, window_mm[axis], &next);
        if (pass > 0)
            free(current.values);
        current = next;
        done[axis] = true;
    }
    result->values = current.values;
    return result->values != NULL;
}

static double blend(double first, double second, double fraction)
{
    return first + fraction * (second - first);
}

static double bilinear(const float *corner, const size_t step[3], const double fraction[3])
{
    return blend(blend(corner[0], corner[step[0]], fraction[0]),
                 blend(corner[step[1]], corner[step[1] + step[0]], fraction[0]), fraction[1]);
}

double resample_at(const struct volume *volume, const double point_mm[3])
{
    const struct grid *grid = &volume->grid;
    const float *corner = volume->values;
    size_t stride = 1;
    size_t step[3];
    double fraction[3];
    for (int axis = 0; axis < 3; axis++) {
        const double index = grid_index_at(grid, axis, point_mm[axis]);
        const int last = grid->size[axis] - 1;
        if (!(index >= -0.5 && index <= last + 0.5))
            return NAN;
        const int below = (int)index;
        fraction[axis] = MAX(index - below, 0);
        step[axis] = below < last ? stride : 0;
        corner += below * stride;
        stride *= grid->size[axis];
    }

    return blend(bilinear(corner, step, fraction), bilinear(corner + step[2], step, fraction),
                 fraction[2]);
}
