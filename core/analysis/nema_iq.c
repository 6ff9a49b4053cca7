/* Contrast recovery, background variability and lung residual, following NEMA NU 2. */
#include "core/analysis/nema_iq.h"

#include "core/analysis/profile.h"
#include "core/analysis/stretch.h"

static const double LUNG_CIRCLE_MM = 30;
/* What the lung residual leaves out at each end of the insert, by edition. */
static const double LUNG_END_2012_MM = 10;
static const double LUNG_END_2018_MM = 30;
/* How far a sphere on a bent stem is followed, and in what steps. */
static const double STEM_STEP_MM = 0.5;
enum { STEM_STEPS = 6 };

enum { SPHERE_CONTRAST = 1, SPHERE_VARIABILITY };
static const struct figure_kind sphere_figures[] = {
    {"diameter_mm", "Diameter (mm)", FIGURE_ANY},
    [SPHERE_CONTRAST] = {"contrast_percent", "Contrast (%)", FIGURE_TENTHS},
    [SPHERE_VARIABILITY] = {"variability_percent", "Variability (%)", FIGURE_TENTHS},
    {"cold", "Cold", FIGURE_FLAG},
    {"mean", "Mean", FIGURE_ANY},
    {"background_mean", "Background", FIGURE_ANY},
    {0},
};

static const struct figure_kind lung_figures[] = {
    {"lung_residual_percent", "Lung residual (%)", FIGURE_TENTHS},
    {"lung_slices", "Slices in its mean", FIGURE_ANY},
    {"ratio", "True ratio of the hot spheres", FIGURE_ANY},
    {0},
};

bool nema_iq_parts(const struct study *study, struct iq_parts *parts, struct error *error)
{
    if (!study_parts(study, "sphere", IQ_COLD_SPHERES + 1, &parts->spheres, error))
        return false;
    parts->lung = study_part(study, "lung", error);
    parts->background = parts->lung ? study_part(study, "background", error) : NULL;
    if (!parts->background)
        return false;
    const double background = parts->background->material.activity_bq_ml;
    const double smallest = parts->spheres.shapes[0]->material.activity_bq_ml;
    if (!(background > 0 && smallest > background))
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "the smallest sphere holds %g Bq/mL and the background %g; the analysis needs "
                    "a warm background and a hotter sphere",
                    smallest, background);
    return true;
}

static bool place_background(const struct study *study, const struct iq_parts *parts,
                             struct region circles[IQ_BACKGROUND_COUNT], struct error *error)
{
    if (!nema_iq_place_background(study, parts, circles, error))
        return false;
    const struct grid *grid = &study->image->grid;
    for (int i = 0; i < IQ_BACKGROUND_CIRCLES; i++) {
        struct region stack = circles[i];
        stack.length_mm = 2 * IQ_BACKGROUND_REACH_MM;
        if (!region_check(&stack, grid, "the background within 20 mm of the spheres' plane", error))
            return false;
    }
    const double plane_mm = grid_position_mm(grid, 2, grid_nearest(grid, 2, circles->center_mm[2]));
    for (int i = IQ_BACKGROUND_COUNT - 1; i >= 0; i--) {
        const int offset = i / IQ_BACKGROUND_CIRCLES - IQ_BACKGROUND_SLICES / 2;
        circles[i] = circles[i % IQ_BACKGROUND_CIRCLES];
        circles[i].center_mm[2] = plane_mm + offset * 0.5 * IQ_BACKGROUND_REACH_MM;
    }
    return true;
}

static void read_background(const struct volume *image, const struct region *circles,
                            struct iq_reading *reading)
{
    double means[IQ_BACKGROUND_COUNT];
    double sum = 0;
    for (int i = 0; i < IQ_BACKGROUND_COUNT; i++) {
        struct region circle = circles[i];
        circle.diameter_mm = reading->circle.diameter_mm;
        means[i] = region_measure(&circle, image).mean;
        sum += means[i];
    }
    reading->background = sum / IQ_BACKGROUND_COUNT;
    double squares = 0;
    for (int i = 0; i < IQ_BACKGROUND_COUNT; i++)
        squares += pow(means[i] - reading->background, 2);
    reading->background_deviation = sqrt(squares / (IQ_BACKGROUND_COUNT - 1));
}

