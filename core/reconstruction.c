#include "core/reconstruction.h"

#include "core/clock.h"
#include "core/loading.h"
#include "core/memory.h"
#include "core/sensitivity.h"
#include "core/warnings.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { DRIVER_THREADS = 2 };

struct run {
    const struct reconstruction *request;
    struct reconstruction_result *result;
    struct backend_setup setup;
    struct line_set lines;
    struct loading loading;
    struct subsets subsets;

    /* The start of the back end and the reading run side by side; if one fails, both stop. */
    atomic_bool abandoned;
    struct backend *backend;
    _Atomic double sensitivity_fraction;
    bool started;
    struct error start_error;
};

static bool check_events(const struct reconstruction *request, struct error *error)
{
    const struct event_source *events = request->events;
    if (events->has_crystals && !request->scanner->crystals)
        return FAIL(error, ERROR_BAD_DATA,
                    "%s holds crystal numbers, but the scanner is continuous; name a scanner that "
                    "has crystals",
                    events->name);
    return request->first_row < request->end_row ||
           FAIL(error, ERROR_BAD_DATA, "%s holds no events", events->name);
}

static bool decide_tof(const struct reconstruction *request)
{
    const bool scanner_has_tof = request->scanner->tof_fwhm_ps > 0;
    if (scanner_has_tof != request->events->has_tof)
        observer_remark(&request->observer, REMARK_NOTE, "TOF is off: %s",
                        scanner_has_tof ? "the events have no tof column"
                                        : "the scanner has no tof_fwhm_ps");
    return scanner_has_tof && request->events->has_tof;
}

static bool set_up(struct run *run, struct error *error)
{
    const struct reconstruction *request = run->request;
    run->result->used_tof = decide_tof(request);
    run->setup.has_prior = request->algorithm.prior.beta > 0;
    run->loading = (struct loading){
        .request = request, .projector = &run->setup.projector, .abandoned = &run->abandoned};
    return setup_model(&run->setup, &request->grid, &request->model,
                       run->result->used_tof ? request->scanner->tof_fwhm_ps : 0, error) &&
           filter_gaussian(&run->setup.filters[FILTER_POST], request->post_filter_fwhm_mm,
                           &request->grid, error) &&
           setup_resources(&run->setup, request->memory_limit_bytes, &run->loading.budget, error);
}

static bool find_sensitivity(struct run *run, const struct observer *observer, struct error *error)
{
    const struct reconstruction *request = run->request;
    const size_t voxels = grid_voxel_count(&request->grid);
    const double start = clock_seconds();
    const struct volume sensitivity = {request->grid,
                                       memory_allocate(voxels, sizeof(float), error)};
    run->result->sensitivity = sensitivity.values;
    if (!sensitivity.values)
        return false;
    if (request->sensitivity)
        memcpy(sensitivity.values, request->sensitivity, voxels * sizeof(float));
    else if (!line_set_create(&run->lines, request->scanner, &request->grid, &run->setup.projector,
                              error) ||
             !sensitivity_compute(run->backend, &run->lines, &sensitivity, &run->abandoned,
                                  observer, error))
        return false;
    run->result->stage_seconds[STAGE_SENSITIVITY] = clock_seconds() - start;
    return true;
}

static void keep_progress(void *context, const char *stage, double fraction)
{
    (void)stage;
    ((struct run *)context)->sensitivity_fraction = fraction;
}

/* Only this thread may report, so it passes on the other's progress while it waits. */
static void await_start(struct run *run, pthread_t thread)
{
    for (;;) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec++;
        if (pthread_timedjoin_np(thread, NULL, &until) != ETIMEDOUT)
            return;
        observer_progress(&run->request->observer, "sensitivity", run->sensitivity_fraction);
    }
}

/* A GPU has nothing else to do while the events are read, so it computes the sensitivity. */
static void *start_backend(void *argument)
{
    struct run *run = argument;
    const struct observer relay = {.progress = keep_progress, .context = run};
    const double start = clock_seconds();
    run->backend =
        run->request->open_backend(run->request->context, &run->setup, &run->start_error);
    run->result->stage_seconds[STAGE_START] = clock_seconds() - start;
    run->started = run->backend && (run->backend->uses_host_threads ||
                                    find_sensitivity(run, &relay, &run->start_error));
    if (!run->started)
        run->abandoned = true;
    return NULL;
}

static bool start_and_load(struct run *run, struct error *error)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, start_backend, run) != 0)
        return FAIL(error, ERROR_NO_MEMORY, "cannot start a thread");
    const double start = clock_seconds();
    /* A driver starts on threads of its own, and a team that must wait for a core crawls. */
    const int threads = run->setup.threads;
    omp_set_num_threads(threads >= 4 * DRIVER_THREADS ? threads - DRIVER_THREADS : threads);
    const bool loaded = loading_run(&run->loading, error);
    omp_set_num_threads(threads);
    run->result->stage_seconds[STAGE_READ] = clock_seconds() - start;
    if (!loaded)
        run->abandoned = true;
    await_start(run, thread);

    if (!run->started)
        *error = run->start_error;
    if (!run->started || !loaded)
        return false;
    warn_of_undersampling(run->request->scanner, &run->request->grid, &run->request->model,
                          &run->request->observer);
    memcpy(run->result->fates, run->loading.fates, sizeof run->result->fates);
    memcpy(run->result->device, run->backend->name, sizeof run->result->device);
    return run->result->sensitivity || find_sensitivity(run, &run->request->observer, error);
}

