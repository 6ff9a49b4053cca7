/* An image against the true one: bias and RMS error. */
#ifndef PETREL_CORE_ANALYSIS_TRUTH_H
#define PETREL_CORE_ANALYSIS_TRUTH_H

#include "core/analysis/findings.h"

struct true_image {
    const struct volume *volume;
    bool is_per_voxel; /* as decays are, so that values scale with the voxel's volume */
    bool is_whole;     /* there is no activity beyond its grid */
};

/* Compares wherever the truth is known, after averaging it over the image's voxels. Adds slices and
 * a profile if the findings have none. */
bool truth_compare(const struct volume *image, const struct true_image *truth,
                   struct findings *findings, struct error *error);

#endif
