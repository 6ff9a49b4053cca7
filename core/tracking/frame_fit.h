/* Registers one frame to a reference, by Newton's steps from coarse patterns to a fine one. */
#ifndef PETREL_CORE_TRACKING_FRAME_FIT_H
#define PETREL_CORE_TRACKING_FRAME_FIT_H

#include "core/tracking/pattern.h"
#include "core/tracking/pose_pieces.h"

/* The patterns go from fine to coarse. `pose` is where to start, and becomes a guess for the next
 * frame, less noisy than the result. */
struct measured_pose frame_fit(const struct pattern *patterns, int count,
                               const struct event_sample *lines, struct pose *pose);

/* Whether the object has clearly moved from the first half of the lines to the second. */
bool frame_is_torn(const struct pattern *patterns, int count, const struct event_sample *lines,
                   const struct pose *pose);

#endif
