#include "core/corrections/scatter/tail_fit.h"

#include "core/base/memory.h"
#include "core/corrections/scatter/sample_image.h"
#include "core/corrections/scatter/steps.h"

#include <stdlib.h>

enum { PROBES = 1 << 18, ROUGH_STRIDE = 4, HALVINGS = 26 };
/* Where the tails hold few events, the fit leans on what is usual as if it had seen that too. */
static const double USUAL_SCALE = 1.05;
static const double USUAL_EVENTS = 10;
static const double SCALE_RANGE[2] = {1e-3, 4};
/* Scatter from beyond an end falls mostly on lines within this of it. */
static const double END_ZONE_MM = 120;
static const double MOST_END_ZONE_SHARE = 0.3; /* of the scanner's length */

static void find_borders(const struct detector_cells *cells, float borders_mm[2])
{
    float low_mm = INFINITY;
    float high_mm = -INFINITY;
    for (int cell = 0; cell < cells->count; cell++) {
        low_mm = MIN(low_mm, cells->list[cell].position_mm[2]);
        high_mm = MAX(high_mm, cells->list[cell].position_mm[2]);
    }
    const float width_mm = (float)fmin(END_ZONE_MM, MOST_END_ZONE_SHARE * (high_mm - low_mm));
    borders_mm[0] = low_mm + width_mm;
    borders_mm[1] = high_mm - width_mm;
}

static struct tail_probe make_probe(const struct detector_cells *cells,
                                    const struct pair_model *pairs, uint64_t number)
{
    const int a = (int)(number * cells->count / PROBES);
    const int b = (int)(even_fraction(number) * cells->count);
    struct tail_probe probe = {.cells = {a, b}};
    for (int end = 0; end < 2; end++)
        probe.elements[end] = cells->patches ? cells->element_of_patch[probe.cells[end]]
                                             : stopping_front(&pairs->stopping, probe.cells[end]);
    if (cells_record_pair(cells, a, b))
        probe.exposure = (float)(cells_exposure(cells, a) * cells_exposure(cells, b) *
                                 cells_response(cells, pairs, a, b));
    return probe;
}

static bool make_probes(struct tail_fitter *fitter, struct error *error)
{
    struct tail_probe *probes = memory_allocate(PROBES, sizeof *probes, error);
    if (!probes)
        return false;
    const struct pair_model pairs = pair_model_of(fitter->cells->scanner);
#pragma omp parallel for
    for (int number = 0; number < PROBES; number++)
        probes[number] = make_probe(fitter->cells, &pairs, number);
    fitter->probes = mirror_copy(&fitter->mirror, probes, PROBES * sizeof *probes);
    free(probes);
    return true;
}

bool tail_fitter_create(struct tail_fitter *fitter, struct device *device,
                        const struct detector_cells *cells, const struct grid *body,
                        struct error *error)
{
    *fitter = (struct tail_fitter){.mirror = {.device = device}, .cells = cells};
    struct mirror *mirror = &fitter->mirror;
    struct tail_count_work *counting = &fitter->counting;
    struct tail_view *view = &counting->view;
    view->cells = mirror_array(mirror, cells->list, cells->count * sizeof *cells->list);
    view->core_radius_mm = cells->core_radius_mm;
    find_borders(cells, view->borders_mm);
    for (int axis = 0; axis < 3; axis++)
        view->outline.planes[axis] =
            mirror_zeros(mirror, body->size[axis] * plane_layout_of(body->size, axis).plane_length *
                                     sizeof(float));
    counting->sums = sample_sums_create(mirror, TAIL_SUMS);
    counting->totals = mirror_zeros(mirror, TAIL_SUMS * sizeof *counting->totals);
    fitter->probe_sums = mirror_zeros(mirror, PROBES / PROBES_PER_ITEM * sizeof(struct probe_sums));
    fitter->host_sums = memory_allocate(PROBES / PROBES_PER_ITEM, sizeof(struct probe_sums), error);
    return fitter->host_sums && make_probes(fitter, error) && mirror_check(mirror, error);
}

