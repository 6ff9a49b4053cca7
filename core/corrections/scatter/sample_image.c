#include "core/corrections/scatter/sample_image.h"

#include "core/base/memory.h"
#include "core/corrections/scatter/steps.h"

#include <omp.h>
#include <stdlib.h>

/* Enough for the coarse shape of the activity, which is all that scatter depends on. */
enum { LEAST_UPDATES = 12, LEAST_PASSES = 3, MOST_SUBSETS = 8 };
enum { LEAST_SUBSET_SAMPLES = 20000, VOXELS_PER_SAMPLE = 16 };
enum { FINE_UPDATES = 48, AMPLE_SUBSET_SAMPLES = 1 << 18 };
enum { MOST_COPIES = 8 };

struct sample_sums sample_sums_create(struct mirror *mirror, int length)
{
    const int copies =
        mirror->device->is_host ? MIN(omp_get_max_threads(), MOST_COPIES) : MOST_COPIES;
    return (struct sample_sums){mirror_zeros(mirror, (size_t)copies * length * sizeof(int64_t)),
                                length, copies, 1};
}

size_t sample_sums_deal(struct sample_sums *sums, const struct device *device, size_t count)
{
    sums->per_worker = device->is_host ? (int)divide_up(count, sums->copies) : 1;
    return device->is_host ? (size_t)sums->copies : count;
}

bool sample_image_create(struct sample_image *image, struct device *device,
                         const struct sample_grid *coarse, const struct scatterer *scatterer,
                         size_t most_samples, struct error *error)
{
    const struct grid grid = coarse->grid;
    const size_t voxels = grid_voxel_count(&grid);
    *image = (struct sample_image){
        .mirror = {.device = device},
        .coarse = coarse,
        .decays = {grid, memory_allocate(voxels, sizeof(float), error)},
        .fill = scatterer_fill_on(scatterer, &grid, error),
        .decays_per_fill = {grid, memory_allocate(voxels, sizeof(float), error)}};
    if (!image->decays.values || !image->fill.values || !image->decays_per_fill.values)
        return false;
    struct mirror *mirror = &image->mirror;
    struct update_work *work = &image->work;
    memcpy(work->size, grid.size, sizeof work->size);
    work->sums = sample_sums_create(mirror, (int)voxels);
    work->image = mirror_zeros(mirror, voxels * sizeof(float));
    work->mean = mirror_zeros(mirror, voxels * sizeof(float));
    work->fill = mirror_copy(mirror, image->fill.values, voxels * sizeof(float));
    work->sensitivity = image->device_sensitivity = mirror_zeros(mirror, voxels * sizeof(float));
    work->paths = image->paths = mirror_zeros(mirror, most_samples * sizeof *image->paths);
    return mirror_check(mirror, error);
}

void sample_image_free(struct sample_image *image)
{
    mirror_free(&image->mirror);
    free(image->decays.values);
    free(image->fill.values);
    free(image->decays_per_fill.values);
    free(image->sensitivity.values);
    *image = (struct sample_image){0};
}

/* The device's image has no use between two reconstructions, so it carries the unmasked values. */
static bool mask_sensitivity(struct sample_image *image, double threshold, struct error *error)
{
    struct device *device = image->mirror.device;
    const struct grid *grid = &image->decays.grid;
    const struct masking masking = {image->work.image, image->device_sensitivity, threshold, true};
    struct mask_figures figures;
    device->ops->write(device, image->work.image, image->sensitivity.values,
                       grid_voxel_count(grid) * sizeof(float));
    if (!device->ops->mask(device, &masking, grid->size, &figures, error))
        return false;
    image->unit = figures.largest > 0 ? mask_unit(figures.largest) : 1;
    image->total_sensitivity = (double)MAX(figures.quanta, 1) / MASK_QUANTA;
    return true;
}

bool sample_image_set_sensitivity(struct sample_image *image, const struct volume *fine,
                                  double mask_threshold, struct error *error)
{
    free(image->sensitivity.values);
    image->sensitivity = sample_grid_sensitivity(image->coarse, fine, &image->view, error);
    return image->sensitivity.values && mask_sensitivity(image, mask_threshold, error);
}

