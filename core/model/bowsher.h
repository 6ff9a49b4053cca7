/* Bowsher's choice of the voxels that the prior smooths together: those that an anatomical image
 * shows to be most alike. */
#ifndef PETREL_CORE_MODEL_BOWSHER_H
#define PETREL_CORE_MODEL_BOWSHER_H

#include "core/geometry/grid.h"
#include "core/model/prior.h"

/* Gives each voxel a set of the places in prior.h's cube. It has as many as the voxel has faces
 * within the grid, and all that tie with the last of those.
 *
 * Among equal differences, a shared face goes before an edge, and that before a corner. Unless the
 * form is symmetric, those within the anatomy's noise count as equal. So the inside of a tissue
 * gets the plain prior. NaN is a tissue of its own, unlike any other. */
void bowsher_choose(const struct volume *anatomy, struct prior_form form, uint32_t *partners);

#endif
