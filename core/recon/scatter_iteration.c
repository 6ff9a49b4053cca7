#include "core/recon/scatter_iteration.h"

#include "core/corrections/scatter/source_fit.h"

static const double MOST_PATCH_LEFT = 0.6;

static size_t count_most_samples(const struct timeline *timeline)
{
    uint64_t rows = 0;
    for (int frame = 0; frame < timeline->count; frame++)
        rows = MAX(rows, timeline->frames[frame].end_row - timeline->frames[frame].first_row);
    return MIN(rows, SCATTER_ITERATION_SAMPLES);
}

static bool create_workspace(const struct frame_run *run, struct error *error)
{
    const struct recon_request *request = run->model->request;
    const struct corrections *corrections = &run->model->corrections;
    struct scatter_workspace *workspace = &run->startup->scatter;
    struct device *device = run->startup->backend->device;
    const size_t most_samples = count_most_samples(request->timeline);
    struct mirror *mirror = &workspace->mirror;
    mirror->device = device;
    workspace->samples.randoms = mirror_zeros(mirror, most_samples * sizeof(float));
    workspace->samples.scatter = mirror_zeros(mirror, most_samples * sizeof(float));
    return mirror_check(mirror, error) &&
           table_maker_create(&workspace->maker, device, &corrections->scatterer,
                              &corrections->cells, &corrections->nodes, error) &&
           sample_image_create(&workspace->image, device, &request->grid,
                               corrections->body.grid.voxel_mm[0], &corrections->scatterer,
                               most_samples, error) &&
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
    struct additive_pass pass;
    const bool begun = additive_pass_begin(&pass, &run->additive, prescan->stride, &run->screening,
                                           run->startup->backend, error);
    if (begun)
        sample_image_set_samples(&workspace->image, samples, &pass.job, run->additive.projector);
    additive_pass_end(&pass);
    return begun;
}

bool scatter_iteration_begin(struct frame_run *run, struct error *error)
{
    return run->scatter_rounds == run->model->corrections.request->scatter_rounds ||
           ((run->startup->scatter.mirror.device || create_workspace(run, error)) &&
            take_sensitivity(run, error) && take_samples(run, error));
}

static bool find_patch(const struct frame_run *run, int end, struct end_patch *patch,
                       struct error *error)
{
    const struct sample_image *image = &run->startup->scatter.image;
    const double rows_per_event =
        (double)run->screening.rows[FATE_PROJECTED] / (double)run->screening.fates[FATE_PROJECTED];
    *patch = (struct end_patch){0};
    return outside_gives_end(&run->model->corrections.outside_activity, &image->view, end) ||
           outside_find_patch(&run->additive.scatterer, &image->decays, image->sensitivity.values,
                              rows_per_event, &image->view, end, patch, error);
}

static bool refit_sources(struct frame_run *run, const struct tail_problem *frame, int end,
                          struct error *error)
{
    struct scatter_workspace *workspace = &run->startup->scatter;
    struct scatterer *scatterer = &run->additive.scatterer;
    table_maker_set_voxels(&workspace->maker, scatterer->voxels);
    return source_fit_run(workspace, frame, scatterer->sources[end], &workspace->patterns[end],
                          error);
}

/* The sources stay only if they explain much of the patch. Otherwise that is real activity, and
 * what they took of it was the fit's error. */
static bool try_sources(struct frame_run *run, const struct tail_problem *frame, int end,
                        struct error *error)
{
    struct scatterer *scatterer = &run->additive.scatterer;
    struct end_patch before;
    struct end_patch after;
    if (!find_patch(run, end, &before, error))
        return false;
    if (!outside_place_sources(scatterer, &run->startup->scatter.image.view, end, &before))
        return true;
    if (!refit_sources(run, frame, end, error) || !find_patch(run, end, &after, error))
        return false;
    if (after.excess > MOST_PATCH_LEFT * before.excess)
        memset(scatterer->sources[end], 0, sizeof scatterer->sources[end]);
    return true;
}

