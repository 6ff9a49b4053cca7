#include "core/recon/organ_search.h"

#include "core/corrections/scatter/haze_fit.h"
#include "core/corrections/scatter/source_fit.h"
#include "core/recon/scatter_samples.h"

/* The second round has the first corrected image, so that is where a patch is looked for. */
enum { PATCH_ROUND = 1 };
/* A haze differs so little from a broad lesion that it takes more samples to tell. */
enum { CLOSE_SAMPLES = 4 * SCATTER_SAMPLES };
/* Of a patch: to take those samples, and to be fitted or reported. */
static const double SUSPECT_SIGNIFICANCE = 5;
static const double CERTAIN_SIGNIFICANCE = 10;
/* Of a patch after the fit by TOF: for that fit to stand, and for its haze to be tried. */
static const double MOST_PATCH_LEFT = 0.6;
static const double MOST_PATCH_LEFT_FOR_HAZE = 0.85;

static bool has_tof(const struct frame_run *run)
{
    return run->additive.scatter->sigma_mm > 0;
}

static bool has_sources(const struct frame_run *run, int end)
{
    return outside_has_sources(&run->additive.scatterer, end);
}

static bool has_decays(const struct frame_run *run, int end)
{
    return outside_join_sources(run->additive.scatterer.sources[end]).decays > 0;
}

static bool take_more_samples(struct frame_run *run, struct error *error)
{
    if (run->prescan.stride == 1)
        return true;
    prescan_free(&run->prescan);
    return prescan_run(&run->prescan, &run->screening, CLOSE_SAMPLES, error);
}

bool organ_search_resume(struct frame_run *run, struct error *error)
{
    return !run->looks_closely || take_more_samples(run, error);
}

static bool find_patch(const struct frame_run *run, int end, double significance,
                       struct end_patch *patch, struct error *error)
{
    const struct sample_image *image = &run->startup->scatter.image;
    const struct patch_test test = {image->projected.rows / image->projected.events, significance};
    *patch = (struct end_patch){0};
    return outside_gives_end(&run->model->corrections.outside_activity, &image->view, end) ||
           outside_find_patch(&run->additive.scatterer, &image->decays, image->sensitivity.values,
                              test, &image->view, end, patch, error);
}

bool organ_search_patch(const struct frame_run *run, int end, struct end_patch *patch,
                        struct error *error)
{
    return find_patch(run, end, CERTAIN_SIGNIFICANCE, patch, error);
}

static bool may_hide_organ(const struct frame_run *run, int end, const struct end_patch *patch)
{
    return outside_may_hide_organ(&run->additive.scatterer, &run->startup->scatter.image.view, end,
                                  patch);
}

static bool reconstruct(const struct frame_run *run, enum sample_effort effort, struct error *error)
{
    return sample_image_reconstruct(&run->startup->scatter.image, effort,
                                    run->additive.scatter_scale, error);
}

static bool look_closely(struct frame_run *run, struct error *error)
{
    if (run->prescan.stride == 1)
        return true;
    struct end_patch patches[2];
    if (!find_patch(run, 0, SUSPECT_SIGNIFICANCE, &patches[0], error) ||
        !find_patch(run, 1, SUSPECT_SIGNIFICANCE, &patches[1], error))
        return false;
    if (!may_hide_organ(run, 0, &patches[0]) && !may_hide_organ(run, 1, &patches[1]))
        return true;
    run->looks_closely = take_more_samples(run, error);
    return run->looks_closely && scatter_samples_take(run, error) &&
           reconstruct(run, EFFORT_COARSE, error);
}

bool organ_search_reconstruct(struct frame_run *run, struct error *error)
{
    if (!has_tof(run) && (has_sources(run, 0) || has_sources(run, 1)))
        return true; /* the fit makes a finer one */
    return reconstruct(run, EFFORT_COARSE, error) &&
           (run->scatter_rounds != PATCH_ROUND || look_closely(run, error));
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

/* With TOF, the sources keep their decays only if they explain much of the patch. Otherwise much of
 * that is real activity, and what they took of it may be the fit's error. */
static bool try_sources(struct frame_run *run, const struct tail_problem *frame, int end,
                        struct error *error)
{
    struct scatterer *scatterer = &run->additive.scatterer;
    struct end_patch before;
    struct end_patch after;
    if (!organ_search_patch(run, end, &before, error))
        return false;
    if (!may_hide_organ(run, end, &before))
        return true;
    outside_place_sources(scatterer, &run->model->corrections.cells,
                          &run->startup->scatter.image.view, end, &before);
    if (!has_tof(run))
        return true;
    if (!refit_sources(run, frame, end, error) ||
        !find_patch(run, end, SUSPECT_SIGNIFICANCE, &after, error))
        return false;
    /* The samples keep the fit's scatter, so only a later round can start afresh from the haze. */
    if (after.excess >
        (frame->is_rough ? MOST_PATCH_LEFT_FOR_HAZE : MOST_PATCH_LEFT) * before.excess)
        memset(scatterer->sources[end], 0, sizeof scatterer->sources[end]);
    for (int i = 0; after.excess > MOST_PATCH_LEFT * before.excess && i < END_SOURCES; i++)
        scatterer->sources[end][i].decays = 0;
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

bool organ_search_fit(struct frame_run *run, const struct tail_problem *frame, struct error *error)
{
    for (int end = 0; end < 2; end++)
        if (run->scatter_rounds == PATCH_ROUND
                ? !try_sources(run, frame, end, error)
                : has_tof(run) && has_decays(run, end) && !refit_sources(run, frame, end, error))
            return false;
    /* With TOF, the likelihood's strengths will do until the last round. */
    if (!(has_sources(run, 0) || has_sources(run, 1)) || (has_tof(run) && frame->is_rough))
        return true;
    return reconstruct(run, EFFORT_FINE, error) && fit_by_haze(run, frame, 0, error) &&
           fit_by_haze(run, frame, 1, error);
}

bool organ_search_rescale(struct frame_run *run, double scale)
{
    for (int end = 0; end < 2; end++)
        for (int i = 0; i < END_SOURCES; i++)
            run->additive.scatterer.sources[end][i].decays *=
                (float)(run->additive.scatter_scale / scale);
    return has_decays(run, 0) || has_decays(run, 1);
}
