#include "core/corrections/scatter/scatterer.h"

#include "core/base/memory.h"
#include "core/corrections/attenuation/attenuation.h"
#include "core/corrections/scatter/angles.h"
#include "core/geometry/rebin.h"

#include <stdlib.h>
#include <string.h>

/* A scatter point stands for a cube of BLOCK coarse voxels a side. */
enum {
    BLOCK = 3,
    OBJECT_POINTS = 800,
    HARDWARE_POINTS = 160,
    MOST_PER_WANTED = 3,
    MOST_COARSE_SIDE = 256
};
static const double LEAST_SCATTERING = 0.02; /* of the densest matter */
static const float REVISION_SHARE = 0.7f;
static const float FULL_PER_MM = 0.009f; /* fat */
static const float AIR_FILL = 0.01f;
/* A slice with this share of the best one's sensitivity shows its activity well enough. */
static const double WELL_SEEN = 0.15;
static const double SEEN = 0.02;
static const double SEEN_AT_FACE = 0.08;
static const double FAINT_END = 0.5; /* of the slice next to it */

/* Rebins to cubes, in whole blocks around the map. */
static bool coarsen(const struct volume *map, double side_mm, struct volume *coarse,
                    struct error *error)
{
    for (int axis = 0; axis < 3; axis++)
        side_mm = fmax(side_mm, map->grid.size[axis] * map->grid.voxel_mm[axis] / MOST_COARSE_SIDE);
    int size[3];
    double center_mm[3];
    for (int axis = 0; axis < 3; axis++) {
        const double extent_mm = map->grid.size[axis] * map->grid.voxel_mm[axis];
        size[axis] = BLOCK * (int)ceil(extent_mm / (BLOCK * side_mm));
        center_mm[axis] = grid_center_mm(&map->grid, axis);
    }
    free(coarse->values);
    const struct grid grid = grid_centered(size, (double[3]){side_mm, side_mm, side_mm}, center_mm);
    *coarse = rebin_copy(map, &grid, error);
    return coarse->values;
}

/* At the center of the matter in the block that starts at voxel `corner`. */
static struct scatter_point block_point(const struct volume *coarse, const int corner[3])
{
    double sum = 0;
    double moments[3] = {0};
    for (int i = 0; i < BLOCK * BLOCK * BLOCK; i++) {
        const int at[3] = {corner[0] + i % BLOCK, corner[1] + i / BLOCK % BLOCK,
                           corner[2] + i / (BLOCK * BLOCK)};
        const double mu = coarse->values[grid_index(&coarse->grid, at[0], at[1], at[2])];
        sum += mu;
        for (int axis = 0; axis < 3; axis++)
            moments[axis] += mu * at[axis];
    }
    struct scatter_point point = {.cross_section_mm2 =
                                      (float)(sum * grid_voxel_mm3(&coarse->grid))};
    for (int axis = 0; axis < 3 && sum > 0; axis++)
        point.position_mm[axis] = (float)grid_position_mm(&coarse->grid, axis, moments[axis] / sum);
    return point;
}

/* False if there are too many. */
static bool place_points(struct scatterer *scatterer, int most)
{
    const struct volume *coarse = &scatterer->coarse;
    const double least_mm2 = LEAST_SCATTERING * attenuation_densest_per_mm(coarse) * BLOCK * BLOCK *
                             BLOCK * grid_voxel_mm3(&coarse->grid);
    scatterer->point_count = 0;
    for (int z = 0; z < coarse->grid.size[2]; z += BLOCK)
        for (int y = 0; y < coarse->grid.size[1]; y += BLOCK)
            for (int x = 0; x < coarse->grid.size[0]; x += BLOCK) {
                const struct scatter_point point = block_point(coarse, (int[3]){x, y, z});
                if (point.cross_section_mm2 <= least_mm2)
                    continue;
                if (scatterer->point_count == most)
                    return false;
                scatterer->points[scatterer->point_count++] = point;
            }
    return true;
}

