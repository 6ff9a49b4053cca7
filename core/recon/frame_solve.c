#include "core/recon/frame_solve.h"

#include "core/base/memory.h"
#include "core/recon/frame_state.h"
#include "core/recon/warnings.h"

#include <inttypes.h>

static const double MOST_JUDGED_LOWER_BOUND_SHARE = 0.6;

static bool plan(struct frame_run *run, struct error *error)
{
    if (!subsets_plan(&run->subsets, run->startup->backend, run->comm, run->store, run->observer,
                      error))
        return false;
    const uint64_t streamed = run->subsets.own_rays - run->subsets.kept_rays;
    if (streamed > 0)
        observer_remark(run->observer, REMARK_NOTE,
                        "%" PRIu64 " of %" PRIu64
                        " events are streamed in every iteration, with %s in a scratch file; more "
                        "memory would be faster and give the same image",
                        streamed, run->subsets.own_rays,
                        memory_size_text((double)ray_store_spilled_bytes(run->store)).text);
    return true;
}

/* Into the results' image, in the unit that was asked for. */
static bool read_image(const struct frame_run *run, struct error *error)
{
    const struct recon_request *request = run->model->request;
    const double factor =
        request->unit == UNIT_DECAYS
            ? 1
            : frame_bq_ml_per_decay(run->screening.frame, grid_voxel_mm3(&request->grid)) *
                  (request->unit == UNIT_SUV ? request->suv_per_bq_ml : 1);
    return em_read_scaled_image(&run->em, &run->startup->post_filter, factor, run->results->image,
                                error);
}

static bool end_iteration(struct frame_run *run, int iterations, struct error *error)
{
    const struct recon_request *request = run->model->request;
    const struct comm *comm = run->comm;
    struct frame_outcome *outcome = frame_run_outcome(run);
    const double change = outcome->history[outcome->iterations++].relative_change;
    /* GPUs of different models may differ in the last digit of the change. */
    outcome->stopped_early = comm_is_leader(comm) && outcome->iterations < iterations &&
                             change < request->algorithm.tolerance;
    const bool wanted = request->save_every > 0 && outcome->iterations % request->save_every == 0;
    if (wanted && comm_is_leader(comm) &&
        !(read_image(run, error) && frame_results_add_iteration(run->results, run->frame, error)))
        return false;
    return comm_any(comm, &outcome->stopped_early, error) && frame_state_save_if_due(run, error);
}

/* On the host, or on the device if it stays there from frame to frame. Then it may be NULL. */
static const float *nearest_sensitivity(const struct frame_run *run, struct error *error)
{
    struct startup *startup = run->startup;
    if (!startup->keeps_sensitivity || run->sensitivity != startup->sensitivity.values)
        return run->sensitivity;
    const float *kept =
        mirror_array(&startup->mirror, run->sensitivity, startup->backend->voxels * sizeof *kept);
    return mirror_check(&startup->mirror, error) ? kept : NULL;
}

/* The image that was last read is still in the second work volume. */
static bool judge_places(const struct frame_run *run, struct error *error)
{
    const struct recon_request *request = run->model->request;
    const struct backend *backend = run->startup->backend;
    const float *sensitivity = run->em.problem.sensitivity;
    if (!backend->device->is_host) {
        backend_write(backend, backend->work[0], sensitivity);
        sensitivity = backend->work[0];
    }
    struct image_digest digest;
    const bool made = image_digest_create(&digest, backend->device, &request->grid,
                                          backend->work[1], sensitivity, error);
    if (made) {
        warn_of_edge_activity(&digest, run->observer);
        warn_of_misplaced_maps(&digest, &request->corrections.maps, run->additive.tails.stray_share,
                               run->observer);
    }
    image_digest_free(&digest);
    return made;
}

static bool judge_image(const struct frame_run *run, struct error *error)
{
    const struct em *em = &run->em;
    const double explained = (double)em->explained_events * run->subsets.weight_unit;
    warn_of_lost_events(em->expected_counts > 0 ? explained : 0, run->subsets.events,
                        run->subsets.count, run->observer);
    if (run->model->request->algorithm.negative_voxels)
        warn_of_shallow_lower_bound(run->subsets.events, run->observer);
    /* Where the lower bound is most of it, the noise of the randoms and scatter would pass for
     * activity. */
    return em->lower_bound_counts > MOST_JUDGED_LOWER_BOUND_SHARE * em->expected_counts ||
           judge_places(run, error);
}

static bool start(struct frame_run *run, struct error *error)
{
    const struct recon_request *request = run->model->request;
    if (!frame_run_find_start(run, run->results->image, error))
        return false;
    const struct em_problem problem = {
        .subsets = &run->subsets,
        .settings = &request->algorithm,
        .grid = &request->grid,
        .sensitivity = nearest_sensitivity(run, error),
        .start = run->start.values ? &run->start : NULL,
    };
    return problem.sensitivity &&
           run->model->algorithm->start(&run->em, &problem, run->observer, error);
}

static bool iterate(struct frame_run *run, struct error *error)
{
    struct frame_outcome *outcome = frame_run_outcome(run);
    const int iterations =
        subset_count_iterations(&run->model->request->algorithm, run->subsets.count);
    outcome->subsets = run->subsets.count;
    outcome->history = memory_allocate(iterations, sizeof *outcome->history, error);
    if (!outcome->history || !start(run, error) ||
        !frame_state_load_updates(run, iterations, error))
        return false;

    while (outcome->iterations < iterations && !outcome->stopped_early) {
        const int done = outcome->iterations;
        const struct em_progress progress = {
            .observer = run->observer,
            .fractions = {(float)done / iterations, (done + 1.0f) / iterations},
            .may_run_ahead = run->model->request->algorithm.tolerance == 0};
        if (!run->model->algorithm->iterate(&run->em, progress, &outcome->history[done], error) ||
            !end_iteration(run, iterations, error))
            return false;
    }
    if (!read_image(run, error) || !em_settle(&run->em, error))
        return false;
    observer_progress(run->observer, EM_STAGE, 1);
    return !run->observer->remark || judge_image(run, error);
}

bool frame_solve(struct frame_run *run, struct error *error)
{
    const struct recon_request *request = run->model->request;
    if (!frame_run_find_sensitivity(run, error))
        return false;
    if (run->frame == 0 || has_sensitivity_by_frame(request))
        warn_of_unseen_regions(&request->regions,
                               &(struct volume){request->grid, run->startup->sensitivity.values},
                               request->algorithm.mask_threshold, run->observer);
    if (frame_run_outcome(run)->fates[FATE_PROJECTED] > 0)
        return frame_run_timed(run, STAGE_PLAN, plan, error) &&
               frame_run_timed(run, STAGE_ITERATE, iterate, error);
    memset(run->results->image, 0, grid_voxel_count(&request->grid) * sizeof(float));
    return frame_state_save_if_due(run, error);
}
