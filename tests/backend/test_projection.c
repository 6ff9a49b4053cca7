/* Forward and back projection against closed forms and the plain reference. */
#include "core/simd/instruction_set.h"
#include "tests/support/lines.h"

#include <omp.h>
#include <string.h>

static void chords_have_their_length(void **state)
{
    (void)state;
    struct rig rig = {0};
    rig_open(&rig, &(struct reference_model){.grid = cube(50, 2)});
    fill(&rig, 1, 1);
    assert_near(rig_forward(&rig, (struct line){{-400, 3, 7}, .end2 = {400, 3, 7}}), 100, 2e-4);
    assert_near(rig_forward(&rig, (struct line){{3, 400, 7}, .end2 = {3, -400, 7}}), 100, 2e-4);
    assert_near(rig_forward(&rig, (struct line){{3, 7, -400}, .end2 = {3, 7, 400}}), 100, 2e-4);
    assert_near(rig_forward(&rig, (struct line){{-400, -400, -400}, .end2 = {400, 400, 400}}),
                100 * sqrt(3), 2e-3);
    assert_near(rig_forward(&rig, (struct line){{-400, -120, 0}, .end2 = {400, 120, 0}}),
                100 * sqrt(1.09), 2e-4);

    /* Along a face half the weight is outside, and along an edge three quarters. */
    assert_near(rig_forward(&rig, (struct line){{-400, 50, 0}, .end2 = {400, 50, 0}}), 50, 2e-4);
    assert_near(rig_forward(&rig, (struct line){{-400, -50, 50}, .end2 = {400, -50, 50}}), 25,
                2e-4);
    assert_near(rig_forward(&rig, (struct line){{-400, 51, 0}, .end2 = {400, 51, 0}}), 0, 0);
    assert_near(rig_forward(&rig, (struct line){{-400, 90, 0}, .end2 = {400, 70, 0}}), 0, 0);
    /* Nothing beyond the detectors is projected. */
    assert_near(rig_forward(&rig, (struct line){{-20, 3, 7}, .end2 = {400, 3, 7}}), 70, 2e-4);
    rig_close(&rig);
}

static void negative_voxels_leave_a_tenth_of_the_additive_term(void **state)
{
    (void)state;
    struct rig rig = {0};
    rig_open(&rig, &(struct reference_model){.grid = cube(50, 2)});
    fill(&rig, -1, -1);
    const float additives[] = {400, 105, 50};
    const double denominators[] = {300, 10.5, 5};
    for (size_t i = 0; i < COUNT_OF(additives); i++) {
        const struct line line = {{-400, 3, 7}, .end2 = {400, 3, 7}, .additive = additives[i]};
        rig_project(&rig, (struct rig_pass){&line, 1, .denominator = 10});
        assert_near(tally_typical_denominator(&rig.tally), denominators[i], 1e-3);
    }
    rig_close(&rig);
}

static void a_tube_integrates_as_joseph_does(void **state)
{
    (void)state;
    struct rig rig = {0};
    rig_open(&rig, &(struct reference_model){cube(50, 2), .tube_fwhm_mm = 5});
    fill(&rig, 1, 1);
    assert_near(rig_forward(&rig, (struct line){{-400, -120, 30}, .end2 = {400, 120, -30}}),
                100 * sqrt(800 * 800 + 240 * 240 + 60 * 60) / 800, 0.1);
    rig_close(&rig);
}

static void the_cut_tof_kernel_keeps_its_area(void **state)
{
    (void)state;
    const struct grid grid =
        grid_centered((int[3]){400, 3, 3}, (double[3]){1, 1, 1}, (double[3]){0});
    for (int sigma_mm = 10; sigma_mm <= 50; sigma_mm += 40) {
        struct rig rig = {0};
        rig_open(&rig, &(struct reference_model){grid, .tof_fwhm_ps = sigma_mm * FWHM_PER_SIGMA /
                                                                      TOF_MM_PER_PS});
        fill(&rig, 1, 1);
        assert_near(rig_forward(&rig, (struct line){{-400, 0, 0}, {400, 0, 0}, .tof_ps = 37}), 1,
                    1e-3);
        rig_close(&rig);
    }
}

