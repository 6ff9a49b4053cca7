#include "app/bench/product.h"

#include "app/bench/median.h"
#include "core/algorithms/em.h"
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/device/budget.h"

#include <stdlib.h>
#include <string.h>

enum { REPEATS = 5 };
enum { IMAGE, SENSITIVITY, UPDATED, VOLUMES };

struct trial {
    const struct bench_scan *scan;
    struct system_matrix matrix;
    struct backend_setup setup;
    struct memory_budget budget;
    struct backend *backend;
    uint64_t host_bytes;
    struct ray_store *store;
    struct subsets subsets;
    struct ratio_scale scale;
    struct tally tally;
    double step_s; /* that the host has spent in them */
};

static bool store_rays(struct trial *trial, struct product_timing *timing, struct error *error)
{
    const struct bench_scan *scan = trial->scan;
    struct projector *projector = trial->backend->projector;
    const size_t block = trial->budget.block_rows;
    trial->store = ray_store_create(projector, scan->event_count, scan->subsets, &NEITHER_COLUMN,
                                    ray_room_of(projector, &trial->host_bytes, NULL), error);
    struct ray *rays = memory_allocate(block, sizeof *rays, error);
    struct screened_rows rows = {
        .device = projector->device,
        .rays = device_allocate(projector->device, block, sizeof *rays, error)};
    bool stored = trial->store && rays && rows.rays;
    uint64_t planes = 0;
    for (; stored && rows.first_row < scan->event_count; rows.first_row += block) {
        rows.count = MIN(block, scan->event_count - rows.first_row);
#pragma omp parallel for reduction(+ : planes)
        for (size_t i = 0; i < rows.count; i++) {
            const struct bench_event *event = &scan->events[rows.first_row + i];
            rays[i] = ray_between(&trial->matrix.geometry, event->end_mm[0], event->end_mm[1],
                                  (float)(event->tof_bin * scan->tof_bin_mm));
            rays[i].value = scan->additive;
            planes += rays[i].planes;
        }
        rows.device->ops->write(rows.device, rows.rays, rays, rows.count * sizeof *rays);
        stored = ray_store_append(trial->store, &rows, error);
    }
    device_release(rows.device, rows.rays);
    free(rays);
    timing->planes_per_event = (double)planes / (double)scan->event_count;
    return stored;
}

static bool plan(struct trial *trial, struct product_timing *timing, struct error *error)
{
    const double start = clock_seconds();
    if (!subsets_plan(&trial->subsets, trial->backend, NULL, trial->store, &(struct observer){0},
                      error) ||
        !backend_take_tally(trial->backend, &trial->tally, error))
        return false;
    timing->plan_ms = 1e3 * (clock_seconds() - start);
    timing->bytes_per_event = (double)trial->backend->projector->kept_bytes / trial->subsets.events;
    return trial->subsets.kept_rays == trial->subsets.own_rays ||
           FAIL(error, ERROR_NO_MEMORY, "the workload does not fit in memory; lower --events");
}

static bool pass(void *context, struct error *error)
{
    struct trial *trial = context;
    for (int subset = 0; subset < trial->subsets.count; subset++) {
        backend_set_image(trial->backend, trial->backend->volumes[IMAGE]);
        if (!subsets_em_pass(&trial->subsets, subset, trial->scale, error))
            return false;
    }
    return backend_take_tally(trial->backend, &trial->tally, error);
}

/* The steps go to a volume of their own, so that every pass projects the same image. */
static bool pass_with_updates(void *context, struct error *error)
{
    struct trial *trial = context;
    struct backend *backend = trial->backend;
    const struct em_step step = {.image = backend->volumes[UPDATED],
                                 .sensitivity = backend->volumes[SENSITIVITY]};
    const struct ledger_entry entry = {
        .ledger = backend->ledger, .scale = trial->scale, .weight_unit = 1, .share = 1};
    trial->step_s = 0;
    for (int subset = 0; subset < trial->subsets.count; subset++) {
        backend_set_image(backend, backend->volumes[IMAGE]);
        if (!subsets_em_pass(&trial->subsets, subset, trial->scale, error))
            return false;
        const double start = clock_seconds();
        backend_em_step(backend, step, &entry);
        trial->step_s += clock_seconds() - start;
    }
    return backend_take_tally(backend, &trial->tally, error);
}

/* As in a reconstruction, nothing waits for a GPU's update. Its time is what it adds to a pass. */
static bool time_updates(struct trial *trial, struct product_timing *timing, struct error *error)
{
    const bool is_host = trial->backend->device->is_host;
    backend_write(trial->backend, trial->backend->volumes[UPDATED], trial->scan->image);
    double both_ms;
    if (!bench_median_ms(pass_with_updates, trial, is_host ? 1 : REPEATS, &both_ms, error))
        return false;
    timing->update_ms = is_host ? 1e3 * trial->step_s : fmax(both_ms - timing->pass_ms, 0);
    return true;
}

/* As in a reconstruction, one pass tells the next how to scale its ratios. */
static bool calibrate(struct trial *trial, struct error *error)
{
    const struct projector_geometry *projector = &trial->matrix.geometry;
    const double events = (double)trial->subsets.sizes[0].rays;
    trial->scale = em_ratio_scale(projector, events, trial->scan->additive);
    if (!pass(trial, error))
        return false;
    trial->scale = em_ratio_scale(projector, events, tally_typical_denominator(&trial->tally));
    backend_collect(trial->backend, 1);
    return true;
}

static bool measure(struct trial *trial, struct product_timing *timing, float *back_projection,
                    struct error *error)
{
    struct backend *backend = trial->backend;
    memcpy(timing->device, backend->device->name, sizeof timing->device);
    backend_write(backend, backend->volumes[IMAGE], trial->scan->image);
    backend_write(backend, backend->volumes[SENSITIVITY], trial->scan->image);
    if (!plan(trial, timing, error) || !calibrate(trial, error) ||
        !bench_median_ms(pass, trial, REPEATS, &timing->pass_ms, error))
        return false;
    const float *sums = backend_collect(backend, (1.0 + REPEATS) * trial->scale.quanta_per_unit);
    return backend_read(backend, back_projection, sums, error) &&
           time_updates(trial, timing, error);
}

bool bench_time_product(const struct bench_scan *scan, bool tube, struct device_choice *device,
                        struct product_timing *timing, float *back_projection, struct error *error)
{
    struct trial trial = {.scan = scan, .host_bytes = UINT64_MAX};
    trial.setup = (struct backend_setup){
        .device.iterates = true, .matrix = &trial.matrix, .volume_count = VOLUMES};
    const struct system_model model = {.projector = tube ? LINE_TUBE : LINE_JOSEPH};
    bool done =
        system_matrix_create(&trial.matrix, &scan->grid, &model, bench_binned_fwhm_ps(scan),
                             error) &&
        budget_share_out(&trial.setup.device, budget_needs(&trial.setup, 0, 0).host_image_bytes, 0,
                         &trial.budget, error);
    trial.backend = done ? device_open_backend(device, &trial.setup, error) : NULL;
    done = trial.backend && store_rays(&trial, timing, error) &&
           measure(&trial, timing, back_projection, error);

    subsets_free(&trial.subsets);
    ray_store_free(trial.store);
    backend_close(trial.backend);
    system_matrix_free(&trial.matrix);
    return done;
}
