/* The filter of poses, on series with the noise of 1e5 true events in a frame. */
#include "core/tracking/pose_filter.h"
#include "tests/support/check.h"

enum { FRAMES = 300 };
static const double NOISE_MM[RIGID_UNKNOWNS] = {0.08, 0.08, 0.07, 0.25, 0.35, 0.3};
static const struct pivot pivot = {.radius_mm = 70};

/* The RMS error that is left, as a share of that before. */
static double share_left(double (*truth_mm)(int frame, int coordinate), struct pose poses[FRAMES])
{
    static struct measured_pose measured[FRAMES];
    srand48(1);
    for (int i = 0; i < FRAMES * RIGID_UNKNOWNS; i++) {
        const int frame = i / RIGID_UNKNOWNS;
        const int coordinate = i % RIGID_UNKNOWNS;
        const double normal = sqrt(-2 * log(1 - drand48())) * cos(uniform(0, 2 * M_PI));
        measured[frame].mm[coordinate] =
            truth_mm(frame, coordinate) + NOISE_MM[coordinate] * normal;
        measured[frame].weights[coordinate] = pow(NOISE_MM[coordinate], -2);
    }
    assert_true(pose_filter_apply(measured, FRAMES, &pivot, poses, &(struct error){0}));
    double before_mm2 = 0;
    double after_mm2 = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        double mm[RIGID_UNKNOWNS];
        pivot_coordinates(&pivot, &poses[frame], mm);
        for (int i = 0; i < RIGID_UNKNOWNS; i++) {
            before_mm2 += pow(measured[frame].mm[i] - truth_mm(frame, i), 2);
            after_mm2 += pow(mm[i] - truth_mm(frame, i), 2);
        }
    }
    print_message("%.2f of the noise is left\n", sqrt(after_mm2 / before_mm2));
    return sqrt(after_mm2 / before_mm2);
}

static double one_step_mm(int frame, int coordinate)
{
    return coordinate == 5 && frame >= 100;
}

static double steps_and_drift_mm(int frame, int coordinate)
{
    const int step = frame / 20;
    return 3.0 * (step * (coordinate + 1) % 7) + 0.01 * frame;
}

static double swaying_mm(int frame, int coordinate)
{
    return 2 * sin(frame * (0.3 + 0.08 * coordinate));
}

static void a_faint_turn_is_the_only_change(void **state)
{
    (void)state;
    static struct pose poses[FRAMES];
    assert_true(share_left(one_step_mm, poses) < 0.2);
    int changes = 0;
    for (int frame = 1; frame < FRAMES; frame++)
        changes += !pose_equals(&poses[frame - 1], &poses[frame]);
    assert_int_equal(changes, 1);
}

static void any_motion_loses_noise(void **state)
{
    (void)state;
    static struct pose poses[FRAMES];
    assert_true(share_left(steps_and_drift_mm, poses) < 0.4);
    assert_true(share_left(swaying_mm, poses) < 0.8);
}

static void a_step_is_as_certain_as_the_means_on_its_sides(void **state)
{
    (void)state;
    struct measured_pose measured[12];
    for (int frame = 0; frame < 12; frame++)
        measured[frame] = (struct measured_pose){{frame < 4 ? 0 : 10}, {4, 4, 4, 1, 1, 1}};
    double variances_mm2[12][RIGID_UNKNOWNS];
    assert_true(pose_pieces_find_variances(measured, 12, variances_mm2, &(struct error){0}));
    assert_near(variances_mm2[3][4], 0, 0);
    assert_near(variances_mm2[4][4], 1.0 / 4 + 1.0 / 8, 1e-12);
    assert_near(variances_mm2[11][0], 1.0 / 16 + 1.0 / 32, 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_faint_turn_is_the_only_change), cmocka_unit_test(any_motion_loses_noise),
        cmocka_unit_test(a_step_is_as_certain_as_the_means_on_its_sides)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