struct moments {
    double center_mm[3];
    double sigma_x_mm;
};

static struct moments back_projection_moments(struct rig *rig, const struct grid *grid,
                                              struct line line)
{
    line.additive = 1;
    rig_project(rig, (struct rig_pass){&line, 1, .denominator = 1});
    double total = 0;
    double x2 = 0;
    struct moments moments = {0};
    for (size_t j = 0; j < rig->voxels; j++) {
        const size_t index[3] = {j % grid->size[0], j / grid->size[0] % grid->size[1],
                                 j / grid->size[0] / grid->size[1]};
        total += rig->result[j];
        x2 += rig->result[j] * pow(grid_position_mm(grid, 0, (double)index[0]), 2);
        for (int axis = 0; axis < 3; axis++)
            moments.center_mm[axis] +=
                rig->result[j] * grid_position_mm(grid, axis, (double)index[axis]);
    }
    for (int axis = 0; axis < 3; axis++)
        moments.center_mm[axis] /= total;
    moments.sigma_x_mm = sqrt(x2 / total - pow(moments.center_mm[0], 2));
    return moments;
}

static void positive_tof_moves_toward_end_two(void **state)
{
    (void)state;
    const struct grid grid =
        grid_centered((int[3]){301, 3, 81}, (double[3]){1, 1, 1}, (double[3]){0});
    struct rig rig = {0};
    rig_open(&rig, &(struct reference_model){grid, .tof_fwhm_ps = 400});

    const struct moments straight = back_projection_moments(
        &rig, &grid, (struct line){{-400, 0, 0}, {400, 0, 0}, .tof_ps = 400});
    assert_near(straight.center_mm[0], 59.96, 0.1);
    assert_near(straight.sigma_x_mm, 25.46 * 0.98658, 0.03); /* the factor of a cut at 3 sigma */
    const struct moments swapped = back_projection_moments(
        &rig, &grid, (struct line){{400, 0, 0}, {-400, 0, 0}, .tof_ps = -400});
    assert_memory_equal(&straight, &swapped, sizeof straight);

    struct line oblique = {{-400, 0, -100}, .end2 = {400, 0, 100}};
    const struct moments middle = back_projection_moments(&rig, &grid, oblique);
    oblique.tof_ps = 400;
    const struct moments moved = back_projection_moments(&rig, &grid, oblique);
    const double expected_mm[3] = {58.17, 0, 14.54};
    for (int axis = 0; axis < 3; axis++) {
        assert_near(middle.center_mm[axis], 0, 1e-3);
        assert_near(moved.center_mm[axis], expected_mm[axis], 0.02);
    }
    rig_close(&rig);
}

/* The relative L2 error of a pass over `image`; also checks its log-likelihood. */
static double pass_error(struct rig *rig, const struct reference_model *model,
                         const struct line *lines, const float *counts, size_t count)
{
    double *expected = calloc(rig->voxels, sizeof *expected);
    double log_sum = 0;
    for (size_t i = 0; i < count; i++) {
        const double forward = reference_forward(model, &lines[i], rig->image);
        const double events = counts ? counts[i] : 1;
        reference_back(model, &lines[i], events / (forward + lines[i].additive), expected);
        log_sum += events * log2(1 + forward / lines[i].additive);
    }
    rig_project(
        rig, (struct rig_pass){lines, count, .denominator = 3 * lines->additive, .counts = counts});
    const double found_sum =
        (double)rig->tally.log2_denominators / LOG2_QUANTA -
        (double)rig->tally.explained_events / LOG2_QUANTA * log2f(lines->additive);
    assert_near(found_sum, log_sum, 2e-6 * (double)count);

    const double error = relative_error(rig->result, expected, rig->voxels);
    free(expected);
    return error;
}

