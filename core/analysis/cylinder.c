/* Uniformity and bias in a uniform cylinder. */
#include "core/analysis/outline.h"
#include "core/analysis/profile.h"

#include <string.h>

/* Shares of the cylinder's diameter. */
static const double REGION_SHARE = 0.8;
static const double CORE_SHARE = 0.4;

static const struct figure_kind cylinder_figures[] = {
    {"mean", "Mean", FIGURE_ANY},
    {"deviation_percent", "Standard deviation of voxels (%)", FIGURE_TENTHS},
    {"axial_percent", "Largest deviation of a slice (%)", FIGURE_TENTHS},
    {"radial_percent", "Center against periphery (%)", FIGURE_TENTHS},
    {"bias_percent", "Bias (%)", FIGURE_TENTHS},
    {0},
};

static bool locate(struct study *study, struct error *error)
{
    const struct shape *body = study_part(study, "background", error);
    struct match match;
    if (!body ||
        !outline_find(study->image, study->phantom, body->pose.shift_mm[2], false, &match, error) ||
        !study_accept(&match, 0.85, "its outline", error))
        return false;
    study->placement = match.placement;
    study_find_ends(study, body, REGION_SHARE * body->size_mm[0]);
    return true;
}

/* Charts each slice's mean, and returns the deviation that is largest in size. */
static double chart_slices(const struct volume *image, const struct region *region, double mean,
                           struct findings *findings)
{
    struct series *series = chart_add_series(
        findings_add_chart(findings, "Mean by slice", "z (mm)", "Deviation from the mean (%)"),
        "Slices", SERIES_LINE);
    const struct slice_range slices = region_slices(region, &image->grid);
    double largest_percent = 0;
    for (int slice = slices.first; slice <= slices.last; slice++) {
        const double percent = 100 * (region_slice_mean(region, image, slice) / mean - 1);
        series_add(series, grid_position_mm(&image->grid, 2, slice), percent);
        largest_percent = MAX(largest_percent, fabs(percent));
    }
    return largest_percent;
}

static bool measure(const struct study *study, struct findings *findings, struct error *error)
{
    const struct shape *body = study_part(study, "background", error);
    struct region region;
    if (!body || !study_middle_stretch(study, body, REGION_SHARE * body->size_mm[0], &region,
                                       findings, error))
        return false;
    struct region core_region = region;
    core_region.diameter_mm = CORE_SHARE * body->size_mm[0];
    const struct region_statistics all = region_measure(&region, study->image);
    const struct region_statistics core = region_measure(&core_region, study->image);
    const double periphery =
        (all.mean * all.area_mm2 - core.mean * core.area_mm2) / (all.area_mm2 - core.area_mm2);

    double true_value = study->true_value;
    if (true_value == 0 && strcmp(study->units, "Bq/mL") == 0)
        true_value = study->activity_scale * body->material.activity_bq_ml;
    if (true_value == 0)
        findings_add_note(findings, "The bias needs an image in Bq/mL, --true-value or --truth.");
    findings_add_group(findings, NULL, "Uniformity", cylinder_figures,
                       (double[]){all.mean, 100 * all.deviation / all.mean,
                                  chart_slices(study->image, &region, all.mean, findings),
                                  100 * (core.mean / periphery - 1),
                                  true_value > 0 ? 100 * (all.mean / true_value - 1) : NAN});

    findings_mark(findings, &region, false);
    findings_mark(findings, &core_region, true);
    findings_add_slice(findings, 2, region.center_mm[2]);
    findings_add_slice(findings, 1, region.center_mm[1]);

    const struct pose pose = study_body_pose(study);
    double middle_mm[3];
    pose_point_inward(&pose, region.center_mm, middle_mm);
    profile_chart_line(
        study, &pose, middle_mm, (double[]){0.6 * body->size_mm[0], 0, 0},
        &(struct profile_levels){all.mean, body->material.activity_bq_ml},
        findings_add_chart(findings, "Profile across", "From the axis (mm)", "Times the mean"));
    return true;
}

const struct analysis cylinder_analysis = {
    .title = "Uniform cylinder",
    .method = "The region spans 80% of the cylinder's diameter and the middle 80% of the length "
              "that the image shows. Its center is the inner half of that diameter, and its "
              "periphery the rest. Bias is the region's mean against the true value. Edge pixels "
              "count by area.",
    .locate = locate,
    .measure = measure,
};
