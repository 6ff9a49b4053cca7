/* Uniformity, recovery and spill-over in the small-animal phantom, following NEMA NU 4. */
#include "core/analysis/outline.h"
#include "core/analysis/profile.h"
#include "core/analysis/stretch.h"

#include <stdlib.h>

static const double UNIFORM_DIAMETER_MM = 22.5;
static const double UNIFORM_LENGTH_MM = 10;
static const double ROD_LENGTH_MM = 10;
static const double CUP_DIAMETER_MM = 4;
static const double CUP_LENGTH_MM = 7.5;

enum { CUP_COUNT = 2 };

static const struct figure_kind uniformity_figures[] = {
    {"mean", "Mean", FIGURE_ANY},
    {"min", "Minimum", FIGURE_ANY},
    {"max", "Maximum", FIGURE_ANY},
    {"deviation_percent", "Standard deviation (%)", FIGURE_TENTHS},
    {0},
};

static const struct figure_kind rod_figures[] = {
    {"diameter_mm", "Diameter (mm)", FIGURE_ANY},
    {"recovery", "Recovery", FIGURE_THOUSANDTHS},
    {"deviation_percent", "Standard deviation (%)", FIGURE_TENTHS},
    {0},
};

static const struct figure_kind spill_over_figures[] = {
    {"water_percent", "Water (%)", FIGURE_TENTHS},
    {"water_deviation_percent", "Relative deviation in water (%)", FIGURE_TENTHS},
    {"air_percent", "Air (%)", FIGURE_TENTHS},
    {"air_deviation_percent", "Relative deviation in air (%)", FIGURE_TENTHS},
    {0},
};

struct nu4_parts {
    struct parts rods;
    const struct shape *uniform;
    const struct shape *cups[CUP_COUNT]; /* water, air */
};

static bool find_parts(const struct study *study, struct nu4_parts *parts, struct error *error)
{
    parts->uniform = study_part(study, "uniform", error);
    parts->cups[0] = study_part(study, "water", error);
    parts->cups[1] = study_part(study, "air", error);
    return parts->uniform && parts->cups[0] && parts->cups[1] &&
           study_parts(study, "rod", 2, &parts->rods, error);
}

/* The circle about the axis that holds `shape`, over the middle half of its length. */
static struct feature feature_around(const struct shape *shape, double cell_mm)
{
    const double *center_mm = shape->pose.shift_mm;
    return (struct feature){.outer_radius_mm =
                                hypot(center_mm[0], center_mm[1]) + 0.7 * shape->size_mm[0],
                            .z_mm = center_mm[2],
                            .length_mm = 0.5 * shape->size_mm[2],
                            .cell_mm = cell_mm};
}

static bool search_along_axis(const struct study *study, const struct shape *uniform,
                              struct match *match, struct error *error)
{
    const struct bounds bounds = phantom_bounds(study->phantom, PHANTOM_ACTIVITY);
    const double length_mm = bounds_size_mm(&bounds, 2);
    const struct feature whole = {.outer_radius_mm = 0.6 * uniform->size_mm[0],
                                  .z_mm = 0.5 * (bounds.low_mm[2] + bounds.high_mm[2]),
                                  .length_mm = 1.2 * length_mm,
                                  .cell_mm = uniform->size_mm[0] / 8};
    const struct freedom freedom = {.along_mm = 2 * length_mm + 2 * fabs(whole.z_mm),
                                    .may_reverse = true};
    return search_feature(study->image, study->phantom, &whole, &freedom, match, error);
}

/* The outline gives the axis, the profile along it the place of each part, and then the rods and
 * the cups their angles. */
