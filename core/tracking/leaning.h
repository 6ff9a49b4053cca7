/* A rough image has its edges a little off, so the lines pull outward or inward all round. That
 * balances only while the lines are spread over the object as they were, which a tracer changes.
 * So the pose's scores are regressed on those of the tilts. */
#ifndef PETREL_CORE_TRACKING_LEANING_H
#define PETREL_CORE_TRACKING_LEANING_H

#include "core/registration/score_steps.h"

struct leaning {
    double by_tilt[RIGID_UNKNOWNS][TILTS];
};

/* From score_sum_tilts over so many lines, in which the pose's scores have these variances. */
struct leaning leaning_of(const double sums[TILT_SUMS], size_t line_count,
                          const double variances[RIGID_UNKNOWNS]);

/* Of all SCORES, one of the pose's without what comes with the tilts. */
double leaning_upright_score(const struct leaning *leaning, const double scores[SCORES],
                             int unknown);

#endif
