/* An image whose axes may lie any way, and whose values may have gaps, on a grid of the scanner. */
#ifndef PETREL_CORE_GEOMETRY_OBLIQUE_H
#define PETREL_CORE_GEOMETRY_OBLIQUE_H

#include "core/geometry/grid.h"

/* An image that is tilted by less counts as straight. This moves a point 300 mm from the center by
 * 0.3 mm, and is above a float quaternion's rounding. */
#define MAX_TILT_RAD 1e-3

/* A point (x, y, z, 1) in mm, times a row, is its fractional index along one of the image's axes.
 */
struct index_map {
    double rows[3][4];
};

struct index_map index_map_of_grid(const struct grid *grid);

/* The other way: a fractional index (i, j, k, 1), times a row, is a coordinate in mm. */
struct position_map {
    double rows[3][4];
};

struct position_map index_map_invert(const struct index_map *map);

/* Of one of the image's voxels. */
double index_map_voxel_mm3(const struct index_map *map);

/* Finds the image's axis that runs along each of x, y and z. False if the image is oblique. */
bool index_map_match_axes(const struct index_map *map, int axes[3]);

/* Fills the values of `result` with the mean of the finite ones of `source` in each voxel, or with
 * NaN where those make up less than half. Of the grid of `source`, only the size matters. */
void oblique_resample(const struct volume *source, const struct index_map *map,
                      const struct volume *result);

#endif
