#include "core/simulation/aperture.h"

#include <string.h>

static struct bore bore_of(const struct detector *detector)
{
    const struct scanner *scanner = detector->scanner;
    if (scanner->type == SCANNER_CYLINDER) {
        const double half_mm = 0.5 * scanner->cylinder.length_mm;
        return (struct bore){scanner->cylinder.radius_mm, -half_mm, half_mm};
    }
    if (scanner->type == SCANNER_RING) {
        const double half_mm = ring_half_length_mm(&scanner->ring);
        return (struct bore){scanner->ring.radius_mm, -half_mm, half_mm};
    }

    const struct bounds *all = &detector->panels.tree[1];
    struct bore bore = {INFINITY, all->low_mm[2], all->high_mm[2]};
    for (int i = 0; i < detector->panels.count; i++) {
        const struct bounds bounds = panel_bounds(&detector->panels.list[i]);
        bore.radius_mm = fmin(bore.radius_mm, hypot(CLAMP(0, bounds.low_mm[0], bounds.high_mm[0]),
                                                    CLAMP(0, bounds.low_mm[1], bounds.high_mm[1])));
    }
    return bore;
}

/* The steepest line spans the bore's length on the shortest chord that meets the origins. */
static struct aperture band_around_z(const struct detector *detector, const struct bounds *origins)
{
    const struct bore bore = bore_of(detector);
    const double reach_mm = hypot(bounds_reach_mm(origins, 0), bounds_reach_mm(origins, 1));
    struct aperture band = APERTURE_OPEN;
    if (reach_mm < bore.radius_mm) {
        const double chord_mm = 2 * sqrt(bore.radius_mm * bore.radius_mm - reach_mm * reach_mm);
        const double length_mm = bore.high_mm - bore.low_mm;
        band.high = length_mm / hypot(length_mm, chord_mm);
        band.bore = bore;
    }
    return band;
}

/* Between two panels, the line farthest from that of their centers joins two corners. */
static struct aperture cone_between(const struct panel pair[2])
{
    struct aperture cone = {.low = 1, .high = 1};
    for (int axis = 0; axis < 3; axis++)
        cone.axis[axis] = pair[1].pose.shift_mm[axis] - pair[0].pose.shift_mm[axis];
    if (!normalize3(cone.axis))
        return APERTURE_OPEN;

    static const double corners[4][2] = {{0, 0}, {0, 1}, {1, 0}, {1, 1}};
    for (int i = 0; i < 4 * 4; i++) {
        double from_mm[3];
        double line[3];
        panel_point(&pair[0], corners[i / 4], from_mm);
        panel_point(&pair[1], corners[i % 4], line);
        for (int axis = 0; axis < 3; axis++)
            line[axis] -= from_mm[axis];
        const double cosine = normalize3(line) ? dot3(line, cone.axis) : 0;
        cone.low = CLAMP(cosine, 0, cone.low);
    }
    return cone;
}

struct aperture aperture_of(const struct detector *detector, const struct bounds *origins,
                            double margin_rad)
{
    struct aperture aperture = band_around_z(detector, origins);
    if (detector->panels.count == 2) {
        const struct aperture cone = cone_between(detector->panels.list);
        if (aperture_share(&cone) < aperture_share(&aperture))
            aperture = cone;
    }
    if (margin_rad > 0)
        aperture.bore.radius_mm = 0;
    aperture.low = fmax(aperture.low - margin_rad, 0);
    aperture.high = fmin(aperture.high + margin_rad, 1);
    return aperture;
}

/* The two parts of any chord through a point multiply to R^2 - r^2, and neither may climb past its
 * end of the bore. That limits the slope whatever the azimuth. */
static bool is_too_steep(const struct bore *bore, const double point_mm[3], double cosine)
{
    const double across_mm2 =
        bore->radius_mm * bore->radius_mm - point_mm[0] * point_mm[0] - point_mm[1] * point_mm[1];
    const double along_mm2 = (bore->high_mm - point_mm[2]) * (point_mm[2] - bore->low_mm);
    return cosine * cosine * across_mm2 > (1 - cosine * cosine) * along_mm2;
}

bool aperture_draw(const struct aperture *aperture, struct random *random, struct beam *beam)
{
    const double share = aperture_share(aperture);
    const double offset = random_between(random, -share, share);
    const double cosine = offset + copysign(aperture->low, offset);
    if (aperture->bore.radius_mm > 0 && is_too_steep(&aperture->bore, beam->origin_mm, cosine))
        return false;
    memcpy(beam->direction, aperture->axis, sizeof aperture->axis);
    random_deflect(random, cosine, beam->direction);
    return true;
}
