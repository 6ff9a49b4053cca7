/* Profiles through an image, for charts, and the widths of a peak in one. */
#ifndef PETREL_CORE_ANALYSIS_PROFILE_H
#define PETREL_CORE_ANALYSIS_PROFILE_H

#include "core/analysis/study.h"

/* In samples. */
struct peak {
    double height;
    double centroid; /* counted from the first sample */
    double fwhm, fwtm;
};

/* NEMA's rule: the height is that of a parabola through the top three samples, and the widths are
 * between linearly interpolated crossings. False if either side stays above a tenth of it. */
bool profile_measure_peak(const double *samples, int count, struct peak *peak);

/* What makes the two curves of a chart comparable: each is divided by its level. */
struct profile_levels {
    double image, phantom;
};

/* Adds the image's values and the phantom's along a circle about the phantom's axis that passes
 * through `shape`, against the angle turned, clockwise in the phantom's own frame. */
void profile_chart_ring(const struct study *study, const struct pose *pose,
                        const struct shape *shape, const struct profile_levels *levels,
                        struct chart *chart);

/* The same along a line through `middle_mm`, both in the phantom's own frame. */
void profile_chart_line(const struct study *study, const struct pose *pose,
                        const double middle_mm[3], const double half_mm[3],
                        const struct profile_levels *levels, struct chart *chart);

#endif
