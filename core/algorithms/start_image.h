/* The image that an algorithm starts from, and the voxels that it leaves at zero. */
#ifndef PETREL_CORE_ALGORITHMS_START_IMAGE_H
#define PETREL_CORE_ALGORITHMS_START_IMAGE_H

#include "core/algorithms/settings.h"
#include "core/device/backend.h"

/* A user's, on the reconstruction's grid. Zeros stay zero in EM. Negative values become a small
 * positive one, unless voxels may be negative. */
struct start_image {
    const float *values;
    double decays_per_value; /* 0: as many as explain the event count */
};

/* In the units of em.h. */
struct first_image {
    float *image, *sensitivity; /* the caller's volumes on the device */
    double unit;
    double total_sensitivity;
    double uniform_value;
    double expected_counts, typical_value;
};

/* From a sensitivity anywhere, which gets the mask of mask.h. `start` may be NULL. */
bool first_image_make(struct first_image *first, const struct backend *backend,
                      const float *sensitivity, const struct start_image *start,
                      const struct em_settings *settings, double events, struct error *error);

#endif
