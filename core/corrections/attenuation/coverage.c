#include "core/corrections/attenuation/coverage.h"

#include "core/base/memory.h"

#include <stdlib.h>

static const double LEAST_MATTER_PER_CM = 0.005;

/* Density is judged in cubes that are large enough to average out both noise and blur. */
static const double LEAST_CUBE_EVENTS = 100;
static const double MOST_CUBES_IN_MATTER = 1000;
static const double LEAST_CUBE_VOXELS_ACROSS = 2;

/* The body's level is the density under which a quarter of its events lie. */
static const double LEVEL_QUANTILE = 0.25;
static const double LEAST_DENSE_PER_LEVEL = 0.5;

/* With negative voxels, the noise that sinks some cubes below zero lifts others, and further. */
static const double LIFT_PER_SINKING = 3;

/* The boxes of a digest. */
struct samples {
    const struct image_digest *digest;
    int size[3];
    size_t count;
    bool *has_matter;
};

/* Of several samples, and without the grid's faces, where randoms from beyond them gather. */
struct box {
    double inner_events, inner_sensitivity;
    double density;
    bool has_matter;
};

struct boxes {
    int size[3];
    size_t count;
    struct box *list;
};

/* A map is looked up only at the middle of a sample. -1 if that lies outside it along the axis. */
static int find_map_index(const struct grid *map, const struct grid *grid, int axis, int first,
                          int span)
{
    const int last = MIN(first + span, grid->size[axis]) - 1;
    const double middle_mm = grid_position_mm(grid, axis, 0.5 * (first + last));
    return fabs(middle_mm - grid_center_mm(map, axis)) > 0.5 * grid_extent_mm(map, axis)
               ? -1
               : grid_nearest(map, axis, middle_mm);
}

static void mark_matter(const struct samples *samples, const struct volume *map)
{
    const int span = samples->digest->layout.span;
    int indices[3][GRID_MAX_SIDE];
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < samples->size[axis]; i++)
            indices[axis][i] =
                find_map_index(&map->grid, samples->digest->grid, axis, i * span, span);
    bool *marks = samples->has_matter;
    for (int z = 0; z < samples->size[2]; z++)
        for (int y = 0; y < samples->size[1]; y++, marks += samples->size[0]) {
            if (indices[1][y] < 0 || indices[2][z] < 0)
                continue;
            const float *row =
                map->values + grid_index(&map->grid, 0, indices[1][y], indices[2][z]);
            for (int x = 0; x < samples->size[0]; x++)
                marks[x] |= indices[0][x] >= 0 && row[indices[0][x]] > LEAST_MATTER_PER_CM;
        }
}

static bool take_samples(const struct image_digest *digest, const struct attenuation_maps *maps,
                         struct samples *samples, struct error *error)
{
    *samples = (struct samples){digest, .count = digest_first_line(&digest->layout, 0)};
    for (int axis = 0; axis < 3; axis++)
        samples->size[axis] = digest_boxes_along(&digest->layout, axis);
    samples->has_matter = memory_allocate(samples->count, sizeof(bool), error);
    for (int map = 0; samples->has_matter && map < maps->count; map++)
        mark_matter(samples, &maps->volumes[map]);
    return samples->has_matter;
}

/* The lattice of cubes starts `shift` of a cube before the samples. */
static bool gather_cubes(const struct samples *samples, double side_mm, double shift,
                         struct boxes *cubes, struct error *error)
{
    const struct image_digest *digest = samples->digest;
    int offsets[3][GRID_MAX_SIDE];
    cubes->count = 1;
    for (int axis = 0; axis < 3; axis++) {
        const double voxels =
            fmax(side_mm / digest->grid->voxel_mm[axis], LEAST_CUBE_VOXELS_ACROSS);
        const int span = (int)CLAMP(round(voxels / digest->layout.span), 1, GRID_MAX_SIDE);
        const int lead = (int)(shift * span);
        for (int i = 0; i < samples->size[axis]; i++)
            offsets[axis][i] = (lead + i) / span * (int)cubes->count;
        cubes->size[axis] = (int)divide_up(lead + samples->size[axis], span);
        cubes->count *= cubes->size[axis];
    }
    cubes->list = memory_allocate(cubes->count, sizeof *cubes->list, error);
    if (!cubes->list)
        return false;
    size_t sample = 0;
    for (int z = 0; z < samples->size[2]; z++)
        for (int y = 0; y < samples->size[1]; y++)
            for (int x = 0; x < samples->size[0]; x++, sample++) {
                struct box *cube = &cubes->list[offsets[0][x] + offsets[1][y] + offsets[2][z]];
                cube->inner_events += digest->sums[sample].inner_events;
                cube->inner_sensitivity += digest->sums[sample].inner_sensitivity;
                cube->has_matter |= samples->has_matter[sample];
            }
    return true;
}