static void a_pass_matches_the_reference(void **state)
{
    (void)state;
    const struct grid awkward = awkward_grid();
    const struct grid flat =
        grid_centered((int[3]){40, 44, 70}, (double[3]){2.7, 2.7, 1}, (double[3]){0});
    /* Many lines take a GPU's path through shared memory; few have ratios too heavy for it. */
    const struct {
        struct reference_model model;
        size_t lines;
    } cases[] = {{{awkward, 0, 0, 0}, 30000},      {{awkward, 250, 0, 0}, 30000},
                 {{awkward, 0, 0, 0}, 300},        {{awkward, 250, 0, 0}, 300},
                 {{awkward, 0, 3.5, 0}, 300},      {{awkward, 100, 3.5, 0}, 12000},
                 {{awkward, 0, 1.8, 0}, 8000},     {{awkward, 30, 6.5, 0}, 8000},
                 {{cube(50, 2), 100, 3, 0}, 8000}, {{flat, 100, 4, 0}, 4000},
                 {{flat, 100, 1.65, 0}, 4000},     {{awkward, 150, 0, 5}, 8000},
                 {{awkward, 60, 3.5, 4}, 4000}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        srand48((long)i);
        const struct reference_model model = cases[i].model;
        struct rig rig = {0};
        rig_open(&rig, &model);
        fill(&rig, 0, 2);
        struct line *lines = random_lines(&model, cases[i].lines);
        const double error = pass_error(&rig, &model, lines, NULL, cases[i].lines);
        print_message("TOF %g ps, tube %g mm, %zu lines: %.1e\n", model.tof_fwhm_ps,
                      model.tube_fwhm_mm, cases[i].lines, error);
        assert_near(error, 0, model.tube_fwhm_mm > 0 ? 4e-5 : 1.5e-5);
        free(lines);
        rig_close(&rig);
    }
}

static void a_ray_counts_as_many_events_as_it_stands_for(void **state)
{
    (void)state;
    enum { LINES = 4000 };
    srand48(1);
    const struct reference_model model = {awkward_grid(), 250, 0, 0};
    struct rig rig = {0};
    rig_open(&rig, &model);
    fill(&rig, 0, 2);
    struct line *lines = random_lines(&model, LINES);
    float counts[LINES];
    for (size_t i = 0; i < LINES; i++)
        counts[i] = i % 500 == 0 ? 300 : (float)(2 * drand48());
    assert_near(pass_error(&rig, &model, lines, counts, LINES), 0, 1.5e-5);
    assert_near(pass_error(&rig, &model, lines, NULL, LINES), 0, 1.5e-5);
    free(lines);
    rig_close(&rig);
}

/* With y = 1 / (A x), <A x, y> is the number of lines, and so <x, A' y> must be. */
static void back_projection_is_the_adjoint(void **state)
{
    (void)state;
    const struct grid long_grid =
        grid_centered((int[3]){1024, 40, 9}, (double[3]){0.6, 0.7, 2}, (double[3]){0});
    for (int variant = 0; variant < 8; variant++) {
        srand48(variant);
        const struct reference_model model = {variant & 1 ? long_grid : awkward_grid(),
                                              variant & 2 ? 300 : 0, variant & 4 ? 1.9 : 0, 0};
        struct rig rig = {0};
        rig_open(&rig, &model);
        fill(&rig, 0.1, 2);
        const size_t count = 6000;
        struct line *lines = random_lines(&model, count);
        for (size_t i = 0; i < count; i++)
            lines[i].additive = 0;
        rig_project(&rig, (struct rig_pass){lines, count, .denominator = variant & 2 ? 0.2 : 20});

        double product = 0;
        for (size_t j = 0; j < rig.voxels; j++)
            product += (double)rig.image[j] * rig.result[j];
        const uint64_t explained = rig.tally.explained_events / (int64_t)LOG2_QUANTA;
        assert_in_range(explained, count / 3, count);
        assert_near(product / (double)explained, 1, 1e-5);
        free(lines);
        rig_close(&rig);
    }
}