/* Moves the circle onto a sphere that is off its place. Following noise would raise the contrast,
 * so it moves only for a gain that noise does not explain. */
static void follow_stem(const struct volume *image, struct iq_reading *reading)
{
    const struct iq_reading placed = *reading;
    const double sign = placed.is_cold ? -1 : 1;
    double best_gain =
        MAX(2 * placed.background_deviation, 0.01 * fabs(placed.mean - placed.background));
    for (int y = -STEM_STEPS; y <= STEM_STEPS; y++)
        for (int x = -STEM_STEPS; x <= STEM_STEPS; x++) {
            struct region circle = placed.circle;
            circle.center_mm[0] += x * STEM_STEP_MM;
            circle.center_mm[1] += y * STEM_STEP_MM;
            const double mean = region_plane_mean(&circle, image);
            if (sign * (mean - placed.mean) > best_gain) {
                best_gain = sign * (mean - placed.mean);
                reading->circle = circle;
                reading->mean = mean;
            }
        }
}

static bool read_spheres(const struct study *study, const struct iq_parts *parts,
                         struct iq_readings *readings, struct error *error)
{
    const struct pose pose = study_insert_pose(study);
    const int first_large = parts->spheres.count - IQ_COLD_SPHERES;
    bool large_are_cold = true;
    readings->count = parts->spheres.count;
    for (int i = 0; i < readings->count; i++) {
        const struct shape *sphere = parts->spheres.shapes[i];
        struct iq_reading *reading = &readings->spheres[i];
        reading->circle = study_region(&pose, sphere, sphere->size_mm[0], 0);
        reading->mean = region_plane_mean(&reading->circle, study->image);
        read_background(study->image, readings->background, reading);
        if (!study_check_warm(reading->background, "its background", error))
            return false;
        large_are_cold &= i < first_large || reading->mean < reading->background;
    }
    for (int i = 0; i < readings->count; i++) {
        readings->spheres[i].is_cold = parts->spheres.shapes[i]->material.activity_bq_ml == 0 ||
                                       (i >= first_large && large_are_cold);
        if (!study->is_placed)
            follow_stem(study->image, &readings->spheres[i]);
    }
    return true;
}

/* Hot spheres raise the section above the background, and uncorrected attenuation lowers it. */
static double section_level(const struct study *study, const struct iq_parts *parts,
                            const struct iq_readings *readings)
{
    struct region section = nema_iq_section(study, parts);
    section.length_mm = 2 * IQ_BACKGROUND_REACH_MM;
    return fmin(region_measure(&section, study->image).mean,
                readings->spheres[readings->count - 1].background);
}

static void report_spheres(const struct iq_parts *parts, const struct iq_readings *readings,
                           struct findings *findings)
{
    struct figure_table *table = findings_add_list(findings, "spheres", "Spheres", sphere_figures);
    for (int i = 0; i < readings->count; i++) {
        const struct iq_reading *reading = &readings->spheres[i];
        const double true_ratio = reading->is_cold ? 0 : nema_iq_true_ratio(parts, i);
        const double contrast = (reading->mean / reading->background - 1) / (true_ratio - 1);
        figure_table_add_row(table,
                             (double[]){reading->circle.diameter_mm, 100 * contrast,
                                        100 * reading->background_deviation / reading->background,
                                        reading->is_cold, reading->mean, reading->background});
        findings_mark(findings, &reading->circle, false);
    }
    for (int i = 0; i < IQ_BACKGROUND_COUNT; i++)
        findings_mark(findings, &readings->background[i], true);

    chart_add_column(findings_add_chart(findings, "Contrast recovery", "Sphere diameter (mm)", "%"),
                     table, SPHERE_CONTRAST);
    chart_add_column(
        findings_add_chart(findings, "Background variability", "Circle diameter (mm)", "%"), table,
        SPHERE_VARIABILITY);
}

