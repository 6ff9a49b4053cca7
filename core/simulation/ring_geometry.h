/* Which crystal of a ring scanner a beam meets. */
#ifndef PETREL_CORE_SIMULATION_RING_GEOMETRY_H
#define PETREL_CORE_SIMULATION_RING_GEOMETRY_H

#include "core/geometry/bounds.h"
#include "core/geometry/scanner.h"

struct hit {
    double distance_mm;
    int element; /* as scanner.h counts them */
};

/* To free(). The ring must outlive it. */
struct ring_geometry *ring_geometry_create(const struct ring *ring, struct error *error);

/* False if the beam leaves by an end or through a gap. */
bool ring_geometry_hit(const struct ring_geometry *geometry, const struct beam *beam,
                       struct hit *hit);

#endif
