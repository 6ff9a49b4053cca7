/* The directions in which a straight line can join two detectors. Pairs are emitted only in these,
 * and the decays that would have gone elsewhere are accounted for by the aperture's share. */
#ifndef PETREL_CORE_SIMULATION_APERTURE_H
#define PETREL_CORE_SIMULATION_APERTURE_H

#include "core/simulation/detector.h"

/* The lines whose cosine to the axis, without its sign, lies from `low` to `high`. */
struct aperture {
    double axis[3];
    double low, high;
};

#define APERTURE_OPEN ((struct aperture){{0, 0, 1}, 0, 1})

/* For lines through `origins`, widened by a margin in angle. */
struct aperture aperture_of(const struct detector *detector, const struct bounds *origins,
                            double margin_rad);

/* Of all directions. */
static inline double aperture_share(const struct aperture *aperture)
{
    return aperture->high - aperture->low;
}

void aperture_draw(const struct aperture *aperture, struct random *random, double direction[3]);

#endif
