/* A good correlation does not prove that each circle holds the sphere that it was meant for. */
#include "core/analysis/nema_iq.h"

#include "core/analysis/stretch.h"

/* A difference is believed if it is this many times its noise. */
static const double SIGNIFICANT = 3;
/* Under any usable blur, a sphere's excess just inside its wall is over a third of that in its
 * middle. For the next smaller sphere in its place, it is less than this. */
static const double LEAST_RIM_SHARE = 0.25;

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

static bool check_slices_filled(const struct study *study, const struct iq_parts *parts,
                                const struct iq_readings *readings, struct error *error)
{
    const struct grid *grid = &study->image->grid;
    const int first = grid_nearest(grid, 2, readings->background[0].center_mm[2]);
    const int last =
        grid_nearest(grid, 2, readings->background[IQ_BACKGROUND_COUNT - 1].center_mm[2]);
    struct region section = nema_iq_section(study, parts);
    section.center_mm[2] = grid_position_mm(grid, 2, 0.5 * (first + last));
    section.length_mm = (last - first + 1) * grid->voxel_mm[2];
    return stretch_check_filled(&section, study->image, readings->section_level,
                                "the 20 mm on each side of the spheres' plane", error);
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
    const double inner = 0.85;
    const double rim = (excess_within(image, reading, diameter_mm) -
                        inner * inner * excess_within(image, reading, inner * diameter_mm)) /
                       (1 - inner * inner);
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

bool nema_iq_check(const struct study *study, const struct iq_parts *parts,
                   const struct iq_readings *readings, struct error *error)
{
    const struct volume *image = study->image;
    return check_slices_filled(study, parts, readings, error) &&
           check_background_even(&readings->spheres[readings->count - 1], error) &&
           check_spheres_show(image, readings, error) && check_sizes(image, parts, readings, error);
}
