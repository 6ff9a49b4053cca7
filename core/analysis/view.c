#include "core/analysis/view.h"

#include "core/base/memory.h"
#include "core/geometry/resample.h"

#include <stdio.h>
#include <stdlib.h>

enum { FOCUS_CELLS = 32 }; /* along the image's longest side */

bool view_extract(const struct volume *image, const struct view *view, struct volume *plane,
                  struct error *error)
{
    const struct grid *grid = &image->grid;
    const int right = view_right_axis(view);
    const int up = view_up_axis(view);
    plane->grid = (struct grid){{grid->size[right], grid->size[up], 1},
                                {grid->voxel_mm[right], grid->voxel_mm[up], 1},
                                {grid->origin_mm[right], grid->origin_mm[up], 0}};
    plane->values = memory_allocate(grid_voxel_count(&plane->grid), sizeof(float), error);
    if (!plane->values)
        return false;

    const int first = view->is_projection ? 0 : grid_nearest(grid, view->axis, view->position_mm);
    const int last = view->is_projection ? grid->size[view->axis] - 1 : first;
    int at[3];
    for (at[view->axis] = first; at[view->axis] <= last; at[view->axis]++)
        for (at[up] = 0; at[up] < grid->size[up]; at[up]++)
            for (at[right] = 0; at[right] < grid->size[right]; at[right]++) {
                const float value = image->values[grid_index(grid, at[0], at[1], at[2])];
                float *pixel = &plane->values[grid_index(&plane->grid, at[right], at[up], 0)];
                *pixel = at[view->axis] == first ? value : MAX(*pixel, value);
            }
    return true;
}

struct view_caption view_caption(const struct grid *grid, const struct view *view)
{
    static const char *const names[] = {"Sagittal", "Coronal", "Transaxial"};
    const int axis = view->axis;
    const double position_mm =
        grid_position_mm(grid, axis, grid_nearest(grid, axis, view->position_mm));
    struct view_caption caption;
    if (view->is_projection)
        snprintf(caption.text, sizeof caption.text, "Maximum along %c", "xyz"[axis]);
    else /* adding zero turns -0 into 0 */
        snprintf(caption.text, sizeof caption.text, "%s, %c = %.1f mm", names[axis], "xyz"[axis],
                 round(10 * position_mm) / 10 + 0.0);
    return caption;
}

/* The hottest cell, with a handicap that grows toward the faces of the image: they are its noisiest
 * part, and in an even object the middle should win. */
static void find_hottest_cell(const struct volume *cells, double focus_mm[3])
{
    const struct grid *grid = &cells->grid;
    double best = 0;
    for (size_t i = 0; i < grid_voxel_count(grid); i++) {
        double position_mm[3];
        grid_voxel_position(grid, i, position_mm);
        double merit = cells->values[i];
        for (int axis = 0; axis < 3; axis++) {
            const double offset =
                (position_mm[axis] - grid_center_mm(grid, axis)) / grid_extent_mm(grid, axis);
            merit *= 1 - offset * offset;
        }
        if (merit > best) {
            best = merit;
            grid_voxel_position(grid, i, focus_mm);
        }
    }
}

/* Moves the focus to the centroid of the squared values around it. */
static void shift_to_centroid(const struct volume *image, double reach_mm, double focus_mm[3])
{
    const struct grid *grid = &image->grid;
    int first[3];
    int last[3];
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = grid_nearest(grid, axis, focus_mm[axis] - reach_mm);
        last[axis] = grid_nearest(grid, axis, focus_mm[axis] + reach_mm);
    }
    double total = 0;
    double moments[3] = {0};
    int at[3];
    for (at[2] = first[2]; at[2] <= last[2]; at[2]++)
        for (at[1] = first[1]; at[1] <= last[1]; at[1]++)
            for (at[0] = first[0]; at[0] <= last[0]; at[0]++) {
                const double value = image->values[grid_index(grid, at[0], at[1], at[2])];
                total += value * value;
                for (int axis = 0; axis < 3; axis++)
                    moments[axis] += value * value * at[axis];
            }
    for (int axis = 0; axis < 3 && total > 0; axis++)
        focus_mm[axis] = grid_position_mm(grid, axis, moments[axis] / total);
}

bool view_find_focus(const struct volume *image, double focus_mm[3], struct error *error)
{
    const struct grid *grid = &image->grid;
    double cell_mm = 0;
    for (int axis = 0; axis < 3; axis++) {
        cell_mm = MAX(cell_mm, grid_extent_mm(grid, axis) / FOCUS_CELLS);
        focus_mm[axis] = grid_center_mm(grid, axis);
    }
    int size[3];
    for (int axis = 0; axis < 3; axis++)
        size[axis] = (int)ceil(grid_extent_mm(grid, axis) / cell_mm);

    struct volume cells = {grid_centered(size, (double[]){cell_mm, cell_mm, cell_mm}, focus_mm),
                           NULL};
    if (!resample_mean(image, (double[]){2 * cell_mm, 2 * cell_mm, 2 * cell_mm}, &cells, error))
        return false;
    find_hottest_cell(&cells, focus_mm);
    free(cells.values);
    for (int step = 0; step < 3; step++)
        shift_to_centroid(image, 2 * cell_mm, focus_mm);
    return true;
}

bool view_find_top(const struct volume *image, double z_mm, double *top, struct error *error)
{
    const struct grid *grid = &image->grid;
    struct volume smooth = {.grid = *grid};
    smooth.grid.size[2] = 1;
    smooth.grid.origin_mm[2] = grid_position_mm(grid, 2, grid_nearest(grid, 2, z_mm));
    const double window_mm[3] = {3 * grid->voxel_mm[0], 3 * grid->voxel_mm[1], grid->voxel_mm[2]};
    if (!resample_mean(image, window_mm, &smooth, error))
        return false;
    double highest = 0;
    for (size_t i = 0; i < grid_voxel_count(&smooth.grid); i++)
        highest = MAX(highest, smooth.values[i]);
    free(smooth.values);
    *top = highest > 0 && isfinite(highest) ? highest : 1;
    return true;
}
