#include "core/corrections/scatterer.h"

#include "core/compton.h"
#include "core/memory.h"
#include "core/rebin.h"

#include <stdlib.h>
#include <string.h>

/* A scatter point stands for a cube of BLOCK coarse voxels a side. */
enum { BLOCK = 3, WANTED_POINTS = 800, MOST_POINTS = 2400, MOST_COARSE_SIDE = 256 };
/* Shares of the densest matter, or of water if that is less dense. */
static const double LEAST_SCATTERING = 0.02;
static const double LEAST_IN_BODY = 0.4;
static const double WATER_PER_MM = 0.0096;
static const double NEGLIGIBLE_ACCEPTANCE = 2e-3;

static double densest_per_mm(const struct volume *volume)
{
    float densest = 0;
    for (size_t i = 0; i < grid_voxel_count(&volume->grid); i++)
        densest = MAX(densest, volume->values[i]);
    return MIN(densest, WATER_PER_MM);
}

/* Rebins to cubes, in whole blocks around the map, with `border` more on every side. */
static bool coarsen(const struct volume *map, double side_mm, int border, struct volume *coarse,
                    struct error *error)
{
    for (int axis = 0; axis < 3; axis++)
        side_mm = fmax(side_mm, map->grid.size[axis] * map->grid.voxel_mm[axis] / MOST_COARSE_SIDE);
    int size[3];
    double center_mm[3];
    for (int axis = 0; axis < 3; axis++) {
        const double extent_mm = map->grid.size[axis] * map->grid.voxel_mm[axis];
        size[axis] = BLOCK * (int)ceil(extent_mm / (BLOCK * side_mm)) + 2 * border;
        center_mm[axis] = grid_center_mm(&map->grid, axis);
    }
    free(coarse->values);
    coarse->grid = grid_centered(size, (double[3]){side_mm, side_mm, side_mm}, center_mm);
    coarse->values = memory_allocate(grid_voxel_count(&coarse->grid), sizeof(float), error);
    if (coarse->values)
        rebin_add(map, 1, coarse);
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
static bool place_points(struct scatterer *scatterer)
{
    const struct volume *coarse = &scatterer->coarse;
    const double least_mm2 = LEAST_SCATTERING * densest_per_mm(coarse) * BLOCK * BLOCK * BLOCK *
                             grid_voxel_mm3(&coarse->grid);
    scatterer->point_count = 0;
    for (int z = 0; z < coarse->grid.size[2]; z += BLOCK)
        for (int y = 0; y < coarse->grid.size[1]; y += BLOCK)
            for (int x = 0; x < coarse->grid.size[0]; x += BLOCK) {
                const struct scatter_point point = block_point(coarse, (int[3]){x, y, z});
                if (point.cross_section_mm2 <= least_mm2)
                    continue;
                if (scatterer->point_count == MOST_POINTS)
                    return false;
                scatterer->points[scatterer->point_count++] = point;
            }
    return true;
}

static bool choose_points(struct scatterer *scatterer, const struct volume *map,
                          struct error *error)
{
    double sum = 0;
    for (size_t i = 0; i < grid_voxel_count(&map->grid); i++)
        sum += map->values[i];
    const double matter_mm3 = sum * grid_voxel_mm3(&map->grid) / densest_per_mm(map);
    double side_mm = cbrt(matter_mm3 / WANTED_POINTS) / BLOCK;
    scatterer->points = memory_allocate(MOST_POINTS, sizeof *scatterer->points, error);
    while (scatterer->points && coarsen(map, side_mm, 0, &scatterer->coarse, error)) {
        if (place_points(scatterer))
            return true;
        side_mm = 1.15 * scatterer->coarse.grid.voxel_mm[0];
    }
    return false;
}

static bool draw_outline(struct scatterer *scatterer, const struct volume *map, double margin_mm,
                         struct error *error)
{
    struct volume body = {0};
    if (!coarsen(map, margin_mm, 1, &body, error))
        return false;
    const size_t voxels = grid_voxel_count(&body.grid);
    const struct volume outline = {body.grid, memory_allocate(voxels, sizeof(float), error)};
    const double least = LEAST_IN_BODY * densest_per_mm(&body);
    const int *size = body.grid.size;
    const ptrdiff_t steps[3] = {1, size[0], (ptrdiff_t)size[0] * size[1]};
    for (ptrdiff_t i = steps[2]; outline.values && i < (ptrdiff_t)voxels - steps[2]; i++)
        for (int axis = 0; axis < 3 && body.values[i] > least; axis++)
            outline.values[i - steps[axis]] = outline.values[i] = outline.values[i + steps[axis]] =
                1;
    const bool drawn = outline.values && field_create(&scatterer->outline, &outline, error);
    free(body.values);
    free(outline.values);
    return drawn;
}

/* The chance that a photon's measured energy falls in the window. */
static double acceptance(const struct scanner *scanner, double energy_kev)
{
    const double *stated_kev = scanner->energy_window_kev;
    const double low_kev = stated_kev[1] > 0 ? stated_kev[0] : USUAL_WINDOW_LOW_KEV;
    const double high_kev = stated_kev[1] > 0 ? stated_kev[1] : USUAL_WINDOW_HIGH_KEV;
    const double fwhm_kev =
        0.01 * scanner->energy_fwhm_percent * sqrt(ANNIHILATION_KEV * energy_kev);
    const double width_kev = M_SQRT2 * fmax(fwhm_kev / FWHM_PER_SIGMA, 1);
    return 0.5 *
           (erf((high_kev - energy_kev) / width_kev) - erf((low_kev - energy_kev) / width_kev));
}

static void tabulate_angles(struct scatter_angle *angles, const struct scanner *scanner)
{
    const double unscattered = acceptance(scanner, ANNIHILATION_KEV);
    for (int i = 0; i < SCATTER_ANGLES; i++) {
        const double cosine = (i + 0.5) * 2 / SCATTER_ANGLES - 1;
        const double energy_kev = compton_scattered_kev(ANNIHILATION_KEV, cosine);
        const double accepted =
            acceptance(scanner, energy_kev) / fmax(unscattered, NEGLIGIBLE_ACCEPTANCE);
        if (accepted > NEGLIGIBLE_ACCEPTANCE)
            angles[i] = (struct scatter_angle){
                (float)(accepted * compton_density_at_511(cosine) / (2 * M_PI)),
                (float)compton_relative_cross_section(energy_kev)};
    }
}

bool scatterer_create(struct scatterer *scatterer, const struct volume *attenuation,
                      const struct detector_cells *cells, struct error *error)
{
    *scatterer = (struct scatterer){0};
    tabulate_angles(scatterer->angles, cells->scanner);
    if (!choose_points(scatterer, attenuation, error))
        return false;
    const struct volume *coarse = &scatterer->coarse;
    scatterer->voxels =
        memory_allocate(grid_voxel_count(&coarse->grid), sizeof *scatterer->voxels, error);
    if (!scatterer->voxels)
        return false;
    for (size_t i = 0; i < grid_voxel_count(&coarse->grid); i++)
        scatterer->voxels[i].mu_per_mm = coarse->values[i];

    const double cell_mm = sqrt(cells->area_mm2 / cells->count);
    return draw_outline(scatterer, attenuation, fmax(1.5 * cell_mm, coarse->grid.voxel_mm[0]),
                        error);
}

void scatterer_free(struct scatterer *scatterer)
{
    free(scatterer->coarse.values);
    free(scatterer->voxels);
    free(scatterer->points);
    field_free(&scatterer->outline);
    *scatterer = (struct scatterer){0};
}

void scatterer_set_activity(struct scatterer *scatterer, const struct volume *image, double factor)
{
    const struct volume *coarse = &scatterer->coarse;
    const size_t voxels = grid_voxel_count(&coarse->grid);
    memset(coarse->values, 0, voxels * sizeof(float));
    rebin_add(image, factor / grid_voxel_mm3(&image->grid), coarse);
    for (size_t i = 0; i < voxels; i++)
        scatterer->voxels[i].decays_per_mm3 = coarse->values[i];
}

void scatterer_tail_weights(const struct scatterer *scatterer, const struct line_block *lines,
                            size_t count, float *weights)
{
    cpu_integrate_lines(&scatterer->outline, lines, count, weights);
    const float ramp_mm = scatterer->outline.projector.voxel_mm[0];
    for (size_t i = 0; i < count; i++)
        weights[i] = MAX(1 - weights[i] / ramp_mm, 0);
}
