#include "core/recon/organ_search.h"

#include "core/corrections/scatter/haze_fit.h"
#include "core/corrections/scatter/source_fit.h"
#include "core/recon/scatter_samples.h"

/* The second round has the first corrected image, so that is where a patch is looked for. */
enum { PATCH_ROUND = 1 };
/* Without TOF, a haze differs so little from a broad lesion that it takes more samples to tell. */
enum { HAZE_SAMPLES = 4 * SCATTER_SAMPLES };
static const double MOST_PATCH_LEFT = 0.6;

static bool has_tof(const struct frame_run *run)
{
    return run->additive.scatter->sigma_mm > 0;
}

/* Without TOF the sources stay in place whatever they explain, and each round judges them anew. */
static bool has_sources(const struct frame_run *run, int end)
{
    const struct scatterer *scatterer = &run->additive.scatterer;
    return has_tof(run) ? outside_join_sources(scatterer->sources[end]).decays > 0
                        : outside_has_sources(scatterer, end);
}

static bool relies_on_hazes(const struct frame_run *run)
{
    return !has_tof(run) && (has_sources(run, 0) || has_sources(run, 1));
}

bool organ_search_resume(struct frame_run *run, struct error *error)
{
    if (!relies_on_hazes(run) || run->prescan.stride == 1)
        return true;
    prescan_free(&run->prescan);
    return prescan_run(&run->prescan, &run->screening, HAZE_SAMPLES, error);
}

bool organ_search_patch(const struct frame_run *run, int end, struct end_patch *patch,
                        struct error *error)
{
    const struct sample_image *image = &run->startup->scatter.image;
    *patch = (struct end_patch){0};
    return outside_gives_end(&run->model->corrections.outside_activity, &image->view, end) ||
           outside_find_patch(&run->additive.scatterer, &image->decays, image->sensitivity.values,
                              image->projected.rows / image->projected.events, &image->view, end,
                              patch, error);
}

static bool place_sources(struct frame_run *run, int end, const struct end_patch *patch)
{
    return outside_place_sources(&run->additive.scatterer, &run->model->corrections.cells,
                                 &run->startup->scatter.image.view, end, patch);
}

static bool reconstruct(const struct frame_run *run, enum sample_effort effort, struct error *error)
{
    return sample_image_reconstruct(&run->startup->scatter.image, effort,
                                    run->additive.scatter_scale, error);
}

static bool look_for_hazes(struct frame_run *run, struct error *error)
{
    struct end_patch patches[2];
    if (!organ_search_patch(run, 0, &patches[0], error) ||
        !organ_search_patch(run, 1, &patches[1], error))
        return false;
    for (int end = 0; end < 2; end++)
        place_sources(run, end, &patches[end]);
    if (!relies_on_hazes(run) ||
        (organ_search_resume(run, error) && scatter_samples_take(run, error) &&
         reconstruct(run, EFFORT_FINE, error)))
        return true;
    /* A signal may have stopped the sampling, and then the last round is saved as it was. */
    memset(run->additive.scatterer.sources, 0, sizeof run->additive.scatterer.sources);
    return false;
}

bool organ_search_reconstruct(struct frame_run *run, struct error *error)
{
    return reconstruct(run, relies_on_hazes(run) ? EFFORT_FINE : EFFORT_COARSE, error) &&
           (has_tof(run) || run->scatter_rounds != PATCH_ROUND || look_for_hazes(run, error));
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
    if (!organ_search_patch(run, end, &before, error))
        return false;
    if (!place_sources(run, end, &before))
        return true;
    if (!refit_sources(run, frame, end, error) || !organ_search_patch(run, end, &after, error))
        return false;
    if (after.excess > MOST_PATCH_LEFT * before.excess)
        memset(scatterer->sources[end], 0, sizeof scatterer->sources[end]);
    return true;
}

static bool fit_by_tof(struct frame_run *run, const struct tail_problem *frame, struct error *error)
{
    for (int end = 0; end < 2; end++)
        if (run->scatter_rounds == PATCH_ROUND
                ? !try_sources(run, frame, end, error)
                : has_sources(run, end) && !refit_sources(run, frame, end, error))
            return false;
    return true;
}

static bool fit_by_haze(struct frame_run *run, const struct tail_problem *frame, int end,
                        struct error *error)
{
    struct scatter_workspace *workspace = &run->startup->scatter;
    struct scatterer *scatterer = &run->additive.scatterer;
    if (!has_sources(run, end))
        return true;
    table_maker_set_voxels(&workspace->maker, scatterer->voxels);
    return haze_fit_run(workspace, frame, end, run->additive.scatter_scale, scatterer->sources[end],
                        error);
}

/* With TOF, the likelihood's strengths will do until the last round. */
bool organ_search_fit(struct frame_run *run, const struct tail_problem *frame, struct error *error)
{
    if (has_tof(run)) {
        if (!fit_by_tof(run, frame, error))
            return false;
        if (frame->is_rough || !(has_sources(run, 0) || has_sources(run, 1)))
            return true;
        if (!reconstruct(run, EFFORT_FINE, error))
            return false;
    }
    return fit_by_haze(run, frame, 0, error) && fit_by_haze(run, frame, 1, error);
}
