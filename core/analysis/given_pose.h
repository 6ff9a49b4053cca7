/* Whether an image bears out the pose that the user has given. */
#ifndef PETREL_CORE_ANALYSIS_GIVEN_POSE_H
#define PETREL_CORE_ANALYSIS_GIVEN_POSE_H

#include "core/analysis/study.h"

/* A pose is given to overrule the search or to stand in for it, so a search that disagrees or fails
 * gives only a note. This fails if not even the phantom's outline is there. */
bool given_pose_check(const struct study *study, const struct analysis *analysis,
                      struct findings *findings, struct error *error);

#endif
