#include "core/corrections/attenuation/coverage.h"

#include "core/base/memory.h"

#include <stdlib.h>

static const double LEAST_MATTER_PER_CM = 0.005;
enum { SAMPLES_PER_SIDE = 48 };

/* Density is judged in cubes that are large enough to average out both noise and blur. */
static const double LEAST_CUBE_EVENTS = 100;
static const double MOST_CUBES_IN_MATTER = 1000;
static const double LEAST_CUBE_VOXELS_ACROSS = 2;

/* The body's level is the density under which a quarter of its events lie. */
static const double LEVEL_QUANTILE = 0.25;
static const double LEAST_DENSE_PER_LEVEL = 0.5;

/* With negative voxels, the noise that sinks some cubes below zero lifts others, and further. */
static const double LIFT_PER_SINKING = 3;

struct box {
    double events;
    /* Without the grid's faces, where randoms from beyond them gather. */
    double inner_events, inner_sensitivity;
    double density;
    bool has_matter;
};

/* Boxes of `span` voxels, or of `span` smaller boxes. */
struct boxes {
    int size[3], span[3];
    size_t count;
    struct box *list;
};

static bool boxes_create(struct boxes *boxes, const int parts[3], struct error *error)
{
    boxes->count = 1;
    for (int axis = 0; axis < 3; axis++) {
        boxes->size[axis] = (int)divide_up(parts[axis], boxes->span[axis]);
        boxes->count *= boxes->size[axis];
    }
    boxes->list = memory_allocate(boxes->count, sizeof *boxes->list, error);
    return boxes->list;
}

static struct box *box_at(const struct boxes *boxes, int x, int y, int z)
{
    return &boxes->list[((size_t)z * boxes->size[1] + y) * boxes->size[0] + x];
}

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

static void mark_matter(const struct boxes *samples, const struct grid *grid,
                        const struct volume *map)
{
    int indices[3][GRID_MAX_SIDE];
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < samples->size[axis]; i++)
            indices[axis][i] = find_map_index(&map->grid, grid, axis, i * samples->span[axis],
                                              samples->span[axis]);
    for (int z = 0; z < samples->size[2]; z++)
        for (int y = 0; y < samples->size[1]; y++) {
            if (indices[1][y] < 0 || indices[2][z] < 0)
                continue;
            const float *row =
                map->values + grid_index(&map->grid, 0, indices[1][y], indices[2][z]);
            for (int x = 0; x < samples->size[0]; x++)
                box_at(samples, x, y, z)->has_matter |=
                    indices[0][x] >= 0 && row[indices[0][x]] > LEAST_MATTER_PER_CM;
        }
}

/* Sums over the rows of voxels that lie in one row of samples. */
struct row_sums {
    float events[GRID_MAX_SIDE], inner_events[GRID_MAX_SIDE], inner_sensitivity[GRID_MAX_SIDE];
};

static void add_row(struct row_sums *sums, const float *values, const float *sensitivity,
                    int length, bool is_inner)
{
    const float inner = is_inner;
#pragma omp simd
    for (int x = 0; x < length; x++) {
        const float events = sensitivity[x] * values[x];
        sums->events[x] += events;
        sums->inner_events[x] += inner * events;
        sums->inner_sensitivity[x] += inner * sensitivity[x];
    }
}

static void fill_sample_row(const struct boxes *samples, int sample_y, int sample_z,
                            const struct volume *image, const float *sensitivity)
{
    const int *size = image->grid.size;
    const int span = samples->span[0];
    struct row_sums sums;
    for (int x = 0; x < size[0]; x++)
        sums.events[x] = sums.inner_events[x] = sums.inner_sensitivity[x] = 0;
    for (int z = sample_z * span; z < MIN((sample_z + 1) * span, size[2]); z++)
        for (int y = sample_y * span; y < MIN((sample_y + 1) * span, size[1]); y++) {
            const size_t first = grid_index(&image->grid, 0, y, z);
            add_row(&sums, image->values + first, sensitivity + first, size[0],
                    z > 0 && z < size[2] - 1 && y > 0 && y < size[1] - 1);
        }
    struct box *box = box_at(samples, 0, sample_y, sample_z);
    for (int first = 0; first < size[0]; first += span, box++)
        for (int x = first; x < MIN(first + span, size[0]); x++) {
            box->events += sums.events[x];
            if (x > 0 && x < size[0] - 1) {
                box->inner_events += sums.inner_events[x];
                box->inner_sensitivity += sums.inner_sensitivity[x];
            }
        }
}

