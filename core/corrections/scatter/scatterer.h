/* The object as the scatter simulation sees it: coarse voxels, and points where photons scatter. */
#ifndef PETREL_CORE_CORRECTIONS_SCATTER_SCATTERER_H
#define PETREL_CORE_CORRECTIONS_SCATTER_SCATTERER_H

#include "core/model/single_scatter.h"

struct scatterer {
    struct volume coarse; /* holds whatever was rebinned last */
    struct scatter_voxel *voxels;
    struct scatter_point *points;
    int point_count;
    struct point_source sources[2][END_SOURCES]; /* beyond the low end and the high one */
    struct scatter_angle angles[SCATTER_ANGLES];
    const struct scatterer *hardware; /* in the scanner's frame, and never active; or NULL */
};

/* `attenuation` is in 1/mm. Free the scatterer either way. */
bool scatterer_create(struct scatterer *scatterer, const struct volume *attenuation,
                      const struct scanner *scanner, struct error *error);
/* With fewer points, since it is the lesser part, and without angles. */
bool scatterer_create_hardware(struct scatterer *hardware, const struct volume *attenuation,
                               struct error *error);
bool scatterer_copy(struct scatterer *copy, const struct scatterer *scatterer, struct error *error);
void scatterer_free(struct scatterer *scatterer);

/* `factor` turns the image into decays per voxel. */
void scatterer_set_activity(struct scatterer *scatterer, const struct volume *image, double factor);

/* How much of a voxel is tissue: 1 in the body, and little in air. The tails' scatter comes from
 * just under the skin, where a coarse image is blurred and the map is sharp. */
float scatterer_fill(float mu_per_mm);
/* The same for each voxel of a grid. Its values are to free(), or NULL. */
struct volume scatterer_fill_on(const struct scatterer *scatterer, const struct grid *grid,
                                struct error *error);
/* Takes an image that is divided by that fill, and puts each voxel's decays where its tissue is.
 * After the first time it goes only most of the way. Too much scatter gives too faint an image, and
 * that too little scatter; in a large patient, whole steps would swing to and fro for many rounds.
 */
void scatterer_revise_activity(struct scatterer *scatterer, const struct volume *per_fill,
                               double factor, bool is_first);

/* How far along z the scanner sees the object. */
struct axial_view {
    double field_mm[2];     /* the image's slices that it sees at all */
    bool is_cut_short[2];   /* the scanner sees on past the image */
    double well_seen_mm[2]; /* those that show their activity well enough */
};

/* For activity that is reconstructed on the grid `image`, over the same box. */
struct axial_view axial_view_of(const struct volume *sensitivity, const struct grid *image);

/* An end slice that is much fainter than the next has collected nothing, so it is well seen too. */
struct axial_view axial_view_with(struct axial_view view, const struct volume *image);

/* A patient goes on where the scanner's view ends, and scatters into it from there. So the last
 * well seen slices' activity is continued along z for as long as their matter is. */
void scatterer_extend_activity(struct scatterer *scatterer, const struct axial_view *view);

#endif
