#include "core/registration/rough_image.h"

#include "core/base/memory.h"
#include "core/geometry/resample.h"
#include "core/registration/smoothing.h"
#include "core/registration/steps.h"

#include <omp.h>
#include <stdlib.h>

enum {
    SUBSET_LINES = 20000,
    MOST_ACCEPTANCE_VOXELS = 24000,
    LEVEL_VOXELS = 10000,
    MOST_THREADS = 32,
    GPU_WORKER_LINES = 2
};
static const float LEAST_SENSITIVITY = 0.02f;
/* Where the sensitivity is low it is least sure, and a voxel could take up whole lines. So it is
 * held to a multiple of the mean, or of the usual activity if that fills little of the grid. */
static const float UNSURE_SENSITIVITY = 0.4f, MOST_UNSURE_MEANS = 10, MOST_UNSURE_LEVELS = 2;
static const float FLOOR_SHARE = 0.03f; /* of the usual projection */
static const double UPDATE_SIGMA_VOXELS = 0.7;

/* The lines are walked where they are, and the volumes are worked on by the host. */
struct back_projection {
    struct device *device;
    struct rough_pass pass;
    float *image; /* on the device */
    struct volume volume;
    float *spare;
    struct rough_tally tally;
};

static bool back_projection_create(struct back_projection *back, const struct grid *grid,
                                   const struct event_sample *sample, struct error *error)
{
    struct device *device = sample->device;
    const size_t voxels = grid_voxel_count(grid);
    const int copies = device_is_host(device) ? MIN(omp_get_max_threads(), MOST_THREADS) : 1;
    *back = (struct back_projection){
        .device = device,
        .pass = {*grid, sample->lines, sample->count, .floor = 1,
                 .sums = {device_allocate(device, copies * voxels, sizeof(int64_t), error),
                          (int)voxels, copies},
                 .tally = device_allocate(device, 1, sizeof back->tally, error),
                 .collected = device_allocate(device, voxels, sizeof(float), error)},
        .image = device_allocate(device, voxels, sizeof(float), error),
        .volume = {*grid, memory_allocate(voxels, sizeof(float), error)},
        .spare = memory_allocate(voxels, sizeof(float), error),
    };
    return back->pass.sums.quanta && back->pass.tally && back->pass.collected && back->image &&
           back->volume.values && back->spare;
}

static void back_projection_free(struct back_projection *back)
{
    device_release(back->device, back->pass.sums.quanta);
    device_release(back->device, back->pass.tally);
    device_release(back->device, back->pass.collected);
    device_release(back->device, back->image);
    free(back->volume.values);
    free(back->spare);
}

/* Of each line's ratio to the image, or if that is NULL, of its weight. */
static bool project_back(struct back_projection *back, struct line_share share,
                         const struct rough_image *image, double sigma_voxels, struct error *error)
{
    struct device *device = back->device;
    struct rough_pass pass = back->pass;
    const size_t voxels = grid_voxel_count(&pass.grid);
    if (image) {
        device_write(device, back->image, image->volume.values, voxels * sizeof(float));
        pass.image = back->image;
        pass.floor = image->floor;
    }
    pass.first = share.first;
    pass.stride = share.stride;
    const size_t lines = pass.count / share.stride + 1;
    pass.sums.per_worker =
        device_is_host(device) ? (int)divide_up(lines, pass.sums.copies) : GPU_WORKER_LINES;
    device_write(device, pass.tally, &(struct rough_tally){0}, sizeof back->tally);
    registration_run(device, STEP_rough_project, &pass, divide_up(lines, pass.sums.per_worker));
    registration_run(device, STEP_rough_collect, &pass, voxels);
    if (!device_read(device, back->volume.values, pass.collected, voxels * sizeof(float), error))
        return false;
    smooth_volume(&back->volume, sigma_voxels, back->spare);
    return device_read(device, &back->tally, pass.tally, sizeof back->tally, error);
}

struct grid walk_grid(const struct bounds *bounds, double voxel_count)
{
    double volume_mm3 = 1;
    for (int axis = 0; axis < 3; axis++)
        volume_mm3 *= bounds_size_mm(bounds, axis);
    const double mm = fmax(cbrt(volume_mm3 / voxel_count),
                           bounds_size_mm(bounds, bounds_longest_axis(bounds)) / 400);
    int size[3];
    double center_mm[3];
    for (int axis = 0; axis < 3; axis++) {
        size[axis] = (int)fmax(round(bounds_size_mm(bounds, axis) / mm), 2);
        center_mm[axis] = 0.5 * (bounds->low_mm[axis] + bounds->high_mm[axis]);
    }
    return grid_centered(size, (double[]){mm, mm, mm}, center_mm);
}

