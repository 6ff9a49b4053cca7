/* The edges of a reference image at one scale, and how a frame's lines pull on them.
 *
 * Only the image's fine structure takes part in the slopes, so smooth things hardly pull:
 * attenuation, the scanner's sensitivity, scatter and randoms. */
#ifndef PETREL_CORE_TRACKING_PATTERN_H
#define PETREL_CORE_TRACKING_PATTERN_H

#include "core/registration/score_steps.h"
#include "core/tracking/frame_lines.h"

/* How many times as wide a pattern's voxels are as the images'. */
enum { PATTERN_FINE = 1, PATTERN_MIDDLE = 2, PATTERN_COARSE = 4 };

/* Lines that say where the object is. The mean of their scores is the model's error, which varies
 * with a line's direction and place. So they and a frame are compared only in those lines that the
 * scanner can record in the poses of both. */
struct anchor {
    struct scored_line *lines; /* on the device */
    size_t count, capacity;
    struct aperture_view view;
};

struct pattern {
    struct grid grid;
    struct pivot pivot;
    int coarseness;
    struct device *device; /* or NULL. It has the arrays of a `struct scoring`. */
    struct edge_voxel *voxels;
    float *trust, *changes, *sums;
    double *totals;
    float floor; /* is added to every projection */
    double usual_projection;
    /* Means for one line that lies right: its score, how that falls as the pose is moved,
     * and its variance. */
    double score[RIGID_UNKNOWNS];
    double stiffness[RIGID_UNKNOWNS][RIGID_UNKNOWNS], noise[RIGID_UNKNOWNS][RIGID_UNKNOWNS];
    struct aperture aperture;
    struct anchor anchor; /* only a fine pattern has one */
};

/* Sums over lines, by their weights. The scores are what exceeds that of lines that lie right. */
struct pull {
    double score[RIGID_UNKNOWNS], square_score[RIGID_UNKNOWNS];
    double projection, weight, square_weight;
};

/* Free the pattern either way. */
bool pattern_create(struct pattern *pattern, struct device *device, const struct grid *images,
                    int coarseness, const struct pivot *pivot, const struct aperture *aperture,
                    struct error *error);
void pattern_free(struct pattern *pattern);

/* Takes up new images. For `trust` and `changes`, see steadiness_weigh. `own` are lines that lie
 * right on the images. */
bool pattern_learn(struct pattern *pattern, const struct volume halves[2],
                   const struct volume *trust, const struct volume *changes,
                   const struct event_sample *own, const struct event_sample *anchor,
                   struct error *error);

/* Of at most about so many of the lines, if the object is in that pose. A device that has
 * failed gives zeros, and keeps the failure. */
struct pull pattern_pull(const struct pattern *pattern, const struct event_sample *lines,
                         size_t most_lines, const struct pose *pose);

/* The log-likelihood of those lines, but for a constant, over the root of their number. */
double pattern_match(const struct pattern *pattern, const struct event_sample *lines,
                     size_t most_lines, const struct pose *pose);

/* Whether the pattern changes at all with an unknown. A cylinder's does not with a turn about its
 * axis. */
bool pattern_fixes(const struct pattern *pattern, int unknown);

struct pose_step {
    double mm[RIGID_UNKNOWNS], variance_mm2[RIGID_UNKNOWNS];
    double force[RIGID_UNKNOWNS]; /* the fall of half the chi-square along each, per mm */
    double length_mm;
    double evidence; /* a chi-square of six degrees of freedom, if the pose was right */
};

/* The step that ends a pull, given that steps are about `prior_mm` long. */
struct pose_step pattern_step(const struct pattern *pattern, const struct pull *pull,
                              double prior_mm);

#endif
