#include "core/algorithms/em.h"

const char EM_STAGE[] = "iterating";

/* The host waits once it has queued the work of so many events, some tens of ms on a GPU, so that
 * progress is true and a signal is answered soon. */
static const double MOST_WORK_AHEAD = 0x1p27;
static const double VOXELS_PER_EVENT = 8; /* that are as much work */

/* For a typical denominator of 1. Rounding errors average out over events, so large subsets need
 * fewer quanta an event. That leaves a GPU's fast path more room for the events in cold regions,
 * whose ratios are high. */
static float usual_quanta_per_unit(const struct projector_geometry *projector, double events)
{
    const double typical_quanta = fmax(0x1p28 / sqrt(fmax(events, 1)), 0x1p16);
    const struct ray along_x = {.tof_sigma_mm = projector->usual_tof_sigma_mm};
    return (float)(typical_quanta / ray_weight(projector, &along_x));
}

struct ratio_scale em_ratio_scale(const struct projector_geometry *projector, double events,
                                  double typical_denominator)
{
    return (struct ratio_scale){
        .quanta_per_unit = nearest_power_of_two(usual_quanta_per_unit(projector, events) *
                                                (float)typical_denominator),
        .most_quanta = (float)(0x1p63 / fmax(events, 0x1p10)),
        .additive_factor = 1,
    };
}

struct ratio_scale em_range_scale(const struct em *em, struct subset_range range)
{
    struct ratio_scale scale =
        em_ratio_scale(&em->backend->projector->geometry,
                       range.events / em->problem.subsets->weight_unit, em->typical_denominator);
    scale.additive_factor = (float)em->unit;
    return scale;
}

/* The same, with the typical denominator that the ledger will have by then. */
static struct ratio_scale scale_ahead(const struct em *em, struct subset_range range)
{
    struct ratio_scale scale = em_range_scale(em, range);
    scale.quanta_per_unit = usual_quanta_per_unit(&em->backend->projector->geometry,
                                                  range.events / em->problem.subsets->weight_unit);
    scale.typical_denominator = &em->backend->ledger->typical_denominator;
    return scale;
}

/* What a line finds in an image of ones: TOF's density has area 1, else it is the chord. */
static double typical_chord(const struct projector_geometry *projector)
{
    if (projector->tof_sigma_mm > 0)
        return 1;
    return 0.5 * (projector->size[0] * projector->voxel_mm[0] +
                  projector->size[1] * projector->voxel_mm[1]);
}

bool em_start(struct em *em, const struct em_problem *problem, struct error *error)
{
    struct backend *backend = problem->subsets->backend;
    *em = (struct em){
        .problem = *problem,
        .backend = backend,
        .image = backend->volumes[0],
        .previous = backend->volumes[1],
        .sensitivity = backend->volumes[2],
        .own = backend->volumes[EM_VOLUMES],
        .updates_per_iteration = problem->subsets->count,
    };
    struct first_image first = {.image = em->image, .sensitivity = em->sensitivity};
    if (!first_image_make(&first, backend, problem->sensitivity, problem->start, problem->settings,
                          problem->subsets->events, error))
        return false;
    backend_write(backend, em->previous, em->image);

    em->unit = first.unit;
    em->uniform_value = first.uniform_value;
    em->expected_counts = first.expected_counts;
    em->typical_value = first.typical_value;
    em->typical_denominator = first.typical_value * typical_chord(&backend->projector->geometry);
    return true;
}

void em_expect_level(struct em *em, double typical_value)
{
    em->typical_denominator *= typical_value / em->typical_value;
    em->typical_value = typical_value;
}

bool em_project(const struct em *em, const float *image, struct subset_range range,
                struct ratio_scale scale, struct error *error)
{
    const struct subsets *subsets = em->problem.subsets;
    if (!comm_poll(subsets->comm, error))
        return false;
    backend_set_image(em->backend, image);
    for (int subset = range.first; subset < range.end; subset++)
        if (!subsets_em_pass(subsets, subset, scale, error))
            return false;
    return backend_join_pass(em->backend, subsets->comm, error);
}

/* Hands the figures to the device, unless it has them. */
static void run_ahead(struct em *em)
{
    if (em->is_ahead)
        return;
    struct ledger ledger = {.expected_counts = em->expected_counts,
                            .typical_value = em->typical_value,
                            .typical_denominator = em->typical_denominator};
    if (em->next_update > 0)
        ledger.pages[0] = (struct ledger_page){.log_likelihood = em->log_likelihood,
                                               .explained_events = em->explained_events};
    struct device *device = em->backend->device;
    device->ops->write(device, em->backend->ledger, &ledger, sizeof ledger);
    em->is_ahead = true;
    em->work_ahead = 0;
    em->pages_ahead = 0;
}

