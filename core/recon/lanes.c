#include "core/recon/lanes.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/recon/frame_load.h"
#include "core/recon/frame_solve.h"
#include "core/recon/lane_sources.h"

#include <locale.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>

/* What a reconstruction has once, for one thread. */
struct lane {
    struct lanes *all;
    pthread_t thread;
    bool is_running;

    struct lane_sources sources;
    struct recon_request request;
    struct recon_model model; /* a copy, which owns nothing */
    struct startup startup;
    struct frame_results results;
    struct stage_clock clock;

    int frame;
    bool is_solved;
    struct held_remarks remarks;
    struct error error;
};

struct lanes {
    const struct lane_work *work;
    locale_t locale; /* the caller's, for the numbers in messages */
    struct errands errands;
    struct comm comm;
    struct checkpoint checkpoint;
    atomic_int unclaimed; /* the first frame that no lane has begun */
    atomic_bool is_stopping;
    int awaited; /* the first frame that the caller has not taken */
    bool lacks_memory;
    struct lane lanes[MOST_LANES];
};

static bool is_stopping(void *context)
{
    return ((struct lanes *)context)->is_stopping;
}

static void hold_remark(void *context, enum remark_level level, const char *text)
{
    held_remarks_add(&((struct lane *)context)->remarks, level, text);
}

static int next_own(const struct lane_plan *plan, int frame)
{
    while (frame < plan->end && !plan->is_own[frame])
        frame++;
    return frame;
}

/* On the caller's thread, once the frames before it have been taken. */
static bool hand_over(void *context, struct error *error)
{
    const struct lane *lane = context;
    struct lanes *all = lane->all;
    const struct lane_work *work = all->work;
    if (!lane->is_solved || lane->remarks.has_lost_one) {
        all->lacks_memory = lane->is_solved || lane->error.kind == ERROR_NO_MEMORY;
        *error = lane->error;
        return false;
    }
    all->awaited = next_own(&work->plan, lane->frame + 1);
    const struct lane_frame frame = {lane->frame, lane->results.image,
                                     lane->startup.sensitivity.values, &lane->remarks};
    return work->take(work->context, &frame, error);
}

static bool solve(struct lane *lane)
{
    struct frame_run run = {.model = &lane->model,
                            .startup = &lane->startup,
                            .results = &lane->results,
                            .comm = &lane->all->comm,
                            .observer = &lane->request.observer,
                            .frame = lane->frame};
    stage_clock_turn(&lane->clock, STAGE_READ);
    const bool solved = frame_load(&run, &lane->error) && frame_solve(&run, &lane->error);
    frame_run_free(&run);
    stage_clock_turn(&lane->clock, STAGE_WRITE);
    return solved;
}

static bool open_lane(struct lane *lane)
{
    const struct lane_work *work = lane->all->work;
    lane->results = (struct frame_results){
        .request = &lane->request,
        .result = work->result,
        .image = memory_allocate(work->startup->backend->voxels, sizeof(float), &lane->error)};
    const bool opened = lane->results.image && recon_model_share_out(&lane->model, &lane->error) &&
                        startup_open(&lane->startup, &lane->model, &lane->error);
    lane->startup.keeps_sensitivity = !has_sensitivity_by_frame(&lane->request);
    return opened;
}

static void *run_lane(void *argument)
{
    struct lane *lane = argument;
    struct lanes *all = lane->all;
    const struct lane_plan *plan = &all->work->plan;
    omp_set_num_threads(MAX(lane->model.setup.device.threads / plan->lanes, 1));
    uselocale(all->locale);
    const bool is_open = open_lane(lane);
    for (bool goes_on = true; goes_on && (lane->frame = all->unclaimed++) < plan->end;) {
        if (!plan->is_own[lane->frame])
            continue;
        lane->is_solved = is_open && solve(lane);
        goes_on = errands_send(&all->errands, (struct errand){hand_over, lane, lane->frame},
                               &(struct error){0});
        held_remarks_free(&lane->remarks);
    }
    frame_results_free(&lane->results);
    startup_free(&lane->startup);
    return NULL;
}