static bool plan(struct run *run, struct error *error)
{
    const struct observer *observer = &run->request->observer;
    const double start = clock_seconds();
    if (!subsets_plan(&run->subsets, run->backend, run->loading.store, observer, error))
        return false;
    run->result->stage_seconds[STAGE_PLAN] = clock_seconds() - start;

    const uint64_t streamed = run->subsets.events - run->subsets.kept_events;
    const uint64_t spilled_bytes = ray_store_spilled_bytes(run->loading.store);
    if (streamed > 0)
        observer_remark(observer, REMARK_NOTE,
                        "%" PRIu64 " of %" PRIu64
                        " events are streamed in every iteration, with %s in a scratch file; more "
                        "memory would be faster and give the same image",
                        streamed, run->subsets.events,
                        memory_size_text((double)spilled_bytes).text);
    return true;
}

/* With fewer subsets than asked for, more iterations make about as many updates. */
static int count_iterations(const struct run *run)
{
    const struct em_settings *asked = &run->request->algorithm;
    const int subsets = run->subsets.count;
    if (subsets == asked->subsets)
        return asked->iterations;
    const int iterations =
        (int)fmin(round((double)asked->iterations * asked->subsets / subsets), INT_MAX);
    observer_remark(&run->request->observer, REMARK_WARNING,
                    "%" PRIu64 " events are too few for %d subsets of at least %" PRIu64
                    " (algorithm.min_subset_events); using %d subset%s and %d iterations",
                    run->subsets.events, asked->subsets, MAX(asked->min_subset_events, 1), subsets,
                    subsets == 1 ? "" : "s", iterations);
    return iterations;
}

static bool report_iteration(const struct run *run, const struct em *em, struct error *error)
{
    const struct reconstruction *request = run->request;
    const struct reconstruction_result *result = run->result;
    if (!request->after_iteration)
        return true;
    const bool saved = request->save_every > 0 && result->iterations % request->save_every == 0;
    return (!saved || em_read_image(em, result->image, error)) &&
           request->after_iteration(request->context, result->iterations,
                                    &result->history[result->iterations - 1],
                                    saved ? result->image : NULL, error);
}

static bool iterate(struct run *run, struct error *error)
{
    const struct reconstruction *request = run->request;
    struct reconstruction_result *result = run->result;
    const double start = clock_seconds();
    const int iterations = count_iterations(run);
    result->subsets = run->subsets.count;
    result->history = memory_allocate(iterations, sizeof *result->history, error);
    result->image = memory_allocate(grid_voxel_count(&request->grid), sizeof(float), error);
    struct em em;
    if (!result->history || !result->image ||
        !em_start(&em, &run->subsets, &request->algorithm, result->sensitivity, result->image,
                  error))
        return false;

    while (result->iterations < iterations && !result->stopped_early) {
        const int done = result->iterations++;
        struct em_record *record = &result->history[done];
        const struct interval fractions = {(float)done / iterations, (done + 1.0f) / iterations};
        if (!em_iterate(&em, record, &request->observer, fractions, error) ||
            !report_iteration(run, &em, error))
            return false;
        result->stopped_early =
            done + 1 < iterations && record->relative_change < request->algorithm.tolerance;
    }
    observer_progress(&request->observer, "iterating", 1);
    if (!em_read_image(&em, result->image, error))
        return false;

    warn_of_lost_events(em.expected_counts > 0 ? em.explained_events : 0, run->subsets.events,
                        result->subsets, &request->observer);
    warn_of_edge_activity(&(struct volume){request->grid, result->image}, result->sensitivity,
                          &request->observer);
    result->stage_seconds[STAGE_ITERATE] = clock_seconds() - start;
    return true;
}

bool reconstruct(const struct reconstruction *request, struct reconstruction_result *result,
                 struct error *error)
{
    *result = (struct reconstruction_result){0};
    struct run run = {.request = request, .result = result};
    const bool done = check_events(request, error) && set_up(&run, error) &&
                      start_and_load(&run, error) && plan(&run, error) && iterate(&run, error);

    if (run.backend)
        run.backend->ops->close(run.backend);
    subsets_free(&run.subsets);
    ray_store_free(run.loading.store);
    line_set_free(&run.lines);
    setup_free(&run.setup);
    return done;
}

void reconstruction_result_free(struct reconstruction_result *result)
{
    free(result->image);
    free(result->sensitivity);
    free(result->history);
    *result = (struct reconstruction_result){0};
}
