/* The coarse voxels of the sample's image, and their sensitivity. */
#ifndef PETREL_CORE_CORRECTIONS_SCATTER_SAMPLE_GRID_H
#define PETREL_CORE_CORRECTIONS_SCATTER_SAMPLE_GRID_H

#include "core/corrections/scatter/scatterer.h"

struct sample_grid {
    struct grid grid;
    /* On narrower columns: each one's share of its voxel's tissue, over that of an even voxel. */
    struct volume tissue;
};

/* Over the box of `fine`, with voxels of about that side. The tissue's values are to free(), either
 * way. */
bool sample_grid_create(struct sample_grid *coarse, const struct grid *fine, double side_mm,
                        const struct volume *attenuation, struct error *error);

/* The sensitivity to activity that lies where a voxel's tissue is. The air beside the skin is seen
 * far better, so the plain mean would make the skin too faint, and with it the tails' scatter. The
 * values are to free(), or NULL. */
struct volume sample_grid_sensitivity(const struct sample_grid *coarse, const struct volume *fine,
                                      struct axial_view *view, struct error *error);

#endif
