/* Finds a hot organ beyond the field from the haze that its scatter leaves in the end slices.
 *
 * Without TOF, activity of that shape would give all but the same events, so the likelihood cannot
 * tell the two apart. But each point source's haze in the sample's image can be worked out, and
 * haze_shape.h decides whether the image shows such a one. */
#ifndef PETREL_CORE_CORRECTIONS_SCATTER_HAZE_FIT_H
#define PETREL_CORE_CORRECTIONS_SCATTER_HAZE_FIT_H

#include "core/corrections/scatter/workspace.h"

/* The workspace's image has been reconstructed finely, with the sources' scatter as they are now,
 * times `scatter_scale`. Both are improved. If hazes do not explain the image, sources that TOF has
 * found stay as they are, and others lose their decays. The frame's tables and the samples' scatter
 * are used up. */
bool haze_fit_run(struct scatter_workspace *workspace, const struct tail_problem *frame, int end,
                  double scatter_scale, struct point_source sources[END_SOURCES],
                  struct error *error);

#endif
