#include "core/recon/reconstruction.h"

#include "core/base/memory.h"
#include "core/recon/fates.h"
#include "core/recon/frame_deal.h"
#include "core/recon/frame_load.h"
#include "core/recon/frame_solve.h"
#include "core/recon/frame_state.h"
#include "core/recon/lanes.h"
#include "core/recon/replicates.h"

#include <stdlib.h>

/* Hundreds of frames tend to have the same thing to say. */
enum { MOST_FRAME_REMARKS = 6 };

/* Speaks for one frame of many. */
struct frame_voice {
    const struct observer *observer;
    int frame, frame_count;
    int remarks;
};

static void frame_progress(void *context, const char *stage, double fraction)
{
    const struct frame_voice *voice = context;
    const double within = stage == EM_STAGE ? fraction : 0;
    observer_progress(voice->observer, "frames", (voice->frame + within) / voice->frame_count);
}

static void frame_remark(void *context, enum remark_level level, const char *text)
{
    struct frame_voice *voice = context;
    if (voice->remarks++ < MOST_FRAME_REMARKS)
        observer_remark(voice->observer, level, "frame %d: %s", voice->frame, text);
}

struct reconstruction {
    struct recon_model model;
    struct startup startup;
    struct frame_results results;
    struct replicates replicates;
    struct frame_deal deal;
    struct alignment_check alignment;
};

static bool judge_fates(const struct reconstruction *recon, struct error *error)
{
    return fates_judge_scan(recon_model_screening(&recon->model, 0), recon->results.result, error);
}

static bool run_frame(struct reconstruction *recon, int frame, const struct comm *comm,
                      const struct observer *observer, struct error *error)
{
    struct frame_run run = {.model = &recon->model,
                            .startup = &recon->startup,
                            .results = &recon->results,
                            .comm = comm,
                            .observer = observer,
                            .frame = frame};
    const bool only_frame = recon->results.result->frame_count == 1;
    stage_clock_turn(recon->model.request->clock, STAGE_READ);
    const bool is_resumed = replicates_have_begun(&recon->replicates, frame);
    const bool solved = (is_resumed ? frame_results_load_spread(&recon->results, frame, error)
                                    : frame_load(&run, error)) &&
                        (!only_frame || judge_fates(recon, error)) &&
                        (is_resumed || frame_solve(&run, error));
    if (!solved && !is_resumed && error->kind == ERROR_INTERRUPTED)
        frame_state_save(&run, error);
    frame_run_free(&run);
    stage_clock_turn(recon->model.request->clock, STAGE_WRITE);
    return solved && replicates_run(&recon->replicates, &run, error) &&
           frame_results_add_frame(&recon->results, frame, comm, recon->startup.sensitivity.values,
                                   error);
}

/* The frames of this rank, in their order. */
struct frame_sequence {
    struct reconstruction *recon;
    const struct comm *comm;
    struct frame_voice voice;
    struct observer observer; /* with that voice, unless there is one frame */
};

static bool save_finished_work(struct reconstruction *recon, struct error *error)
{
    return sensitivity_stage_save(&recon->startup.sensitivity, error) &&
           frame_results_flush(&recon->results, error);
}

static bool take_from_lane(void *context, const struct lane_frame *frame, struct error *error)
{
    struct frame_sequence *sequence = context;
    struct reconstruction *recon = sequence->recon;
    const struct recon_request *request = recon->model.request;
    sequence->voice.frame = frame->frame;
    held_remarks_tell(frame->remarks, &sequence->observer);
    observer_progress(&sequence->observer, EM_STAGE, 1);

    struct frame_results results = recon->results;
    results.image = frame->image;
    const enum stage outer = stage_clock_turn(request->clock, STAGE_WRITE);
    const bool taken =
        frame_results_add_frame(&results, frame->frame, sequence->comm, frame->sensitivity,
                                error) &&
        (!request->checkpoint->is_due(request->checkpoint) || save_finished_work(recon, error));
    stage_clock_turn(request->clock, outer);
    return taken;
}

/* After a frame, which has started the device and found the sensitivity, lanes take the short ones
 * that follow it. */
static bool run_sequence(struct frame_sequence *sequence, struct error *error)
{
    struct reconstruction *recon = sequence->recon;
    struct lane_work work = {.startup = &recon->startup,
                             .comm = sequence->comm,
                             .result = recon->results.result,
                             .take = take_from_lane,
                             .context = sequence};
    for (int next = 0; next < sequence->voice.frame_count;) {
        const int frame = sequence->voice.frame = next++;
        if (!recon->deal.is_own[frame])
            continue;
        if (!run_frame(recon, frame, sequence->comm, &sequence->observer, error))
            return false;
        if (comm_size(sequence->comm) > 1 || next < work.plan.end)
            continue;
        work.plan = lane_plan_make(&recon->model, recon->startup.backend, recon->deal.is_own, next);
        if (work.plan.lanes > 0 && !lanes_run(&work, &next, error))
            return false;
    }
    return true;
}

