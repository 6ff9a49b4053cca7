/* Moves a volume to another grid and keeps its integral. Voxels are uniform boxes. */
#ifndef PETREL_CORE_REBIN_H
#define PETREL_CORE_REBIN_H

#include "core/grid.h"

/* Adds to each voxel of `to` the mean of `from` within it, times `factor`. */
void rebin_add(const struct volume *from, double factor, const struct volume *to);

#endif
