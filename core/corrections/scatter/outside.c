#include "core/corrections/scatter/outside.h"

#include "core/geometry/rebin.h"

#include <stdlib.h>
#include <string.h>

/* Scatter points must lie this far beyond the field for its outside to matter, in coarse voxels. */
static const double LEAST_OVERHANG = 1.5;
static const float LEAST_BODY_PER_MM = 0.002f; /* lung has more */
enum { PATCH_REACH = 3 };                      /* from its center, in coarse voxels */
/* The slab at the end and the one farther inside, as depths in the well seen slices. In a short
 * field they shrink. */
static const double SLAB_DEPTHS_MM[2][2] = {{0, 25}, {50, 90}};

static const double LEAST_FITTED_EXCESS = 0.15;
/* Of the two layers of sources beyond the field, over the detectors' distance from the axis.
 * Scatter from farther out must turn too far to pass the energy window. */
static const double SOURCE_DEPTHS[2] = {0.06, 0.2};

static bool is_beyond(const struct axial_view *view, int end, double z_mm, double margin_mm)
{
    return end == 0 ? z_mm < view->field_mm[0] - margin_mm : z_mm > view->field_mm[1] + margin_mm;
}

static bool has_matter_beyond(const struct scatterer *scatterer, const struct axial_view *view,
                              int end)
{
    const double margin_mm = LEAST_OVERHANG * scatterer->coarse.grid.voxel_mm[2];
    for (int i = 0; i < scatterer->point_count; i++)
        if (is_beyond(view, end, scatterer->points[i].position_mm[2], margin_mm))
            return true;
    return false;
}

/* It may have no slices. */
static struct volume part_beyond(const struct volume *volume, const struct axial_view *view,
                                 int end)
{
    const struct grid *grid = &volume->grid;
    struct volume part = *volume;
    part.grid.size[2] = 0;
    for (int z = 0; z < grid->size[2]; z++)
        part.grid.size[2] += is_beyond(view, end, grid_position_mm(grid, 2, z), 0);
    const int first = end == 0 ? 0 : grid->size[2] - part.grid.size[2];
    part.grid.origin_mm[2] = grid_position_mm(grid, 2, first);
    part.values += grid_index(grid, 0, 0, first);
    return part;
}

bool outside_gives_end(const struct volume *rebinned, const struct axial_view *view, int end)
{
    return rebinned->values && part_beyond(rebinned, view, end).grid.size[2] > 0;
}

static void replace_activity(struct scatterer *scatterer, const struct volume *part, double factor)
{
    const struct volume *coarse = &scatterer->coarse;
    const struct grid *grid = &coarse->grid;
    memset(coarse->values, 0, grid_voxel_count(grid) * sizeof(float));
    rebin_add(part, factor, coarse);
    const size_t area = (size_t)grid->size[0] * grid->size[1];
    for (int z = 0; z < grid->size[2]; z++) {
        const double covered_mm =
            fmin(grid_position_mm(grid, 2, z + 0.5),
                 grid_position_mm(&part->grid, 2, part->grid.size[2] - 0.5)) -
            fmax(grid_position_mm(grid, 2, z - 0.5), grid_position_mm(&part->grid, 2, -0.5));
        const float kept = (float)CLAMP(1 - covered_mm / grid->voxel_mm[2], 0, 1);
        for (size_t i = z * area; i < (z + 1) * area; i++)
            scatterer->voxels[i].decays_per_mm3 =
                kept * scatterer->voxels[i].decays_per_mm3 + MAX(coarse->values[i], 0);
    }
}

enum outside_use outside_apply(const struct volume *rebinned, double factor,
                               const struct axial_view *view, struct scatterer *scatterer)
{
    enum outside_use use = OUTSIDE_ALL_IN_FIELD;
    for (int end = 0; end < 2; end++) {
        const struct volume part = part_beyond(rebinned, view, end);
        if (part.grid.size[2] == 0)
            continue;
        replace_activity(scatterer, &part, factor);
        if (use != OUTSIDE_USED)
            use = has_matter_beyond(scatterer, view, end) ? OUTSIDE_USED : OUTSIDE_WITHOUT_MATTER;
    }
    return use;
}

