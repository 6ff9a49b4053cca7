#include "core/tracking/reference.h"

#include "core/base/memory.h"
#include "core/registration/line_walk.h"
#include "core/registration/rough_image.h"
#include "core/tracking/edge_smoothing.h"
#include "core/tracking/steadiness.h"

#include <stdlib.h>

enum { SURVEY_VOXELS = 30000, SURVEY_PAIRS = 1 << 17 };
enum { LEAST_VOXELS = 40000, MOST_VOXELS = 300000, ROWS_PER_VOXEL = 6, MOST_PAIRS = 1 << 20 };
static const double HAZE_SHARE = 0.8, HOTTEST_SHARE = 2;      /* of the usual activity */
static const double STRAY_SHARE = 0.01;                       /* of the body, beyond each face */
static const double MARGIN_SHARE = 0.12, TRAVEL_SHARE = 0.25; /* of the longest side */
static const double RADIUS_PER_RMS = 1.2;
/* Trust rises between these shares of the best sensitivity, and over so many voxels at a face. */
static const double TRUSTED_SENSITIVITY[2] = {0.08, 0.3}, FACE_VOXELS = 3;

static struct bounds widened(struct bounds bounds, double share)
{
    const double margin_mm = share * bounds_size_mm(&bounds, bounds_longest_axis(&bounds));
    for (int axis = 0; axis < 3; axis++) {
        bounds.low_mm[axis] -= margin_mm;
        bounds.high_mm[axis] += margin_mm;
    }
    return bounds;
}

/* The body's extent along an axis, from a profile of the activity that stands above the haze within
 * the extent so far. Across the scanner, only what it sees best counts, since the rest is streaky.
 * Returns the variance about the pivot's center. */
static double find_extent(const struct rough_image *survey, int axis, struct bounds *body,
                          struct pivot *pivot)
{
    const struct grid *grid = &survey->volume.grid;
    const double level = rough_image_level(survey);
    const size_t stride = grid_index(grid, axis == 0, axis == 1, axis == 2);
    double profile[WALK_MOST_STEPS] = {0};
    double sum = 1e-30;
    for (size_t voxel = 0; voxel < grid_voxel_count(grid); voxel++) {
        double at_mm[3];
        grid_voxel_position(grid, voxel, at_mm);
        struct bounds point = bounds_empty();
        bounds_include_point(&point, at_mm);
        const double above = survey->volume.values[voxel] - HAZE_SHARE * level;
        if (above > 0 && bounds_overlap(body, &point)) {
            const double value = fmin(above, HOTTEST_SHARE * level) *
                                 pow(survey->sensitivity[voxel], axis < 2 ? 3 : 1);
            profile[voxel / stride % grid->size[axis]] += value;
            sum += value;
        }
    }
    double before = 0;
    double square_mm2 = 0;
    for (int i = 0; i < grid->size[axis]; i++) {
        const double share = profile[i] / sum;
        const double at_mm = grid_position_mm(grid, axis, i);
        if (before < STRAY_SHARE)
            body->low_mm[axis] = at_mm - 0.5 * grid->voxel_mm[axis];
        if (before < 1 - STRAY_SHARE)
            body->high_mm[axis] = at_mm + 0.5 * grid->voxel_mm[axis];
        before += share;
        pivot->center_mm[axis] += share * at_mm;
        square_mm2 += share * at_mm * at_mm;
    }
    return square_mm2 - pow(pivot->center_mm[axis], 2);
}