static void huge_ratios_survive(void **state)
{
    (void)state;
    srand48(1);
    const struct reference_model model = {.grid = cube(20, 4)};
    struct rig rig = {0};
    rig_open(&rig, &model);
    struct line lines[2000];
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        lines[i] = (struct line){{-99, 2, 2}, {99, 2, 2}, .additive = 1};
    lines[0] = (struct line){{-99, -10, 2}, {99, -10, 2}, .additive = 1e-7f};
    lines[1] = (struct line){{-99, 10, 2}, {99, 10, 2}, .additive = 1e-35f};
    rig_project(&rig, (struct rig_pass){lines, COUNT_OF(lines), .denominator = 10});
    assert_near(rig.result[grid_index(&model.grid, 5, 10, 10)], 4 * 1998, 0.01);
    assert_near(rig.result[grid_index(&model.grid, 5, 7, 10)] / 4e7, 1, 1e-6);
    /* Beyond what 64 bits hold, a ratio is capped; it does not wrap around. */
    const float capped = rig.result[grid_index(&model.grid, 5, 12, 10)];
    assert_true(capped > 4e7 && isfinite(capped));
    rig_close(&rig);
}

/* A GPU adds these in three ways. In one row of voxels, they overflow its 32-bit words. */
static void ratios_of_every_size_add_up(void **state)
{
    (void)state;
    enum { LINES = 40000, SIDE = 20 };
    const struct reference_model model = {.grid = cube(SIDE, 1)};
    struct rig rig = {0};
    rig_open(&rig, &model);
    struct line *lines = calloc(LINES, sizeof *lines);
    for (int rows = 1; rows <= SIDE * SIDE; rows *= SIDE) {
        double expected = 0;
        for (int i = 0; i < LINES; i++) {
            const int row = i % rows;
            const int slice = row / SIDE;
            const float y_mm = (float)(row % SIDE) - 9.5f;
            const float z_mm = (float)slice - 9.5f;
            const float ratio = i % 401 == 0 ? (float)(1 << (i / 401 % 16)) : 1;
            lines[i] = (struct line){{-99, y_mm, z_mm}, {99, y_mm, z_mm}, .additive = 1 / ratio};
            expected += ratio;
        }
        rig_project(&rig, (struct rig_pass){lines, LINES, .denominator = 1});
        double total = 0;
        for (size_t j = 0; j < rig.voxels; j++)
            total += rig.result[j];
        assert_near(total / (SIDE * expected), 1, 1e-6);
    }
    free(lines);
    rig_close(&rig);
}

/* Which of the two ways a GPU takes for a piece may depend on its batch. */
static void ratios_round_alike_in_a_brick_and_past_it(void **state)
{
    (void)state;
    if (rig_uses_cpu())
        skip();
    for (int variant = 0; variant < 4; variant++) {
        srand48(variant);
        const struct reference_model model = {awkward_grid(), variant & 1 ? 250 : 0,
                                              variant & 2 ? 4 : 0, 0};
        struct rig rig = {0};
        rig_open(&rig, &model);
        struct line *lines = random_lines(&model, 500);
        rig_project(&rig, (struct rig_pass){lines, 500, .denominator = 4 * lines->additive});
        float *in_brick =
            memcpy(malloc(rig.voxels * sizeof(float)), rig.result, rig.voxels * sizeof(float));
        rig_project(&rig, (struct rig_pass){lines, 500, .denominator = 4096 * lines->additive});
        for (size_t j = 0; j < rig.voxels; j++)
            assert_near(rig.result[j], in_brick[j], 0);
        free(in_brick);
        free(lines);
        rig_close(&rig);
    }
}