/* The second round has the first corrected image, so that is where a patch is looked for. */
static bool fit_sources(struct frame_run *run, const struct tail_problem *frame, int end,
                        struct error *error)
{
    if (run->scatter_rounds == 1 && frame->tables->densities)
        return try_sources(run, frame, end, error);
    return outside_join_sources(run->additive.scatterer.sources[end]).decays == 0 ||
           refit_sources(run, frame, end, error);
}

static bool take_activity(struct frame_run *run, bool is_last, struct scatter_round *round,
                          struct error *error)
{
    const struct corrections *corrections = &run->model->corrections;
    const struct sample_image *image = &run->startup->scatter.image;
    struct scatterer *scatterer = &run->additive.scatterer;
    scatterer_revise_activity(scatterer, &image->decays_per_fill, run->prescan.stride,
                              run->scatter_rounds == 0);
    const struct axial_view view = axial_view_with(image->view, &image->decays);
    scatterer_extend_activity(scatterer, &view);
    const struct volume *given = &corrections->outside_activity;
    const double bq_ml = given->values ? frame_bq_ml_per_decay(run->screening.frame, 1) : 0;
    if (bq_ml > 0)
        round->outside_use = outside_apply(given, 1 / bq_ml, &image->view, scatterer);

    for (int end = 0; is_last && end < 2; end++)
        if (!find_patch(run, end, &round->patches[end], error))
            return false;
    return tails_draw(&run->additive.tails, &corrections->body, &image->decays,
                      image->sensitivity.values, error);
}

static bool simulate(struct frame_run *run, const struct tail_problem *frame, struct error *error)
{
    struct scatter_workspace *workspace = &run->startup->scatter;
    struct additive_term *additive = &run->additive;
    for (int group = 0; group < run->motion.pose_group_count; group++)
        if (!frame->tables[group].totals &&
            !scatter_table_allocate(&frame->tables[group], additive->device, error))
            return false;
    struct point_source sources[2 * END_SOURCES];
    memcpy(sources, additive->scatterer.sources, sizeof sources);
    const struct scatter_origin origin = {frame->is_rough ? POINTS_ROUGH : POINTS_ALL, sources,
                                          COUNT_OF(sources)};
    table_maker_set_voxels(&workspace->maker, additive->scatterer.voxels);
    scatter_workspace_simulate(workspace, frame, &origin, workspace->samples.scatter, 1);
    return true;
}

/* Only the last round's scatter stays. That of the others just corrects the next image, whose
 * errors are smoothed and then scaled away, so it can be rough. */
bool scatter_iteration_run(struct frame_run *run, struct scatter_round *round, struct error *error)
{
    struct scatter_workspace *workspace = &run->startup->scatter;
    struct additive_term *additive = &run->additive;
    const bool is_last = run->scatter_rounds + 1 == run->model->corrections.request->scatter_rounds;
    const double stride = run->prescan.stride;
    const double *seen_mm = workspace->image.view.well_seen_mm;
    const struct tail_problem frame = {.tails = &additive->tails,
                                       .samples = &workspace->samples,
                                       .stride = stride,
                                       .motion = &run->motion,
                                       .tables = additive->scatter,
                                       .live = run->dead_time.live,
                                       .well_seen_mm = {(float)seen_mm[0], (float)seen_mm[1]},
                                       .is_rough = !is_last};
    *round = (struct scatter_round){0};
    if (!sample_image_reconstruct(&workspace->image,
                                  (double)run->screening.rows[FATE_PROJECTED] / stride,
                                  (double)run->screening.fates[FATE_PROJECTED] / stride,
                                  additive->scatter_scale, error) ||
        !fit_sources(run, &frame, 0, error) || !fit_sources(run, &frame, 1, error) ||
        !take_activity(run, is_last, round, error) || !simulate(run, &frame, error) ||
        !tail_fit_run(&workspace->fitter, &frame, &round->fit, error))
        return false;
    additive->scatter_scale = round->fit.scale;
    return true;
}

void scatter_iteration_end(struct frame_run *run)
{
    const struct recon_request *request = run->model->request;
    const bool is_replicated =
        request->replicates.count > 0 || request->replicates.resampling.replicate > 0;
    scatter_workspace_forget_patterns(&run->startup->scatter);
    if (run->frame + 1 == request->timeline->count && !is_replicated)
        scatter_workspace_free(&run->startup->scatter);
}
