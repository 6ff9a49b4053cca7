/* Gates: the times that belong to one phase of a repeated motion, such as the heart's or the
 * breath's, or to one range of its amplitude. */
#ifndef PETREL_CORE_EVENTS_GATES_H
#define PETREL_CORE_EVENTS_GATES_H

#include "core/base/observer.h"
#include "core/events/time_set.h"

enum { MAX_GATES = 256, MAX_GATE_SAMPLES = 1 << 25 };
enum gate_kind { GATES_BY_PHASE, GATES_BY_AMPLITUDE };

/* A trigger, or a sample of a signal. */
struct gate_sample {
    double time_s;
    double amplitude; /* not finite where the signal was lost */
};

struct gating {
    const char *name; /* of the table, for messages */
    enum gate_kind kind;
    int count; /* 0: there are no gates */
    /* By this share a cycle may differ from those around it, and a signal leave its usual range.
     * 0 is the default. */
    double tolerance;
    struct gate_sample *samples; /* two or more, at rising times */
    int sample_count;
};

/* What the gates are cut from. */
struct gated_scan {
    struct time_interval span;   /* in which the scanner ran */
    const struct time_set *used; /* the part of it that frames are wanted of */
    double tick_s, first_tick_s; /* of a clock that gives many events one stamp; or zeros */
};

struct gates {
    enum gate_kind kind;
    int count;
    struct time_set *sets;
    double unused_share; /* of the time */

    /* By phase, of the cycles that meet the used time. The lengths are of the accepted ones. */
    int accepted_cycles, rejected_cycles;
    double mean_cycle_s, shortest_cycle_s, longest_cycle_s;

    double amplitudes[MAX_GATES][2]; /* by amplitude, the least and the most in each gate */
    bool drifts; /* so far that the gates are parts of the scan, more than of the cycle */
};

/* Warns if much of the time is left out, and fails if a gate gets none. Free the gates either way.
 */
bool gates_create(struct gates *gates, const struct gating *gating, const struct gated_scan *scan,
                  const struct observer *observer, struct error *error);
void gates_free(struct gates *gates);

/* "phase" or "amplitude". */
const char *gates_kind_name(const struct gates *gates);

#endif
