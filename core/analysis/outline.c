#include "core/analysis/outline.h"

#include "core/analysis/region.h"
#include "core/base/memory.h"
#include "core/base/sorting.h"
#include "core/geometry/resample.h"

#include <stdlib.h>
#include <string.h>

enum { CELLS_PER_RADIUS = 8 };

/* Caps the cells at the level that the brightest `volume_mm3` of them exceed, so that hot inserts,
 * noisy end slices and sources beside the phantom weigh no more than its body. */
static bool cap_cells(struct volume *cells, double volume_mm3, float *cap, struct error *error)
{
    const size_t count = grid_voxel_count(&cells->grid);
    float *sorted = memory_allocate(count, sizeof *sorted, error);
    if (!sorted)
        return false;
    memcpy(sorted, cells->values, count * sizeof *sorted);
    sort_floats(sorted, count);
    *cap = sorted[count - 1 - (size_t)MIN(volume_mm3 / grid_voxel_mm3(&cells->grid), count / 2.0)];
    free(sorted);
    for (size_t i = 0; i < count; i++)
        cells->values[i] = MIN(cells->values[i], *cap);
    return true;
}

/* Of the cells above `level`; the grid's center if there are none. */
static void find_centroid(const struct volume *cells, float level, double centroid_mm[3])
{
    double count = 0;
    double sums_mm[3] = {0};
    for (size_t i = 0; i < grid_voxel_count(&cells->grid); i++) {
        if (cells->values[i] <= level)
            continue;
        double position_mm[3];
        grid_voxel_position(&cells->grid, i, position_mm);
        for (int axis = 0; axis < 3; axis++)
            sums_mm[axis] += position_mm[axis];
        count++;
    }
    for (int axis = 0; axis < 3; axis++)
        centroid_mm[axis] = count > 0 ? sums_mm[axis] / count : grid_center_mm(&cells->grid, axis);
}

/* Allocates `flat->values`: the capped image, averaged along z. */
static bool make_silhouette(const struct volume *image, const struct bounds *bounds, double cell_mm,
                            struct volume *flat, double centroid_mm[3], struct error *error)
{
    const struct grid *grid = &image->grid;
    struct volume cells = {0};
    double sides_mm[3];
    double box_mm3 = 1; /* of the phantom's bounds, as far as they fit the image */
    for (int axis = 0; axis < 3; axis++) {
        const double extent_mm = grid_extent_mm(grid, axis);
        cells.grid.size[axis] = (int)ceil(extent_mm / MAX(cell_mm, grid->voxel_mm[axis]));
        cells.grid.voxel_mm[axis] = sides_mm[axis] = extent_mm / cells.grid.size[axis];
        cells.grid.origin_mm[axis] = grid_position_mm(grid, axis, -0.5) + 0.5 * sides_mm[axis];
        box_mm3 *= MIN(bounds_size_mm(bounds, axis), extent_mm);
    }

    const struct region whole = {{0, 0, grid_center_mm(grid, 2)}, 0, grid_extent_mm(grid, 2)};
    float cap = 0;
    const bool ok = resample_mean(image, sides_mm, &cells, error) &&
                    cap_cells(&cells, 0.2 * box_mm3, &cap, error) &&
                    region_flatten(&whole, &cells, flat, error);
    if (ok)
        find_centroid(&cells, 0.5F * cap, centroid_mm);
    free(cells.values);
    return ok;
}

static struct feature section_at(const struct bounds *bounds, double z_mm)
{
    const double radius_mm = fmax(bounds_reach_mm(bounds, 0), bounds_reach_mm(bounds, 1));
    const double cell_mm = radius_mm / CELLS_PER_RADIUS;
    return (struct feature){.outer_radius_mm = 1.25 * radius_mm,
                            .z_mm = z_mm,
                            .length_mm = 0.1 * cell_mm,
                            .cell_mm = cell_mm};
}

bool outline_find(const struct volume *image, const struct phantom *phantom, double z_mm,
                  bool may_rotate, struct match *match, struct error *error)
{
    const struct bounds bounds = phantom_bounds(phantom, PHANTOM_ACTIVITY);
    const struct feature section = section_at(&bounds, z_mm);
    const struct freedom freedom = {.across_mm = 0.5 * CELLS_PER_RADIUS * section.cell_mm,
                                    .rotation_deg = may_rotate ? 180 : 0};

    struct volume flat = {0};
    *match = (struct match){0};
    double *shift_mm = match->placement.shift_mm;
    if (!make_silhouette(image, &bounds, 0.5 * section.cell_mm, &flat, shift_mm, error))
        return false;
    for (int axis = 0; axis < 2; axis++)
        shift_mm[axis] -= 0.5 * (bounds.low_mm[axis] + bounds.high_mm[axis]);
    shift_mm[2] -= z_mm;
    const bool ok = search_feature(&flat, phantom, &section, &freedom, match, error);
    free(flat.values);
    return ok;
}

bool outline_compare(const struct volume *image, const struct phantom *phantom, double z_mm,
                     struct match *match, struct error *error)
{
    const struct bounds bounds = phantom_bounds(phantom, PHANTOM_ACTIVITY);
    const struct feature section = section_at(&bounds, z_mm);
    struct volume flat = {0};
    if (!make_silhouette(image, &bounds, 0.5 * section.cell_mm, &flat, (double[3]){0}, error))
        return false;
    match->placement.reversed = false;
    match->placement.shift_mm[2] = grid_center_mm(&flat.grid, 2) - section.z_mm;
    const bool ok = search_feature(&flat, phantom, &section, &(struct freedom){0}, match, error);
    free(flat.values);
    return ok;
}