static void report_lung(const struct study *study, const struct iq_parts *parts,
                        const struct iq_readings *readings, struct findings *findings)
{
    const struct volume *image = study->image;
    const struct iq_reading *largest = &readings->spheres[readings->count - 1];
    const struct pose pose = study_body_pose(study);
    const double end_mm = largest->is_cold ? LUNG_END_2012_MM : LUNG_END_2018_MM;
    const struct region lung =
        study_region(&pose, parts->lung, LUNG_CIRCLE_MM, parts->lung->size_mm[2] - 2 * end_mm);
    const struct region section = nema_iq_section(study, parts);
    const double least_level = STRETCH_END_SHARE * readings->section_level;
    struct series *series = chart_add_series(
        findings_add_chart(findings, "Lung residual by slice", "z (mm)", "% of background"),
        "Residual", SERIES_LINE);

    const struct slice_range slices = region_slices(&lung, &image->grid);
    double sum_percent = 0;
    int count = 0;
    for (int slice = slices.first; slice <= slices.last; slice++) {
        if (region_slice_mean(&section, image, slice) < least_level)
            continue; /* beyond the scanner's field, or dead: its lung would read too well */
        const double percent = 100 * region_slice_mean(&lung, image, slice) / largest->background;
        series_add(series, grid_position_mm(&image->grid, 2, slice), percent);
        sum_percent += percent;
        count++;
    }
    findings_add_group(
        findings, NULL, "Lung and fill", lung_figures,
        (double[]){count > 0 ? sum_percent / count : NAN, count, nema_iq_true_ratio(parts, 0)});
    findings_mark(findings, &lung, false);
    if (count < slices.last - slices.first + 1 ||
        (count + 1) * image->grid.voxel_mm[2] < lung.length_mm)
        findings_add_note(findings, "The image shows only part of the lung insert; the residual is "
                                    "the mean over the slices present.");
}

static void report_profile(const struct study *study, const struct iq_parts *parts,
                           const struct iq_reading *largest, struct findings *findings)
{
    const struct pose pose = study_insert_pose(study);
    struct chart *chart = findings_add_chart(findings, "Profile through the spheres",
                                             "Angle around the ring (deg)", "Times background");
    const struct profile_levels levels = {largest->background,
                                          parts->background->material.activity_bq_ml};
    profile_chart_ring(study, &pose, parts->spheres.shapes[0], &levels, chart);
    if (largest->is_cold && nema_iq_largest(parts)->material.activity_bq_ml > 0) {
        chart->series_count = 1; /* the description's curve would show them hot */
        findings_add_note(findings, "The two largest spheres are cold, as in the 2012 edition.");
    }
}

static bool measure(const struct study *study, struct findings *findings, struct error *error)
{
    struct iq_parts parts;
    struct iq_readings readings;
    if (!nema_iq_parts(study, &parts, error) ||
        !place_background(study, &parts, readings.background, error) ||
        !read_spheres(study, &parts, &readings, error))
        return false;
    readings.section_level = section_level(study, &parts, &readings);
    if (!nema_iq_check(study, &parts, &readings, error))
        return false;

    const struct region section = nema_iq_section(study, &parts);
    const struct iq_reading *largest = &readings.spheres[readings.count - 1];
    report_spheres(&parts, &readings, findings);
    report_profile(study, &parts, largest, findings);
    report_lung(study, &parts, &readings, findings);
    findings_add_slice(findings, 2, section.center_mm[2]);
    findings_add_slice(findings, 1, section.center_mm[1]);
    return true;
}

const struct analysis nema_iq_analysis = {
    .title = "Image quality, following NEMA NU 2",
    .method = "Each sphere is read in a circle of its inner diameter, in the plane of its center, "
              "which is interpolated if it lies between slices. The background is read in twelve "
              "circles of each size, in the slice nearest that plane and in those nearest 10 and "
              "20 mm to either side; variability is the standard deviation of these 60 means over "
              "their mean. The lung residual is the mean of a 30 mm circle over that of all the "
              "largest background circles, leaving out 30 mm at each end of the insert, or 10 mm "
              "with cold spheres. Edge pixels count by area.",
    .locate = nema_iq_locate,
    .measure = measure,
};
