/* An image against the true one: bias and RMS error. */
#ifndef PETREL_CORE_ANALYSIS_TRUTH_H
#define PETREL_CORE_ANALYSIS_TRUTH_H

#include "core/analysis/findings.h"

/* Compares where the two overlap, after averaging `truth` over the image's voxels. Values that are
 * `per_voxel`, as decays are, scale with the voxel's volume. Adds slices and a profile if the
 * findings have none. */
bool truth_compare(const struct volume *image, const struct volume *truth, bool per_voxel,
                   struct findings *findings, struct error *error);

#endif
