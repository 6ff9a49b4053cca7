/* The order of a scan's rows: when each one comes, and of what sort it is.
 *
 * "When" is the scan's progress, the share of all its decays that have happened. Coincidences are
 * uniform in it. Randoms go with the square of the activity, so they thin out as it decays.
 */
#ifndef PETREL_CORE_SIMULATION_SCHEDULE_H
#define PETREL_CORE_SIMULATION_SCHEDULE_H

#include "core/simulation/event_record.h"
#include "core/simulation/random.h"

/* Sorted draws, made one at a time. */
struct arrivals {
    enum event_kind kind;
    double fading; /* the share of their first rate that is lost by the end */
    uint64_t left; /* with the next one */
    double log_rest;
    double next; /* its progress; above 1 if none is left */
    struct random random;
};

struct schedule {
    struct arrivals streams[3];
};

/* There are as many delayed events as randoms. `fading` is the share of the activity that is gone
 * by the end of the scan. */
struct schedule schedule_begin(uint64_t seed, uint64_t coincidences, uint64_t randoms,
                               double fading);

/* The progress of the next row, or 1 if there is none. */
double schedule_peek(const struct schedule *schedule);

/* Takes the next row. Any coincidence of one decay is KIND_TRUE here. */
enum event_kind schedule_take(struct schedule *schedule, double *progress);

#endif
