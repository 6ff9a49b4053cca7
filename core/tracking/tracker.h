/* Rigid motion from the events alone. Each short frame is registered to a reference, which is made
 * in turn of the frames that have been registered. That goes from the scan's end, where the tracer
 * has settled, to its start, in blocks of frames that fit in memory. */
#ifndef PETREL_CORE_TRACKING_TRACKER_H
#define PETREL_CORE_TRACKING_TRACKER_H

#include "core/registration/event_sample.h"
#include "core/registration/rigid_fit.h"

struct track_request {
    struct sampled_scan scan; /* its frames are equally long and follow each other; no motion */
    struct grid image;        /* what lies well outside it is not followed */
    struct observer observer;
};

enum frame_grade {
    GRADE_GOOD,
    GRADE_SPARSE,    /* too few events for a pose of its own, so it leans on its neighbors */
    GRADE_TORN,      /* by a move within the frame, which no single pose describes */
    GRADE_UNSETTLED, /* the poses of its block kept changing, or its own has jumped very far */
};

/* Starts zeroed. */
struct track {
    struct motion motion; /* a pose for each frame; at rest in the first one */
    /* For each frame: how well its events alone place the points at the pivot's radius, as an RMS.
     * INFINITY if they do not. */
    double *noise_mm;
    enum frame_grade *grades;
    /* The same for the least certain of the good frames' filtered poses, against the first one; and
     * the coordinate that adds most to it. */
    double uncertainty_mm;
    int faintest;
    double first_weights[RIGID_UNKNOWNS]; /* inverse variances, from the first frame alone */
    struct pivot pivot;
    bool is_measured[RIGID_UNKNOWNS]; /* the others change nothing, and are held at 0 */
};

/* Free the track either way. */
bool track_find(struct track *track, const struct track_request *request, struct error *error);
void track_free(struct track *track);

/* Takes the object's frame to be what `zero` places in the present one. */
void track_move_zero(struct track *track, const struct pose *zero);

#endif
