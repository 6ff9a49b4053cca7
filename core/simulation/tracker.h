/* An experiment on the device that follows its photons. */
#ifndef PETREL_CORE_SIMULATION_TRACKER_H
#define PETREL_CORE_SIMULATION_TRACKER_H
#include "core/transport/history.h"

struct device;

enum {
    /* A trial run stops at either number, and must have made at least the third. */
    TRIAL_RUN_DECAYS = 1 << 20,
    TRIAL_RUN_ROWS = 1 << 14,
    TRIAL_RUN_MIN_ROWS = 50,
};

struct tracker {
    struct device *device;
    struct experiment experiment; /* with the device's arrays */
    double seconds;               /* spent on rows so far */
};

/* The experiment must outlive the tracker. Close the tracker either way. */
bool tracker_open(struct tracker *tracker, struct device *device,
                  const struct experiment *experiment, struct error *error);
void tracker_close(struct tracker *tracker);

/* After experiment_show. */
bool tracker_renew_phantom(struct tracker *tracker, const struct experiment *experiment,
                           struct error *error);

/* As many as keep the device busy, and few enough for progress to show. */
size_t tracker_batch_rows(const struct tracker *tracker, double trials_per_row);

bool tracker_draw(struct tracker *tracker, const struct history_rows *rows, struct error *error);

/* Measures on the host the trials that a row takes, which also proves that making rows will end.
 * Fails if the scanner records too little of the phantom. With NULL for the number, it stops at
 * the proof. */
bool trial_run(const struct experiment *experiment, const struct phantom *phantom, uint64_t seed,
               enum goal goal, double *trials_per_row, struct error *error);

/* The error of a trial run that gave so few events. */
bool fail_unseen(const struct phantom *phantom, double decays, int events, struct error *error);

#endif