void tail_fitter_free(struct tail_fitter *fitter)
{
    mirror_free(&fitter->mirror);
    free(fitter->host_sums);
    *fitter = (struct tail_fitter){0};
}

static void send_outline(struct tail_fitter *fitter, const struct line_integrator *from)
{
    struct device *device = fitter->mirror.device;
    struct line_integrator *to = &fitter->counting.view.outline;
    to->projector = from->projector;
    for (int axis = 0; axis < 3; axis++) {
        to->layouts[axis] = from->layouts[axis];
        device->ops->write(device, to->planes[axis], from->planes[axis],
                           from->projector.size[axis] * from->layouts[axis].plane_length *
                               sizeof(float));
    }
}

/* All frames of a scan have as many live fractions, if they have any. */
static bool send_live(struct tail_fitter *fitter, struct live_fractions *live, struct error *error)
{
    struct device *device = fitter->mirror.device;
    if (!live->values || device->is_host)
        return true;
    if (!fitter->live_values)
        fitter->live_values = mirror_zeros(&fitter->mirror, live->value_count * sizeof(float));
    if (!mirror_check(&fitter->mirror, error))
        return false;
    device->ops->write(device, fitter->live_values, live->values,
                       live->value_count * sizeof(float));
    live->values = fitter->live_values;
    return true;
}

/* The counts that the simulation expects, before it is scaled. */
struct expected_counts {
    double all, tails, trusted[ZONE_COUNT];
};

static bool expect_counts(struct tail_fitter *fitter, const struct tail_problem *problem,
                          enum scatter_step step, struct expected_counts *total,
                          struct error *error)
{
    struct device *device = fitter->mirror.device;
    const int stride = problem->is_rough ? ROUGH_STRIDE : 1;
    const int items = PROBES / PROBES_PER_ITEM / stride;
    const double detectors = fitter->cells->count * fitter->cells->scanner->efficiency;
    const double per_probe = 0.5 * detectors * detectors * stride / PROBES;
    *total = (struct expected_counts){0};
    for (int group = 0; group < problem->motion->pose_group_count; group++) {
        const struct pose_group *poses = &problem->motion->pose_groups[group];
        struct tail_probe_work work = {
            fitter->probes,       stride,      fitter->counting.view, problem->tables[group],
            problem->live[group], poses->pose, problem->well_seen_mm, fitter->probe_sums};
        if (!send_live(fitter, &work.live, error))
            return false;
        device->ops->scatter_step(device, step, &work, items);
        const struct probe_sums *sums = fitter->host_sums;
        if (!device->ops->read(device, fitter->host_sums, work.sums, items * sizeof *sums, error))
            return false;
        const double weight = per_probe * poses->share;
        for (int item = 0; item < items; item++) {
            total->all += weight * sums[item].all;
            total->tails += weight * sums[item].tails;
            for (int zone = 0; zone < ZONE_COUNT; zone++)
                total->trusted[zone] += weight * sums[item].trusted[zone];
        }
    }
    return true;
}

bool tail_fitter_sum_densities(struct tail_fitter *fitter, const struct tail_problem *problem,
                               double *counts, struct error *error)
{
    struct expected_counts expected;
    const bool done = expect_counts(fitter, problem, STEP_tail_sum_densities, &expected, error);
    *counts = expected.all;
    return done;
}

/* The samples of a zone with about the same randoms for their scatter, in quanta. */
struct tail_bin {
    int64_t weights, squares;
};

/* The likelihood peaks where the events that count as scatter are as many as are expected. */
static double solve_scale(const struct tail_bin *bins, double unit, double expected)
{
    double events[RATIO_BINS] = {0};
    for (int i = 0; i < ZONE_COUNT * RATIO_BINS; i++)
        events[i % RATIO_BINS] += unit * (double)bins[i].weights / QUANTA_PER_SAMPLE;
    double range[2] = {SCALE_RANGE[0], SCALE_RANGE[1]};
    for (int step = 0; step < HALVINGS; step++) {
        const double scale = sqrt(range[0] * range[1]);
        double excess = USUAL_EVENTS - scale * (expected + USUAL_EVENTS / USUAL_SCALE);
        for (int bin = 0; bin < RATIO_BINS; bin++)
            excess += events[bin] * scale / (scale + ratio_of_bin(bin));
        range[excess < 0] = scale;
    }
    return range[0];
}

