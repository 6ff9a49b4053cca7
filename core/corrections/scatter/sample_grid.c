#include "core/corrections/scatter/sample_grid.h"

#include "core/geometry/rebin.h"

#include <stdlib.h>

enum { MOST_VOXELS = 1 << 19, LEAST_SIDE = 8 };
enum { COLUMNS_PER_SIDE = 2 }; /* of the tissue, in a voxel */

static struct grid coarsen(const struct grid *fine, double side_mm)
{
    side_mm =
        fmax(side_mm, cbrt(grid_voxel_mm3(fine) * (double)grid_voxel_count(fine) / MOST_VOXELS));
    int size[3];
    double voxel_mm[3];
    double center_mm[3];
    for (int axis = 0; axis < 3; axis++) {
        const double extent_mm = grid_extent_mm(fine, axis);
        size[axis] = (int)fmin(fmax(round(extent_mm / side_mm), LEAST_SIDE), fine->size[axis]);
        voxel_mm[axis] = extent_mm / size[axis];
        center_mm[axis] = grid_center_mm(fine, axis);
    }
    return grid_centered(size, voxel_mm, center_mm);
}

static struct grid split_columns(const struct grid *grid)
{
    struct grid split = *grid;
    for (int axis = 0; axis < 2; axis++) {
        split.size[axis] = MIN(COLUMNS_PER_SIDE * grid->size[axis], GRID_MAX_SIDE);
        split.voxel_mm[axis] = grid_extent_mm(grid, axis) / split.size[axis];
        split.origin_mm[axis] = grid_position_mm(grid, axis, -0.5) + split.voxel_mm[axis] / 2;
    }
    return split;
}

bool sample_grid_create(struct sample_grid *coarse, const struct grid *fine, double side_mm,
                        const struct volume *attenuation, struct error *error)
{
    coarse->grid = coarsen(fine, side_mm);
    const struct grid columns = split_columns(&coarse->grid);
    const size_t count = grid_voxel_count(&columns);
    coarse->tissue = rebin_copy(attenuation, &columns, error);
    float *shares = coarse->tissue.values;
    if (!shares)
        return false;
    for (size_t i = 0; i < count; i++)
        shares[i] = scatterer_fill(shares[i]);
    const struct volume means = rebin_copy(&coarse->tissue, &coarse->grid, error);
    const struct volume spread = means.values ? rebin_copy(&means, &columns, error) : means;
    for (size_t i = 0; spread.values && i < count; i++)
        shares[i] /= spread.values[i];
    free(means.values);
    free(spread.values);
    return spread.values;
}

/* Rebinning takes a fine slice as even. Toward the scanner's ends the sensitivity falls steeply, so
 * a slice that two coarse ones share gives the outer of them too much. */
static void follow_slopes(const struct volume *coarse, const struct grid *fine)
{
    const struct grid *grid = &coarse->grid;
    const size_t area = (size_t)grid->size[0] * grid->size[1];
    for (int z = 1; z < grid->size[2]; z++) {
        const double face = grid_index_at(fine, 2, grid_position_mm(grid, 2, z - 0.5)) + 0.5;
        const double part = face - floor(face);
        const float share =
            (float)(0.5 * part * (1 - part) * pow(fine->voxel_mm[2] / grid->voxel_mm[2], 2));
        float *below = coarse->values + (z - 1) * area;
        float *above = below + area;
        for (size_t i = 0; i < area; i++) {
            const float moved = CLAMP(share * (above[i] - below[i]), -above[i] / 2, below[i] / 2);
            below[i] -= moved;
            above[i] += moved;
        }
    }
}

struct volume sample_grid_sensitivity(const struct sample_grid *coarse, const struct volume *fine,
                                      struct axial_view *view, struct error *error)
{
    const struct grid *columns = &coarse->tissue.grid;
    const struct volume slices = rebin_columns(fine, columns, error);
    if (!slices.values)
        return slices;
    *view = axial_view_of(&slices, &coarse->grid);
    const struct volume parts = rebin_copy(&slices, columns, error);
    free(slices.values);
    if (!parts.values)
        return parts;
    for (size_t i = 0; i < grid_voxel_count(columns); i++)
        parts.values[i] *= coarse->tissue.values[i];
    const struct volume sensitivity = rebin_copy(&parts, &coarse->grid, error);
    free(parts.values);
    if (sensitivity.values)
        follow_slopes(&sensitivity, &fine->grid);
    return sensitivity;
}
