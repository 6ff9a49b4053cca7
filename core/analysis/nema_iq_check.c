/* A good correlation does not prove that each circle holds the sphere that it was meant for. */
#include "core/analysis/nema_iq.h"

/* A difference is believed if it is this many times its noise. */
static const double SIGNIFICANT = 3;
/* Under any usable blur, a sphere's excess at its own rim is over a third of that in its middle.
 * For the next smaller sphere in its place, it is less than this. */
static const double LEAST_RIM_SHARE = 0.2;

#define MISPLACED                                                                                  \
    "the image does not show the phantom: the sphere in the place of the %g mm one is too small; " \
    "check the pose and the filling, and if the spheres are in another order, say so in a "        \
    "phantom file"

/* How far the mean in a circle about the sphere stands out, as a share of the background. */
static double excess_within(const struct volume *image, const struct iq_reading *reading,
                            double diameter_mm)
{
    struct region circle = reading->circle;
    circle.diameter_mm = diameter_mm;
    const double excess = region_plane_mean(&circle, image) / reading->background - 1;
    return reading->is_cold ? -excess : excess;
}

/* Of such an excess, in the sphere's own circle. */
static double noise_of(const struct iq_reading *reading)
{
    return MAX(reading->background_deviation / reading->background, 0.01);
}

/* One blob in the right ring is enough for a fair correlation. Small spheres may be lost in a poor
 * image, but the larger half must stand out. */
static bool check_spheres_show(const struct volume *image, const struct iq_readings *readings,
                               struct error *error)
{
    for (int i = readings->count / 2; i < readings->count; i++) {
        const struct iq_reading *reading = &readings->spheres[i];
        if (excess_within(image, reading, reading->circle.diameter_mm) < 0.1)
            return FAIL(error, ERROR_BAD_DATA,
                        "the image does not show the phantom: the %g mm sphere reads %.2f times "
                        "the background; check --phantom and the pose",
                        reading->circle.diameter_mm, reading->mean / reading->background);
    }
    return true;
}

/* A grid may reach past the scanner's field, where its slices are empty. */
static bool check_slices_filled(const struct volume *image, const struct iq_readings *readings,
                                struct error *error)
{
    for (int first = 0; first < IQ_BACKGROUND_COUNT; first += IQ_BACKGROUND_CIRCLES) {
        const struct region *circles = &readings->background[first];
        double mean = 0;
        for (int i = 0; i < IQ_BACKGROUND_CIRCLES; i++)
            mean += region_measure(&circles[i], image).mean / IQ_BACKGROUND_CIRCLES;
        if (mean < 0.1 * readings->spheres[readings->count - 1].background)
            return FAIL(error, ERROR_BAD_DATA,
                        "the slice at z = %.1f mm is empty, but the analysis needs %g mm on each "
                        "side of the spheres' plane; scan with the spheres nearer the center",
                        circles->center_mm[2], IQ_BACKGROUND_REACH_MM);
    }
    return true;
}

static bool check_background_even(const struct iq_reading *largest, struct error *error)
{
    return largest->background_deviation < largest->background ||
           FAIL(error, ERROR_BAD_DATA,
                "the image does not show the phantom: its background varies by %.0f%%; check "
                "--phantom and the pose",
                100 * largest->background_deviation / largest->background);
}

/* In the same circles, the one that should be larger shows less and is narrower too. One that is
 * only fainter is a finding, and no reason to refuse. */
static bool look_swapped(const struct volume *image, const struct iq_reading *small,
                         const struct iq_reading *large)
{
    const double small_inner = excess_within(image, small, small->circle.diameter_mm);
    const double small_outer = excess_within(image, small, large->circle.diameter_mm);
    const double large_inner = excess_within(image, large, small->circle.diameter_mm);
    const double large_outer = excess_within(image, large, large->circle.diameter_mm);
    return large_inner > SIGNIFICANT * noise_of(small) &&
           small_outer - large_outer > SIGNIFICANT * M_SQRT2 * noise_of(large) &&
           large_outer / large_inner < small_outer / small_inner;
}

/* With the largest sphere missing, the rest match in order one place further on. */
static bool fills_its_circle(const struct volume *image, const struct iq_reading *reading)
{
    const double diameter_mm = reading->circle.diameter_mm;
    const double inner = 0.9;
    const double outer = 1.1;
    const double rim_area = outer * outer - inner * inner;
    const double rim = (outer * outer * excess_within(image, reading, outer * diameter_mm) -
                        inner * inner * excess_within(image, reading, inner * diameter_mm)) /
                       rim_area;
    return rim + SIGNIFICANT * noise_of(reading) >=
           LEAST_RIM_SHARE * excess_within(image, reading, 0.5 * diameter_mm);
}

static bool check_sizes(const struct volume *image, const struct iq_parts *parts,
                        const struct iq_readings *readings, struct error *error)
{
    const struct iq_reading *largest = &readings->spheres[readings->count - 1];
    for (int i = 1; i < readings->count; i++) {
        const struct iq_reading *small = &readings->spheres[i - 1];
        const struct iq_reading *large = &readings->spheres[i];
        const bool filled_alike = small->is_cold == large->is_cold &&
                                  nema_iq_true_ratio(parts, i - 1) == nema_iq_true_ratio(parts, i);
        if (filled_alike && look_swapped(image, small, large))
            return FAIL(error, ERROR_BAD_DATA, MISPLACED, large->circle.diameter_mm);
    }
    return fills_its_circle(image, largest) ||
           FAIL(error, ERROR_BAD_DATA, MISPLACED, largest->circle.diameter_mm);
}

bool nema_iq_check(const struct volume *image, const struct iq_parts *parts,
                   const struct iq_readings *readings, struct error *error)
{
    return check_slices_filled(image, readings, error) &&
           check_background_even(&readings->spheres[readings->count - 1], error) &&
           check_spheres_show(image, readings, error) && check_sizes(image, parts, readings, error);
}
