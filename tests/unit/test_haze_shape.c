/* Hazes against real activity in the end slices, in images that are drawn here. */
#include "core/corrections/scatter/haze_shape.h"
#include "tests/support/check.h"

enum { SIDE = 24, SLICES = 16, VOXELS = SIDE * SIDE * SLICES };
static const double END_MM = -80;
static const double TRUE_PEAK = 0.6; /* of the organ's haze, over the body's activity */

struct lesion {
    double radius_mm, depth_mm, excess;
};

/* A Gaussian across, which fades inward. */
static double haze_at(const double at_mm[3], double x_mm, double y_mm, double fading_mm)
{
    const double gap_mm = hypot(at_mm[0] - x_mm, at_mm[1] - y_mm);
    return exp(-0.5 * pow(gap_mm / 45, 2) - (at_mm[2] - END_MM) / fading_mm);
}

/* Returns the peak of the fitted haze, or 0. The body is uneven across, and has 10% of noise. */
static double fit(double peak, struct lesion lesion)
{
    static float decays[VOXELS];
    static float ones[VOXELS];
    static float hazes[END_SOURCES * VOXELS];
    const struct grid grid =
        grid_centered((int[3]){SIDE, SIDE, SLICES}, (double[3]){10, 10, 10}, (double[3]){0});
    for (size_t voxel = 0; voxel < VOXELS; voxel++) {
        double at_mm[3];
        grid_voxel_position(&grid, voxel, at_mm);
        for (size_t i = 0; i < END_SOURCES; i++)
            hazes[i * VOXELS + voxel] =
                (float)haze_at(at_mm, (i % 2) * 20 * cos((double)i), (i % 2) * 20 * sin((double)i),
                               i < 8 ? 40 : 20);
        const double gap_mm = hypot(hypot(at_mm[0], at_mm[1]), at_mm[2] - END_MM - lesion.depth_mm);
        const double noise = 0.35 * (pick_below(1000, voxel) / 999.0 - 0.5);
        decays[voxel] =
            (float)(1 + 0.5 * (at_mm[0] > 20) + noise + peak * haze_at(at_mm, 0, 0, 30) +
                    lesion.excess * (gap_mm < lesion.radius_mm));
        ones[voxel] = 1;
    }
    const struct sample_image image = {.decays = {grid, decays},
                                       .sensitivity = {grid, ones},
                                       .fill = {grid, ones},
                                       .view.well_seen_mm = {END_MM, -END_MM}};
    double strengths[END_SOURCES] = {0};
    bool explained;
    assert_true(haze_shape_fit(&image, hazes, 0, strengths, &explained, &(struct error){0}));
    double sum = 0;
    for (int i = 0; explained && i < END_SOURCES; i++)
        sum += strengths[i];
    return sum;
}

static void a_haze_is_found_even_around_a_spot(void **state)
{
    (void)state;
    assert_near(fit(TRUE_PEAK, (struct lesion){0}), TRUE_PEAK, 0.06);
    assert_near(fit(TRUE_PEAK, (struct lesion){12, 15, 5}), TRUE_PEAK, 0.06);
}

static void activity_with_an_edge_is_no_haze(void **state)
{
    (void)state;
    assert_near(fit(0, (struct lesion){0}), 0, 0);
    assert_near(fit(0, (struct lesion){12, 15, 5}), 0, 0);
    assert_near(fit(0, (struct lesion){55, -10, 0.4}), 0, 0);
    assert_near(fit(0, (struct lesion){90, -50, 0.4}), 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_haze_is_found_even_around_a_spot),
                                       cmocka_unit_test(activity_with_an_edge_is_no_haze)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
