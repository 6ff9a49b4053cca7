/* Line integrals of the attenuation map, and the simulation of scatter. */
#include "core/corrections/additive.h"
#include "core/corrections/scatter/angles.h"
#include "core/corrections/scatter/table_maker.h"
#include "core/device/mirrored_scanner.h"
#include "core/geometry/locator.h"
#include "tests/support/rig.h"

/* With all else 1, a line's additive term is the inverse of its transmission. */
static void find_terms(const struct backend *backend, struct lor *lines, struct ray *rays,
                       size_t count)
{
    const struct crystal unit = {.area_mm2 = 1, .efficiency = 1};
    const struct scanner scanner = {.efficiency = 1, .locator = &(struct locator){0}};
    const struct detector_cells cells = {.scanner = &scanner, .list = &unit, .count = 1};
    const struct pair_model ideal = {0};
    const struct scatter_table none = {0};
    struct mirror mirror = {.device = backend->device};
    const struct additive_pass pass = {
        .job = {.lookup = {.cells = mirror_cells(&mirror, &cells),
                           .pairs = mirror_array(&mirror, &ideal, sizeof ideal),
                           .scatter = mirror_array(&mirror, &none, sizeof none),
                           .duration_s = 1,
                           .window_mm = 1},
                .attenuation = backend->attenuation,
                .factor = 1}};
    const struct screened_rows rows = {.device = backend->device,
                                       .count = count,
                                       .rays = mirror_array(&mirror, rays, count * sizeof *rays),
                                       .lines =
                                           mirror_array(&mirror, lines, count * sizeof *lines)};
    struct error error;
    assert_true(mirror_check(&mirror, &error));
    additive_pass_apply(&pass, &rows);
    assert_true(rows.rays == rays ||
                device_read(rows.device, rays, rows.rays, count * sizeof *rays, &error));
    mirror_free(&mirror);
}

/* A GPU's layout, on the host. */
static void assert_pairs_change_nothing(const struct line_integrator *plain,
                                        const struct line *lines, int count)
{
    struct line_integrator paired = *plain;
    paired.is_paired = true;
    for (int axis = 0; axis < 3; axis++) {
        const struct plane_layout *layout = &plain->layouts[axis];
        const size_t values = plain->projector.size[axis] * layout->plane_length;
        const struct row_pairing job = {plain->planes[axis], values, layout->row_length,
                                        calloc(values, sizeof *job.pairs)};
        for (size_t i = 0; i < values; i++)
            pair_with_next_row(&job, i);
        paired.planes[axis] = (float *)job.pairs;
    }
    for (const struct line *line = lines; line < lines + count; line++)
        assert_near(line_integral_between(&paired, line->end1, line->end2),
                    line_integral_between(plain, line->end1, line->end2), 0);
    line_integrator_free(&paired);
}

static void integrals_match_the_reference(void **state)
{
    (void)state;
    enum { LINES = 2000 };
    srand48(1);
    const struct reference_model map = {.grid = {{37, 21, 11}, {2, 2.5, 3}, {-30, -20, -10}}};
    float *mu = calloc(grid_voxel_count(&map.grid), sizeof *mu);
    for (size_t j = 0; j < grid_voxel_count(&map.grid); j++)
        mu[j] = (float)uniform(0, 0.02);
    struct line_integrator integrator;
    struct error error;
    assert_true(line_integrator_create(&integrator, &(struct volume){map.grid, mu}, &error));

    /* The image's grid, TOF and tube have no bearing on the map. */
    struct rig rig = {.attenuation = &integrator};
    rig_open(&rig, &(struct reference_model){{{8, 8, 8}, {4, 4, 4}, {0, 0, 0}}, 300, 6, 0});
    static struct line lines[LINES];
    static struct lor lors[LINES];
    static struct ray rays[LINES];
    for (int i = 0; i < LINES; i++) {
        for (int axis = 0; axis < 3; axis++) {
            lines[i].end1[axis] = (float)uniform(-60, 60);
            lines[i].end2[axis] = (float)uniform(-60, 60);
        }
        lors[i] = (struct lor){.geometry = 1, .randoms_per_s = 1};
        memcpy(lors[i].end_mm[0], lines[i].end1, sizeof lines[i].end1);
        memcpy(lors[i].end_mm[1], lines[i].end2, sizeof lines[i].end2);
        rays[i].planes = 1;
    }
    find_terms(rig.backend, lors, rays, LINES);
    int misses = 0;
    for (int i = 0; i < LINES; i++) {
        assert_near(log((double)rays[i].value), reference_forward(&map, &lines[i], mu), 2e-5);
        misses += rays[i].value == 1;
    }
    assert_in_range(misses, LINES / 10, 9 * LINES / 10);
    assert_pairs_change_nothing(&integrator, lines, LINES);
    rig_close(&rig);
    line_integrator_free(&integrator);
    free(mu);
}