static bool locate(struct study *study, struct error *error)
{
    struct nu4_parts parts;
    if (!find_parts(study, &parts, error))
        return false;
    const struct shape *largest = parts.rods.shapes[parts.rods.count - 1];
    const struct feature rods = feature_around(largest, 0.3 * largest->size_mm[0]);
    const struct feature cups = feature_around(parts.cups[0], rods.cell_mm);
    const struct freedom of_rods = {
        .across_mm = 0.25 * rods.cell_mm, .rotation_deg = 180, .may_mirror = true};
    const struct freedom of_cups = {.rotation_deg = 90};

    struct match match;
    if (!outline_find(study->image, study->phantom, parts.uniform->pose.shift_mm[2], false, &match,
                      error) ||
        !study_accept(&match, 0.7, "its outline", error) ||
        !search_along_axis(study, parts.uniform, &match, error) ||
        !study_accept(&match, 0.7, "its three parts", error) ||
        !search_feature(study->image, study->phantom, &rods, &of_rods, &match, error) ||
        !study_accept(&match, 0.6, "its rods", error))
        return false;
    study->placement = match.placement;
    if (!search_feature(study->image, study->phantom, &cups, &of_cups, &match, error) ||
        !study_accept(&match, 0.4, "its cups", error))
        return false;
    study_set_insert_rotation(
        study, remainder(match.placement.rotation_deg - study->placement.rotation_deg, 180));
    return true;
}

/* Of a ratio to the uniform mean: the two relative deviations in quadrature. */
static double ratio_deviation_percent(const struct region_statistics *part,
                                      const struct region_statistics *uniform)
{
    return 100 * hypot(part->deviation / part->mean, uniform->deviation / uniform->mean);
}

/* Reads along z through the pixel that is hottest when the region's slices are averaged. */
static bool read_rod(const struct volume *image, const struct region *region,
                     struct region_statistics *line, struct error *error)
{
    struct volume flat;
    if (!region_check(region, &image->grid, "the region of a rod", error) ||
        !region_flatten(region, image, &flat, error))
        return false;
    const struct region_statistics around = region_measure(region, &flat);
    free(flat.values);

    struct region pixel = *region;
    pixel.diameter_mm = 0.5 * MIN(image->grid.voxel_mm[0], image->grid.voxel_mm[1]);
    for (int axis = 0; axis < 2; axis++)
        pixel.center_mm[axis] = grid_position_mm(&image->grid, axis, around.hottest_voxel[axis]);
    *line = region_measure(&pixel, image);
    return true;
}

static bool measure_rods(const struct study *study, const struct parts *rods,
                         const struct region_statistics *uniform, struct findings *findings,
                         struct error *error)
{
    const struct pose pose = study_body_pose(study);
    struct figure_table *table = findings_add_list(findings, "rods", "Rods", rod_figures);
    for (int i = 0; i < rods->count; i++) {
        const double diameter_mm = rods->shapes[i]->size_mm[0];
        const struct region region =
            study_region(&pose, rods->shapes[i], 2 * diameter_mm, ROD_LENGTH_MM);
        struct region_statistics line;
        if (!read_rod(study->image, &region, &line, error))
            return false;
        figure_table_add_row(table, (double[]){diameter_mm, line.mean / uniform->mean,
                                               ratio_deviation_percent(&line, uniform)});
        findings_mark(findings, &region, false);
        if (i == 0)
            findings_add_slice(findings, 2, region.center_mm[2]);
    }
    chart_add_column(
        findings_add_chart(findings, "Recovery by size", "Rod diameter (mm)", "Recovery"), table,
        1);
    return true;
}