static bool find_body(const struct detector_cells *cells, const struct grid *image,
                      const struct event_sample *seed, struct bounds *body, struct pivot *pivot,
                      struct error *error)
{
    const struct bounds field = field_bounds(cells);
    struct bounds limits;
    for (int axis = 0; axis < 3; axis++) {
        limits.low_mm[axis] = grid_position_mm(image, axis, -0.5);
        limits.high_mm[axis] = grid_position_mm(image, axis, image->size[axis] - 0.5);
    }
    if (!bounds_overlap(&field, &limits))
        return FAIL(error, ERROR_BAD_SETTINGS,
                    "the image lies outside the scanner; check image.center_mm");
    const struct bounds room = widened(limits, MARGIN_SHARE);
    const struct bounds region = bounds_common(&field, &room);
    const struct grid grid = walk_grid(&region, SURVEY_VOXELS);
    struct volume acceptance = {0};
    struct rough_image survey = {0};
    const bool done =
        acceptance_create(&acceptance, cells, &region, seed->poses, SURVEY_PAIRS, error) &&
        rough_image_create(&survey, &grid, &acceptance, seed, (struct line_share){0, 1}, error);
    if (done) {
        *body = region;
        double variance_mm2 = pow(grid.voxel_mm[0], 2);
        for (int axis = 0; axis < 3; axis++)
            variance_mm2 += find_extent(&survey, axis, body, pivot);
        pivot->radius_mm = RADIUS_PER_RMS * sqrt(variance_mm2);
        *body = widened(*body, MARGIN_SHARE);
    }
    rough_image_free(&survey);
    free(acceptance.values);
    return done;
}

static bool create_volume(struct volume *volume, const struct grid *grid, struct error *error)
{
    *volume = (struct volume){*grid, memory_allocate(grid_voxel_count(grid), sizeof(float), error)};
    return volume->values;
}

static bool create_volumes(struct reference *reference, struct device *device,
                           const struct grid *grid, const struct aperture *aperture,
                           struct error *error)
{
    if (!create_volume(&reference->trust, grid, error) ||
        !create_volume(&reference->changes, grid, error))
        return false;
    for (int half = 0; half < 2; half++)
        if (!create_volume(&reference->halves[half], grid, error) ||
            !create_volume(&reference->kept[half], grid, error) ||
            !create_volume(&reference->smoothed[half], grid, error) ||
            !create_volume(&reference->ends[half], grid, error))
            return false;
    for (int scale = 0; scale < REFERENCE_SCALES; scale++)
        if (!pattern_create(&reference->patterns[scale], device, grid, 1 << scale,
                            &reference->pivot, aperture, error))
            return false;
    return true;
}

bool reference_create(struct reference *reference, const struct sampled_scan *scan,
                      const struct aperture *aperture, const struct grid *image,
                      const struct event_sample *seed, struct error *error)
{
    *reference = (struct reference){0};
    struct detector_cells cells;
    struct bounds body;
    bool done = cells_create(&cells, scan->scanner, error) &&
                find_body(&cells, image, seed, &body, &reference->pivot, error);
    if (done) {
        const struct share rows = sampled_scan_rows(scan);
        const size_t voxels =
            CLAMP((rows.end - rows.first) / ROWS_PER_VOXEL, LEAST_VOXELS, MOST_VOXELS);
        const struct grid grid = walk_grid(&body, (double)voxels);
        const struct bounds reach = widened(body, TRAVEL_SHARE);
        done = acceptance_create(&reference->acceptance, &cells, &reach, seed->poses,
                                 MIN(4 * voxels, MOST_PAIRS), error) &&
               create_volumes(reference, seed->device, &grid, aperture, error);
    }
    cells_free(&cells);
    return done;
}

void reference_free(struct reference *reference)
{
    free(reference->acceptance.values);
    free(reference->trust.values);
    free(reference->changes.values);
    for (int half = 0; half < 2; half++) {
        free(reference->halves[half].values);
        free(reference->kept[half].values);
        free(reference->smoothed[half].values);
        free(reference->ends[half].values);
    }
    for (int scale = 0; scale < REFERENCE_SCALES; scale++)
        pattern_free(&reference->patterns[scale]);
}

