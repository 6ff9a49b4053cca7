/* Flat views of an image, for pictures: slices and maximum-intensity projections. */
#ifndef PETREL_CORE_ANALYSIS_VIEW_H
#define PETREL_CORE_ANALYSIS_VIEW_H

#include "core/base/error.h"
#include "core/geometry/grid.h"

struct view {
    int axis;           /* the one that is looked along */
    bool is_projection; /* the maximum along that axis, in place of a slice */
    double position_mm; /* the slice is the one nearest to this */
};

/* The axes that point right and up: x and y, x and z, or y and z. */
static inline int view_right_axis(const struct view *view)
{
    return view->axis == 0 ? 1 : 0;
}

static inline int view_up_axis(const struct view *view)
{
    return view->axis == 2 ? 1 : 2;
}

/* Allocates `plane->values`, on a grid whose x points right and whose y points up. */
bool view_extract(const struct volume *image, const struct view *view, struct volume *plane,
                  struct error *error);

/* Like "Coronal, y = 12.5 mm", with the position of the slice that is shown. */
struct view_caption {
    char text[64];
};
struct view_caption view_caption(const struct grid *grid, const struct view *view);

/* Where to cut when nobody says: the middle of the hottest region, or of an even one. */
bool view_find_focus(const struct volume *image, double focus_mm[3], struct error *error);

/* A top for the color scale that no single noisy voxel sets, from the transaxial slice at `z_mm`.
 * It is positive. */
bool view_find_top(const struct volume *image, double z_mm, double *top, struct error *error);

#endif
