#include "core/analysis/truth.h"

#include "core/analysis/correlation.h"
#include "core/geometry/resample.h"

#include <stdlib.h>

static const struct figure_kind truth_figures[] = {
    {"bias_percent", "Bias of the total (%)", FIGURE_HUNDREDTHS},
    {"rms_error_percent", "RMS error (% of the true RMS)", FIGURE_HUNDREDTHS},
    {"correlation", "Correlation", FIGURE_THOUSANDTHS},
    {0},
};

/* Pairs `expected`, as a, with the image, as b, in the voxels whose centers `covered` holds.
 * Sums the rest of the image too. */
static struct correlation sum_overlap(const struct volume *image, const struct volume *expected,
                                      const struct grid *covered, double *squared_error,
                                      double *left_out)
{
    const struct grid *grid = &image->grid;
    struct correlation sums = {0};
    for (size_t i = 0; i < grid_voxel_count(grid); i++) {
        double position_mm[3];
        grid_voxel_position(grid, i, position_mm);
        if (!grid_holds_point(covered, position_mm)) {
            *left_out += image->values[i];
            continue;
        }
        correlation_add(&sums, expected->values[i], image->values[i]);
        *squared_error += pow((double)image->values[i] - expected->values[i], 2);
    }
    return sums;
}

static bool illustrate(const struct volume *image, const struct volume *expected,
                       struct findings *findings, struct error *error)
{
    double point_mm[3];
    if (!view_find_focus(expected, point_mm, error))
        return false;
    findings->title = "Comparison with a true image";
    findings->method = "The true image is averaged over this image's voxels, and the two are "
                       "compared wherever the truth is known, with no scaling and no registration.";
    findings_add_slice(findings, 2, point_mm[2]);
    findings_add_slice(findings, 1, point_mm[1]);

    struct chart *chart = findings_add_chart(findings, "Profile along x", "x (mm)", "Value");
    struct series *measured = chart_add_series(chart, "Image", SERIES_LINE);
    struct series *true_values = chart_add_series(chart, "Truth", SERIES_TRUTH);
    for (int x = 0; x < image->grid.size[0]; x++) {
        point_mm[0] = grid_position_mm(&image->grid, 0, x);
        series_add(measured, point_mm[0], resample_at(image, point_mm));
        series_add(true_values, point_mm[0], resample_at(expected, point_mm));
    }
    return true;
}

/* The part of a voxel that `covered` holds. */
static double covered_share(const struct grid *grid, size_t index, const struct grid *covered)
{
    double position_mm[3];
    grid_voxel_position(grid, index, position_mm);
    double share = 1;
    for (int axis = 0; axis < 3; axis++) {
        const double offset_mm = position_mm[axis] - grid_center_mm(covered, axis);
        const double reach_mm = 0.5 * grid_extent_mm(covered, axis);
        const double half_mm = 0.5 * grid->voxel_mm[axis];
        const double inside_mm =
            MIN(offset_mm + half_mm, reach_mm) - MAX(offset_mm - half_mm, -reach_mm);
        share *= MAX(inside_mm, 0) / grid->voxel_mm[axis];
    }
    return share;
}

bool truth_compare(const struct volume *image, const struct true_image *truth,
                   struct findings *findings, struct error *error)
{
    struct volume expected = {.grid = image->grid};
    if (!resample_mean(truth->volume, image->grid.voxel_mm, &expected, error))
        return false;
    const struct grid *true_grid = &truth->volume->grid;
    const double scale =
        truth->is_per_voxel ? grid_voxel_mm3(&image->grid) / grid_voxel_mm3(true_grid) : 1;
    for (size_t i = 0; i < grid_voxel_count(&expected.grid); i++)
        expected.values[i] *=
            (float)(scale * (truth->is_whole ? covered_share(&image->grid, i, true_grid) : 1));

    double squared_error = 0;
    double left_out = 0;
    const struct correlation sums = sum_overlap(
        image, &expected, truth->is_whole ? &image->grid : true_grid, &squared_error, &left_out);
    if (left_out > 0.01 * sums.b)
        findings_add_note(findings, "Over 1% of the image's activity lies beyond the true image's "
                                    "grid, and is left out of the comparison.");
    bool ok = sums.a > 0 || FAIL(error, ERROR_BAD_DATA,
                                 "the true image has no activity within this image's grid; check "
                                 "the attributes origin_mm and voxel_mm of both");
    if (ok) {
        findings_add_group(findings, "truth", "Against the true image", truth_figures,
                           (double[]){100 * (sums.b / sums.a - 1),
                                      100 * sqrt(squared_error / sums.aa),
                                      correlation_value(&sums)});
        ok = findings->view_count > 0 || illustrate(image, &expected, findings, error);
    }
    free(expected.values);
    return ok;
}
