/* A scanner's electronics: single photons pass the dead time of their blocks, and are sorted into
 * prompts and delayed events. Every pair within a window is kept, however many share a single. */
#ifndef PETREL_CORE_SIMULATION_SORTER_H
#define PETREL_CORE_SIMULATION_SORTER_H
#include "core/simulation/event_rows.h"
#include "core/transport/history.h"

/* A scan with more singles than this at once is refused. */
enum { SORTER_CROWD = 1000 };

/* The time is in two parts, so that the photons of one decay keep their difference. */
struct single {
    double decay_s;
    float arrival_ps;
    uint32_t decay; /* its number, which may wrap */
    struct reading reading;
    bool scattered;
    bool is_alone; /* no earlier single, live or lost, lies in its two windows */
};

struct sorter {
    const struct scanner *scanner;
    const struct experiment *experiment;
    double delay_ps;
    double *dead_until_s; /* by block */

    /* In the order of time: those from `oldest` to `live_end` have passed the dead time and may
     * still be paired, and those from `next` to `count` wait. */
    struct single *singles;
    size_t oldest, live_end, next, count, capacity;
    double horizon_s; /* all decays before this have been added */

    double end_s;          /* which the last prompt brings forward */
    uint64_t prompts_left; /* until then */
    double latest_s;       /* of a row */
    uint64_t detected, lost, pairs;
};

/* Ends at the time or with the number of prompts. Free the sorter either way. */
bool sorter_init(struct sorter *sorter, const struct scanner *scanner,
                 const struct experiment *experiment, double end_s, uint64_t prompts,
                 struct error *error);
void sorter_free(struct sorter *sorter);

/* Takes rows for GOAL_SINGLES, in the order of their decays' times. */
bool sorter_add(struct sorter *sorter, const struct history_rows *decays, const double *times_s,
                double horizon_s, struct error *error);

/* Appends what pairs it can, but stops once there are `enough` rows. There must be room for
 * 2 SORTER_CROWD more. */
bool sorter_pair(struct sorter *sorter, struct event_rows *rows, size_t enough,
                 struct error *error);

#endif
