#include "core/recon/scatter_iteration.h"

#include "core/recon/organ_search.h"
#include "core/recon/scatter_samples.h"

bool scatter_iteration_begin(struct frame_run *run, struct error *error)
{
    return run->scatter_rounds == run->model->corrections.request->scatter_rounds ||
           (organ_search_resume(run, error) && scatter_samples_take(run, error));
}

static bool take_activity(struct frame_run *run, bool is_last, struct scatter_round *round,
                          struct error *error)
{
    const struct corrections *corrections = &run->model->corrections;
    const struct sample_image *image = &run->startup->scatter.image;
    struct scatterer *scatterer = &run->additive.scatterer;
    scatterer_revise_activity(scatterer, sample_image_per_fill(image), run->prescan.stride,
                              run->scatter_rounds == 0);
    const struct axial_view view = axial_view_with(image->view, &image->decays);
    scatterer_extend_activity(scatterer, &view);
    const struct volume *given = &corrections->outside_activity;
    const double bq_ml = given->values ? frame_bq_ml_per_decay(run->screening.frame, 1) : 0;
    if (bq_ml > 0)
        round->outside_use = outside_apply(given, 1 / bq_ml, &image->view, scatterer);

    for (int end = 0; is_last && end < 2; end++)
        if (!organ_search_patch(run, end, &round->patches[end], error))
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
    if (!organ_search_reconstruct(run, error))
        return false;
    const double *seen_mm = workspace->image.view.well_seen_mm;
    const struct tail_problem frame = {.tails = &additive->tails,
                                       .samples = &workspace->samples,
                                       .stride = run->prescan.stride,
                                       .motion = &run->motion,
                                       .tables = additive->scatter,
                                       .live = run->dead_time.live,
                                       .well_seen_mm = {(float)seen_mm[0], (float)seen_mm[1]},
                                       .is_rough = !is_last};
    *round = (struct scatter_round){0};
    if (!organ_search_fit(run, &frame, error) || !take_activity(run, is_last, round, error) ||
        !simulate(run, &frame, error) ||
        !tail_fit_run(&workspace->fitter, &frame, &round->fit, error))
        return false;
    if (is_last && organ_search_rescale(run, round->fit.scale) &&
        !(simulate(run, &frame, error) &&
          tail_fit_run(&workspace->fitter, &frame, &round->fit, error)))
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
