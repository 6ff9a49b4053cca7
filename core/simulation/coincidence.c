#include "core/simulation/coincidence.h"

/* The two photons are 0.5 degrees FWHM from opposite, in each of two directions. */
static const double NON_COLLINEARITY_SIGMA_RAD = 0.5 * M_PI / 180 / FWHM_PER_SIGMA;
/* The largest deflection that 32-bit random numbers can give is 6.8 sigma. */
static const double NON_COLLINEARITY_SIGMAS = 7;
/* Positron ranges are cut here, which affects one in 22,000. */
static const double LONGEST_RANGE_IN_MEANS = 10;

bool experiment_init(struct experiment *experiment, const struct simulation_settings *settings,
                     const struct scanner *scanner, const struct phantom *phantom,
                     const float *efficiencies, struct error *error)
{
    *experiment = (struct experiment){.settings = settings, .scanner = scanner};
    struct bounds origins = phantom_bounds(phantom, PHANTOM_ACTIVITY);
    for (int axis = 0; axis < 3; axis++) {
        origins.low_mm[axis] -= LONGEST_RANGE_IN_MEANS * settings->positron_range_mm;
        origins.high_mm[axis] += LONGEST_RANGE_IN_MEANS * settings->positron_range_mm;
    }
    struct detector *detector = &experiment->detector;
    if (!emitter_init(&experiment->emitter, phantom, error) ||
        !detector_init(detector, scanner, efficiencies, &origins, error) ||
        !transport_init(&experiment->transport, phantom, detector, settings, error))
        return false;

    /* Scatter can turn a photon of any direction toward a detector. */
    const double margin_rad =
        settings->non_collinearity ? NON_COLLINEARITY_SIGMAS * NON_COLLINEARITY_SIGMA_RAD : 0;
    experiment->aperture =
        settings->scatter ? APERTURE_OPEN : aperture_of(detector, &origins, margin_rad);
    experiment->decays_per_trial = 1 / (aperture_share(&experiment->aperture) *
                                        detector->chance_scale * detector->chance_scale);
    return true;
}

void experiment_free(struct experiment *experiment)
{
    emitter_free(&experiment->emitter);
    detector_free(&experiment->detector);
}

static bool draw_annihilation(const struct experiment *experiment, struct random *random,
                              struct effort *effort, double point_mm[3])
{
    effort->trials++;
    if (!emitter_draw(&experiment->emitter, random, point_mm))
        return false;
    effort->decays++;

    const double mean_mm = experiment->settings->positron_range_mm;
    if (mean_mm > 0) {
        const double range_mm = mean_mm * fmin(random_exponential(random), LONGEST_RANGE_IN_MEANS);
        double direction[3];
        random_direction(random, direction);
        for (int axis = 0; axis < 3; axis++)
            point_mm[axis] += range_mm * direction[axis];
    }
    return true;
}

static bool try_pair(const struct experiment *experiment, struct random *random,
                     struct effort *effort, struct detection ends[2])
{
    struct beam beam;
    if (!draw_annihilation(experiment, random, effort, beam.origin_mm) ||
        !aperture_draw(&experiment->aperture, random, &beam) ||
        !transport_photon(&experiment->transport, beam, random, &ends[0]))
        return false;

    for (int axis = 0; axis < 3; axis++)
        beam.direction[axis] = -beam.direction[axis];
    if (experiment->settings->non_collinearity) {
        const double angle = NON_COLLINEARITY_SIGMA_RAD * sqrt(2 * random_exponential(random));
        random_deflect(random, cos(angle), beam.direction);
    }
    return transport_photon(&experiment->transport, beam, random, &ends[1]) &&
           scanner_records_pair(experiment->scanner, ends[0].element, ends[1].element);
}

static void record_ends(const struct detection ends[2], double tof_ps, struct event_record *event)
{
    for (int end = 0; end < 2; end++) {
        event->crystal[end] = ends[end].element;
        for (int axis = 0; axis < 3; axis++)
            event->point_mm[end][axis] = (float)ends[end].point_mm[axis];
    }
    event->tof_ps = (float)tof_ps;
}

bool coincidence_draw(const struct experiment *experiment, struct random *random,
                      uint64_t max_trials, struct effort *effort, struct event_record *event)
{
    const struct scanner *scanner = experiment->scanner;
    while (effort->trials < max_trials) {
        struct detection ends[2];
        if (!try_pair(experiment, random, effort, ends))
            continue;
        double tof_ps = (ends[0].path_mm - ends[1].path_mm) / (2 * TOF_MM_PER_PS);
        if (scanner->tof_fwhm_ps > 0)
            tof_ps += scanner->tof_fwhm_ps / FWHM_PER_SIGMA * random_normal(random);
        if (scanner->window_ps > 0 && fabs(tof_ps) > 0.5 * scanner->window_ps)
            continue;
        record_ends(ends, tof_ps, event);
        event->kind = ends[0].scattered || ends[1].scattered ? KIND_SCATTERED : KIND_TRUE;
        return true;
    }
    return false;
}

static bool draw_single(const struct experiment *experiment, struct random *random,
                        uint64_t max_trials, struct effort *effort, struct detection *detection)
{
    while (effort->trials < max_trials) {
        struct beam beam;
        if (!draw_annihilation(experiment, random, effort, beam.origin_mm))
            continue;
        random_direction(random, beam.direction);
        if (transport_photon(&experiment->transport, beam, random, detection))
            return true;
    }
    return false;
}

bool coincidence_draw_random(const struct experiment *experiment, struct random *random,
                             uint64_t max_trials, struct effort *effort, struct event_record *event)
{
    const struct scanner *scanner = experiment->scanner;
    struct detection ends[2];
    do {
        if (!draw_single(experiment, random, max_trials, effort, &ends[0]) ||
            !draw_single(experiment, random, max_trials, effort, &ends[1]))
            return false;
    } while (!scanner_records_pair(scanner, ends[0].element, ends[1].element));
    record_ends(ends, scanner->window_ps * random_between(random, -0.5, 0.5), event);
    return true;
}
