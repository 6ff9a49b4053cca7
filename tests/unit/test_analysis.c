/* The measuring tools of the analyses, against closed forms. */
#include "core/analysis/profile.h"
#include "core/geometry/resample.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include <stdlib.h>

enum { NX = 24, NY = 20, NZ = 6 };

static float values[NZ * NY * NX];
static const struct volume image = {{{NX, NY, NZ}, {1.5, 2, 3}, {-17.25, -19, -7.5}}, values};

static void fill(double (*function)(const double point_mm[3]))
{
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        double point_mm[3];
        grid_voxel_position(&image.grid, i, point_mm);
        values[i] = (float)function(point_mm);
    }
}

static double ramp(const double point_mm[3])
{
    return 100 + point_mm[0] + 2 * point_mm[1] - 3 * point_mm[2];
}

static double right_half(const double point_mm[3])
{
    return point_mm[0] > 0;
}

static void edge_pixels_count_by_area(void **state)
{
    (void)state;
    fill(right_half);
    for (int step = 0; step < 20; step++) {
        const double radius_mm = 0.4 + 0.5 * step;
        const double offset = 0.08 * step - 0.8; /* of the center from the edge, in radii */
        const struct region circle = {{offset * radius_mm, 0.37 * step - 3, 0}, 2 * radius_mm, 0};
        const struct region_statistics found = region_measure(&circle, &image);
        const double share = (acos(-offset) + offset * sqrt(1 - offset * offset)) / M_PI;
        assert_float_equal(found.area_mm2 / (radius_mm * radius_mm), M_PI, 1e-6);
        assert_float_equal(found.mean, share, 1e-6);
        assert_float_equal(found.deviation, sqrt(share * (1 - share)), 1e-6);
    }
}

static void cylinder_holds_the_slices_within_it(void **state)
{
    (void)state;
    const struct slice_range long_one =
        region_slices(&(struct region){{0, 0, 1}, 5, 9}, &image.grid);
    assert_int_equal(long_one.first, 2);
    assert_int_equal(long_one.last, 4);
    const struct slice_range flat =
        region_slices(&(struct region){{0, 0, -2.9}, 5, 0}, &image.grid);
    assert_int_equal(flat.first, 2);
    assert_int_equal(flat.last, 2);
}

static void resampling_keeps_a_ramp(void **state)
{
    (void)state;
    fill(ramp);
    struct volume moved = {{{7, 5, 3}, {0.7, 3.1, 1.3}, {-2.2, -6.1, -1}}, NULL};
    struct error error;
    assert_true(resample_mean(&image, (double[]){3, 2, 6}, &moved, &error));
    for (size_t i = 0; i < grid_voxel_count(&moved.grid); i++) {
        double point_mm[3];
        grid_voxel_position(&moved.grid, i, point_mm);
        assert_float_equal(moved.values[i], ramp(point_mm), 1e-4);
        assert_float_equal(resample_at(&image, point_mm), ramp(point_mm), 1e-4);
    }
    assert_true(isnan(resample_at(&image, (double[]){0, 0, 9.01})));
    free(moved.values);
}

static void peak_widths_follow_the_parabola_and_the_crossings(void **state)
{
    (void)state;
    struct peak peak;
    assert_true(profile_measure_peak((double[]){0, 2, 6, 10, 6, 2, 0}, 7, &peak));
    assert_float_equal(peak.height, 10, 1e-6);
    assert_float_equal(peak.centroid, 3, 1e-6);
    assert_float_equal(peak.fwhm, 2.5, 1e-6);
    assert_float_equal(peak.fwtm, 5, 1e-6);

    /* The top three lie on 16 - 4 (i - 2.25)^2, so the levels are 8 and 1.6. */
    assert_true(profile_measure_peak((double[]){0, 9.75, 15.75, 13.75, 4, 0}, 6, &peak));
    assert_float_equal(peak.height, 16, 1e-6);
    assert_float_equal(peak.fwhm, (4 - 4 / 9.75) - 8 / 9.75, 1e-6);
    assert_float_equal(peak.fwtm, (5 - 1.6 / 4) - 1.6 / 9.75, 1e-6);
}

static void peak_that_is_cut_off_is_not_measured(void **state)
{
    (void)state;
    struct peak peak;
    assert_false(profile_measure_peak((double[]){0, 4, 8, 4, 1}, 5, &peak));
    assert_false(profile_measure_peak((double[]){0, 1, 2, 3}, 4, &peak));
    assert_false(profile_measure_peak((double[]){0, 0, 0}, 3, &peak));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edge_pixels_count_by_area),
        cmocka_unit_test(cylinder_holds_the_slices_within_it),
        cmocka_unit_test(resampling_keeps_a_ramp),
        cmocka_unit_test(peak_widths_follow_the_parabola_and_the_crossings),
        cmocka_unit_test(peak_that_is_cut_off_is_not_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
