/* Cuts a series of poses into the pieces that explain it best for their number. In a piece, each
 * coordinate stays put or changes evenly. */
#ifndef PETREL_CORE_TRACKING_POSE_PIECES_H
#define PETREL_CORE_TRACKING_POSE_PIECES_H

#include "core/base/error.h"
#include "core/registration/rigid_fit.h"

/* In pivot_coordinates. */
struct measured_pose {
    double mm[RIGID_UNKNOWNS];
    double weights[RIGID_UNKNOWNS]; /* inverse variances; all zero if nothing is known */
};

struct pose_piece {
    int first, end;
    bool is_drifting;
};

/* The piece of each frame, to free(); or NULL. */
struct pose_piece *pose_pieces_find(const struct measured_pose *measured, int count,
                                    struct error *error);

#endif
