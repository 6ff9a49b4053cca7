/* A prompt as a bare line, and how a pose moves it. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_REGISTRATION_SAMPLED_LINE_H
#define PETREL_CORE_REGISTRATION_SAMPLED_LINE_H

#include "core/geometry/pose.h"

enum { SAMPLE_POSES = 8 }; /* stand for the motion during a sample of lines */

struct sampled_line {
    float center_mm[3]; /* where TOF puts the decay, or else the middle */
    float direction[3];
    float tof_sigma_mm; /* 0 without TOF */
    float weight;       /* near 1; 0 for a row that gave no line */
    bool is_stray;      /* outside the aperture; set only when lines are packed */
};

/* A pose in floats. */
struct line_mover {
    float axes[3][3], shift_mm[3];
};

static inline struct line_mover line_mover_of(const struct pose *pose)
{
    struct line_mover mover;
    for (int axis = 0; axis < 3; axis++) {
        mover.shift_mm[axis] = (float)pose->shift_mm[axis];
        for (int i = 0; i < 3; i++)
            mover.axes[axis][i] = (float)pose->axes[axis][i];
    }
    return mover;
}

HOST_DEVICE struct sampled_line line_moved_inward(const struct line_mover *mover,
                                                  const struct sampled_line *line)
{
    struct sampled_line moved = *line;
    float offset_mm[3];
    for (int axis = 0; axis < 3; axis++)
        offset_mm[axis] = line->center_mm[axis] - mover->shift_mm[axis];
    for (int axis = 0; axis < 3; axis++) {
        moved.center_mm[axis] = dot3f(mover->axes[axis], offset_mm);
        moved.direction[axis] = dot3f(mover->axes[axis], line->direction);
    }
    return moved;
}

#endif
