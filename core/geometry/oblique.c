#include "core/geometry/oblique.h"

/* Along one axis of a voxel. */
enum { MOST_SAMPLES = 4 };

/* Positions are rounded to this share of a voxel, so that the rounding of a file's header mixes
 * nothing into a grid that matches it, and equal values stay equal. */
static const double POSITION_STEP = 0x1p-8;

struct index_map index_map_of_grid(const struct grid *grid)
{
    struct index_map map = {0};
    for (int axis = 0; axis < 3; axis++) {
        map.rows[axis][axis] = 1 / grid->voxel_mm[axis];
        map.rows[axis][3] = grid_index_at(grid, axis, 0);
    }
    return map;
}

static double determinant(const struct index_map *map)
{
    double across[3];
    cross3(map->rows[1], map->rows[2], across);
    return dot3(map->rows[0], across);
}

struct position_map index_map_invert(const struct index_map *map)
{
    struct position_map inverse = {0};
    for (int own = 0; own < 3; own++) {
        double across[3];
        cross3(map->rows[(own + 1) % 3], map->rows[(own + 2) % 3], across);
        for (int axis = 0; axis < 3; axis++) {
            inverse.rows[axis][own] = across[axis] / determinant(map);
            inverse.rows[axis][3] -= inverse.rows[axis][own] * map->rows[own][3];
        }
    }
    return inverse;
}

double index_map_voxel_mm3(const struct index_map *map)
{
    return 1 / fabs(determinant(map));
}

bool index_map_match_axes(const struct index_map *map, int axes[3])
{
    axes[0] = axes[1] = axes[2] = -1;
    for (int own = 0; own < 3; own++)
        for (int axis = 0; axis < 3; axis++) {
            const double *row = map->rows[own];
            if (hypot(row[(axis + 1) % 3], row[(axis + 2) % 3]) <= MAX_TILT_RAD * fabs(row[axis]))
                axes[axis] = own;
        }
    return axes[0] >= 0 && axes[1] >= 0 && axes[2] >= 0;
}

struct weighted_sum {
    double values, weights;
};

/* Interpolates linearly, and adds nothing outside the image. */
static void add_sample(const struct volume *source, const struct index_map *map,
                       const double point_mm[3], struct weighted_sum *sum)
{
    int sides[3][2];
    double weights[3][2];
    for (int axis = 0; axis < 3; axis++) {
        const double exact = dot3(map->rows[axis], point_mm) + map->rows[axis][3];
        const int last = source->grid.size[axis] - 1;
        if (!(exact >= -0.5 && exact <= last + 0.5))
            return;
        const double index = (int)(CLAMP(exact, 0, last) / POSITION_STEP + 0.5) * POSITION_STEP;
        sides[axis][0] = (int)index;
        sides[axis][1] = MIN(sides[axis][0] + 1, last);
        weights[axis][1] = index - sides[axis][0];
        weights[axis][0] = 1 - weights[axis][1];
    }
    for (int corner = 0; corner < 8; corner++) {
        const int x = corner & 1;
        const int y = corner >> 1 & 1;
        const int z = corner >> 2;
        const float value =
            source->values[grid_index(&source->grid, sides[0][x], sides[1][y], sides[2][z])];
        const double weight = weights[0][x] * weights[1][y] * weights[2][z];
        if (isfinite(value)) {
            sum->values += weight * value;
            sum->weights += weight;
        }
    }
}

/* One sample reaches across two of the source's voxels. */
static int samples_along(const struct index_map *map, int axis, double side_mm)
{
    const double step[3] = {map->rows[0][axis], map->rows[1][axis], map->rows[2][axis]};
    const double crossed = side_mm * sqrt(dot3(step, step));
    return (int)CLAMP(ceil(crossed / 2 - POSITION_STEP), 1, MOST_SAMPLES);
}

static float voxel_mean(const struct volume *source, const struct index_map *map,
                        const struct grid *grid, const int voxel[3], const int counts[3])
{
    struct weighted_sum sum = {0, 0};
    int at[3];
    for (at[2] = 0; at[2] < counts[2]; at[2]++)
        for (at[1] = 0; at[1] < counts[1]; at[1]++)
            for (at[0] = 0; at[0] < counts[0]; at[0]++) {
                double point_mm[3];
                for (int axis = 0; axis < 3; axis++)
                    point_mm[axis] = grid_position_mm(
                        grid, axis, voxel[axis] + (at[axis] + 0.5) / counts[axis] - 0.5);
                add_sample(source, map, point_mm, &sum);
            }
    const int count = counts[0] * counts[1] * counts[2];
    return 2 * sum.weights >= count ? (float)(sum.values / sum.weights) : NAN;
}

void oblique_resample(const struct volume *source, const struct index_map *map,
                      const struct volume *result)
{
    const struct grid *grid = &result->grid;
    int counts[3];
    for (int axis = 0; axis < 3; axis++)
        counts[axis] = samples_along(map, axis, grid->voxel_mm[axis]);
#pragma omp parallel for collapse(2) schedule(dynamic, 16)
    for (int z = 0; z < grid->size[2]; z++)
        for (int y = 0; y < grid->size[1]; y++)
            for (int x = 0; x < grid->size[0]; x++)
                result->values[grid_index(grid, x, y, z)] =
                    voxel_mean(source, map, grid, (int[]){x, y, z}, counts);
}
