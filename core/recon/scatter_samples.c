#include "core/recon/scatter_samples.h"

static size_t count_most_samples(const struct timeline *timeline)
{
    uint64_t rows = 0;
    for (int frame = 0; frame < timeline->count; frame++)
        rows = MAX(rows, timeline->frames[frame].end_row - timeline->frames[frame].first_row);
    return MIN(rows, SCATTER_SAMPLES);
}

static bool create_workspace(const struct frame_run *run, struct error *error)
{
    const struct recon_request *request = run->model->request;
    const struct corrections *corrections = &run->model->corrections;
    struct scatter_workspace *workspace = &run->startup->scatter;
    struct device *device = run->startup->backend->device;
    const size_t most_samples = workspace->most_samples =
        MAX(count_most_samples(request->timeline), run->prescan.sample_count);
    struct mirror *mirror = &workspace->mirror;
    mirror->device = device;
    workspace->samples.randoms = mirror_zeros(mirror, most_samples * sizeof(float));
    workspace->samples.scatter = mirror_zeros(mirror, most_samples * sizeof(float));
    return mirror_check(mirror, error) &&
           table_maker_create(&workspace->maker, device, &corrections->scatterer,
                              &corrections->cells, &corrections->nodes, error) &&
           sample_image_create(&workspace->image, device, &corrections->sample_grid,
                               &corrections->scatterer, most_samples, error) &&
           tail_fitter_create(&workspace->fitter, device, &corrections->cells,
                              &corrections->body.grid, error);
}

static bool take_sensitivity(const struct frame_run *run, struct error *error)
{
    const struct recon_request *request = run->model->request;
    struct scatter_workspace *workspace = &run->startup->scatter;
    const bool is_common =
        !has_sensitivity_by_frame(request) && run->sensitivity == run->startup->sensitivity.values;
    if (is_common && workspace->has_common_sensitivity)
        return true;
    if (!sample_image_set_sensitivity(&workspace->image,
                                      &(struct volume){request->grid, run->sensitivity},
                                      request->algorithm.mask_threshold, error))
        return false;
    workspace->has_common_sensitivity = is_common;
    return true;
}

static bool take_samples(const struct frame_run *run, struct error *error)
{
    const struct prescan *prescan = &run->prescan;
    struct scatter_workspace *workspace = &run->startup->scatter;
    struct samples *samples = &workspace->samples;
    samples->lines = prescan->device_samples;
    samples->count = (int)prescan->sample_count;
    samples->weight_unit = (float)run->screening.frame->survey.weight_unit;
    workspace->image.projected.rows = (double)run->screening.rows[FATE_PROJECTED] / prescan->stride;
    workspace->image.projected.events =
        (double)run->screening.fates[FATE_PROJECTED] / prescan->stride;
    struct additive_pass pass;
    const bool begun = additive_pass_begin(&pass, &run->additive, prescan->stride, &run->screening,
                                           run->startup->backend, error);
    if (begun)
        sample_image_set_samples(&workspace->image, samples, &pass.job, run->additive.projector);
    additive_pass_end(&pass);
    return begun;
}

bool scatter_samples_take(const struct frame_run *run, struct error *error)
{
    struct scatter_workspace *workspace = &run->startup->scatter;
    if (workspace->most_samples < run->prescan.sample_count)
        scatter_workspace_free(workspace);
    return (workspace->mirror.device || create_workspace(run, error)) &&
           take_sensitivity(run, error) && take_samples(run, error);
}
