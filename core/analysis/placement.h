/* How a phantom lies in an image. Its axis is taken to be parallel to the scanner's. */
#ifndef PETREL_CORE_ANALYSIS_PLACEMENT_H
#define PETREL_CORE_ANALYSIS_PLACEMENT_H

#include "core/geometry/pose.h"

/* Applied in this order. */
struct placement {
    bool mirrored;       /* x becomes -x */
    bool reversed;       /* z becomes -z */
    double rotation_deg; /* about z, from +x toward +y */
    double shift_mm[3];
};

static inline struct pose placement_pose(const struct placement *placement)
{
    struct pose pose =
        pose_from_angles((double[]){0, 0, placement->rotation_deg}, placement->shift_mm);
    for (int axis = 0; axis < 3; axis++) {
        pose.axes[0][axis] *= placement->mirrored ? -1 : 1;
        pose.axes[2][axis] *= placement->reversed ? -1 : 1;
    }
    return pose;
}

#endif
