#include "core/recon/frame_run.h"

void frame_run_free(struct frame_run *run)
{
    subsets_free(&run->subsets);
    ray_store_free(run->store);
    additive_term_free(&run->additive);
    frame_dead_time_free(&run->dead_time);
    prescan_free(&run->prescan);
    screening_forget_rows(&run->screening);
    census_free(&run->census);
    frame_motion_free(&run->motion);
}

bool frame_run_timed(struct frame_run *run, enum stage stage,
                     bool (*step)(struct frame_run *run, struct error *error), struct error *error)
{
    struct stage_clock *clock = run->model->request->clock;
    const enum stage outer = stage_clock_turn(clock, stage);
    const bool done = step(run, error);
    stage_clock_turn(clock, outer);
    return done;
}

static bool save_sensitivity(struct frame_run *run, struct error *error)
{
    const struct recon_request *request = run->model->request;
    const struct recon_sinks *sinks = &request->sinks;
    return !sinks->save_sensitivity || !comm_is_leader(request->comm) ||
           has_sensitivity_by_frame(request) ||
           sinks->save_sensitivity(sinks->context, run->startup->sensitivity.values, error);
}

static bool find_sensitivity(struct frame_run *run, struct error *error)
{
    struct startup *startup = run->startup;
    if (!sensitivity_stage_find(&startup->sensitivity, run->frame, run->observer, error) ||
        !frame_run_timed(run, STAGE_WRITE, save_sensitivity, error))
        return false;
    const bool has_dead_time = run->dead_time.live->values;
    const bool found =
        !has_dead_time || live_sensitivity_find(&startup->live_sensitivity, &startup->sensitivity,
                                                &run->dead_time, &run->screening, error);
    run->sensitivity =
        has_dead_time ? startup->live_sensitivity.values : startup->sensitivity.values;
    return found;
}

bool frame_run_find_sensitivity(struct frame_run *run, struct error *error)
{
    return run->sensitivity || frame_run_timed(run, STAGE_SENSITIVITY, find_sensitivity, error);
}

bool frame_run_find_start(struct frame_run *run, float *room, struct error *error)
{
    const struct recon_request *request = run->model->request;
    if (!request->sources.load_start)
        return true;
    run->start.values = room;
    return request->sources.load_start(request->sources.context, run->frame, room,
                                       &run->start.decays_per_value, error);
}