/* Where the scanner's view or the grid ends, the image has edges that are not the object's. */
static void find_trust(const struct volume *trust, const float *sensitivity)
{
    const struct grid *grid = &trust->grid;
    const double *rise = TRUSTED_SENSITIVITY;
#pragma omp parallel for
    for (size_t voxel = 0; voxel < grid_voxel_count(grid); voxel++) {
        double value = CLAMP((sensitivity[voxel] - rise[0]) / (rise[1] - rise[0]), 0, 1);
        size_t rest = voxel;
        for (int axis = 0; axis < 3; rest /= grid->size[axis++]) {
            const int at = (int)(rest % grid->size[axis]);
            value *= fmin(MIN(at, grid->size[axis] - 1 - at) / FACE_VOXELS, 1);
        }
        trust->values[voxel] = (float)value;
    }
}

/* Kalman's gain for the new images. The halves differ by their noise alone, and what their changes
 * have in common is the tracer's. */
static double find_gain(const struct reference *reference)
{
    double change = 0;
    double kept_noise = 0;
    double new_noise = 1e-60;
    for (size_t voxel = 0; voxel < grid_voxel_count(&reference->trust.grid); voxel++) {
        const double trust = reference->trust.values[voxel];
        const double now[2] = {trust * reference->halves[0].values[voxel],
                               trust * reference->halves[1].values[voxel]};
        const double kept[2] = {trust * reference->kept[0].values[voxel],
                                trust * reference->kept[1].values[voxel]};
        change += (now[0] - kept[0]) * (now[1] - kept[1]);
        kept_noise += 0.5 * pow(kept[0] - kept[1], 2);
        new_noise += 0.5 * pow(now[0] - now[1], 2);
    }
    const double kept_error = fmax(change, 0) + kept_noise;
    return kept_error / (kept_error + new_noise);
}

/* Also renews the trust. */
static bool make_image(struct reference *reference, const struct volume *volume,
                       const struct event_sample *sample, struct line_share share,
                       struct error *error)
{
    struct rough_image image;
    const bool created =
        rough_image_create(&image, &volume->grid, &reference->acceptance, sample, share, error);
    if (created) {
        memcpy(volume->values, image.volume.values,
               grid_voxel_count(&volume->grid) * sizeof(float));
        find_trust(&reference->trust, image.sensitivity);
    }
    rough_image_free(&image);
    return created;
}

bool reference_see_end(struct reference *reference, enum scan_end end,
                       const struct event_sample *sample, struct error *error)
{
    reference->has_ends = end == END_EARLY;
    return make_image(reference, &reference->ends[end], sample, (struct line_share){0, 1}, error);
}

bool reference_renew(struct reference *reference, const struct event_sample *sample,
                     const struct event_sample *anchor, struct error *error)
{
    const size_t voxels = grid_voxel_count(&reference->trust.grid);
    for (size_t half = 0; half < 2; half++)
        if (!make_image(reference, &reference->halves[half], sample, (struct line_share){half, 2},
                        error))
            return false;
    if (reference->has_ends && !steadiness_weigh(&reference->trust, reference->changes.values,
                                                 reference->ends[END_EARLY].values,
                                                 reference->ends[END_LATE].values, error))
        return false;
    reference->gain = reference->has_kept ? find_gain(reference) : 1;
    const float kept_share = (float)(1 - reference->gain);
    for (int half = 0; half < 2; half++) {
        float *values = reference->halves[half].values;
        for (size_t voxel = 0; voxel < voxels; voxel++)
            values[voxel] += kept_share * (reference->kept[half].values[voxel] - values[voxel]);
        memcpy(reference->smoothed[half].values, values, voxels * sizeof *values);
    }
    if (!edge_smoothing_apply(reference->smoothed, reference->trust.values, error))
        return false;
    for (int scale = 0; scale < REFERENCE_SCALES; scale++)
        if (!pattern_learn(&reference->patterns[scale], reference->smoothed, &reference->trust,
                           &reference->changes, sample, anchor, error))
            return false;
    return true;
}

void reference_keep(struct reference *reference)
{
    for (int half = 0; half < 2; half++)
        memcpy(reference->kept[half].values, reference->halves[half].values,
               grid_voxel_count(&reference->trust.grid) * sizeof(float));
    reference->has_kept = true;
}
