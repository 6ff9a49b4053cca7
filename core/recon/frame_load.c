#include "core/recon/frame_load.h"

#include "core/corrections/dead_time/facing_heads.h"
#include "core/events/row_preload.h"
#include "core/recon/frame_state.h"
#include "core/recon/scatter_iteration.h"
#include "core/recon/scatter_samples.h"
#include "core/recon/warnings.h"

#include <inttypes.h>
#include <stdio.h>

static void screen_on_device(struct frame_run *run)
{
    run->screening.mirror = &run->startup->mirror;
    run->screening.handover = run->kept_rows;
    if (run->kept_rows || corrections_need_prescan(&run->model->request->corrections))
        run->screening.room = run->startup->room.device;
}

bool frame_load_prepare(struct frame_run *run, struct error *error)
{
    const struct recon_request *request = run->model->request;
    struct screening *screening = &run->screening;
    *screening = recon_model_screening(run->model, run->frame);
    screening->motion = &run->motion;
    screening->comm = run->comm;
    screening->observer = run->observer;
    screening->census = request->algorithm.subsets > 1 ? &run->census : NULL;
    if (run->startup)
        screen_on_device(run);
    return frame_motion_create(&run->motion, &request->corrections.motion, screening->frame,
                               &request->grid, error) &&
           (!screening->census || census_create(&run->census, screening->frame, run->comm, error));
}

bool frame_load_prescan(struct frame_run *run, size_t samples, struct error *error)
{
    const struct corrections *corrections = &run->model->corrections;
    return (!corrections_need_traffic(corrections->request) ||
            traffic_create(&run->prescan.traffic, &run->screening, &corrections->nodes, error)) &&
           prescan_run(&run->prescan, &run->screening, samples, error);
}

static bool prescan(struct frame_run *run, struct error *error)
{
    const struct corrections *corrections = &run->model->corrections;
    const size_t for_dead_time = corrections->cells_face_each_other ? FACING_HEADS_SAMPLES : 0;
    const bool simulated = corrections->request->scatter == SCATTER_SIMULATE;
    return frame_load_prescan(run, simulated ? SCATTER_SAMPLES : for_dead_time, error) &&
           (!for_dead_time || prescan_fetch_samples(&run->prescan, error));
}

bool frame_load_dead_time(struct frame_run *run, struct error *error)
{
    const bool done = frame_dead_time_create(&run->dead_time, &run->model->corrections,
                                             &run->screening, &run->prescan, error);
    frame_run_outcome(run)->singles_live = run->dead_time.singles_live;
    return done;
}

static void warn_of_last_round(const struct frame_run *run)
{
    const struct scatter_round *round = &run->round;
    const struct recon_request *request = run->model->request;
    warn_of_tails(round->fit.tail_share, run->additive.tails.stray_share, request->scanner,
                  run->observer);
    warn_of_unused_outside(round->outside_use, run->observer);
    for (int end = 0; end < 2; end++) {
        remark_on_fitted_organ(outside_join_sources(run->additive.scatterer.sources[end]),
                               run->additive.scatter->sigma_mm > 0, run->observer);
        warn_of_end_patch(&round->patches[end], run->observer);
    }
    warn_of_misfit(&round->fit, run->observer);
}

static bool estimate_scatter(struct frame_run *run, struct error *error)
{
    const int rounds = run->model->request->corrections.scatter_rounds;
    struct frame_outcome *outcome = frame_run_outcome(run);
    if (!frame_state_load_scatter(run, error) || !scatter_iteration_begin(run, error))
        return false;
    while (run->scatter_rounds < rounds) {
        observer_progress(run->observer, "scatter", (double)run->scatter_rounds / rounds);
        if (!comm_poll(run->comm, error) || !scatter_iteration_run(run, &run->round, error))
            return false;
        outcome->scatter_counts = run->round.fit.scatter_counts;
        outcome->scatter_scale = run->round.fit.scale;
        run->scatter_rounds++;
        if (!frame_state_save_if_due(run, error))
            return false;
    }
    observer_progress(run->observer, "scatter", 1);
    warn_of_last_round(run);
    warn_of_scatter_scale(outcome->scatter_scale, run->observer);
    if (!run->model->request->algorithm.negative_voxels)
        warn_of_sparse_scatter(run->screening.fates[FATE_PROJECTED], &run->model->corrections.body,
                               &run->model->request->grid, run->observer);
    scatter_iteration_end(run);
    return true;
}

/* As far as is known before the rays are made. */
static bool is_empty(const struct frame_run *run)
{
    return corrections_need_prescan(&run->model->request->corrections) &&
           run->screening.fates[FATE_PROJECTED] == 0;
}

bool frame_load_additive_term(struct frame_run *run, struct error *error)
{
    const struct correction_request *corrections = &run->model->request->corrections;
    if ((corrections_need_prescan(corrections) && !prescan(run, error)) ||
        !frame_load_dead_time(run, error))
        return false;
    const bool done =
        !corrections_are_additive(corrections) || is_empty(run) ||
        (additive_term_create(&run->additive, &run->model->corrections, &run->screening,
                              &run->prescan, run->dead_time.live, error) &&
         frame_run_find_sensitivity(run, error) &&
         (corrections->scatter != SCATTER_SIMULATE ||
          frame_run_timed(run, STAGE_SCATTER, estimate_scatter, error)));
    prescan_free(&run->prescan);
    return done;
}

struct visitor {
    struct additive_pass additive;
    bool (*visit)(void *context, const struct screened_rows *rows, struct error *error);
    void *context;
};

static bool visit_with_terms(void *context, const struct screened_rows *rows, struct error *error)
{
    const struct visitor *visitor = context;
    additive_pass_apply(&visitor->additive, rows);
    return visitor->visit(visitor->context, rows, error);
}