/* Events are compared, and not the image, which reads far too low where the map lacks matter. Only
 * the sensitivity's fall toward the ends of the scanner is taken out. */
static void find_densities(const struct boxes *cubes)
{
    const size_t plane_count = (size_t)cubes->size[0] * cubes->size[1];
    for (struct box *plane = cubes->list; plane < cubes->list + cubes->count;
         plane += plane_count) {
        double highest = 0;
        for (size_t i = 0; i < plane_count; i++)
            highest = MAX(highest, plane[i].inner_sensitivity);
        for (size_t i = 0; highest > 0 && i < plane_count; i++)
            plane[i].density = plane[i].inner_events / highest;
    }
}

static int compare_densities(const void *a, const void *b)
{
    const double first = ((const struct box *)a)->density;
    const double second = ((const struct box *)b)->density;
    return (first > second) - (first < second);
}

/* Sorts the cubes. */
static double count_dense_strays(const struct boxes *cubes)
{
    const struct box *end = cubes->list + cubes->count;
    qsort(cubes->list, cubes->count, sizeof *cubes->list, compare_densities);
    double in_matter = 0;
    for (const struct box *cube = cubes->list; cube < end; cube++)
        in_matter += cube->has_matter ? cube->inner_events : 0;
    double level = INFINITY;
    double below = 0;
    for (const struct box *cube = cubes->list; cube < end && below < LEVEL_QUANTILE * in_matter;
         cube++) {
        below += cube->has_matter ? cube->inner_events : 0;
        level = cube->density;
    }
    double dense = 0;
    for (const struct box *cube = cubes->list; cube < end; cube++)
        if (!cube->has_matter && cube->density > LEAST_DENSE_PER_LEVEL * level)
            dense += cube->inner_events;
        else if (!cube->has_matter && cube->inner_events < 0)
            dense += LIFT_PER_SINKING * cube->inner_events;
    return dense;
}

bool coverage_measure(const struct image_digest *digest, const struct attenuation_maps *maps,
                      struct coverage *coverage, struct error *error)
{
    struct samples samples;
    if (!take_samples(digest, maps, &samples, error))
        return false;
    const double sample_mm3 = grid_voxel_mm3(digest->grid) * pow(digest->layout.span, 3);
    double all = 0;
    double in_matter = 0;
    double matter_mm3 = 0;
    for (size_t i = 0; i < samples.count; i++) {
        const struct digest_sum *sample = &digest->sums[i];
        all += sample->events;
        in_matter += samples.has_matter[i] ? sample->events : 0;
        matter_mm3 += samples.has_matter[i] && sample->inner_sensitivity > 0 ? sample_mm3 : 0;
    }
    const double cubes_in_matter = CLAMP(in_matter / LEAST_CUBE_EVENTS, 1, MOST_CUBES_IN_MATTER);
    const double side_mm = cbrt(matter_mm3 / cubes_in_matter);
    *coverage = (struct coverage){.stray_share = all > 0 ? 1 - in_matter / all : 0};

    /* A cube that the map's edge cuts is not judged, so a second lattice lies between the first. */
    bool measured = true;
    for (int lattice = 0; measured && all > 0 && lattice < 2; lattice++) {
        struct boxes cubes = {0};
        measured = gather_cubes(&samples, side_mm, 0.5 * lattice, &cubes, error);
        if (measured) {
            find_densities(&cubes);
            coverage->dense_share = fmax(coverage->dense_share, count_dense_strays(&cubes) / all);
        }
        free(cubes.list);
    }
    free(samples.has_matter);
    return measured;
}
