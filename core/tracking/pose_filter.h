/* Takes the noise out of a series of poses, and keeps its steps. Where the pose may change is found
 * first, from all coordinates together. A Kalman smoother then follows each coordinate, and learns
 * from the series how much it steps and bends there. A change that the series does not ask for is
 * left out, so a head at rest has one pose, and a drift keeps its rate across a step. */
#ifndef PETREL_CORE_TRACKING_POSE_FILTER_H
#define PETREL_CORE_TRACKING_POSE_FILTER_H

#include "core/tracking/pose_pieces.h"

/* For frames of equal length. If none has a weight, `poses` are left as they are. */
bool pose_filter_apply(const struct measured_pose *measured, int count, const struct pivot *pivot,
                       struct pose *poses, struct error *error);

#endif
