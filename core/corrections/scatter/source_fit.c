#include "core/corrections/scatter/source_fit.h"

#include "core/base/memory.h"
#include "core/corrections/scatter/outside.h"
#include "core/corrections/scatter/steps.h"
#include "core/corrections/scatter/strengths.h"

#include <stdlib.h>

enum { SETTLING_UPDATES = 4, UPDATES = 20 };
/* The image can mimic most of a source, so the two trade counts slowly without this. */
static const double MOMENTUM = 0.8;
/* Of the curvature. Neighbors are so alike that noise would pass strength to and fro. */
static const double DAMPING = 0.02;
/* In twice the log-likelihood, of the first step. Noise gives about 0.4. */
static const double LEAST_GAIN = 2;
/* The scatter of all sources at their floors, as a share of the rows. */
static const double FLOOR_SHARE = 1e-4;

/* A source of unit strength has `unit` decays. */
struct source_fit {
    struct scatter_workspace *workspace;
    struct mirror mirror;
    struct pattern_work work;
    struct refinement refinement;
    size_t runs;
    float *host_sums;

    double unit;
    double expected[END_SOURCES]; /* events among the samples, at unit strength */
    struct strength_model model;
    double strengths[END_SOURCES], changes[END_SOURCES];
};

static bool find_patterns(const struct source_fit *fit, struct tail_problem frame,
                          const struct point_source *sources, struct source_patterns *patterns,
                          struct error *error)
{
    struct scatter_workspace *workspace = fit->workspace;
    patterns->values = device_allocate(fit->mirror.device, workspace->samples.count,
                                       END_SOURCES * sizeof(float), error);
    frame.is_rough = false;
    for (int i = 0; patterns->values && i < END_SOURCES; i++) {
        struct point_source source = sources[i];
        source.decays = (float)fit->unit;
        scatter_workspace_simulate(workspace, &frame,
                                   &(struct scatter_origin){POINTS_NONE, &source, 1},
                                   patterns->values + i, END_SOURCES);
        if (!tail_fitter_sum_densities(&workspace->fitter, &frame, &patterns->counts[i], error))
            return false;
        patterns->counts[i] /= frame.stride;
    }
    return patterns->values;
}

static void take_patterns(struct source_fit *fit, const struct point_source *sources,
                          const struct source_patterns *patterns)
{
    const double events = (double)fit->work.samples.count * fit->work.samples.weight_unit;
    fit->work.patterns = patterns->values;
    for (int i = 0; i < END_SOURCES; i++) {
        fit->strengths[i] = sources[i].decays / fit->unit;
        fit->expected[i] = fit->work.scatter_scale * patterns->counts[i];
        if (fit->expected[i] > 0)
            fit->work.floors[i] = (float)(FLOOR_SHARE / END_SOURCES * events / fit->expected[i]);
    }
}

static bool sum_samples(struct source_fit *fit, int row, double sums[END_SOURCES],
                        struct error *error)
{
    struct device *device = fit->mirror.device;
    fit->work.row = row;
    SCATTER_RUN(device, pattern_sum_run, &fit->work, fit->runs);
    if (!device_read(device, fit->host_sums, fit->work.sums,
                     fit->runs * END_SOURCES * sizeof(float), error))
        return false;
    memset(sums, 0, END_SOURCES * sizeof *sums);
    for (size_t i = 0; i < fit->runs * END_SOURCES; i++)
        sums[i % END_SOURCES] += fit->host_sums[i];
    return true;
}

/* For a fixed image. The last step carries over in part. */
static bool find_changes(struct source_fit *fit, double *gain, struct error *error)
{
    double *slopes = fit->model.slopes;
    if (!sum_samples(fit, -1, slopes, error))
        return false;
    for (int i = 0; i < END_SOURCES; i++) {
        slopes[i] -= fit->expected[i];
        fit->changes[i] *= MOMENTUM;
    }
    *gain = strengths_step(&fit->model, fit->strengths, fit->changes);
    return true;
}

static void apply_changes(struct source_fit *fit)
{
    for (int i = 0; i < END_SOURCES; i++) {
        fit->strengths[i] += fit->changes[i];
        fit->work.changes[i] = (float)fit->changes[i];
    }
    SCATTER_RUN(fit->mirror.device, pattern_change_scatter, &fit->work, fit->work.samples.count);
}

/* The curvature is found once, since what is expected of the samples hardly changes. */
static bool settle(struct source_fit *fit, struct error *error)
{
    for (int update = 0; update < SETTLING_UPDATES; update++)
        sample_image_refine(&fit->workspace->image, &fit->refinement, 0);
    for (int i = 0; i < END_SOURCES; i++) {
        if (!sum_samples(fit, i, fit->model.curvature[i], error))
            return false;
        fit->model.curvature[i][i] *= 1 + DAMPING;
    }
    return true;
}

static bool climb(struct source_fit *fit, struct point_source *sources, struct error *error)
{
    double gain;
    if (!settle(fit, error) || !find_changes(fit, &gain, error))
        return false;
    const bool is_first = outside_join_sources(sources).decays == 0;
    if (is_first && !(gain > LEAST_GAIN * fit->work.samples.weight_unit))
        return true;
    for (int update = 0; update < UPDATES; update++) {
        apply_changes(fit);
        sample_image_refine(&fit->workspace->image, &fit->refinement, MOMENTUM);
        if (!find_changes(fit, &gain, error))
            return false;
    }
    for (int i = 0; i < END_SOURCES; i++)
        sources[i].decays = (float)fmax(fit->strengths[i] * fit->unit, 0);
    return sample_image_fetch(&fit->workspace->image, error);
}

bool source_fit_run(struct scatter_workspace *workspace, const struct tail_problem *frame,
                    struct point_source sources[END_SOURCES], struct source_patterns *patterns,
                    struct error *error)
{
    const struct samples *samples = &workspace->samples;
    struct source_fit fit = {.workspace = workspace,
                             .mirror.device = workspace->mirror.device,
                             .work = {.samples = *samples,
                                      .scatter_scale = workspace->image.work.scatter_scale,
                                      .cells = workspace->fitter.counting.view.cells,
                                      .well_seen_mm = frame->well_seen_mm},
                             .runs = divide_up(samples->count, SAMPLES_PER_RUN),
                             .unit = frame->stride * samples->count * samples->weight_unit};
    for (int group = 0; group < frame->motion->pose_group_count; group++)
        fit.work.poses[group] = frame->motion->pose_groups[group].pose;
    fit.work.trues = fit.refinement.trues =
        mirror_zeros(&fit.mirror, samples->count * sizeof(float));
    fit.refinement.image_before =
        mirror_zeros(&fit.mirror, grid_voxel_count(&workspace->image.decays.grid) * sizeof(float));
    fit.work.sums = mirror_zeros(&fit.mirror, fit.runs * END_SOURCES * sizeof(float));
    fit.host_sums = memory_allocate(fit.runs * END_SOURCES, sizeof(float), error);
    bool done = fit.host_sums && mirror_check(&fit.mirror, error) &&
                (patterns->values || find_patterns(&fit, *frame, sources, patterns, error));
    if (done) {
        take_patterns(&fit, sources, patterns);
        done = climb(&fit, sources, error);
    }
    free(fit.host_sums);
    mirror_free(&fit.mirror);
    return done;
}
