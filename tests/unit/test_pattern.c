/* The pull of lines without TOF on a pattern: a round shell with three knots, in a short ring. */
#include "core/registration/smoothing.h"
#include "core/tracking/pattern.h"
#include "tests/support/check.h"

enum { SIDE = 44, LINES = 120000 };
static const struct aperture RING = {300, 0, 80, 80};
static const struct pose REST = POSE_AT_REST;

static double distance_mm(const double at_mm[3], double x, double y, double z)
{
    return hypot(hypot(at_mm[0] - x, at_mm[1] - y), at_mm[2] - z);
}

static double head(const double at_mm[3])
{
    return fabs(distance_mm(at_mm, 0, 0, 0) - 60) < 5 || distance_mm(at_mm, 44, 0, 0) < 13 ||
           distance_mm(at_mm, -20, 40, 0) < 13 || distance_mm(at_mm, -30, -20, 25) < 13;
}

/* As attenuation leaves it in an uncorrected image. */
static double head_with_bright_poles(const double at_mm[3])
{
    return head(at_mm) * (1 + 3 * pow(at_mm[2] / 60, 2));
}

static double vessel(const double at_mm[3])
{
    return distance_mm(at_mm, 20, -45, 0) < 6;
}

static double nothing(const double at_mm[3])
{
    (void)at_mm;
    return 0;
}

static double everything(const double at_mm[3])
{
    return 1 - nothing(at_mm);
}

static struct volume volume_of(double (*value)(const double[3]), double factor)
{
    const struct grid grid =
        grid_centered((int[]){SIDE, SIDE, SIDE}, (double[]){4, 4, 4}, (double[3]){0});
    const struct volume volume = {grid, calloc(grid_voxel_count(&grid), sizeof(float))};
    for (size_t voxel = 0; voxel < grid_voxel_count(&grid); voxel++) {
        double at_mm[3];
        grid_voxel_position(&grid, voxel, at_mm);
        volume.values[voxel] = (float)(factor * value(at_mm));
    }
    return volume;
}

static bool meets_ring(const double at_mm[3], const double direction[3])
{
    const double a = 1 - direction[2] * direction[2];
    const double b = at_mm[0] * direction[0] + at_mm[1] * direction[1];
    const double root =
        sqrt(b * b + a * (pow(RING.radius_mm, 2) - pow(hypot(at_mm[0], at_mm[1]), 2)));
    return fabs(at_mm[2] + direction[2] * (root - b) / a) < RING.half_length_mm &&
           fabs(at_mm[2] - direction[2] * (root + b) / a) < RING.half_length_mm;
}

static struct event_sample record(const struct pose *pose, double vessel_share)
{
    struct event_sample sample = {0};
    assert_true(event_sample_reserve(&sample, NULL, LINES, &(struct error){0}));
    while (sample.count < LINES) {
        const bool is_blood = drand48() < vessel_share;
        double own_mm[3];
        do
            for (int axis = 0; axis < 3; axis++)
                own_mm[axis] =
                    is_blood ? (double[]){20, -45, 0}[axis] + uniform(-6, 6) : uniform(-65, 65);
        while ((is_blood ? vessel : head)(own_mm) == 0);
        double at_mm[3];
        pose_point_outward(pose, own_mm, at_mm);
        const double rise = uniform(-0.3, 0.3);
        const double angle = uniform(0, 2 * M_PI);
        const double flat = sqrt(1 - rise * rise);
        const double direction[3] = {flat * cos(angle), flat * sin(angle), rise};
        struct sampled_line *line = &sample.lines[sample.count];
        *line = (struct sampled_line){.weight = 1};
        for (int axis = 0; axis < 3; axis++) {
            line->center_mm[axis] = (float)at_mm[axis];
            line->direction[axis] = (float)direction[axis];
        }
        sample.count += meets_ring(at_mm, direction);
    }
    return sample;
}

/* From the true pose of a frame, against lines at rest. The volumes are freed. */
static double step_mm(struct volume image, struct volume changes, const struct aperture *aperture,
                      const struct event_sample samples[2], const struct pose *pose)
{
    const struct volume trust = volume_of(everything, 1);
    struct pattern pattern;
    struct error error = {0};
    assert_true(pattern_create(&pattern, NULL, &image.grid, PATTERN_FINE,
                               &(struct pivot){.radius_mm = 70}, aperture, &error));
    assert_true(pattern_learn(&pattern, (struct volume[]){image, image}, &trust, &changes, samples,
                              samples, &error));
    const struct pull pull = pattern_pull(&pattern, &samples[1], SIZE_MAX, pose);
    const double length_mm = pattern_step(&pattern, &pull, 100).length_mm;
    print_message("a step of %.2f mm\n", length_mm);
    pattern_free(&pattern);
    free(trust.values);
    free(changes.values);
    free(image.values);
    return length_mm;
}

static void a_flawed_image_does_not_bias_a_turn(void **state)
{
    (void)state;
    srand48(1);
    const struct pose turned = pose_from_angles((double[]){0, 12, 0}, (double[]){3, 0, -10});
    struct event_sample samples[2] = {record(&REST, 0), record(&turned, 0)};
    const struct aperture endless = {300, 0, 1e4f, 1e4f};
    assert_true(step_mm(volume_of(head_with_bright_poles, 1), volume_of(nothing, 1), &endless,
                        samples, &turned) > 6);
    assert_true(step_mm(volume_of(head_with_bright_poles, 1), volume_of(nothing, 1), &RING, samples,
                        &turned) < 2);
    event_sample_free(&samples[0]);
    event_sample_free(&samples[1]);
}

static void lines_through_a_vessel_that_fills_do_not_pull(void **state)
{
    (void)state;
    srand48(2);
    struct event_sample samples[2] = {record(&REST, 0), record(&REST, 0.25)};
    assert_true(step_mm(volume_of(head, 1), volume_of(nothing, 1), &RING, samples, &REST) > 2);
    struct volume changes = volume_of(vessel, 100);
    float *spare = calloc(grid_voxel_count(&changes.grid), sizeof *spare);
    smooth_volume(&changes, 1, spare);
    assert_true(step_mm(volume_of(head, 1), changes, &RING, samples, &REST) < 1);
    free(spare);
    event_sample_free(&samples[0]);
    event_sample_free(&samples[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flawed_image_does_not_bias_a_turn),
        cmocka_unit_test(lines_through_a_vessel_that_fills_do_not_pull),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