/* Those of this rank, alone or with the others. */
static bool run_frames(struct reconstruction *recon, const struct comm *comm, struct error *error)
{
    const struct recon_request *request = recon->model.request;
    const struct observer *observer =
        recon->deal.whole_frames ? &request->lone_observer : &request->observer;
    const int count = recon->results.result->frame_count;
    struct frame_sequence sequence = {
        recon, comm, {.observer = observer, .frame_count = count}, *observer};
    if (count > 1)
        sequence.observer = (struct observer){frame_progress, frame_remark, &sequence.voice};
    if (!run_sequence(&sequence, error))
        return false;
    if (sequence.voice.remarks > MOST_FRAME_REMARKS)
        observer_remark(observer, REMARK_WARNING, "%d more remarks on frames are left out",
                        sequence.voice.remarks - MOST_FRAME_REMARKS);
    return true;
}

/* For work that needs no frame of its own, but may need the sensitivity that they share. */
static bool find_shared_sensitivity(struct reconstruction *recon, struct error *error)
{
    const struct recon_request *request = recon->model.request;
    stage_clock_turn(request->clock, STAGE_SENSITIVITY);
    const bool found =
        has_sensitivity_by_frame(request) ||
        sensitivity_stage_find(&recon->startup.sensitivity, 0, &request->observer, error);
    stage_clock_turn(request->clock, STAGE_WRITE);
    return found;
}

/* The frames reach the leader through the checkpoint, just as those of an earlier run do. */
static bool run_whole_frames(struct reconstruction *recon, struct error *error)
{
    const struct comm *comm = recon->model.request->comm;
    struct checkpoint *checkpoint = recon->model.request->checkpoint;
    if (!find_shared_sensitivity(recon, error) ||
        !sensitivity_stage_save(&recon->startup.sensitivity, error))
        return false;
    const struct comm alone = comm_self(comm);
    recon->startup.sensitivity.comm = &alone;
    const bool done = run_frames(recon, &alone, error);
    recon->startup.sensitivity.comm = comm;
    return done && checkpoint->flush(checkpoint, error) && comm_wait(comm, error) &&
           (!comm_is_leader(comm) || checkpoint->refresh(checkpoint, error));
}

static bool collect_frames(struct reconstruction *recon, struct error *error)
{
    const struct recon_request *request = recon->model.request;
    const int count = recon->results.result->frame_count;
    for (int frame = 0; frame < count; frame++)
        if (!recon->deal.is_own[frame] &&
            !(comm_poll(request->comm, error) &&
              frame_results_restore(&recon->results, frame, recon->startup.sensitivity.values,
                                    error)))
            return false;
    if (count > 1 && !judge_fates(recon, error))
        return false;
    fates_warn_of_frames(request, recon->results.result);
    return true;
}

static bool finish_alignment(struct alignment_check *check, const struct recon_request *request,
                             struct error *error)
{
    const enum stage outer = stage_clock_turn(request->clock, STAGE_PREPARE);
    const bool done = alignment_check_finish(check, &request->observer, error);
    stage_clock_turn(request->clock, outer);
    return done;
}

static bool run_started(struct reconstruction *recon, struct error *error)
{
    const struct recon_request *request = recon->model.request;
    const bool done = (recon->deal.whole_frames ? run_whole_frames(recon, error)
                                                : run_frames(recon, request->comm, error)) &&
                      find_shared_sensitivity(recon, error) &&
                      (!comm_is_leader(request->comm) || collect_frames(recon, error)) &&
                      finish_alignment(&recon->alignment, request, error);
    if (!done && error->kind == ERROR_INTERRUPTED)
        save_finished_work(recon, error);
    return done;
}

static void finish_result(struct reconstruction *recon)
{
    struct recon_result *result = recon->results.result;
    struct startup *startup = &recon->startup;
    memcpy(result->device, startup->backend->device->name, sizeof result->device);
    result->ranks_took_frames = recon->deal.whole_frames;
    if (!has_sensitivity_by_frame(recon->model.request)) {
        result->sensitivity = startup->sensitivity.values;
        startup->sensitivity.values = NULL;
    }
}

struct reconstruction *reconstruction_create(const struct recon_request *request,
                                             struct error *error)
{
    struct reconstruction *recon = memory_allocate(1, sizeof *recon, error);
    /* The check has a thread of its own, and much of the model takes only one. */
    if (recon && recon_begin_alignment(request, &recon->alignment, error) &&
        recon_model_create(&recon->model, request, error))
        return recon;
    reconstruction_free(recon);
    return NULL;
}

bool reconstruction_run(struct reconstruction *recon, struct recon_result *result,
                        struct error *error)
{
    *result = (struct recon_result){0};
    const bool done =
        recon_model_share_out(&recon->model, error) &&
        recon_model_begin_result(&recon->model, result, error) &&
        frame_results_create(&recon->results, &recon->model, result, error) &&
        replicates_create(&recon->replicates, &recon->model, &recon->results, error) &&
        frame_deal_create(&recon->deal, recon->model.request, error) &&
        startup_open_together(&recon->startup, &recon->model, error) && run_started(recon, error);
    if (done)
        finish_result(recon);
    return done;
}

void reconstruction_free(struct reconstruction *recon)
{
    if (!recon)
        return;
    alignment_check_free(&recon->alignment);
    frame_deal_free(&recon->deal);
    frame_results_free(&recon->results);
    startup_free(&recon->startup);
    replicates_free(&recon->replicates);
    recon_model_free(&recon->model);
    free(recon);
}
