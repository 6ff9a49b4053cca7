#include "core/registration/alignment.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { LEAST_ROWS = 20000, GLANCE_ROWS = 1 << 17, MEASURE_ROWS = 1 << 22, MOST_VOXELS = 400000 };
/* Shifts are sought up to this share of the size of the matter across the axis, within limits. */
static const double REACH_SHARE = 0.15, LEAST_REACH_MM = 20, MOST_REACH_MM = 40;

/* The matter with room to move, as far as the scanner sees it in any pose. */
static struct bounds find_region(const struct attenuation_maps *maps,
                                 const struct detector_cells *cells,
                                 const struct pose poses[SAMPLE_POSES], double *reach_mm)
{
    const struct bounds field = field_bounds(cells);
    struct bounds seen = bounds_empty();
    for (int i = 0; i < 8 * SAMPLE_POSES; i++) {
        double corner_mm[2][3];
        bounds_corner(&field, i % 8, corner_mm[0]);
        pose_point_inward(&poses[i / 8], corner_mm[0], corner_mm[1]);
        bounds_include_point(&seen, corner_mm[1]);
    }
    struct bounds matter = attenuation_matter_bounds(maps);
    if (!bounds_overlap(&matter, &seen))
        return bounds_empty();
    const double across_mm = fmax(bounds_size_mm(&matter, 0), bounds_size_mm(&matter, 1));
    *reach_mm = CLAMP(REACH_SHARE * across_mm, LEAST_REACH_MM, MOST_REACH_MM);
    for (int axis = 0; axis < 3; axis++) {
        matter.low_mm[axis] -= *reach_mm;
        matter.high_mm[axis] += *reach_mm;
    }
    return bounds_common(&matter, &seen);
}

static bool measure(struct alignment *alignment, const struct event_sample *sample,
                    const struct scanner *scanner, const struct attenuation_maps *maps,
                    bool may_turn, struct error *error)
{
    struct detector_cells cells;
    struct volume acceptance = {0};
    bool done = cells_create(&cells, scanner, error);
    double reach_mm = 0;
    const struct bounds region =
        done ? find_region(maps, &cells, sample->poses, &reach_mm) : bounds_empty();
    if (!bounds_are_empty(&region)) {
        const size_t rows = MAX(sample->count, LEAST_ROWS);
        const struct grid grid = walk_grid(&region, fmin((double)rows / 2.5, MOST_VOXELS));
        done = acceptance_create(&acceptance, &cells, &region, sample->poses, MIN(rows, 1 << 20),
                                 error) &&
               rough_image_create(&alignment->image, &grid, &acceptance, sample,
                                  (struct line_share){0, 1}, error) &&
               (sample->count < LEAST_ROWS || outline_fit_find(maps, &alignment->image, reach_mm,
                                                               may_turn, &alignment->fit, error));
    }
    free(acceptance.values);
    cells_free(&cells);
    return done;
}

bool alignment_measure(struct alignment *alignment, const struct sampled_scan *scan,
                       const struct attenuation_maps *maps, bool may_turn, struct error *error)
{
    *alignment = (struct alignment){.fit.pose = POSE_AT_REST};
    struct event_sample sample = {0};
    const bool done = event_sample_read(&sample, scan, NULL, MEASURE_ROWS, error) &&
                      measure(alignment, &sample, scan->scanner, maps, may_turn, error);
    event_sample_free(&sample);
    return done;
}

bool alignment_is_off(const struct outline_fit *fit)
{
    return fit->protrudes && fit->distance_mm > ALIGNMENT_NOTABLE_MM;
}

struct shift_text alignment_shift_text(const struct attenuation_maps *maps,
                                       const struct outline_fit *fit)
{
    double mm[3];
    for (int axis = 0; axis < 3; axis++) /* adding zero turns -0 into 0 */
        mm[axis] = round(10 * (maps->shift_mm[axis] + fit->pose.shift_mm[axis])) / 10 + 0.0;
    struct shift_text shift;
    snprintf(shift.text, sizeof shift.text, "[%.1f, %.1f, %.1f]", mm[0], mm[1], mm[2]);
    return shift;
}

static void *glance(void *argument)
{
    struct alignment_check *check = argument;
    omp_set_num_threads(1);
    struct alignment alignment = {.fit.pose = POSE_AT_REST};
    check->failed = !measure(&alignment, &check->sample, check->scan.scanner, check->maps, false,
                             &check->error);
    check->fit = alignment.fit;
    rough_image_free(&alignment.image);
    return NULL;
}

bool alignment_check_begin(struct alignment_check *check, const struct sampled_scan *scan,
                           const struct attenuation_maps *maps, struct error *error)
{
    *check = (struct alignment_check){.scan = *scan, .maps = maps};
    const struct share rows = sampled_scan_rows(scan);
    if (maps->count == 0 || rows.end - rows.first < LEAST_ROWS)
        return true;
    if (!event_sample_read(&check->sample, scan, NULL, GLANCE_ROWS, error))
        return false;
    check->is_running = pthread_create(&check->thread, NULL, glance, check) == 0;
    return check->is_running || FAIL(error, ERROR_NO_MEMORY, "cannot start a thread");
}

void alignment_check_free(struct alignment_check *check)
{
    if (check->is_running)
        pthread_join(check->thread, NULL);
    check->is_running = false;
    event_sample_free(&check->sample);
}

bool alignment_check_finish(struct alignment_check *check, const struct observer *observer,
                            struct error *error)
{
    alignment_check_free(check);
    if (check->failed) {
        *error = check->error;
        return false;
    }
    if (check->fit.distance_mm <= ALIGNMENT_NOTABLE_MM)
        return true;
    struct alignment alignment;
    const bool done = alignment_measure(&alignment, &check->scan, check->maps, false, error);
    rough_image_free(&alignment.image);
    if (done && alignment_is_off(&alignment.fit))
        observer_remark(observer, REMARK_WARNING,
                        "the attenuation map is misaligned: it lies %.1f mm from the activity; "
                        "corrections.attenuation_shift_mm = %s would move it there, and petrel "
                        "align draws both",
                        alignment.fit.distance_mm,
                        alignment_shift_text(check->maps, &alignment.fit).text);
    return done;
}