/* A cube of water around the origin, where photons scatter, with activity from 20 to 30 mm along x.
 * Node 0 is on the x axis, and the others are where a photon from its side goes if it is bent. */
enum { SIDE = 50, NODES = 4 };
static const double MU_PER_MM = 0.0096;
static const double NODE_DISTANCES_MM[NODES] = {400, 300, 340, 400};
static const double BENDS_DEG[NODES] = {180, 15, 30, 120};

static void simulate_cube(const struct scatter_angle *angles,
                          float spectra[NODES][NODES][SPECTRUM_BINS])
{
    const struct grid grid =
        grid_centered((int[3]){SIDE, SIDE, SIDE}, (double[3]){2, 2, 2}, (double[3]){0});
    static struct scatter_voxel voxels[SIDE * SIDE * SIDE];
    for (size_t j = 0; j < COUNT_OF(voxels); j++) {
        const double x_mm = grid_position_mm(&grid, 0, (int)(j % SIDE));
        voxels[j] = (struct scatter_voxel){(float)MU_PER_MM, x_mm > 20 && x_mm < 30 ? 7 : 0};
    }
    struct crystal nodes[NODES];
    for (int i = 0; i < NODES; i++) {
        const float toward[2] = {(float)-cos(BENDS_DEG[i] * M_PI / 180),
                                 (float)sin(BENDS_DEG[i] * M_PI / 180)};
        const float distance_mm = (float)NODE_DISTANCES_MM[i];
        nodes[i] = (struct crystal){
            .position_mm = {distance_mm * toward[0], distance_mm * toward[1]}, .normal = {1}};
    }
    struct rig rig = {0};
    struct error error;
    rig_open(&rig, &(struct reference_model){.grid = {{4, 4, 4}, {4, 4, 4}, {0, 0, 0}}});
    struct device *device = rig.backend->device;
    struct scatterer scatterer = {.coarse.grid = grid,
                                  .points = (struct scatter_point[]){{{0}, 2}, {{0}, 3}},
                                  .point_count = 2};
    memcpy(scatterer.angles, angles, sizeof scatterer.angles);
    const struct detector_cells cells = {.list = nodes, .count = NODES, .area_mm2 = 1e4};
    const struct nodes all = {NODES, (int[NODES]){0, 1, 2, 3},
                              (struct blend[NODES]){{.weights = {1}}}};
    struct table_maker maker;
    expect(table_maker_create(&maker, device, &scatterer, &cells, &all, &error), &error);
    table_maker_set_voxels(&maker, voxels);
    table_maker_find_spectra(&maker, &(struct pose)POSE_AT_REST, 10,
                             &(struct scatter_origin){.points = POINTS_ALL});
    expect(
        device->ops->read(device, spectra, maker.problem.spectra, NODES * sizeof *spectra, &error),
        &error);
    table_maker_free(&maker);
    rig_close(&rig);
}

/* Klein and Nishina at 511 keV, per steradian and collision. */
static double klein_nishina(double cosine)
{
    const double kept = 1 / (2 - cosine);
    const double total = 4 * M_PI * (20.0 / 9 - 1.5 * log(3));
    return kept * kept * (kept + 1 / kept - 1 + cosine * cosine) / total;
}