static bool measure_cups(const struct study *study, const struct nu4_parts *parts,
                         const struct region_statistics *uniform, struct findings *findings,
                         struct error *error)
{
    const struct pose pose = study_insert_pose(study);
    double values[2 * CUP_COUNT];
    for (int i = 0; i < CUP_COUNT; i++) {
        const struct region region =
            study_region(&pose, parts->cups[i], CUP_DIAMETER_MM, CUP_LENGTH_MM);
        if (!region_check(&region, &study->image->grid, "the region of a cup", error))
            return false;
        const struct region_statistics cup = region_measure(&region, study->image);
        values[2 * i] = 100 * cup.mean / uniform->mean;
        values[2 * i + 1] = ratio_deviation_percent(&cup, uniform);
        findings_mark(findings, &region, false);
        if (i == 0)
            findings_add_slice(findings, 2, region.center_mm[2]);
    }
    findings_add_group(findings, "spill_over", "Spill-over", spill_over_figures, values);
    findings_add_note(findings, "An emission image does not tell water from air: the cups are "
                                "named by where the phantom's description puts them.");
    return true;
}

static bool check_slices_filled(const struct study *study, const struct nu4_parts *parts,
                                double uniform_mean, struct error *error)
{
    double rods_share = 0; /* of the uniform region's area */
    for (int i = 0; i < parts->rods.count; i++)
        rods_share += pow(parts->rods.shapes[i]->size_mm[0] / UNIFORM_DIAMETER_MM, 2);
    const struct {
        const struct shape *shape;
        double length_mm, share;
        const char *name;
    } sections[] = {
        {parts->uniform, UNIFORM_LENGTH_MM, 1, "the uniform region"},
        {parts->rods.shapes[0], ROD_LENGTH_MM, rods_share, "the rods"},
        {parts->cups[0], CUP_LENGTH_MM, 1, "the cups"},
    };
    const struct pose pose = study_body_pose(study);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        struct region section =
            study_region(&pose, parts->uniform, UNIFORM_DIAMETER_MM, sections[i].length_mm);
        section.center_mm[2] = study_region(&pose, sections[i].shape, 0, 0).center_mm[2];
        if (!stretch_check_filled(&section, study->image, sections[i].share * uniform_mean,
                                  sections[i].name, error))
            return false;
    }
    return true;
}

static bool measure(const struct study *study, struct findings *findings, struct error *error)
{
    struct nu4_parts parts;
    if (!find_parts(study, &parts, error))
        return false;
    const struct pose pose = study_body_pose(study);
    const struct region region =
        study_region(&pose, parts.uniform, UNIFORM_DIAMETER_MM, UNIFORM_LENGTH_MM);
    const struct region_statistics uniform = region_measure(&region, study->image);
    if (!region_check(&region, &study->image->grid, "the uniform region", error) ||
        !study_check_warm(uniform.mean, "its uniform part", error))
        return false;
    findings_add_group(
        findings, "uniformity", "Uniformity", uniformity_figures,
        (double[]){uniform.mean, uniform.min, uniform.max, 100 * uniform.deviation / uniform.mean});
    findings_mark(findings, &region, true);
    if (!measure_rods(study, &parts.rods, &uniform, findings, error) ||
        !measure_cups(study, &parts, &uniform, findings, error) ||
        !check_slices_filled(study, &parts, uniform.mean, error))
        return false;
    findings_add_slice(findings, 2, region.center_mm[2]);
    findings_add_slice(findings, 1, region.center_mm[1]);

    const struct profile_levels levels = {uniform.mean, parts.uniform->material.activity_bq_ml};
    profile_chart_ring(study, &pose, parts.rods.shapes[parts.rods.count - 1], &levels,
                       findings_add_chart(findings, "Profile through the rods",
                                          "Angle around the ring (deg)", "Times uniform mean"));
    return true;
}

const struct analysis nema_nu4_analysis = {
    .title = "Image quality, following NEMA NU 4",
    .method = "Uniformity is read in a cylinder 22.5 mm wide and 10 mm long. For each rod, the "
              "slices of its middle 10 mm are averaged and the hottest pixel is found in a circle "
              "of twice its diameter; recovery is the mean along z through that pixel over the "
              "uniform mean. Spill-over is the mean of a cylinder 4 mm wide and 7.5 mm long in "
              "each cup over the uniform mean. Edge pixels count by area.",
    .locate = locate,
    .measure = measure,
};
