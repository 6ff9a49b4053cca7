#include "core/recon/replicates.h"

#include "core/base/memory.h"
#include "core/recon/frame_load.h"
#include "core/recon/frame_solve.h"
#include "core/recon/pooling.h"
#include "core/recon/warnings.h"

#include <stdlib.h>

static bool copy_timeline(struct timeline *copy, const struct timeline *timeline, float dose,
                          struct error *error)
{
    *copy = *timeline;
    copy->frames = memory_allocate(timeline->count, sizeof *copy->frames, error);
    for (int i = 0; copy->frames && i < timeline->count; i++) {
        struct frame *frame = &copy->frames[i];
        *frame = timeline->frames[i];
        frame->survey.has_weights = true;
        frame->survey.weight_unit *= ldexp(1, ilogbf(1 / dose));
        /* The bootstrap adds as much noise as the scan has. */
        frame->survey.dispersion = dose < 1 ? 1 / dose : 2;
    }
    return copy->frames;
}

bool replicates_create(struct replicates *replicates, const struct recon_model *model,
                       struct frame_results *original, struct error *error)
{
    const struct recon_request *asked = model->request;
    if (asked->replicates.count == 0)
        return true;
    *replicates = (struct replicates){.original = original,
                                      .no_checkpoint = checkpoint_none(),
                                      .request = *asked,
                                      .model = *model};
    struct recon_request *request = &replicates->request;
    request->timeline = &replicates->timeline;
    request->checkpoint = &replicates->no_checkpoint;
    request->save_every = request->replicates.count = 0;
    request->regions = (struct label_map){0};
    request->observer = request->lone_observer = (struct observer){0};
    replicates->model.request = request;
    replicates->results = (struct frame_results){
        .request = request,
        .result = &replicates->result,
        .image = memory_allocate(grid_voxel_count(&request->grid), sizeof(float), error)};
    return replicates->results.image &&
           copy_timeline(&replicates->timeline, asked->timeline, asked->replicates.resampling.dose,
                         error) &&
           recon_model_begin_result(&replicates->model, &replicates->result, error);
}

void replicates_free(struct replicates *replicates)
{
    frame_results_free(&replicates->results);
    recon_result_free(&replicates->result);
    free(replicates->timeline.frames);
}

bool replicates_have_begun(const struct replicates *replicates, int frame)
{
    if (!replicates->original)
        return false;
    const struct checkpoint *checkpoint = replicates->original->request->checkpoint;
    return checkpoint->has(checkpoint, (struct saved_key){SAVED_SPREAD, frame, 0});
}

/* The bootstrap stands for the same scan, and so takes its subsets. A lower dose chooses its own.
 */
static void choose_updates(struct replicates *replicates, int frame)
{
    const struct em_settings *asked = &replicates->original->request->algorithm;
    const int subsets = replicates->original->result->frames[frame].subsets;
    struct em_settings *own = &replicates->request.algorithm;
    *own = *asked;
    if (replicates->request.replicates.resampling.dose < 1 || subsets == 0)
        return;
    own->subsets = subsets;
    own->iterations = subset_count_iterations(asked, subsets);
    own->min_subset_events = 0;
}

static bool run_one(struct replicates *replicates, const struct frame_run *frame,
                    struct error *error)
{
    struct frame_results *original = replicates->original;
    const int number = replicates->request.replicates.resampling.replicate =
        original->spread.count + 1;
    struct frame_run run = {.model = &replicates->model,
                            .startup = frame->startup,
                            .results = &replicates->results,
                            .comm = frame->comm,
                            .observer = &replicates->request.observer,
                            .frame = frame->frame,
                            .kept_rows = &replicates->rows};
    stage_clock_turn(replicates->request.clock, STAGE_READ);
    const bool solved =
        comm_poll(run.comm, error) && frame_load(&run, error) && frame_solve(&run, error);
    frame_run_free(&run);
    free(frame_run_outcome(&run)->history);
    *frame_run_outcome(&run) = (struct frame_outcome){0};
    stage_clock_turn(replicates->request.clock, STAGE_WRITE);
    if (!solved && error->kind != ERROR_INTERRUPTED)
        error_prefix(error, "replicate %d", number);
    return solved && frame_results_add_replicate(original, run.frame, run.comm,
                                                 replicates->results.image, error);
}

static bool save_state(struct replicates *replicates, const struct frame_run *frame,
                       struct error *error)
{
    struct checkpoint *checkpoint = replicates->original->request->checkpoint;
    return !comm_is_leader(frame->comm) ||
           (sensitivity_stage_save(&frame->startup->sensitivity, error) &&
            frame_results_save_spread(replicates->original, frame->frame, error) &&
            checkpoint->flush(checkpoint, error));
}

static bool pool_or_warn(struct frame_results *original, const struct observer *observer,
                         struct error *error)
{
    const struct recon_request *request = original->request;
    if (request->replicates.pools)
        return pool_deviations(&original->spread, request->grid.size, error);
    if (request->replicates.resampling.dose >= 1 && !request->algorithm.negative_voxels)
        warn_of_noisy_bootstrap(spread_relative_noise(&original->spread), observer);
    return true;
}

bool replicates_run(struct replicates *replicates, const struct frame_run *frame,
                    struct error *error)
{
    struct frame_results *original = replicates->original;
    if (!original)
        return true;
    const struct checkpoint *checkpoint = original->request->checkpoint;
    const struct replicate_request *asked = &original->request->replicates;
    struct spread *spread = &original->spread;
    if (!replicates_have_begun(replicates, frame->frame))
        spread_clear(spread);
    choose_updates(replicates, frame->frame);
    bool done = true;
    while (done && spread->count < asked->count) {
        observer_progress(frame->observer, "replicates", (double)spread->count / asked->count);
        done = (!checkpoint->is_due(checkpoint) || save_state(replicates, frame, error)) &&
               run_one(replicates, frame, error);
    }
    row_feed_close(&replicates->rows);
    if (done) {
        observer_progress(frame->observer, "replicates", 1);
        spread_finish(spread, asked->resampling.dose);
        done = pool_or_warn(original, frame->observer, error);
    } else if (error->kind == ERROR_INTERRUPTED) {
        save_state(replicates, frame, error);
    }
    return done;
}