void sample_image_set_samples(struct sample_image *image, const struct samples *samples,
                              const struct additive_job *additive,
                              const struct projector_geometry *fine)
{
    const struct grid *grid = &image->decays.grid;
    const double fine_mm3 = (double)fine->voxel_mm[0] * fine->voxel_mm[1] * fine->voxel_mm[2];
    const struct path_work work = {
        .samples = *samples,
        .paths = image->paths,
        .fine = *fine,
        .coarse = projector_on(grid),
        .additive = *additive,
        .step_mm = (float)cbrt(grid_voxel_mm3(grid)),
        /* In the units of the image here. */
        .per_density = (float)(additive->factor * grid_voxel_mm3(grid) / fine_mm3 * image->unit /
                               samples->weight_unit),
    };
    image->work.samples = *samples;
    SCATTER_RUN(image->mirror.device, sample_make_path, &work, samples->count);
}

bool sample_image_reconstruct(struct sample_image *image, enum sample_effort effort,
                              double scatter_scale, struct error *error)
{
    struct device *device = image->mirror.device;
    struct update_work *work = &image->work;
    const size_t voxels = grid_voxel_count(&image->decays.grid);
    const double rows = image->projected.rows;
    const double least = fmax(LEAST_SUBSET_SAMPLES, (double)voxels / VOXELS_PER_SAMPLE);
    const int subsets = (int)CLAMP(
        rows / least, 1,
        effort == EFFORT_COARSE ? MOST_SUBSETS : fmax(MOST_SUBSETS, rows / AMPLE_SUBSET_SAMPLES));
    const int thinning =
        effort == EFFORT_FINE_THINNED ? (int)fmax(rows / subsets / (1.5 * least), 1) : 1;
    work->subset_count = subsets * thinning;
    work->scatter_scale = (float)scatter_scale;
    work->start_value =
        (float)(image->projected.events / work->samples.weight_unit / image->total_sensitivity);
    const size_t workers =
        sample_sums_deal(&work->sums, device, divide_up(work->samples.count, work->subset_count));
    SCATTER_RUN(device, sample_start_image, work, voxels);
    const int updates =
        effort == EFFORT_COARSE ? MAX(LEAST_UPDATES, LEAST_PASSES * subsets) : FINE_UPDATES;
    for (int update = 0; update < updates; update++) {
        work->subset = update % work->subset_count;
        work->mean_share = 1 / (float)MAX(update + 1 - (updates - subsets), 1);
        SCATTER_RUN(device, sample_project, work, workers);
        SCATTER_RUN(device, sample_update_image, work, voxels);
    }
    return sample_image_fetch(image, error);
}

void sample_image_refine(struct sample_image *image, const struct refinement *refinement,
                         double momentum)
{
    struct device *device = image->mirror.device;
    struct update_work work = image->work;
    work.subset = 0;
    work.subset_count = 1;
    work.mean_share = 1;
    work.trues = refinement->trues;
    work.image_before = refinement->image_before;
    work.momentum = (float)momentum;
    const size_t workers = sample_sums_deal(&work.sums, device, work.samples.count);
    SCATTER_RUN(device, sample_project, &work, workers);
    SCATTER_RUN(device, sample_update_image, &work, grid_voxel_count(&image->decays.grid));
}

bool sample_image_fetch(struct sample_image *image, struct error *error)
{
    struct device *device = image->mirror.device;
    const struct update_work *work = &image->work;
    const size_t voxels = grid_voxel_count(&image->decays.grid);
    float *decays = image->decays.values;
    if (!device->ops->read(device, decays, work->mean, voxels * sizeof *decays, error))
        return false;
    const float factor = (float)(work->samples.weight_unit / image->unit);
    for (size_t voxel = 0; voxel < voxels; voxel++)
        decays[voxel] *= factor;
    return true;
}

const struct volume *sample_image_per_fill(const struct sample_image *image)
{
    for (size_t voxel = 0; voxel < grid_voxel_count(&image->decays.grid); voxel++)
        image->decays_per_fill.values[voxel] =
            image->decays.values[voxel] / image->fill.values[voxel];
    return &image->decays_per_fill;
}
