/* What is done to the images that frames are registered to, on a noisy shell with closed forms. */
#include "core/tracking/edge_smoothing.h"
#include "core/tracking/steadiness.h"
#include "tests/support/check.h"

enum { SIDE = 48, VOXELS = SIDE * SIDE * SIDE };
static const struct grid grid = {{SIDE, SIDE, SIDE}, {3, 3, 3}, {-72, -72, -72}};
static const double SHELL_MM = 51, VESSEL_MM[3] = {0, 45, 0};
static float images[2][VOXELS], trust[VOXELS], changes[VOXELS];

static double distance_mm(size_t voxel, const double point_mm[3])
{
    double mm[3];
    grid_voxel_position(&grid, voxel, mm);
    return hypot(hypot(mm[0] - point_mm[0], mm[1] - point_mm[1]), mm[2] - point_mm[2]);
}

static double shell(size_t voxel)
{
    return exp(-pow((distance_mm(voxel, (double[3]){0}) - SHELL_MM) / 6, 2));
}

static void draw(float *image, double shell_value, double vessel_value)
{
    for (size_t voxel = 0; voxel < VOXELS; voxel++) {
        const double mean =
            1 + shell_value * shell(voxel) + (distance_mm(voxel, VESSEL_MM) < 5 ? vessel_value : 0);
        image[voxel] = (float)(mean + sqrt(mean) * uniform(-1, 1));
        trust[voxel] = 1;
    }
}

static void a_shell_loses_its_noise_and_keeps_its_height(void **state)
{
    (void)state;
    srand48(1);
    draw(images[0], 4, 0);
    draw(images[1], 4, 0);
    const struct volume halves[2] = {{grid, images[0]}, {grid, images[1]}};
    assert_true(edge_smoothing_apply(halves, trust, &(struct error){0}));
    double height = 0;
    double variance = 0;
    double count = 0;
    for (size_t voxel = 0; voxel < VOXELS; voxel++)
        if (shell(voxel) > 0.9) {
            height += images[0][voxel] - 1;
            variance += pow(images[0][voxel] - images[1][voxel], 2) / 2;
            count++;
        }
    print_message("height %.2f, variance %.3f\n", height / count, variance / count);
    assert_true(height / count > 0.8 * 4);
    assert_true(variance / count < 0.3 * 5 / 3);
}

static void only_a_vessel_loses_its_trust_as_the_contrast_changes(void **state)
{
    (void)state;
    srand48(1);
    draw(images[0], 1.5, 20);
    draw(images[1], 4, 0);
    assert_true(steadiness_weigh(&(struct volume){grid, trust}, changes, images[0], images[1],
                                 &(struct error){0}));
    double lost = 0;
    double count = 0;
    for (size_t voxel = 0; voxel < VOXELS; voxel++) {
        if (distance_mm(voxel, VESSEL_MM) < 8)
            assert_true(trust[voxel] < 0.1);
        if (distance_mm(voxel, VESSEL_MM) < 2)
            assert_true(changes[voxel] > 1);
        if (distance_mm(voxel, VESSEL_MM) > 30 && shell(voxel) > 0.5) {
            lost += 1 - trust[voxel];
            count++;
        }
    }
    assert_true(lost / count < 0.02);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shell_loses_its_noise_and_keeps_its_height),
        cmocka_unit_test(only_a_vessel_loses_its_trust_as_the_contrast_changes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