static bool choose_points(struct scatterer *scatterer, const struct volume *map, int wanted,
                          struct error *error)
{
    double sum = 0;
    for (size_t i = 0; i < grid_voxel_count(&map->grid); i++)
        sum += map->values[i];
    const double matter_mm3 = sum * grid_voxel_mm3(&map->grid) / attenuation_densest_per_mm(map);
    double side_mm = cbrt(matter_mm3 / wanted) / BLOCK;
    const int most = MOST_PER_WANTED * wanted;
    scatterer->points = memory_allocate(most, sizeof *scatterer->points, error);
    while (scatterer->points && coarsen(map, side_mm, &scatterer->coarse, error)) {
        if (place_points(scatterer, most))
            return true;
        side_mm = 1.15 * scatterer->coarse.grid.voxel_mm[0];
    }
    return false;
}

static bool fill_voxels(struct scatterer *scatterer, struct error *error)
{
    const struct volume *coarse = &scatterer->coarse;
    scatterer->voxels =
        memory_allocate(grid_voxel_count(&coarse->grid), sizeof *scatterer->voxels, error);
    if (!scatterer->voxels)
        return false;
    for (size_t i = 0; i < grid_voxel_count(&coarse->grid); i++)
        scatterer->voxels[i].mu_per_mm = coarse->values[i];
    return true;
}

bool scatterer_create(struct scatterer *scatterer, const struct volume *attenuation,
                      const struct scanner *scanner, struct error *error)
{
    *scatterer = (struct scatterer){0};
    angles_tabulate(scatterer->angles, scanner);
    return choose_points(scatterer, attenuation, OBJECT_POINTS, error) &&
           fill_voxels(scatterer, error);
}

bool scatterer_create_hardware(struct scatterer *hardware, const struct volume *attenuation,
                               struct error *error)
{
    *hardware = (struct scatterer){0};
    return choose_points(hardware, attenuation, HARDWARE_POINTS, error) &&
           fill_voxels(hardware, error);
}

bool scatterer_copy(struct scatterer *copy, const struct scatterer *scatterer, struct error *error)
{
    const size_t voxels = grid_voxel_count(&scatterer->coarse.grid);
    *copy = *scatterer;
    copy->coarse.values = memory_allocate(voxels, sizeof(float), error);
    copy->voxels = memory_allocate(voxels, sizeof *copy->voxels, error);
    copy->points = memory_allocate(scatterer->point_count, sizeof *copy->points, error);
    if (!copy->coarse.values || !copy->voxels || !copy->points)
        return false;
    memcpy(copy->voxels, scatterer->voxels, voxels * sizeof *copy->voxels);
    memcpy(copy->points, scatterer->points, scatterer->point_count * sizeof *copy->points);
    return true;
}

void scatterer_free(struct scatterer *scatterer)
{
    free(scatterer->coarse.values);
    free(scatterer->voxels);
    free(scatterer->points);
    *scatterer = (struct scatterer){0};
}

float scatterer_fill(float mu_per_mm)
{
    return AIR_FILL + (1 - AIR_FILL) * CLAMP(mu_per_mm / FULL_PER_MM, 0, 1);
}

struct volume scatterer_fill_on(const struct scatterer *scatterer, const struct grid *grid,
                                struct error *error)
{
    const size_t voxels = grid_voxel_count(&scatterer->coarse.grid);
    const struct volume own = {scatterer->coarse.grid,
                               memory_allocate(voxels, sizeof(float), error)};
    if (!own.values)
        return own;
    for (size_t i = 0; i < voxels; i++)
        own.values[i] = scatterer_fill(scatterer->voxels[i].mu_per_mm) - AIR_FILL;
    const struct volume fill = rebin_copy(&own, grid, error);
    for (size_t i = 0; fill.values && i < grid_voxel_count(grid); i++)
        fill.values[i] += AIR_FILL;
    free(own.values);
    return fill;
}

/* Returns the decays per mm^3 in each of the scatterer's voxels. */
static const float *rebin_activity(struct scatterer *scatterer, const struct volume *image,
                                   double factor)
{
    const struct volume *coarse = &scatterer->coarse;
    memset(coarse->values, 0, grid_voxel_count(&coarse->grid) * sizeof(float));
    rebin_add(image, factor / grid_voxel_mm3(&image->grid), coarse);
    return coarse->values;
}

void scatterer_set_activity(struct scatterer *scatterer, const struct volume *image, double factor)
{
    const float *decays = rebin_activity(scatterer, image, factor);
    for (size_t i = 0; i < grid_voxel_count(&scatterer->coarse.grid); i++)
        scatterer->voxels[i].decays_per_mm3 = decays[i];
}