/* A float would stop at 16,777,216, and a GPU's 32-bit words fill many times over. */
static void twenty_million_equal_events_add_up(void **state)
{
    (void)state;
    const struct reference_model model = {
        .grid = grid_centered((int[3]){2, 3, 3}, (double[3]){1, 1, 1}, (double[3]){0})};
    struct rig rig = {0};
    rig_open(&rig, &model);
    const size_t count = 400000;
    struct line *lines = calloc(count, sizeof *lines);
    for (size_t i = 0; i < count; i++)
        lines[i] = (struct line){{-9, 0.25f, 0}, {9, 0.25f, 0}, .additive = 1};
    rig_project(&rig, (struct rig_pass){lines, count, .repeats = 50, .denominator = 32});
    assert_int_equal(rig.tally.explained_events, 20000000 * (int64_t)LOG2_QUANTA);
    assert_near(rig.result[grid_index(&model.grid, 0, 1, 1)], 1.5e7, 0);
    assert_near(rig.result[grid_index(&model.grid, 1, 2, 1)], 0.5e7, 0);
    free(lines);
    rig_close(&rig);
}

static void the_bytes_depend_on_nothing_but_the_events(void **state)
{
    (void)state;
    const struct {
        const char *vectors;
        enum instruction_set set;
        int threads;
        size_t batch;
    } runs[] = {{"portable", SIMD_PORTABLE, 1, 0},
                {"portable", SIMD_PORTABLE, 3, 5000},
                {"avx2", SIMD_AVX2, 2, 777},
                {"avx512", SIMD_AVX512, 5, 0}};
    unsetenv("PETREL_VECTORS");
    const enum instruction_set widest = instruction_set_choose();
    print_message("compared with portable vectors: up to %s\n", instruction_set_name(widest));
    for (int variant = 0; variant < 4; variant++) {
        const struct reference_model model = {awkward_grid(), variant & 1 ? 250 : 0,
                                              variant & 2 ? 4 : 0, 0};
        float *first = NULL;
        int64_t first_log = 0;
        for (size_t i = 0; i < COUNT_OF(runs) && runs[i].set <= widest; i++) {
            srand48(variant);
            setenv("PETREL_VECTORS", runs[i].vectors, 1);
            assert_int_equal(instruction_set_choose(), runs[i].set);
            omp_set_num_threads(runs[i].threads);
            struct rig rig = {0};
            rig_open(&rig, &model);
            rig.backend->projector->slab_count = (int)i + 1;
            fill(&rig, 0, 2);
            struct line *lines = random_lines(&model, 8000);
            rig_project(&rig, (struct rig_pass){lines, 8000, runs[i].batch,
                                                .denominator = 3 * lines->additive});
            if (!first) {
                first = memcpy(malloc(rig.voxels * sizeof *first), rig.result,
                               rig.voxels * sizeof *first);
                first_log = rig.tally.log2_denominators;
            }
            assert_true(memcmp(first, rig.result, rig.voxels * sizeof *first) == 0); // NOLINT
            assert_int_equal(first_log, rig.tally.log2_denominators);
            free(lines);
            rig_close(&rig);
        }
        free(first);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chords_have_their_length),
        cmocka_unit_test(negative_voxels_leave_a_tenth_of_the_additive_term),
        cmocka_unit_test(a_tube_integrates_as_joseph_does),
        cmocka_unit_test(the_cut_tof_kernel_keeps_its_area),
        cmocka_unit_test(positive_tof_moves_toward_end_two),
        cmocka_unit_test(a_pass_matches_the_reference),
        cmocka_unit_test(a_ray_counts_as_many_events_as_it_stands_for),
        cmocka_unit_test(back_projection_is_the_adjoint),
        cmocka_unit_test(huge_ratios_survive),
        cmocka_unit_test(ratios_of_every_size_add_up),
        cmocka_unit_test(ratios_round_alike_in_a_brick_and_past_it),
        cmocka_unit_test(twenty_million_equal_events_add_up),
        cmocka_unit_test(the_bytes_depend_on_nothing_but_the_events),
    };
    return rig_choose_device(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