/* One slice, on the scatterer's columns. */
static struct grid slab_grid(const struct scatterer *scatterer, const struct axial_view *view,
                             int end, const double depths_mm[2])
{
    const double half_mm = (view->well_seen_mm[1] - view->well_seen_mm[0]) / 2;
    const double scale = fmin(half_mm / SLAB_DEPTHS_MM[1][1], 1);
    struct grid grid = scatterer->coarse.grid;
    grid.size[2] = 1;
    grid.voxel_mm[2] = scale * (depths_mm[1] - depths_mm[0]);
    grid.origin_mm[2] =
        view->well_seen_mm[end] + (end == 0 ? scale : -scale) * (depths_mm[0] + depths_mm[1]) / 2;
    return grid;
}

static double sum_patch(const struct volume *slab, int x, int y)
{
    const int *size = slab->grid.size;
    double sum = 0;
    for (int j = MAX(y - PATCH_REACH, 0); j <= MIN(y + PATCH_REACH, size[1] - 1); j++)
        for (int i = MAX(x - PATCH_REACH, 0); i <= MIN(x + PATCH_REACH, size[0] - 1); i++)
            sum += slab->values[j * size[0] + i];
    return sum;
}

/* The mean of a slab over the columns where `matter` has any. */
static double body_level(const struct volume *slab, const struct scatter_voxel *matter)
{
    double sum = 0;
    double mu = 0;
    float densest = 0;
    for (size_t i = 0; i < grid_voxel_count(&slab->grid); i++) {
        sum += slab->values[i];
        mu += matter[i].mu_per_mm;
        densest = MAX(densest, matter[i].mu_per_mm);
    }
    return mu > 0 ? sum * densest / mu : 0;
}

/* On the scatterer's columns. */
struct slabs {
    struct volume near, inner, events;
    const struct scatter_voxel *matter; /* the slice at the field's end */
    double least_inner;                 /* of a patch's sum */
};

static double excess_at(const struct slabs *slabs, int x, int y)
{
    if (slabs->matter[y * slabs->near.grid.size[0] + x].mu_per_mm < LEAST_BODY_PER_MM)
        return 0;
    return sum_patch(&slabs->near, x, y) /
               fmax(sum_patch(&slabs->inner, x, y), slabs->least_inner) -
           1;
}

/* Noise decides where a broad patch peaks, so it is placed by all that is over half as high nearby.
 */
static struct end_patch patch_around(const struct slabs *slabs, int x, int y)
{
    const struct grid *grid = &slabs->near.grid;
    const int reach = 3 * PATCH_REACH;
    const double peak = excess_at(slabs, x, y);
    double sum = 0;
    double moments[2] = {0};
    for (int j = MAX(y - reach, 0); j <= MIN(y + reach, grid->size[1] - 1); j++)
        for (int i = MAX(x - reach, 0); i <= MIN(x + reach, grid->size[0] - 1); i++) {
            const double weight = fmax(excess_at(slabs, i, j) - peak / 2, 0);
            sum += weight;
            moments[0] += weight * i;
            moments[1] += weight * j;
        }
    return (struct end_patch){peak,
                              {grid_position_mm(grid, 0, moments[0] / sum),
                               grid_position_mm(grid, 1, moments[1] / sum), grid->origin_mm[2]}};
}

static struct end_patch strongest_patch(struct slabs *slabs, double least_significance)
{
    const int *size = slabs->near.grid.size;
    slabs->least_inner = body_level(&slabs->inner, slabs->matter) * pow(2 * PATCH_REACH + 1, 2);
    double most = 0;
    int best = 0;
    for (int i = 0; slabs->least_inner > 0 && i < size[0] * size[1]; i++) {
        const int x = i % size[0];
        const int y = i / size[0];
        const double excess = excess_at(slabs, x, y);
        if (excess > most &&
            excess / (1 + excess) * sqrt(sum_patch(&slabs->events, x, y)) > least_significance) {
            most = excess;
            best = i;
        }
    }
    return most > 0 ? patch_around(slabs, best % size[0], best / size[0]) : (struct end_patch){0};
}

