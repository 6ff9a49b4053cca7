/* How much of an image's detected activity lies where the attenuation maps have no matter.
 *
 * Scatter and randoms that are not corrected put up to a third of it there too, but as a thin haze.
 * Activity that a map misses is about as dense as that in the body. */
#ifndef PETREL_CORE_CORRECTIONS_ATTENUATION_COVERAGE_H
#define PETREL_CORE_CORRECTIONS_ATTENUATION_COVERAGE_H

#include "core/corrections/attenuation/attenuation.h"
#include "core/device/image_digest.h"

/* Shares of the detected activity, which is the image times the sensitivity. */
struct coverage {
    double stray_share; /* all that lies outside matter */
    double dense_share; /* the part of that which is clear of matter, and too dense for haze */
};

bool coverage_measure(const struct image_digest *digest, const struct attenuation_maps *maps,
                      struct coverage *coverage, struct error *error);

#endif
