/* Bowsher's choice of the voxels that the prior smooths together: those that an anatomical image
 * shows to be most alike. */
#ifndef PETREL_CORE_MODEL_BOWSHER_H
#define PETREL_CORE_MODEL_BOWSHER_H

#include "core/geometry/grid.h"

/* The largest difference that is put down to the anatomy's noise. */
float bowsher_tolerance(const struct volume *anatomy);

/* Gives each voxel a set of the places in prior.h's cube. It has as many as the voxel has faces
 * within the grid, and all that tie with the last of those.
 *
 * Differences up to the tolerance count as equal. Among equal ones, a shared face goes
 * before an edge, and that before a corner. So the inside of a tissue gets the plain prior. NaN is
 * a tissue of its own, unlike any other. */
void bowsher_choose(const struct volume *anatomy, float tolerance, uint32_t *partners);

#endif
