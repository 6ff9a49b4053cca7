/* Activity beyond the axial field. The scanner does not see it, but gets its scatter. */
#ifndef PETREL_CORE_CORRECTIONS_SCATTER_OUTSIDE_H
#define PETREL_CORE_CORRECTIONS_SCATTER_OUTSIDE_H

#include "core/corrections/scatter/scatterer.h"
#include "core/geometry/cells.h"

/* Whether an image on the scatterer's columns has slices beyond the field's low end, or with `end`
 * 1 its high one. */
bool outside_gives_end(const struct volume *rebinned, const struct axial_view *view, int end);

enum outside_use { OUTSIDE_USED, OUTSIDE_ALL_IN_FIELD, OUTSIDE_WITHOUT_MATTER };

/* Those slices of `rebinned` that lie beyond the field, times `factor`, take the place of what the
 * scatterer has there. */
enum outside_use outside_apply(const struct volume *rebinned, double factor,
                               const struct axial_view *view, struct scatterer *scatterer);

/* A hot organ just beyond the field sends its scatter into the body's shadow, where the tails miss
 * it. The image takes it for a broad patch of activity in the end slices. */
struct end_patch {
    double excess; /* over the same place farther inside; 0 if nothing stands out from the noise */
    double center_mm[3];
};

/* A patch's share of its events, times the root of their number, is its significance. Noise alone
 * reaches about 8 in a large body. */
struct patch_test {
    double rows_per_event; /* the noise is that of the rows */
    double least_significance;
};

/* The strongest one where the body reaches an end of the field. The image times the sensitivity is
 * in events. */
bool outside_find_patch(const struct scatterer *scatterer, const struct volume *image,
                        float *sensitivity, struct patch_test test, const struct axial_view *view,
                        int end, struct end_patch *patch, struct error *error);

/* Whether an organ beyond the field may be behind the patch. False if that is faint, if there is no
 * matter beyond it, or if true events from there would be taken for scatter. */
bool outside_may_hide_organ(const struct scatterer *scatterer, const struct axial_view *view,
                            int end, const struct end_patch *patch);
/* Sets sources without decays around the places that its scatter may come from. */
void outside_place_sources(struct scatterer *scatterer, const struct detector_cells *cells,
                           const struct axial_view *view, int end, const struct end_patch *patch);
/* Whether that has been done. */
bool outside_has_sources(const struct scatterer *scatterer, int end);
/* Their center, with all their decays. */
struct point_source outside_join_sources(const struct point_source sources[END_SOURCES]);

#endif