static bool start_lane(struct lane *lane, struct lanes *all)
{
    const struct startup *host = all->work->startup;
    *lane = (struct lane){.all = all,
                          .sources = {.host = host, .errands = &all->errands},
                          .request = *host->model->request,
                          .model = *host->model,
                          .clock = stage_clock_start(STAGE_START)};
    struct recon_request *request = &lane->request;
    lane_sources_apply(&lane->sources, request);
    request->memory_limit_bytes /= all->work->plan.lanes;
    request->comm = lane->model.setup.device.comm = &all->comm;
    request->checkpoint = &all->checkpoint;
    request->sinks = (struct recon_sinks){0};
    request->observer = (struct observer){.remark = hold_remark, .context = lane};
    request->lone_observer = request->observer;
    request->clock = &lane->clock;
    lane->model.request = request;
    lane->model.setup.device.is_short_of_cores =
        all->work->plan.lanes >= host->model->setup.device.threads;
    lane->is_running = pthread_create(&lane->thread, NULL, run_lane, lane) == 0;
    return lane->is_running;
}

/* Adds up the time in which there was no errand. */
static bool serve(struct lanes *all, double *idle_s, struct error *error)
{
    const struct lane_work *work = all->work;
    while (all->awaited < work->plan.end) {
        const double start_s = clock_seconds();
        struct posting *posting = errands_await(&all->errands, all->awaited);
        *idle_s += clock_seconds() - start_s;
        if ((posting && !errands_run(posting, error)) || !comm_poll(work->comm, error))
            return false;
    }
    return true;
}

/* The caller's idle time goes to the stages that the lanes were in. */
static void end_lanes(struct lanes *all, struct stage_clock *clock, double idle_s)
{
    all->is_stopping = true;
    errands_close(&all->errands);
    double weights[STAGE_COUNT] = {0};
    for (struct lane *lane = all->lanes; lane < all->lanes + MOST_LANES && lane->is_running;
         lane++) {
        pthread_join(lane->thread, NULL);
        for (int stage = 0; stage < STAGE_WRITE; stage++)
            weights[stage] += lane->clock.seconds[stage];
    }
    errands_free(&all->errands);
    stage_clock_share_out(clock, STAGE_READ, idle_s, weights);
}

/* Makes way for the caller to do the rest. */
static void forget_outcomes(const struct lane_work *work, int first)
{
    for (int frame = first; frame < work->plan.end; frame++)
        if (work->plan.is_own[frame]) {
            free(work->result->frames[frame].history);
            work->result->frames[frame] = (struct frame_outcome){0};
        }
}

bool lanes_run(const struct lane_work *work, int *next, struct error *error)
{
    const struct lane_plan *plan = &work->plan;
    struct lanes *all = memory_allocate(1, sizeof *all, error);
    if (!all)
        return false;
    all->work = work;
    all->locale = uselocale((locale_t)0);
    /* Lanes share the memory as ranks do. */
    all->comm = (struct comm){.size = 1,
                              .ranks_on_host = work->comm->ranks_on_host * plan->lanes,
                              .ranks_on_device = work->comm->ranks_on_device * plan->lanes,
                              .is_stopping = is_stopping,
                              .context = all};
    all->checkpoint = checkpoint_none();
    all->unclaimed = all->awaited = next_own(plan, plan->first);
    errands_create(&all->errands);

    struct stage_clock *clock = work->startup->model->request->clock;
    stage_clock_turn(clock, STAGE_READ);
    int started = 0;
    while (started < plan->lanes && start_lane(&all->lanes[started], all))
        started++;
    work->result->most_lanes = MAX(work->result->most_lanes, started);
    double idle_s = 0;
    struct error failure = {0};
    const bool done = started == 0 || serve(all, &idle_s, &failure) || all->lacks_memory;
    end_lanes(all, clock, idle_s);
    forget_outcomes(work, *next = all->awaited);
    free(all);
    if (!done)
        *error = failure;
    return done;
}