static void single_scatter_has_its_closed_form_and_its_time_of_flight(void **state)
{
    (void)state;
    struct scatter_angle angles[SCATTER_ANGLES];
    angles_tabulate(angles, &(struct scanner){.energy_window_kev = {425, 650}});
    for (int i = 0; i < SCATTER_ANGLES; i++)
        angles[i].twice = 0;
    float spectra[NODES][NODES][SPECTRUM_BINS];
    simulate_cube(angles, spectra);

    /* The total cross section at 494 and 451 keV, over that at 511; 204 keV is not accepted. */
    const double mu_ratios[NODES] = {0, 1.014, 1.053, INFINITY};
    for (int a = 1; a < NODES; a++) {
        const double cosine = cos(BENDS_DEG[a] * M_PI / 180);
        const double depth = MU_PER_MM * 50 * (1 + mu_ratios[a] / fabs(cosine));
        const double expected = 5 * fabs(cosine) / pow(NODE_DISTANCES_MM[a] * 400, 2) *
                                klein_nishina(cosine) / (2 * M_PI) * exp(-depth) * 7 * 10;
        /* From the decay at x = 25, the paths are 25 mm more than a's leg, and 375 mm. */
        const double toward_b_mm = (NODE_DISTANCES_MM[a] + 25 - 375) / 2;
        const float *spectrum = spectra[a][0];
        double total = 0;
        double moment_mm = 0;
        for (int j = 0; j < SPECTRUM_BINS; j++) {
            total += spectrum[j];
            moment_mm += spectrum[j] * (j - LEG_BINS + 0.5) * 10;
            /* The other way round: no decay lies on the leg of node 1 or 2, and node 3's photon is
             * not accepted. */
            assert_near(spectra[0][a][j], 0, 0);
        }
        assert_near(total, expected, 0.015 * expected);
        assert_near(moment_mm, toward_b_mm * total, 0.01 * total);
    }
}

static void double_scatter_grows_with_both_legs_depth(void **state)
{
    (void)state;
    struct scatter_angle angles[SCATTER_ANGLES];
    float spectra[2][NODES][NODES][SPECTRUM_BINS];
    for (int twice = 0; twice < 2; twice++) {
        for (int i = 0; i < SCATTER_ANGLES; i++)
            angles[i] = (struct scatter_angle){.once = !twice, .twice = twice, .mu_ratio = 1};
        simulate_cube(angles, spectra[twice]);
    }
    const double depth = MU_PER_MM * 50 * (1 + 1 / cos(BENDS_DEG[1] * M_PI / 180));
    const int bin = LEG_BINS - 3;
    assert_near(spectra[1][1][0][bin] / spectra[0][1][0][bin], depth, 0.01);
}

/* With every energy accepted, a first collision happens with chance 1 in some direction, and a
 * second one with the cross section of the lowered energy. */
static void the_angles_chances_add_up(void **state)
{
    (void)state;
    struct scatter_angle angles[SCATTER_ANGLES];
    angles_tabulate(angles, &(struct scanner){.energy_window_kev = {1, 1000}});
    double once = 0;
    double twice = 0;
    double mean_ratio = 0;
    for (int i = 0; i < SCATTER_ANGLES; i++) {
        const double steradians = 4 * M_PI / SCATTER_ANGLES;
        once += 2 * M_PI * angles[i].once * steradians;
        twice += 2 * M_PI * angles[i].twice * steradians;
        mean_ratio += 2 * M_PI * angles[i].once * steradians * angles[i].mu_ratio;
    }
    assert_near(once, 1, 1e-3);
    assert_near(twice, (2 * mean_ratio + 1) / 3 / 2, 2e-3);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integrals_match_the_reference),
        cmocka_unit_test(single_scatter_has_its_closed_form_and_its_time_of_flight),
        cmocka_unit_test(double_scatter_grows_with_both_legs_depth),
        cmocka_unit_test(the_angles_chances_add_up),
    };
    return rig_choose_device(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
