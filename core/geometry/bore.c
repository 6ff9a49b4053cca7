#include "core/geometry/bore.h"

struct bore bore_of(const struct detector_cells *cells)
{
    struct bore bore = {.radius_mm = INFINITY};
    double low_mm = INFINITY;
    double high_mm = -INFINITY;
    for (int i = 0; i < cells->count; i++) {
        const float *position_mm = cells->list[i].position_mm;
        bore.radius_mm = fmin(bore.radius_mm, hypotf(position_mm[0], position_mm[1]));
        low_mm = fmin(low_mm, position_mm[2]);
        high_mm = fmax(high_mm, position_mm[2]);
    }
    if (!cells->patches)
        scanner_pitches_mm(cells->scanner, bore.pitch_mm);
    bore.middle_mm = 0.5 * (low_mm + high_mm);
    bore.length_mm =
        high_mm - low_mm + (cells->patches ? sqrtf(cells->list[0].area_mm2) : bore.pitch_mm[1]);
    return bore;
}
