/* The object as the scatter simulation sees it: coarse voxels, and points where photons scatter. */
#ifndef PETREL_CORE_CORRECTIONS_SCATTERER_H
#define PETREL_CORE_CORRECTIONS_SCATTERER_H

#include "core/corrections/cells.h"
#include "core/corrections/single_scatter.h"
#include "core/cpu/kernels.h"

struct scatterer {
    struct volume coarse; /* holds whatever was rebinned last */
    struct scatter_voxel *voxels;
    struct scatter_point *points;
    int point_count;
    struct scatter_angle angles[SCATTER_ANGLES];
    struct field outline; /* 1 in the body and a margin around it */
};

/* `attenuation` is in 1/mm. Free the scatterer either way. */
bool scatterer_create(struct scatterer *scatterer, const struct volume *attenuation,
                      const struct detector_cells *cells, struct error *error);
void scatterer_free(struct scatterer *scatterer);

/* `factor` turns the image into decays per voxel. */
void scatterer_set_activity(struct scatterer *scatterer, const struct volume *image, double factor);

/* How far into the tails each line is: 1 if it passes by the outline, falling to 0 as it enters. */
void scatterer_tail_weights(const struct scatterer *scatterer, const struct line_block *lines,
                            size_t count, float *weights);

#endif
