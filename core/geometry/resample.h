/* An image's values away from its voxel centers. */
#ifndef PETREL_CORE_GEOMETRY_RESAMPLE_H
#define PETREL_CORE_GEOMETRY_RESAMPLE_H

#include "core/base/error.h"
#include "core/geometry/grid.h"

/* Allocates `result->values` on `result->grid`. Each is the mean of `source` in a box of
 * `window_mm` about the voxel's center, over the part that `source` covers; 0 if there is none.
 * A window of one source voxel interpolates linearly. */
bool resample_mean(const struct volume *source, const double window_mm[3], struct volume *result,
                   struct error *error);

/* Interpolates linearly; NAN outside the grid. */
double resample_at(const struct volume *volume, const double point_mm[3]);

#endif
