#include "core/registration/map_outline.h"

#include "core/base/memory.h"
#include "core/geometry/rebin.h"
#include "core/registration/smoothing.h"

#include <stdlib.h>

static const double MOST_FILLING_OF_AIR = 0.12, LEAST_FILLING_OF_BODY = 0.75;

bool map_filling_create(struct volume *filling, const struct attenuation_maps *maps,
                        const struct grid *grid, struct error *error)
{
    const size_t voxels = grid_voxel_count(grid);
    *filling = (struct volume){*grid, memory_allocate(voxels, sizeof(float), error)};
    float *spare = memory_allocate(voxels, sizeof *spare, error);
    const bool created = filling->values && spare;
    if (created) {
        for (int i = 0; i < maps->count; i++)
            rebin_add(&maps->volumes[i], 0.1, filling);
        const float full = (float)fmax(attenuation_densest_per_mm(filling), 1e-9);
        for (size_t voxel = 0; voxel < voxels; voxel++)
            filling->values[voxel] = MIN(filling->values[voxel] / full, 1);
        smooth_volume(filling, OUTLINE_SIGMA_VOXELS, spare);
    }
    free(spare);
    return created;
}

/* Where the outline passes between a voxel and the next along an axis. A surface is taken on the
 * axis that it faces most, and only between air and something as dense as a body. */
static bool find_crossing(const struct volume *filling, size_t voxel, int axis,
                          struct outline_point *point)
{
    const struct grid *grid = &filling->grid;
    const size_t stride = grid_index(grid, axis == 0, axis == 1, axis == 2);
    if (voxel + stride >= grid_voxel_count(grid))
        return false;
    const double here = filling->values[voxel] - 0.5;
    const double next = filling->values[voxel + stride] - 0.5;
    if ((here < 0) == (next < 0))
        return false;
    const double voxel_mm = grid->voxel_mm[0];
    grid_voxel_position(grid, voxel, point->mm);
    point->mm[axis] += voxel_mm * here / (here - next);
    for (int i = 0; i < 3; i++) {
        const double unit[3] = {i == 0, i == 1, i == 2};
        point->normal[i] = value_along(filling, point->mm, unit, -voxel_mm) -
                           value_along(filling, point->mm, unit, voxel_mm);
    }
    const double *normal = point->normal;
    return normalize3(point->normal) && fabs(normal[axis]) >= fabs(normal[(axis + 1) % 3]) &&
           fabs(normal[axis]) >= fabs(normal[(axis + 2) % 3]) &&
           value_along(filling, point->mm, normal, -1.2 * voxel_mm) > LEAST_FILLING_OF_BODY &&
           !(value_along(filling, point->mm, normal, 2.5 * voxel_mm) > MOST_FILLING_OF_AIR);
}

size_t map_outline_trace(const struct volume *filling, struct outline_point *points,
                         size_t capacity)
{
    uint32_t found = 0;
    for (size_t voxel = 0; voxel < grid_voxel_count(&filling->grid); voxel++)
        for (int axis = 0; axis < 3; axis++) {
            struct outline_point point = {0};
            if (!find_crossing(filling, voxel, axis, &point))
                continue;
            const size_t place = found < capacity ? found : pick_below(found + 1, found);
            if (place < capacity)
                points[place] = point;
            found++;
        }
    return MIN(found, capacity);
}

struct pivot map_outline_pivot(const struct outline_point *points, size_t count)
{
    struct pivot pivot = {0};
    double square_mm2 = 0;
    for (size_t i = 0; i < count; i++) {
        const double *mm = points[i].mm;
        square_mm2 += dot3(mm, mm) / (double)count;
        for (int axis = 0; axis < 3; axis++)
            pivot.center_mm[axis] += mm[axis] / (double)count;
    }
    pivot.radius_mm = sqrt(fmax(square_mm2 - dot3(pivot.center_mm, pivot.center_mm), 1));
    return pivot;
}
