/* The voxel grid, and an image on it. Triples are in x, y, z order; x varies fastest in memory. */
#ifndef PETREL_CORE_GEOMETRY_GRID_H
#define PETREL_CORE_GEOMETRY_GRID_H

#include "core/base/maths.h"

/* Past this, a float no longer places a line to a thousandth of a voxel. */
enum { GRID_MAX_SIDE = 4096 };

struct grid {
    int size[3];
    double voxel_mm[3];
    double origin_mm[3]; /* the center of the first voxel */
};

struct volume {
    struct grid grid;
    float *values; /* [z][y][x] */
};

static inline struct grid grid_centered(const int size[3], const double voxel_mm[3],
                                        const double center_mm[3])
{
    struct grid grid;
    for (int axis = 0; axis < 3; axis++) {
        grid.size[axis] = size[axis];
        grid.voxel_mm[axis] = voxel_mm[axis];
        grid.origin_mm[axis] = center_mm[axis] - 0.5 * (size[axis] - 1) * voxel_mm[axis];
    }
    return grid;
}

static inline size_t grid_voxel_count(const struct grid *grid)
{
    return (size_t)grid->size[0] * grid->size[1] * grid->size[2];
}

static inline double grid_voxel_mm3(const struct grid *grid)
{
    return grid->voxel_mm[0] * grid->voxel_mm[1] * grid->voxel_mm[2];
}

static inline size_t grid_index(const struct grid *grid, int x, int y, int z)
{
    return ((size_t)z * grid->size[1] + y) * grid->size[0] + x;
}

/* The position of a voxel's center along one axis; `index` may be fractional. */
static inline double grid_position_mm(const struct grid *grid, int axis, double index)
{
    return grid->origin_mm[axis] + index * grid->voxel_mm[axis];
}

static inline double grid_center_mm(const struct grid *grid, int axis)
{
    return grid_position_mm(grid, axis, 0.5 * (grid->size[axis] - 1));
}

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

static inline bool grid_holds_point(const struct grid *grid, const double point_mm[3])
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

#endif
