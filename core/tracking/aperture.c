#include "core/tracking/aperture.h"

#include "core/geometry/bore.h"

static double most_rise_mm(const struct scanner *scanner, double length_mm)
{
    const struct ring *ring = &scanner->ring;
    if (scanner->type == SCANNER_RING && ring->max_ring_difference >= 0)
        length_mm *= (ring->max_ring_difference + 0.5) / ring->rings;
    return scanner->max_axial_difference_mm > 0 ? fmin(scanner->max_axial_difference_mm, length_mm)
                                                : length_mm;
}

bool aperture_find(struct aperture *aperture, const struct scanner *scanner, struct error *error)
{
    struct detector_cells cells;
    const bool created = cells_create(&cells, scanner, error);
    const struct bore bore = created ? bore_of(&cells) : (struct bore){0};
    *aperture =
        (struct aperture){(float)bore.radius_mm, (float)bore.middle_mm, (float)bore.length_mm / 2,
                          (float)most_rise_mm(scanner, bore.length_mm) / 2};
    cells_free(&cells);
    return created;
}

struct aperture_view aperture_view_of(const struct aperture *aperture,
                                      const struct pose poses[SAMPLE_POSES],
                                      const struct pose *last)
{
    struct aperture_view view = {*aperture, .count = 1};
    for (int i = 0; i < SAMPLE_POSES; i++) {
        const struct pose pose = pose_compose(&poses[i], last);
        double center_mm[3];
        pose_point_inward(&pose, (double[3]){0, 0, aperture->middle_mm}, center_mm);
        for (int axis = 0; axis < 3; axis++) {
            view.centers_mm[axis][i] = (float)center_mm[axis];
            view.axes[axis][i] = (float)pose.axes[axis][2];
        }
        if (!pose_equals(&poses[i], poses))
            view.count = SAMPLE_POSES;
    }
    return view;
}
