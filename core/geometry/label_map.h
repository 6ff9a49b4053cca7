/* The regions of a label image, as shares of the voxels of another grid. Voxels are uniform boxes.
 */
#ifndef PETREL_CORE_GEOMETRY_LABEL_MAP_H
#define PETREL_CORE_GEOMETRY_LABEL_MAP_H

#include "core/base/error.h"
#include "core/geometry/oblique.h"

enum { MAX_REGIONS = 5000, MAX_LABEL = 1 << 24 };

struct labeled_region {
    int label;
    double voxels;       /* of the grid, that it fills; 0 if it lies beyond */
    double whole_voxels; /* the same, with its part beyond the grid */
};

struct label_map {
    struct labeled_region *regions; /* by rising label, without 0 */
    int count;
    struct region_share *shares;
    size_t share_count, share_room;
};

/* Fails unless the labels are whole numbers from 0. Of their grid, only the size matters. Free the
 * map either way. */
bool label_map_create(struct label_map *map, const struct volume *labels,
                      const struct index_map *placement, const struct grid *grid,
                      struct error *error);
void label_map_free(struct label_map *map);

/* The index of a label's region, or -1. */
int label_map_find(const struct label_map *map, int label);

/* Of an image on the grid, for each region; NaN for one that lies beyond it. */
void label_map_average(const struct label_map *map, const float *image, double *means);

/* For each region, the share of its volume within the grid where an image is under `level`. */
void label_map_share_under(const struct label_map *map, const float *image, double level,
                           double *shares);

#endif
