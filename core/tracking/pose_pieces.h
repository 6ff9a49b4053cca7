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

/* Of how far each frame's pose lies from the first one's, if each piece is fitted on its own. */
bool pose_pieces_find_variances(const struct measured_pose *measured, int count,
                                double (*variances_mm2)[RIGID_UNKNOWNS], struct error *error);

#endif
