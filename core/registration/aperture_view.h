/* Which lines a scanner records, as seen from an object that moves in it. The detectors are taken
 * for a tube, whose wall a line must meet at both ends. Valid as both C11 and CUDA. */
#ifndef PETREL_CORE_REGISTRATION_APERTURE_VIEW_H
#define PETREL_CORE_REGISTRATION_APERTURE_VIEW_H

#include "core/base/lanes.h"
#include "core/registration/sampled_line.h"

struct aperture {
    float radius_mm;
    float middle_mm, half_length_mm; /* along z */
    float half_rise_mm; /* half of what the two ends of a line may differ by along the axis */
};

/* The aperture in the object's frame, for each of some poses. */
struct aperture_view {
    struct aperture aperture;
    int count; /* 0: none, and every line counts */
    float centers_mm[3][SAMPLE_POSES], axes[3][SAMPLE_POSES];
};

/* In what share of the poses a line lies in the aperture. Other shapes of scanner record stray
 * lines too, and for such a line it is the share in which it is still stray. */
HOST_DEVICE float aperture_view_share(const struct aperture_view *view, const float point_mm[3],
                                      const float direction[3], bool is_stray)
{
    const struct aperture *aperture = &view->aperture;
    int seen = 0;
    for (int i = 0; i < view->count; i++) {
        const float arm_mm[3] = {point_mm[0] - view->centers_mm[0][i],
                                 point_mm[1] - view->centers_mm[1][i],
                                 point_mm[2] - view->centers_mm[2][i]};
        const float axis[3] = {view->axes[0][i], view->axes[1][i], view->axes[2][i]};
        const float height_mm = dot3f(arm_mm, axis);
        const float rise = dot3f(direction, axis);
        /* The line meets the wall after (-b +- root) / a. Lengths below are times a. */
        const float a = 1 - rise * rise;
        const float b = dot3f(arm_mm, direction) - height_mm * rise;
        const float c = dot3f(arm_mm, arm_mm) - height_mm * height_mm -
                        aperture->radius_mm * aperture->radius_mm;
        const float room_mm = MIN(a * aperture->half_length_mm - fabsf(a * height_mm - b * rise),
                                  a * aperture->half_rise_mm);
        seen += (room_mm * fabsf(room_mm) > rise * rise * (b * b - a * c)) != is_stray;
    }
    return view->count > 0 ? (float)seen / (float)view->count : 1;
}

#endif