void scatterer_revise_activity(struct scatterer *scatterer, const struct volume *per_fill,
                               double factor, bool is_first)
{
    const float share = is_first ? 1 : REVISION_SHARE;
    const float *decays = rebin_activity(scatterer, per_fill, factor);
    for (size_t i = 0; i < grid_voxel_count(&scatterer->coarse.grid); i++) {
        struct scatter_voxel *voxel = &scatterer->voxels[i];
        voxel->decays_per_mm3 = share * decays[i] * scatterer_fill(voxel->mu_per_mm) +
                                (1 - share) * voxel->decays_per_mm3;
    }
}

/* The faces of the slices that have more than `least`. */
static void find_slices(const struct grid *grid, const double *sums, double least,
                        double faces_mm[2])
{
    int first = 0;
    int last = grid->size[2] - 1;
    while (first < last && sums[first] <= least)
        first++;
    while (last > first && sums[last] <= least)
        last--;
    faces_mm[0] = grid_position_mm(grid, 2, first - 0.5);
    faces_mm[1] = grid_position_mm(grid, 2, last + 0.5);
}

struct axial_view axial_view_of(const struct volume *sensitivity, const struct grid *image)
{
    const struct grid *grid = &sensitivity->grid;
    const size_t area = (size_t)grid->size[0] * grid->size[1];
    double sums[GRID_MAX_SIDE] = {0};
    double best = 0;
#pragma omp parallel for reduction(max : best)
    for (int z = 0; z < grid->size[2]; z++) {
        for (size_t i = 0; i < area; i++)
            sums[z] += sensitivity->values[z * area + i];
        best = MAX(best, sums[z]);
    }
    struct axial_view view;
    find_slices(grid, sums, SEEN * best, view.field_mm);
    find_slices(grid, sums, WELL_SEEN * best, view.well_seen_mm);
    const int last = grid->size[2] - 1;
    view.is_cut_short[0] = 1.5 * sums[0] - 0.5 * sums[MIN(1, last)] > SEEN_AT_FACE * best;
    view.is_cut_short[1] = 1.5 * sums[last] - 0.5 * sums[MAX(last - 1, 0)] > SEEN_AT_FACE * best;
    /* The image's own end slices collect the activity beyond them. */
    view.well_seen_mm[0] = fmax(view.well_seen_mm[0], grid_position_mm(image, 2, 0.5));
    view.well_seen_mm[1] =
        fmin(view.well_seen_mm[1], grid_position_mm(image, 2, image->size[2] - 1.5));
    return view;
}

static double sum_slice(const struct volume *image, int z)
{
    const size_t area = (size_t)image->grid.size[0] * image->grid.size[1];
    double sum = 0;
    for (size_t i = 0; i < area; i++)
        sum += image->values[z * area + i];
    return sum;
}

struct axial_view axial_view_with(struct axial_view view, const struct volume *image)
{
    const int last = image->grid.size[2] - 1;
    for (int end = 0; end < 2 && last > 0; end++)
        if (view.is_cut_short[end] && sum_slice(image, end == 0 ? 0 : last) <
                                          FAINT_END * sum_slice(image, end == 0 ? 1 : last - 1))
            view.well_seen_mm[end] = view.field_mm[end];
    return view;
}

void scatterer_extend_activity(struct scatterer *scatterer, const struct axial_view *view)
{
    const struct grid *coarse = &scatterer->coarse.grid;
    const double face_mm = grid_position_mm(coarse, 2, -0.5);
    const double low = (view->well_seen_mm[0] - face_mm) / coarse->voxel_mm[2];
    const double high = (view->well_seen_mm[1] - face_mm) / coarse->voxel_mm[2];
    const int seen[2] = {(int)CLAMP(ceil(low), 0, coarse->size[2]),
                         (int)CLAMP(floor(high), 0, coarse->size[2]) - 1};
    const size_t area = (size_t)coarse->size[0] * coarse->size[1];
    for (int z = 0; z < coarse->size[2] && seen[0] <= seen[1]; z++) {
        const struct scatter_voxel *known = scatterer->voxels + CLAMP(z, seen[0], seen[1]) * area;
        struct scatter_voxel *slice = scatterer->voxels + z * area;
        for (size_t i = 0; slice != known && i < area; i++)
            if (known[i].mu_per_mm > 0)
                slice[i].decays_per_mm3 =
                    known[i].decays_per_mm3 * MIN(slice[i].mu_per_mm / known[i].mu_per_mm, 1);
    }
}
