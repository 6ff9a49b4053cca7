/* The fit of a map's outline to the edges of an image.
 *
 * Each point of the outline looks along its normal for a fall in the activity. The pose that best
 * takes the points there is found by least squares, together with the thickness of a cold wall, and
 * that is repeated with ever shorter looks. Where there is no fall, as on a couch, a point has no
 * weight. */
#ifndef PETREL_CORE_REGISTRATION_OUTLINE_FIT_H
#define PETREL_CORE_REGISTRATION_OUTLINE_FIT_H

#include "core/corrections/attenuation/attenuation.h"
#include "core/registration/rigid_fit.h"
#include "core/registration/rough_image.h"

struct outline_fit {
    bool is_found;    /* the activity has edges along enough of the outline; else the rest is 0 */
    struct pose pose; /* takes the map onto the activity */
    struct pose unrestrained; /* with the turns that the points ask for, which may be noise */
    bool is_measured[RIGID_UNKNOWNS]; /* the others are held at 0, as along a long cylinder */
    /* As RMS along the normals: how far the pose moves the outline, and what is left to the edges.
     */
    double travel_mm, misfit_mm;
    double wall_mm;     /* from the outline in to the activity */
    double distance_mm; /* that the pose moves the outline; see pivot_distance_mm */
    /* Some of the activity lies outside the unmoved outline. If none does, a map that is off cannot
     * be told from a body that is cold on one side. */
    bool protrudes;
    /* A pose moves the outline by the root of this form in its pivot_coordinates, as an RMS along
     * the normals. */
    struct pivot pivot;
    double grip[RIGID_UNKNOWNS][RIGID_UNKNOWNS];
};

/* Finds a shift of up to about `reach_mm`, and if `may_turn`, a turn. */
bool outline_fit_find(const struct attenuation_maps *maps, const struct rough_image *image,
                      double reach_mm, bool may_turn, struct outline_fit *fit, struct error *error);

#endif
