/* A rough image has its edges a little off, so the lines pull outward or inward all round. That
 * balances only while the lines are spread over the object as they were, which a tracer changes.
 * So the pose's scores are regressed on those of the tilts. */
#ifndef PETREL_CORE_TRACKING_LEANING_H
#define PETREL_CORE_TRACKING_LEANING_H

#include "core/registration/score_steps.h"

/* The mean of the pose's scores in the lines of `known`, if they had the tilts of `other`. */
void leaning_predict(const double known[TILT_SUMS], const double other[SCORE_SUMS],
                     double scores[RIGID_UNKNOWNS]);

#endif