bool outside_find_patch(const struct scatterer *scatterer, const struct volume *image,
                        float *sensitivity, struct patch_test test, const struct axial_view *view,
                        int end, struct end_patch *patch, struct error *error)
{
    *patch = (struct end_patch){0};
    const struct grid *coarse = &scatterer->coarse.grid;
    const double slice =
        floor((view->field_mm[end] - grid_position_mm(coarse, 2, -0.5)) / coarse->voxel_mm[2]);
    if (slice < 0 || slice >= coarse->size[2] || view->well_seen_mm[1] <= view->well_seen_mm[0])
        return true;
    const struct grid near_grid = slab_grid(scatterer, view, end, SLAB_DEPTHS_MM[0]);
    const struct grid inner_grid = slab_grid(scatterer, view, end, SLAB_DEPTHS_MM[1]);
    const struct volume near = rebin_copy(image, &near_grid, error);
    const struct volume inner = rebin_copy(image, &inner_grid, error);
    const struct volume events =
        rebin_copy(&(struct volume){image->grid, sensitivity}, &near_grid, error);
    const bool done = near.values && inner.values && events.values;
    const float voxels = (float)(grid_voxel_mm3(&near_grid) / grid_voxel_mm3(&image->grid));
    for (size_t i = 0; done && i < grid_voxel_count(&near_grid); i++)
        events.values[i] *= near.values[i] * voxels * (float)test.rows_per_event;
    if (done)
        *patch = strongest_patch(
            &(struct slabs){.near = near,
                            .inner = inner,
                            .events = events,
                            .matter = scatterer->voxels + grid_index(coarse, 0, 0, (int)slice)},
            test.least_significance);
    free(near.values);
    free(inner.values);
    free(events.values);
    return done;
}

bool outside_may_hide_organ(const struct scatterer *scatterer, const struct axial_view *view,
                            int end, const struct end_patch *patch)
{
    return patch->excess >= LEAST_FITTED_EXCESS && !view->is_cut_short[end] &&
           has_matter_beyond(scatterer, view, end);
}

static double mean_radius_mm(const struct detector_cells *cells)
{
    double sum_mm = 0;
    for (int cell = 0; cell < cells->count; cell++)
        sum_mm += hypotf(cells->list[cell].position_mm[0], cells->list[cell].position_mm[1]);
    return sum_mm / cells->count;
}

/* A layer is one source behind the patch, and a ring around it. */
void outside_place_sources(struct scatterer *scatterer, const struct detector_cells *cells,
                           const struct axial_view *view, int end, const struct end_patch *patch)
{
    enum { LAYER = END_SOURCES / 2 };
    const double voxel_mm = scatterer->coarse.grid.voxel_mm[0];
    const double bore_mm = mean_radius_mm(cells);
    for (int i = 0; i < END_SOURCES; i++) {
        const int layer = i / LAYER;
        const double radius_mm = i % LAYER == 0 ? 0 : PATCH_REACH * voxel_mm;
        const double angle = M_PI * (2 * (i % LAYER) + layer) / (LAYER - 1);
        const double depth_mm = SOURCE_DEPTHS[layer] * bore_mm;
        scatterer->sources[end][i] = (struct point_source){
            .position_mm = {(float)(patch->center_mm[0] + radius_mm * cos(angle)),
                            (float)(patch->center_mm[1] + radius_mm * sin(angle)),
                            (float)(view->field_mm[end] + (end == 0 ? -depth_mm : depth_mm))}};
    }
}

bool outside_has_sources(const struct scatterer *scatterer, int end)
{
    const struct point_source *sources = scatterer->sources[end];
    return sources[0].position_mm[2] != sources[END_SOURCES - 1].position_mm[2];
}

struct point_source outside_join_sources(const struct point_source sources[END_SOURCES])
{
    struct point_source all = {0};
    for (int i = 0; i < END_SOURCES; i++)
        all.decays += sources[i].decays;
    for (int i = 0; all.decays > 0 && i < END_SOURCES; i++)
        for (int axis = 0; axis < 3; axis++)
            all.position_mm[axis] += sources[i].decays / all.decays * sources[i].position_mm[axis];
    return all;
}
