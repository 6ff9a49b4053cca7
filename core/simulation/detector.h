/* Where a photon meets a scanner, and whether it is detected there.
 *
 * Detectors are surfaces with no depth. Each one that a photon crosses detects it with the
 * probability of its own efficiency, which is what the reconstruction assumes of depth layers.
 */
#ifndef PETREL_CORE_SIMULATION_DETECTOR_H
#define PETREL_CORE_SIMULATION_DETECTOR_H

#include "core/simulation/panels.h"
#include "core/simulation/random.h"
#include "core/simulation/ring_geometry.h"

struct detector {
    const struct scanner *scanner;
    const float *efficiencies; /* a further factor of at most 1 for each crystal, or NULL */
    /* A photon's real chance over the one that detector_hit gives it. Photons that every detector
     * would lose alike are accounted for by this number, and not followed. */
    double chance_scale;

    struct ring_geometry *ring; /* of a ring scanner */
    struct panels panels;       /* of heads and tables */
    double ceiling;             /* the largest sum of the panels' efficiencies along a beam */
};

/* Photons start within `origins`. The scanner and the efficiencies must outlive the detector. Free
 * it either way. */
bool detector_init(struct detector *detector, const struct scanner *scanner,
                   const float *efficiencies, const struct bounds *origins, struct error *error);
void detector_free(struct detector *detector);

bool detector_hit(const struct detector *detector, const struct beam *beam, struct random *random,
                  struct hit *hit);

#endif