static void scale_to_one(float *values, size_t count)
{
    float top = 0;
    for (size_t i = 0; i < count; i++)
        top = MAX(top, values[i]);
    for (size_t i = 0; top > 0 && i < count; i++)
        values[i] /= top;
}

struct bounds field_bounds(const struct detector_cells *cells)
{
    struct bounds field = bounds_empty();
    for (const struct crystal *cell = cells->list; cell < cells->list + cells->count; cell++) {
        const float *at = cell->position_mm;
        bounds_include_point(&field, (double[3]){at[0], at[1], at[2]});
    }
    const double half_cell_mm = 0.5 * sqrt(cells->area_mm2 / cells->count);
    for (int axis = 0; axis < 3; axis++) {
        field.low_mm[axis] -= half_cell_mm;
        field.high_mm[axis] += half_cell_mm;
    }
    return field;
}

/* With a weight near 1 for two usual cells that face each other across the field. */
static struct sampled_line pair_line_of(const struct detector_cells *cells,
                                        const struct pair_model *model, double span_mm,
                                        const int pair[2])
{
    struct sampled_line line = {0};
    if (!cells_record_pair(cells, pair[0], pair[1]))
        return line;
    const struct crystal *ends[2] = {&cells->list[pair[0]], &cells->list[pair[1]]};
    for (int axis = 0; axis < 3; axis++) {
        line.center_mm[axis] = 0.5f * (ends[0]->position_mm[axis] + ends[1]->position_mm[axis]);
        line.direction[axis] = ends[1]->position_mm[axis] - ends[0]->position_mm[axis];
    }
    const float length_mm = MAX(sqrtf(dot3f(line.direction, line.direction)), 1e-3f);
    for (int axis = 0; axis < 3; axis++)
        line.direction[axis] /= length_mm;
    double weight = cells_response(cells, model, pair[0], pair[1]);
    for (int end = 0; end < 2; end++)
        weight *= fabsf(dot3f(line.direction, ends[end]->normal)) * span_mm / length_mm *
                  cells_exposure(cells, pair[end]) * cells->count / cells->area_mm2;
    line.weight = (float)fmin(weight, 1e4);
    return line;
}

bool acceptance_create(struct volume *acceptance, const struct detector_cells *cells,
                       const struct bounds *region, const struct pose poses[SAMPLE_POSES],
                       size_t pairs, struct error *error)
{
    struct bounds swept = bounds_empty();
    for (int i = 0; i < 8 * SAMPLE_POSES; i++) {
        double corner_mm[2][3];
        bounds_corner(region, i % 8, corner_mm[0]);
        pose_point_outward(&poses[i / 8], corner_mm[0], corner_mm[1]);
        bounds_include_point(&swept, corner_mm[1]);
    }
    const struct bounds field = field_bounds(cells);
    const struct bounds seen =
        bounds_overlap(&swept, &field) ? bounds_common(&swept, &field) : field;
    const struct grid grid = walk_grid(&seen, fmin((double)pairs / 20, MOST_ACCEPTANCE_VOXELS));
    const struct pair_model model = pair_model_of(cells->scanner);
    const double span_mm = bounds_size_mm(&field, bounds_longest_axis(&field));
    struct event_sample sample = {0};
    struct back_projection back = {0};
    bool created = event_sample_reserve(&sample, NULL, pairs, error);
    if (created) {
#pragma omp parallel for
        for (size_t i = 0; i < pairs; i++) {
            const int pair[2] = {(int)pick_below(cells->count, pairs + 2 * i),
                                 (int)pick_below(cells->count, pairs + 2 * i + 1)};
            sample.lines[i] = pair_line_of(cells, &model, span_mm, pair);
        }
        sample.count = pairs;
        created = back_projection_create(&back, &grid, &sample, error) &&
                  project_back(&back, (struct line_share){0, 1}, NULL, 1, error);
    }
    if (created)
        scale_to_one(back.volume.values, grid_voxel_count(&grid));
    *acceptance = back.volume;
    back.volume.values = NULL;
    back_projection_free(&back);
    event_sample_free(&sample);
    return created;
}

