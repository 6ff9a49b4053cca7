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

/* Where the mean of the region's circle is above each of those shares of its usual level within the
 * region. Cold slices within the region's length end neither, if warm ones follow there. */
struct stretches {
    struct stretch warm, faint;
};
struct stretches stretch_find(const struct region *region, const struct volume *image);

static inline double stretch_length_mm(const struct stretch *stretch)
{
    return stretch->high_mm - stretch->low_mm;
}

/* Whether it ends within the image, and is clearly less than `length_mm` long. */
static inline bool stretch_falls_short(const struct stretch *stretch, double length_mm)
{
    return (stretch->low_is_seen || stretch->high_is_seen) &&
           stretch_length_mm(stretch) < 0.9 * length_mm;
}

/* Fails, calling the region `name`, if one of its slices has far less than the mean `expected`. A
 * grid may reach past the scanner's field, and a slice may be dead. */
bool stretch_check_filled(const struct region *region, const struct volume *image, double expected,
                          const char *name, struct error *error);

#endif