/* `expected` is in the samples' unit, before it is scaled. */
static struct misfit find_misfit(const struct tail_bin bins[RATIO_BINS], double scale,
                                 double expected)
{
    double counted = 0;
    double variance = 0;
    double information = 0;
    for (int bin = 0; bin < RATIO_BINS; bin++) {
        const double chance = scale / (scale + ratio_of_bin(bin));
        const double weight = (double)bins[bin].weights / QUANTA_PER_SAMPLE;
        counted += weight * chance;
        variance += (double)bins[bin].squares / QUANTA_PER_SAMPLE * chance * chance;
        information += weight * chance * chance;
    }
    if (!(variance > 0 && information > 0 && expected > 0))
        return (struct misfit){0};
    /* Among randoms, only a part of an excess is counted as scatter. */
    const double excess = counted / (scale * expected) - 1;
    return (struct misfit){fmax(excess * counted / information, -1),
                           (counted - scale * expected) /
                               sqrt(variance * fmax(scale * expected / counted, 1))};
}

static bool count_samples(struct tail_fitter *fitter, const struct tail_problem *problem,
                          double per_trust, struct tail_bin bins[ZONE_COUNT * RATIO_BINS],
                          struct error *error)
{
    struct device *device = fitter->mirror.device;
    struct tail_count_work *counting = &fitter->counting;
    counting->samples = *problem->samples;
    counting->per_trust = (float)per_trust;
    memcpy(counting->tables, problem->tables,
           problem->motion->pose_group_count * sizeof *counting->tables);
    const size_t workers = sample_sums_deal(&counting->sums, device, counting->samples.count);
    SCATTER_RUN(device, tail_count_samples, counting, workers);
    SCATTER_RUN(device, tail_total_counts, counting, TAIL_SUMS);
    return device->ops->read(device, bins, counting->totals, TAIL_SUMS * sizeof *counting->totals,
                             error);
}

static bool fit_scale(struct tail_fitter *fitter, const struct tail_problem *problem,
                      const struct expected_counts *expected, struct tail_fit *fit,
                      struct error *error)
{
    const double *trusted = expected->trusted;
    const double all_trusted =
        trusted[ZONE_LOW_END] + trusted[ZONE_MIDDLE] + trusted[ZONE_HIGH_END];
    const double per_trust = all_trusted > 0 ? expected->tails / all_trusted : 0;
    const double unit = problem->samples->weight_unit;
    struct tail_bin bins[ZONE_COUNT * RATIO_BINS];
    if (!count_samples(fitter, problem, per_trust, bins, error))
        return false;
    fit->scale = solve_scale(bins, unit, expected->tails / problem->stride);
    for (size_t zone = 0; zone < ZONE_COUNT; zone++)
        fit->zones[zone] = find_misfit(bins + zone * RATIO_BINS, fit->scale,
                                       per_trust * trusted[zone] / (unit * problem->stride));
    return true;
}

bool tail_fit_run(struct tail_fitter *fitter, const struct tail_problem *problem,
                  struct tail_fit *fit, struct error *error)
{
    send_outline(fitter, &problem->tails->outline);
    struct expected_counts expected;
    if (!expect_counts(fitter, problem, STEP_tail_sum_probes, &expected, error))
        return false;
    const float *borders_mm = fitter->counting.view.borders_mm;
    *fit = (struct tail_fit){.scale = USUAL_SCALE,
                             .tail_share = expected.all > 0 ? expected.tails / expected.all : 1,
                             .borders_mm = {borders_mm[0], borders_mm[1]}};
    if (fit->tail_share >= LEAST_TAIL_SHARE && !fit_scale(fitter, problem, &expected, fit, error))
        return false;
    fit->scatter_counts = fit->scale * expected.all;
    return true;
}
