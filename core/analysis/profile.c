#include "core/analysis/profile.h"

#include "core/geometry/resample.h"

enum { CHART_STEPS = 720 };

/* Where the samples first fall to `level`, walking away from the top; NAN if they never do. */
static double find_crossing(const double *samples, int count, int top, int step, double level)
{
    for (int i = top; i + step >= 0 && i + step < count; i += step)
        if (samples[i + step] <= level)
            return i + step * (samples[i] - level) / (samples[i] - samples[i + step]);
    return NAN;
}

bool profile_measure_peak(const double *samples, int count, struct peak *peak)
{
    int top = 0;
    for (int i = 1; i < count; i++)
        if (samples[i] > samples[top])
            top = i;
    if (top == 0 || top >= count - 1 || samples[top] <= 0)
        return false;

    const double slope = samples[top - 1] - samples[top + 1];
    const double curvature = samples[top - 1] - 2 * samples[top] + samples[top + 1];
    peak->height = samples[top] - slope * slope / (8 * curvature);
    peak->fwhm = find_crossing(samples, count, top, 1, peak->height / 2) -
                 find_crossing(samples, count, top, -1, peak->height / 2);
    const double low = find_crossing(samples, count, top, -1, peak->height / 10);
    const double high = find_crossing(samples, count, top, 1, peak->height / 10);
    peak->fwtm = high - low;
    if (!(peak->fwhm > 0 && peak->fwtm > 0))
        return false;

    double total = 0;
    double moment = 0;
    for (int i = (int)floor(low); i <= (int)ceil(high); i++) {
        total += MAX(samples[i], 0);
        moment += MAX(samples[i], 0) * i;
    }
    peak->centroid = moment / total;
    return true;
}

static void start_curves(struct chart *chart)
{
    chart_add_series(chart, "Image", SERIES_LINE);
    chart_add_series(chart, "Phantom", SERIES_TRUTH);
}

static void add_to_curves(const struct study *study, const struct pose *pose,
                          const double own_mm[3], const struct profile_levels *levels, double x,
                          struct chart *chart)
{
    double point_mm[3];
    pose_point_outward(pose, own_mm, point_mm);
    series_add(&chart->series[0], x, resample_at(study->image, point_mm) / levels->image);
    series_add(&chart->series[1], x,
               phantom_material_at(study->phantom, own_mm).activity_bq_ml / levels->phantom);
}

void profile_chart_ring(const struct study *study, const struct pose *pose,
                        const struct shape *shape, const struct profile_levels *levels,
                        struct chart *chart)
{
    const double *center_mm = shape->pose.shift_mm;
    const double radius_mm = hypot(center_mm[0], center_mm[1]);
    /* Starting a little before a shape keeps the curve's ends between two of them. */
    const double start_deg = atan2(center_mm[1], center_mm[0]) * 180 / M_PI + 30;
    start_curves(chart);
    for (int step = 0; step <= CHART_STEPS; step++) {
        const double turned_deg = 360.0 * step / CHART_STEPS;
        const double angle = (start_deg - turned_deg) * M_PI / 180;
        add_to_curves(study, pose,
                      (double[]){radius_mm * cos(angle), radius_mm * sin(angle), center_mm[2]},
                      levels, turned_deg, chart);
    }
}

void profile_chart_line(const struct study *study, const struct pose *pose,
                        const double middle_mm[3], const double half_mm[3],
                        const struct profile_levels *levels, struct chart *chart)
{
    start_curves(chart);
    for (int step = 0; step <= CHART_STEPS; step++) {
        const double along = 2.0 * step / CHART_STEPS - 1;
        double own_mm[3];
        for (int axis = 0; axis < 3; axis++)
            own_mm[axis] = middle_mm[axis] + along * half_mm[axis];
        add_to_curves(study, pose, own_mm, levels, along * sqrt(dot3(half_mm, half_mm)), chart);
    }
}
