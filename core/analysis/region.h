/* Regions of interest: circles in a transaxial slice, and cylinders along z. A pixel on the edge
 * counts by the part of its area that lies inside. */
#ifndef PETREL_CORE_ANALYSIS_REGION_H
#define PETREL_CORE_ANALYSIS_REGION_H

#include "core/base/error.h"
#include "core/geometry/grid.h"

struct region {
    double center_mm[3];
    double diameter_mm;
    double length_mm; /* it holds the slices whose centers are within; at least the nearest one */
};

struct region_statistics {
    double mean, deviation;
    double min, max;
    double area_mm2;      /* of its circle, within the image */
    int hottest_voxel[3]; /* x, y, z */
};

struct slice_range {
    int first, last;
};

/* Fails, calling the region `name`, unless the image holds it. */
bool region_check(const struct region *region, const struct grid *grid, const char *name,
                  struct error *error);

struct slice_range region_slices(const struct region *region, const struct grid *grid);

/* Over the part of the region that the image holds; NAN if there is none. */
struct region_statistics region_measure(const struct region *region, const struct volume *image);

/* The mean of the region's circle in any slice. */
double region_slice_mean(const struct region *region, const struct volume *image, int slice);

/* The mean of the region's circle in the plane of its center, interpolated along z by a polynomial
 * through the nearest slices. On a slice, it is that slice's. */
double region_plane_mean(const struct region *region, const struct volume *image);

/* Allocates `flat->values`: the mean of the region's slices, as one slice at its center. */
bool region_flatten(const struct region *region, const struct volume *image, struct volume *flat,
                    struct error *error);

#endif