bool frame_load_visit_rays(struct frame_run *run,
                           bool (*visit)(void *context, const struct screened_rows *rows,
                                         struct error *error),
                           void *context, struct error *error)
{
    struct visitor visitor = {.visit = visit, .context = context};
    const bool done = additive_pass_begin(&visitor.additive, &run->additive, 1, &run->screening,
                                          run->startup->backend, error) &&
                      screening_run(&run->screening, "reading", visit_with_terms, &visitor, error);
    additive_pass_end(&visitor.additive);
    screening_forget_rows(&run->screening);
    return done;
}

static void warn_of_fewer_subsets(const struct frame_run *run)
{
    const struct em_settings *asked = &run->model->request->algorithm;
    const struct subset_count *count = &run->subset_count;
    char rule[160] = "on these voxels, which would make the image read low (a lower "
                     "algorithm.min_subset_events allows them)";
    if (!count->is_for_bias)
        snprintf(rule, sizeof rule, "of at least %" PRIu64 " (%s)", asked->min_subset_events,
                 em_subset_rule(asked));
    const uint64_t rows = run->screening.rows[FATE_PROJECTED];
    char weighted[64] = "";
    if (run->screening.frame->survey.has_weights)
        snprintf(weighted, sizeof weighted, "%" PRIu64 " weighted rows, as noisy as ", rows);
    observer_remark(run->observer, REMARK_WARNING,
                    "%s%" PRIu64
                    " events%s are too few for %d subsets %s; using %d subset%s and %d "
                    "iterations",
                    weighted, subset_count_effective_events(&run->census, rows),
                    *weighted ? "," : "", asked->subsets, rule, count->subsets,
                    count->subsets == 1 ? "" : "s", subset_count_iterations(asked, count->subsets));
}

bool frame_load_count_subsets(struct frame_run *run, struct error *error)
{
    const struct recon_model *model = run->model;
    const struct em_settings *asked = &model->request->algorithm;
    const uint64_t rows = run->screening.rows[FATE_PROJECTED];
    if (!subset_count_choose(&run->subset_count, &run->census, rows, asked, &model->matrix,
                             error) ||
        !frame_state_load_subset_count(run, error))
        return false;
    if (rows > 0 && run->subset_count.subsets < asked->subsets &&
        model->request->timeline->count == 1)
        warn_of_fewer_subsets(run);
    subset_count_check_likeness(&run->census, run->subset_count.subsets, &model->matrix.geometry,
                                run->observer);
    census_free(&run->census);
    return true;
}

static bool store_rows(void *context, const struct screened_rows *rows, struct error *error)
{
    const struct frame_run *run = context;
    if (!ray_store_append(run->store, rows, error))
        return false;
    const struct screening *screening = &run->screening;
    const struct share own = screening->feed.rows;
    if (rows->first_row > own.first)
        return true;
    const double projected_share = (double)screening->rows[FATE_PROJECTED] / (double)rows->count;
    const uint64_t rows_left = own.end - own.first - rows->count;
    return ray_store_check_room(run->store, projected_share * (double)rows_left, error);
}

static bool fill_store(struct frame_run *run, int subsets, struct error *error)
{
    const struct frame *frame = run->screening.frame;
    const struct share own = comm_share(run->comm, frame->first_row, frame->end_row);
    ray_store_free(run->store);
    run->store = ray_store_create(run->startup->backend->projector, own.end - own.first, subsets,
                                  &frame->survey, run->startup->room, error);
    return run->store && frame_load_visit_rays(run, store_rows, run, error);
}

/* Without a prescan, the first reading deals the rows out as if all were fit for use. */
static bool read_rays(struct frame_run *run, struct error *error)
{
    const struct recon_request *request = run->model->request;
    const struct frame *frame = run->screening.frame;
    const int hoped = subset_count_most(&request->algorithm, frame->end_row - frame->first_row);
    return (corrections_need_prescan(&request->corrections) || fill_store(run, hoped, error)) &&
           frame_load_count_subsets(run, error) &&
           ((run->store && run->subset_count.subsets == hoped) ||
            fill_store(run, run->subset_count.subsets, error));
}

void frame_load_record_fates(const struct frame_run *run)
{
    struct frame_outcome *outcome = frame_run_outcome(run);
    memcpy(outcome->fates, run->screening.fates, sizeof outcome->fates);
    memcpy(outcome->stray_point_mm, run->screening.stray_point_mm, sizeof outcome->stray_point_mm);
}

static bool find_plain_sensitivity(struct frame_run *run, struct error *error)
{
    return sensitivity_stage_find(&run->startup->sensitivity, run->frame, run->observer, error);
}

/* The sensitivity takes a GPU and hardly the host, and reading does the opposite. */
static bool read_beside_sensitivity(struct frame_run *run, struct error *error)
{
    struct screening *screening = &run->screening;
    if (device_is_host(screening_device(screening)) || !screening->room ||
        !screening->source->copy_directly ||
        !sensitivity_stage_has_work(&run->startup->sensitivity))
        return true;
    if (!screening_open_feed(screening, error))
        return false;
    struct row_preload preload;
    row_preload_begin(&preload, &screening->feed);
    const bool found = frame_run_timed(run, STAGE_SENSITIVITY, find_plain_sensitivity, error);
    row_preload_end(&preload);
    return found;
}

bool frame_load(struct frame_run *run, struct error *error)
{
    if (!frame_load_prepare(run, error) || !read_beside_sensitivity(run, error) ||
        !frame_load_additive_term(run, error) || (!is_empty(run) && !read_rays(run, error)))
        return false;
    frame_load_record_fates(run);
    return frame_dead_time_check(&run->dead_time, &run->screening, error);
}
