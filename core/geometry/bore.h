/* The room that a scanner's detectors leave about the z axis. */
#ifndef PETREL_CORE_GEOMETRY_BORE_H
#define PETREL_CORE_GEOMETRY_BORE_H

#include "core/geometry/cells.h"

struct bore {
    double radius_mm;
    double middle_mm, length_mm; /* along z */
    double pitch_mm[2];          /* of the crystals, across and along z; zeros if there are none */
};

struct bore bore_of(const struct detector_cells *cells);

#endif
