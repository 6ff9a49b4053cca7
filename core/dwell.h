/* A pose and the part of a frame spent in it. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_DWELL_H
#define PETREL_CORE_DWELL_H

#include "core/pose.h"

struct dwell {
    struct pose pose;
    double share;     /* of the frame's decays */
    double share_end; /* the sum of the shares up to and including this one */
};

/* From the scanner's frame to the object's, in place. */
HOST_DEVICE void pose_move_inward(const struct pose *pose, float point_mm[3])
{
    const double offset[3] = {point_mm[0] - pose->shift_mm[0], point_mm[1] - pose->shift_mm[1],
                              point_mm[2] - pose->shift_mm[2]};
    for (int axis = 0; axis < 3; axis++)
        point_mm[axis] = (float)dot3(pose->axes[axis], offset);
}

#endif
