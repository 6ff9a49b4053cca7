/* Makes single events: decays are tried until the scanner records one. */
#ifndef PETREL_CORE_SIMULATION_COINCIDENCE_H
#define PETREL_CORE_SIMULATION_COINCIDENCE_H

#include "core/simulation/aperture.h"
#include "core/simulation/emitter.h"
#include "core/simulation/event_record.h"
#include "core/simulation/transport.h"

/* Its parts point at each other, so it must stay where it is in memory. */
struct experiment {
    const struct simulation_settings *settings;
    const struct scanner *scanner;
    struct emitter emitter;
    struct detector detector;
    struct transport transport;
    struct aperture aperture;
    double decays_per_trial; /* how many decays a trial of coincidence_draw stands for */
};

/* What it took to make events. */
struct effort {
    uint64_t trials;
    uint64_t decays; /* the trials that did not fall where a later shape replaces the activity */
};

/* The arguments must outlive the experiment. Free it either way. */
bool experiment_init(struct experiment *experiment, const struct simulation_settings *settings,
                     const struct scanner *scanner, const struct phantom *phantom,
                     const float *efficiencies, struct error *error);
void experiment_free(struct experiment *experiment);

/* Two photons of one decay. Fills all of `event` but its time, and sets its kind. False if the
 * effort reaches `max_trials` first. */
bool coincidence_draw(const struct experiment *experiment, struct random *random,
                      uint64_t max_trials, struct effort *effort, struct event_record *event);

/* The same for photons of two decays, so that each pair of detectors is drawn in proportion to the
 * product of their singles rates. Leaves the kind alone. */
bool coincidence_draw_random(const struct experiment *experiment, struct random *random,
                             uint64_t max_trials, struct effort *effort,
                             struct event_record *event);

#endif
