#include "core/engine.h"

#include "core/clock.h"
#include "core/memory.h"
#include "core/sensitivity.h"
#include "core/warnings.h"

#include <errno.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { DRIVER_THREADS = 2 };

static bool check_events(const struct reconstruction *request, struct error *error)
{
    const struct event_source *events = request->events;
    if (events->has_crystals && !request->scanner->crystals)
        return FAIL(error, ERROR_BAD_DATA,
                    "%s holds crystal numbers, but the scanner is continuous; name a scanner that "
                    "has crystals",
                    events->name);
    return corrections_check_events(&request->corrections, events, request->scanner, error);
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

bool engine_create(struct engine *engine, const struct reconstruction *request,
                   struct reconstruction_result *result, struct error *error)
{
    *engine = (struct engine){.request = request, .result = result};
    *result = (struct reconstruction_result){0};
    result->frames = memory_allocate(request->timeline->count, sizeof *result->frames, error);
    if (!result->frames || !check_events(request, error))
        return false;
    result->frame_count = request->timeline->count;
    result->used_tof = decide_tof(request);
    memcpy(result->fates, request->timeline->fates, sizeof result->fates);

    struct backend_setup *setup = &engine->setup;
    setup->has_prior = request->algorithm.prior.beta > 0;
    if (!setup_model(setup, &request->grid, &request->model,
                     result->used_tof ? request->scanner->tof_fwhm_ps : 0, error) ||
        !filter_gaussian(&setup->filters[FILTER_POST], request->post_filter_fwhm_mm, &request->grid,
                         error) ||
        !corrections_create(&engine->corrections, &request->corrections, request->scanner,
                            &request->grid, error))
        return false;
    setup->attenuation = engine->corrections.attenuation;
    warn_of_undersampling(request->scanner, &request->grid, &request->model, &request->observer);
    return setup_resources(setup, request->memory_limit_bytes, &engine->budget, error);
}

void engine_free(struct engine *engine)
{
    if (engine->backend)
        engine->backend->ops->close(engine->backend);
    free(engine->image);
    free(engine->sensitivity);
    itinerary_free(&engine->sensitivity_motion);
    setup_free(&engine->setup);
    corrections_free(&engine->corrections);
}

static bool compute_sensitivity(struct engine *engine, const struct observer *observer,
                                struct error *error)
{
    const struct reconstruction *request = engine->request;
    const struct line_conditions conditions = {&engine->corrections.attenuation,
                                               engine->sensitivity_motion.dwells,
                                               engine->sensitivity_motion.dwell_count};
    struct line_set lines;
    const bool done = line_set_create(&lines, request->scanner, &request->grid,
                                      &engine->setup.projector, &conditions, error) &&
                      sensitivity_compute(engine->backend, &lines,
                                          &(struct volume){request->grid, engine->sensitivity},
                                          &engine->abandoned, observer, error);
    line_set_free(&lines);
    return done;
}

static bool update_sensitivity(struct engine *engine, int frame, const struct observer *observer,
                               struct error *error)
{
    const struct reconstruction *request = engine->request;
    const double start = clock_seconds();
    struct itinerary motion;
    bool done = itinerary_create(&motion, &request->corrections.motion,
                                 &request->timeline->frames[frame], &request->grid, error);
    const bool current =
        engine->has_sensitivity && itinerary_dwells_equal(&motion, &engine->sensitivity_motion);
    itinerary_free(&engine->sensitivity_motion);
    engine->sensitivity_motion = motion;
    if (done && !current)
        done = request->files.load_sensitivity
                   ? request->files.load_sensitivity(request->context, frame, engine->sensitivity,
                                                     error)
                   : compute_sensitivity(engine, observer, error);
    engine->has_sensitivity = done;
    engine->result->stage_seconds[STAGE_SENSITIVITY] += clock_seconds() - start;
    return done;
}

static void keep_progress(void *context, const char *stage, double fraction)
{
    (void)stage;
    ((struct engine *)context)->sensitivity_fraction = fraction;
}

static bool open_backend(struct engine *engine, struct error *error)
{
    const struct reconstruction *request = engine->request;
    const double start = clock_seconds();
    engine->backend = request->open_backend(request->context, &engine->setup, error);
    engine->result->stage_seconds[STAGE_START] = clock_seconds() - start;
    if (!engine->backend)
        return false;
    memcpy(engine->result->device, engine->backend->name, sizeof engine->result->device);
    engine->image = memory_allocate(grid_voxel_count(&request->grid), sizeof(float), error);
    engine->sensitivity = memory_allocate(grid_voxel_count(&request->grid), sizeof(float), error);
    return engine->image && engine->sensitivity;
}

static void *start_backend(void *argument)
{
    struct engine *engine = argument;
    const struct observer relay = {.progress = keep_progress, .context = engine};
    struct error *error = &engine->start_error;
    const bool opened = open_backend(engine, error);
    const bool idle =
        opened && !engine->backend->uses_host_threads && !engine->request->files.load_sensitivity;
    engine->start_failed = !opened || (idle && !update_sensitivity(engine, 0, &relay, error));
    if (engine->start_failed)
        engine->abandoned = true;
    return NULL;
}

bool engine_start(struct engine *engine, struct error *error)
{
    engine->starting = pthread_create(&engine->starter, NULL, start_backend, engine) == 0;
    if (!engine->starting)
        return FAIL(error, ERROR_NO_MEMORY, "cannot start a thread");
    /* A driver starts on threads of its own, and a team that must wait for a core crawls. */
    const int threads = engine->setup.threads;
    omp_set_num_threads(threads >= 4 * DRIVER_THREADS ? threads - DRIVER_THREADS : threads);
    return true;
}

bool engine_await(struct engine *engine, struct error *error)
{
    /* Only this thread may report, so it passes on the other's progress while it waits. */
    while (engine->starting) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec++;
        engine->starting = pthread_timedjoin_np(engine->starter, NULL, &until) == ETIMEDOUT;
        if (engine->starting)
            observer_progress(&engine->request->observer, "sensitivity",
                              engine->sensitivity_fraction);
        else
            omp_set_num_threads(engine->setup.threads);
    }
    if (engine->start_failed)
        *error = engine->start_error;
    return !engine->start_failed;
}

bool engine_find_sensitivity(struct engine *engine, int frame, struct error *error)
{
    return engine_await(engine, error) &&
           update_sensitivity(engine, frame, &engine->request->observer, error);
}

struct screening engine_screening(const struct engine *engine, int frame)
{
    const struct reconstruction *request = engine->request;
    const struct correction_request *corrections = &request->corrections;
    const bool with_lines = corrections_add_background(corrections);
    return (struct screening){
        .source = request->events,
        .scanner = request->scanner,
        .projector = &engine->setup.projector,
        .frame = &request->timeline->frames[frame],
        .cut = request->timeline->cut,
        .cells = with_lines ? &engine->corrections.cells : NULL,
        .rate_groups = (corrections->randoms == RANDOMS_COLUMN ? COLUMNS_RANDOMS : 0) |
                       (corrections->scatter == SCATTER_COLUMN ? COLUMNS_SCATTER : 0),
        /* A row with its line takes twice the room. */
        .block_rows = divide_up(engine->budget.block_rows, with_lines ? 2 : 1),
        .observer = &request->observer,
        .abandoned = &engine->abandoned,
    };
}