static void find_sensitivity(const struct rough_image *image, const struct volume *acceptance,
                             const struct pose poses[SAMPLE_POSES])
{
    const struct grid *grid = &image->volume.grid;
    for (int first = 0, end = 1; first < SAMPLE_POSES; first = end++) {
        while (end < SAMPLE_POSES && pose_equals(&poses[first], &poses[end]))
            end++;
#pragma omp parallel for
        for (size_t voxel = 0; voxel < grid_voxel_count(grid); voxel++) {
            double own_mm[3];
            double outside_mm[3];
            grid_voxel_position(grid, voxel, own_mm);
            pose_point_outward(&poses[first], own_mm, outside_mm);
            const double value = resample_at(acceptance, outside_mm);
            image->sensitivity[voxel] += value > 0 ? (float)value * (float)(end - first) : 0;
        }
    }
    scale_to_one(image->sensitivity, grid_voxel_count(grid));
}

static double level_of_every(size_t stride, const struct rough_image *image)
{
    double sum = 0;
    double counts = 0;
    for (size_t voxel = 0; voxel < grid_voxel_count(&image->volume.grid); voxel += stride) {
        const float value = image->volume.values[voxel];
        counts += value * image->sensitivity[voxel];
        sum += value > 0 ? value * image->sensitivity[voxel] * logf(value) : 0;
    }
    return counts > 0 ? exp(sum / counts) : 0;
}

/* After it, the image explains one event in all. */
static void update(struct rough_image *image, const struct back_projection *back, float mean)
{
    const struct grid *grid = &image->volume.grid;
    float *values = image->volume.values;
    const struct rough_tally *tally = &back->tally;
    if (tally->events == 0)
        return;
    const size_t stride = grid_voxel_count(grid) / LEVEL_VOXELS | 1;
    const float ceiling =
        fmaxf(MOST_UNSURE_MEANS * mean, MOST_UNSURE_LEVELS * (float)level_of_every(stride, image));
    /* The offset keeps a voxel alive that a sparse subset misses. */
    const float scale = ROUGH_QUANTA / (float)tally->events / image->floor;
#pragma omp parallel for
    for (size_t voxel = 0; voxel < grid_voxel_count(grid); voxel++) {
        values[voxel] *= (scale * back->volume.values[voxel] + LEAST_SENSITIVITY) /
                         (image->sensitivity[voxel] + LEAST_SENSITIVITY);
        if (image->sensitivity[voxel] < UNSURE_SENSITIVITY)
            values[voxel] = MIN(values[voxel], ceiling);
    }
    image->floor = FLOOR_SHARE *
                   (float)exp2((double)tally->octaves / QUANTA_PER_OCTAVE / (double)tally->lines);
}

static bool iterate(struct rough_image *image, struct back_projection *back,
                    const struct event_sample *sample, struct line_share share, struct error *error)
{
    const size_t voxels = grid_voxel_count(&image->volume.grid);
    double sum = 1;
    for (size_t voxel = 0; voxel < voxels; voxel++)
        sum += image->sensitivity[voxel];
    for (size_t voxel = 0; voxel < voxels; voxel++)
        image->volume.values[voxel] =
            image->sensitivity[voxel] > LEAST_SENSITIVITY ? (float)(1 / sum) : 0;
    image->floor = (float)(FLOOR_SHARE / sum);

    /* Without TOF, edges take twice as long to form. Odd counts share no period with the rows. */
    const size_t slowness = sample->has_tof ? 1 : 2;
    const size_t subsets = CLAMP(sample->count / share.stride / SUBSET_LINES, 5, 12 * slowness) | 1;
    const size_t updates = MAX(subsets, (subsets > 7 ? 16 : 8) * slowness);
    for (size_t i = 0; i < updates; i++) {
        const struct line_share subset = {share.first + i % subsets * share.stride,
                                          subsets * share.stride};
        if (!project_back(back, subset, image, UPDATE_SIGMA_VOXELS, error))
            return false;
        update(image, back, (float)(1 / sum));
    }
    return true;
}

bool rough_image_create(struct rough_image *image, const struct grid *grid,
                        const struct volume *acceptance, const struct event_sample *sample,
                        struct line_share share, struct error *error)
{
    const size_t voxels = grid_voxel_count(grid);
    *image = (struct rough_image){{*grid, memory_allocate(voxels, sizeof(float), error)},
                                  memory_allocate(voxels, sizeof(float), error),
                                  0};
    struct back_projection back;
    bool created = back_projection_create(&back, grid, sample, error) && image->volume.values &&
                   image->sensitivity;
    if (created) {
        find_sensitivity(image, acceptance, sample->poses);
        created = iterate(image, &back, sample, share, error);
    }
    back_projection_free(&back);
    return created;
}

void rough_image_free(struct rough_image *image)
{
    free(image->volume.values);
    free(image->sensitivity);
    *image = (struct rough_image){0};
}

double rough_image_level(const struct rough_image *image)
{
    return level_of_every(1, image);
}
