/* How far along z an image shows activity. */
#ifndef PETREL_CORE_ANALYSIS_STRETCH_H
#define PETREL_CORE_ANALYSIS_STRETCH_H

#include "core/analysis/region.h"

/* Shares of the usual level. A blurred end of the phantom lies at the first. Below the second a
 * slice is taken to hold only scatter, or to be outside the scanner's field. */
#define STRETCH_END_SHARE 0.5
#define STRETCH_FAINT_SHARE 0.2

struct stretch {
    double low_mm, high_mm;
    bool low_is_seen, high_is_seen; /* else it runs on past that end of the image */
};

/* Where the mean of the region's circle is above a `share` of its usual level within the region.
 * Cold slices within the region's length do not end the stretch, if warm ones follow there. */
struct stretch stretch_find(const struct region *region, const struct volume *image, double share);

/* Whether both ends are seen, and are clearly less than `length_mm` apart. */
static inline bool stretch_falls_short(const struct stretch *stretch, double length_mm)
{
    return stretch->low_is_seen && stretch->high_is_seen &&
           stretch->high_mm - stretch->low_mm < 0.9 * length_mm;
}

#endif
