/* The activity that the scatter simulation assumes beyond the scanner's view, and the sensitivity
 * of the coarse voxels that it is found on. */
#include "core/corrections/scatter/sample_grid.h"
#include "tests/support/check.h"

static struct volume filled(int slices, double center_z_mm, float value)
{
    struct volume volume = {.grid = grid_centered((int[3]){10, 10, slices}, (double[3]){10, 10, 10},
                                                  (double[3]){0, 0, center_z_mm})};
    volume.values = calloc(grid_voxel_count(&volume.grid), sizeof(float));
    for (size_t j = 0; j < grid_voxel_count(&volume.grid); j++)
        volume.values[j] = value;
    return volume;
}

static void activity_goes_on_as_far_as_the_matter(void **state)
{
    (void)state;
    const struct volume map = filled(30, 90, 0.0096f);
    const struct volume image = filled(20, 0, 2000);
    const struct volume sensitivity = filled(20, 0, 0.01f);
    struct scatterer scatterer;
    struct error error;
    assert_true(scatterer_create(&scatterer, &map, &(struct scanner){0}, &error));
    scatterer_set_activity(&scatterer, &image, 1);
    const struct axial_view view = axial_view_of(&sensitivity, &image.grid);
    scatterer_extend_activity(&scatterer, &view);

    const struct grid *coarse = &scatterer.coarse.grid;
    for (int z = 0; z < coarse->size[2]; z++) {
        const struct scatter_voxel voxel =
            scatterer.voxels[grid_index(coarse, coarse->size[0] / 2, coarse->size[1] / 2, z)];
        if (grid_position_mm(coarse, 2, z) > 0)
            assert_near(voxel.decays_per_mm3, 2 * voxel.mu_per_mm / 0.0096, 1e-4);
    }
    assert_true(grid_position_mm(coarse, 2, coarse->size[2] - 0.5) >= 240);
    scatterer_free(&scatterer);
    free(map.values);
    free(image.values);
    free(sensitivity.values);
}

static void an_empty_end_slice_shows_that_the_activity_ends(void **state)
{
    (void)state;
    const struct volume image = filled(20, 0, 1);
    const struct axial_view before = axial_view_of(&image, &image.grid);
    memset(image.values, 0, sizeof(float) * image.grid.size[0] * image.grid.size[1]);
    const struct axial_view view = axial_view_with(before, &image);
    assert_near(view.well_seen_mm[0], grid_position_mm(&image.grid, 2, -0.5), 1e-6);
    assert_near(view.well_seen_mm[1], grid_position_mm(&image.grid, 2, image.grid.size[2] - 1.5),
                1e-6);
    free(image.values);
}

/* The sensitivity rises evenly along z, and is three times as high in the air below x = -20 mm. */
static void coarse_voxels_have_the_sensitivity_of_their_tissue(void **state)
{
    (void)state;
    const struct volume map = filled(20, 0, 0.0096f);
    const struct volume fine = filled(20, 0, 0);
    for (size_t i = 0; i < grid_voxel_count(&fine.grid); i++) {
        double at_mm[3];
        grid_voxel_position(&fine.grid, i, at_mm);
        fine.values[i] = (float)(at_mm[2] + 100) * (at_mm[0] < -20 ? 3.0f : 1.0f);
        map.values[i] *= at_mm[0] < -20 ? 0.0f : 1.0f;
    }
    struct sample_grid coarse;
    struct axial_view view;
    struct error error;
    assert_true(sample_grid_create(&coarse, &fine.grid, 12.5, &map, &error));
    const struct volume found = sample_grid_sensitivity(&coarse, &fine, &view, &error);
    assert_near(grid_position_mm(&found.grid, 0, 2), -18.75, 1e-6);
    for (int z = 0; z < found.grid.size[2]; z++) {
        const double in_tissue = grid_position_mm(&found.grid, 2, z) + 100;
        assert_near(found.values[grid_index(&found.grid, 5, 4, z)] / in_tissue, 1, 0.01);
        /* Air fills two fifths of this voxel, so its plain mean is 1.8. */
        assert_near(found.values[grid_index(&found.grid, 2, 4, z)] / in_tissue, 1.28, 0.03);
    }
    free(map.values);
    free(fine.values);
    free(found.values);
    free(coarse.tissue.values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(activity_goes_on_as_far_as_the_matter),
        cmocka_unit_test(an_empty_end_slice_shows_that_the_activity_ends),
        cmocka_unit_test(coarse_voxels_have_the_sensitivity_of_their_tissue)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