static bool take_samples(const struct volume *image, const float *sensitivity,
                         const struct attenuation_maps *maps, struct boxes *samples,
                         struct error *error)
{
    const int span = 1 + (int)(cbrt((double)grid_voxel_count(&image->grid)) / SAMPLES_PER_SIDE);
    *samples = (struct boxes){.span = {span, span, span}};
    if (!boxes_create(samples, image->grid.size, error))
        return false;
#pragma omp parallel for collapse(2)
    for (int z = 0; z < samples->size[2]; z++)
        for (int y = 0; y < samples->size[1]; y++)
            fill_sample_row(samples, y, z, image, sensitivity);
    for (int map = 0; map < maps->count; map++)
        mark_matter(samples, &image->grid, &maps->volumes[map]);
    return true;
}

/* The lattice of cubes starts `shift` of a cube before the samples. */
static bool gather_cubes(const struct boxes *samples, const struct grid *grid, double side_mm,
                         double shift, struct boxes *cubes, struct error *error)
{
    int *span = cubes->span;
    int lead[3];
    int parts[3];
    for (int axis = 0; axis < 3; axis++) {
        const double voxels = fmax(side_mm / grid->voxel_mm[axis], LEAST_CUBE_VOXELS_ACROSS);
        span[axis] = (int)CLAMP(round(voxels / samples->span[axis]), 1, GRID_MAX_SIDE);
        lead[axis] = (int)(shift * span[axis]);
        parts[axis] = lead[axis] + samples->size[axis];
    }
    if (!boxes_create(cubes, parts, error))
        return false;
    for (int z = 0; z < samples->size[2]; z++)
        for (int y = 0; y < samples->size[1]; y++)
            for (int x = 0; x < samples->size[0]; x++) {
                const struct box *sample = box_at(samples, x, y, z);
                struct box *cube = box_at(cubes, (lead[0] + x) / span[0], (lead[1] + y) / span[1],
                                          (lead[2] + z) / span[2]);
                cube->inner_events += sample->inner_events;
                cube->inner_sensitivity += sample->inner_sensitivity;
                cube->has_matter |= sample->has_matter;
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

bool coverage_measure(const struct volume *image, const float *sensitivity,
                      const struct attenuation_maps *maps, struct coverage *coverage,
                      struct error *error)
{
    struct boxes samples;
    if (!take_samples(image, sensitivity, maps, &samples, error))
        return false;
    const double sample_mm3 = grid_voxel_mm3(&image->grid) * pow(samples.span[0], 3);
    double all = 0;
    double in_matter = 0;
    double matter_mm3 = 0;
    for (const struct box *sample = samples.list; sample < samples.list + samples.count; sample++) {
        all += sample->events;
        in_matter += sample->has_matter ? sample->events : 0;
        matter_mm3 += sample->has_matter && sample->inner_sensitivity > 0 ? sample_mm3 : 0;
    }
    const double cubes_in_matter = CLAMP(in_matter / LEAST_CUBE_EVENTS, 1, MOST_CUBES_IN_MATTER);
    const double side_mm = cbrt(matter_mm3 / cubes_in_matter);
    *coverage = (struct coverage){.stray_share = all > 0 ? 1 - in_matter / all : 0};

    /* A cube that the map's edge cuts is not judged, so a second lattice lies between the first. */
    bool measured = true;
    for (int lattice = 0; measured && all > 0 && lattice < 2; lattice++) {
        struct boxes cubes = {0};
        measured = gather_cubes(&samples, &image->grid, side_mm, 0.5 * lattice, &cubes, error);
        if (measured) {
            find_densities(&cubes);
            coverage->dense_share = fmax(coverage->dense_share, count_dense_strays(&cubes) / all);
        }
        free(cubes.list);
    }
    free(samples.list);
    return measured;
}
