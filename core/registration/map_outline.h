/* The surface between a map's matter and the air. */
#ifndef PETREL_CORE_REGISTRATION_MAP_OUTLINE_H
#define PETREL_CORE_REGISTRATION_MAP_OUTLINE_H

#include "core/corrections/attenuation/attenuation.h"
#include "core/geometry/resample.h"
#include "core/registration/rigid_fit.h"

/* The map and the image that it is fitted to are smoothed alike. */
#define OUTLINE_SIGMA_VOXELS 0.6

struct outline_point {
    double mm[3], normal[3];
    double offset_mm, contrast, weight; /* of the activity's fall, in a fit's last look */
};

/* The share of each voxel that matter fills, smoothed: the outline is where that is a half. Its
 * values are to free(). */
bool map_filling_create(struct volume *filling, const struct attenuation_maps *maps,
                        const struct grid *grid, struct error *error);

/* Returns the count. Where there are more than `capacity`, each is kept with the same chance. */
size_t map_outline_trace(const struct volume *filling, struct outline_point *points,
                         size_t capacity);
struct pivot map_outline_pivot(const struct outline_point *points, size_t count);

static inline double value_along(const struct volume *volume, const double point_mm[3],
                                 const double direction[3], double distance_mm)
{
    double at_mm[3];
    for (int axis = 0; axis < 3; axis++)
        at_mm[axis] = point_mm[axis] + distance_mm * direction[axis];
    return resample_at(volume, at_mm);
}

#endif
