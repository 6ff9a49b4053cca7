/* An image's values away from its voxel centers. */
#ifndef PETREL_CORE_ANALYSIS_RESAMPLE_H
#define PETREL_CORE_ANALYSIS_RESAMPLE_H

#include "core/error.h"
#include "core/grid.h"

static inline double grid_extent_mm(const struct grid *grid, int axis)
{
    return grid->size[axis] * grid->voxel_mm[axis];
}

/* The fractional index of a position: the inverse of grid_position_mm. */
static inline double grid_index_at(const struct grid *grid, int axis, double position_mm)
{
    return (position_mm - grid->origin_mm[axis]) / grid->voxel_mm[axis];
}

/* The index of the nearest voxel that the grid has. */
static inline int grid_nearest(const struct grid *grid, int axis, double position_mm)
{
    return (int)CLAMP(round(grid_index_at(grid, axis, position_mm)), 0, grid->size[axis] - 1);
}

static inline bool grid_holds(const struct grid *grid, const double point_mm[3])
{
    for (int axis = 0; axis < 3; axis++)
        if (fabs(point_mm[axis] - grid_center_mm(grid, axis)) > 0.5 * grid_extent_mm(grid, axis))
            return false;
    return true;
}

static inline void grid_voxel_position(const struct grid *grid, size_t index, double position_mm[3])
{
    for (int axis = 0; axis < 3; axis++) {
        position_mm[axis] = grid_position_mm(grid, axis, (double)(index % grid->size[axis]));
        index /= grid->size[axis];
    }
}

/* Allocates `result->values` on `result->grid`. Each is the mean of `source` in a box of
 * `window_mm` about the voxel's center, over the part that `source` covers; 0 if there is none.
 * A window of one source voxel interpolates linearly. */
bool resample_mean(const struct volume *source, const double window_mm[3], struct volume *result,
                   struct error *error);

/* Interpolates linearly; NAN outside the grid. */
double resample_at(const struct volume *volume, const double point_mm[3]);

#endif
