/* The directions in which a straight line can join two detectors. Pairs are emitted only in these,
 * and the decays that would have gone elsewhere are accounted for by the aperture's share. */
#ifndef PETREL_CORE_SIMULATION_APERTURE_H
#define PETREL_CORE_SIMULATION_APERTURE_H

#include "core/simulation/detector.h"

/* The empty tube around z that the detectors leave, and their extent along it. */
struct bore {
    double radius_mm;
    double low_mm, high_mm;
};

/* The lines whose cosine to the axis, without its sign, lies from `low` to `high`. */
struct aperture {
    double axis[3];
    double low, high;
    struct bore bore; /* of radius 0, unless every line is straight and starts inside it */
};

#define APERTURE_OPEN ((struct aperture){.axis = {0, 0, 1}, .high = 1})

/* For lines through `origins`, widened by a margin in angle. */
struct aperture aperture_of(const struct detector *detector, const struct bounds *origins,
                            double margin_rad);

/* Of all directions. */
static inline double aperture_share(const struct aperture *aperture)
{
    return aperture->high - aperture->low;
}

/* Gives the beam a direction. False if the line is sure to leave the bore by an end. */
bool aperture_draw(const struct aperture *aperture, struct random *random, struct beam *beam);

#endif