static struct em_record record_of(const struct em *em, const struct ledger_page *page)
{
    const struct image_summary *summary = &page->summary;
    const int *size = em->problem.grid->size;
    return (struct em_record){
        .log_likelihood = page->log_likelihood,
        .relative_change = summary->norm > 0 ? summary->change_norm / summary->norm : 0,
        .hottest_value = summary->hottest_value / em->unit,
        .hottest_voxel = {(int)(summary->hottest_index % size[0]),
                          (int)(summary->hottest_index / size[0] % size[1]),
                          (int)(summary->hottest_index / size[0] / size[1])},
    };
}

bool em_settle(struct em *em, struct error *error)
{
    if (!em->is_ahead)
        return true;
    struct device *device = em->backend->device;
    struct ledger ledger;
    if (!device->ops->read(device, &ledger, em->backend->ledger, sizeof ledger, error))
        return false;
    em->is_ahead = false;
    em->expected_counts = ledger.expected_counts;
    em->typical_value = ledger.typical_value;
    em->typical_denominator = ledger.typical_denominator;
    for (int page = 0; page < em->pages_ahead; page++)
        if (em->records[page])
            *em->records[page] = record_of(em, &ledger.pages[page]);
    const int latest = em->next_update > 0 ? em->pages_ahead : em->pages_ahead - 1;
    if (latest >= 0) {
        em->log_likelihood = ledger.pages[latest].log_likelihood;
        em->explained_events = ledger.pages[latest].explained_events;
    }
    return true;
}

/* If it fails, the image and the figures are those from before it. */
static bool update(struct em *em, em_stepper *step, struct error *error)
{
    const struct subsets *subsets = em->problem.subsets;
    struct subset_range range = {
        .first = em->next_update * subsets->count / em->updates_per_iteration,
        .end = (em->next_update + 1) * subsets->count / em->updates_per_iteration,
    };
    double rays = 0;
    for (int subset = range.first; subset < range.end; subset++) {
        range.events += subsets->sizes[subset].events;
        rays += (double)subsets->sizes[subset].rays;
    }
    if (em->work_ahead >= MOST_WORK_AHEAD && !em_settle(em, error))
        return false;
    run_ahead(em);
    if (range.events == 0)
        return true;
    const struct ledger_entry entry = {
        .ledger = em->backend->ledger,
        .page = em->pages_ahead,
        .scale = scale_ahead(em, range),
        .weight_unit = (float)subsets->weight_unit,
        .share = range.events / subsets->events,
        .log_unit = log(em->unit),
        .lower_bound_counts = em->lower_bound_counts,
    };
    if (!em_project(em, em->image, range, entry.scale, error) ||
        !backend_join_tally(em->backend, subsets->comm, error))
        return false;
    step(em, &entry);
    em->updates++;
    em->work_ahead += rays + (double)em->backend->voxels / VOXELS_PER_EVENT;
    return true;
}

bool em_sweep(struct em *em, em_stepper *step, struct em_progress progress,
              struct em_record *record, struct error *error)
{
    const int count = em->updates_per_iteration;
    const struct interval fractions = progress.fractions;
    run_ahead(em);
    for (; em->next_update < count; em->next_update++) {
        observer_progress(progress.observer, EM_STAGE,
                          fractions.low +
                              (fractions.high - fractions.low) * em->next_update / count);
        if (!update(em, step, error))
            return false;
    }
    em->next_update = 0;

    const struct backend *backend = em->backend;
    if (record)
        backend->device->ops->summarize(backend->device, em->image, em->previous, backend->voxels,
                                        &backend->ledger->pages[em->pages_ahead].summary);
    em->records[em->pages_ahead++] = record;
    return (progress.may_run_ahead && em->pages_ahead < LEDGER_PAGES) || em_settle(em, error);
}

bool em_read_scaled_image(const struct em *em, const struct blur *post_filter, double factor,
                          float *image, struct error *error)
{
    const struct backend *backend = em->backend;
    const struct scaling scaling = {
        .to = backend->work[1],
        .from = blur_is_none(post_filter) ? em->image
                                          : blur_apply(post_filter, em->image, backend->work),
        .masked = em->sensitivity,
        .factor = factor / em->unit,
        .keeps_rim = true,
    };
    backend->device->ops->scale(backend->device, &scaling, backend->voxels);
    return backend_read(backend, image, scaling.to, error);
}
