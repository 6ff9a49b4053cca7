/* The update, the prior, the mask and the summary, on a grid that fits no block or vector. */
#include "core/device/image_digest.h"
#include "core/geometry/resample.h"
#include "tests/support/rig.h"

#include <string.h>

static const struct reference_model model = {.grid = {{37, 21, 11}, {2, 2.5, 3}, {0, 0, 0}}};

/* The back end's volumes, as these tests use them. */
enum { IMAGE, SENSITIVITY, CORRECTION, OTHER };

static struct ledger_entry plain_entry(const struct rig *rig, double share)
{
    return (struct ledger_entry){.ledger = rig->backend->ledger,
                                 .scale.quanta_per_unit = 1,
                                 .weight_unit = 1,
                                 .share = share};
}

static struct ledger read_ledger(const struct rig *rig)
{
    struct device *device = rig->backend->device;
    struct error error;
    struct ledger ledger;
    expect(device->ops->read(device, &ledger, rig->backend->ledger, sizeof ledger, &error), &error);
    return ledger;
}

/* With OTHER as the depth, if there is one. Leaves the new image in the rig's result, and its
 * summary on the first page. */
static struct ledger take_em_step(struct rig *rig, float share, bool has_depth)
{
    struct backend *backend = rig->backend;
    struct device *device = backend->device;
    float *const *volumes = backend->volumes;
    float *previous = backend->work[0];
    backend_write(backend, previous, volumes[IMAGE]);
    const struct em_step step = {volumes[IMAGE], has_depth ? volumes[OTHER] : NULL,
                                 volumes[SENSITIVITY], volumes[CORRECTION], NULL};
    const struct ledger before = {.tally.explained_events = 1, .typical_value = 1};
    device->ops->write(device, backend->ledger, &before, sizeof before);
    const struct ledger_entry entry = plain_entry(rig, share);
    device->ops->em_step(device, &step, rig->voxels, &entry);
    device->ops->summarize(device, volumes[IMAGE], previous, rig->voxels,
                           &backend->ledger->pages[0].summary);
    rig_read_volume(rig, previous, rig->result);
    return read_ledger(rig);
}

static void the_update_and_the_summary_follow_their_formulas(void **state)
{
    (void)state;
    srand48(3);
    struct rig rig = {0};
    rig_open(&rig, &model);
    const size_t voxels = rig.voxels;
    const size_t hottest = 4321;
    float *image = calloc(3 * voxels, sizeof *image);
    float *correction = image + voxels;
    float *sensitivity = correction + voxels;
    for (size_t j = 0; j < 3 * voxels; j++)
        image[j] = (float)uniform(0.5, 1);
    sensitivity[17] = 0;
    image[hottest] = 50;
    rig_write_volume(&rig, IMAGE, image);
    rig_write_volume(&rig, CORRECTION, correction);
    rig_write_volume(&rig, SENSITIVITY, sensitivity);
    const struct ledger ledger = take_em_step(&rig, 0.25f, false);
    const struct image_summary summary = ledger.pages[0].summary;
    double sums[4] = {0};
    for (size_t j = 0; j < voxels; j++) {
        const double expected = j == 17 ? 0 : 4.0 * image[j] * correction[j] / sensitivity[j];
        assert_near(rig.result[j], expected, 1e-6 * expected);
        sums[0] += sensitivity[j] * expected;
        sums[1] += sensitivity[j] * expected * expected;
        sums[2] += expected * expected;
        sums[3] += pow(expected - image[j], 2);
    }
    assert_near(ledger.expected_counts / sums[0], 1, 1e-6);
    assert_near(ledger.typical_value * sums[0] / sums[1], 1, 1e-6);
    assert_near(summary.norm / sqrt(sums[2]), 1, 1e-6);
    assert_near(summary.change_norm / sqrt(sums[3]), 1, 1e-6);
    assert_int_equal(summary.hottest_index, hottest);
    assert_near(summary.hottest_value, rig.result[hottest], 0);
    free(image);
    rig_close(&rig);
}

static void voxels_sink_no_lower_than_the_lower_bound(void **state)
{
    (void)state;
    srand48(6);
    struct rig rig = {0};
    rig_open(&rig, &model);
    const size_t deepest = 1234;
    float *lower_bound = calloc(3 * rig.voxels, sizeof *lower_bound);
    float *correction = lower_bound + rig.voxels;
    float *sensitivity = correction + rig.voxels;
    for (size_t j = 0; j < rig.voxels; j++) {
        lower_bound[j] = j == deepest ? 50 : (float)uniform(0.5, 1);
        rig.image[j] = (float)uniform(-0.5, 0.5);
        correction[j] = j % 2 ? (float)uniform(0, 1) : 0;
        sensitivity[j] = 0.5f;
    }
    rig_write_volume(&rig, IMAGE, rig.image);
    rig_write_volume(&rig, OTHER, lower_bound);
    rig_write_volume(&rig, CORRECTION, correction);
    rig_write_volume(&rig, SENSITIVITY, sensitivity);
    const struct ledger ledger = take_em_step(&rig, 1, true);
    const struct image_summary summary = ledger.pages[0].summary;
    double counts = 0;
    for (size_t j = 0; j < rig.voxels; j++) {
        const double lifted = 2.0 * (rig.image[j] + lower_bound[j]) * correction[j];
        assert_near(rig.result[j], lifted - lower_bound[j], 1e-6);
        counts += 0.5 * lifted;
    }
    assert_near(ledger.expected_counts / counts, 1, 1e-6);
    assert_int_equal(summary.hottest_index, deepest);
    assert_near(summary.hottest_value, -50, 0);
    free(lower_bound);
    rig_close(&rig);
}

static void the_mask_takes_faint_voxels_and_only_a_filter_reaches_the_rim(void **state)
{
    (void)state;
    struct rig rig = {0};
    rig_open(&rig, &model);
    enum { FAINT = 1000, RIM = 2000, LARGEST = 8000 };
    for (size_t j = 0; j < rig.voxels; j++)
        rig.image[j] = 3;
    rig.image[FAINT] = 0.04f;
    rig.image[RIM] = 0.4f;
    rig.image[LARGEST] = 5;
    rig_write_volume(&rig, IMAGE, rig.image);
    struct device *device = rig.backend->device;
    float *const *volumes = rig.backend->volumes;
    struct error error;
    struct mask_figures figures;
    expect(device->ops->mask(device,
                             &(struct masking){volumes[IMAGE], volumes[SENSITIVITY], 0.01, true},
                             model.grid.size, &figures, &error),
           &error);
    assert_near(figures.largest, 5, 0);
    assert_near((double)figures.quanta / MASK_QUANTA, (3.0 * (double)(rig.voxels - 3) + 5) / 4, 0);
    for (int keeps_rim = 0; keeps_rim < 2; keeps_rim++) {
        const struct scaling scaling = {volumes[OTHER],       NULL, volumes[IMAGE],
                                        volumes[SENSITIVITY], 2,    keeps_rim};
        device->ops->scale(device, &scaling, rig.voxels);
        rig_read_volume(&rig, volumes[OTHER], rig.result);
        for (size_t j = 0; j < rig.voxels; j++)
            assert_near(rig.result[j],
                        j == FAINT || (j == RIM && !keeps_rim) ? 0 : 2 * (1 + rig.image[j]), 0);
    }
    rig_close(&rig);
}

static void blocks_average_and_interpolate_as_resampling_does(void **state)
{
    (void)state;
    srand48(10);
    struct rig rig = {0};
    rig_open(&rig, &model);
    enum { COUNT = 5 * 4 * 3 };
    const struct voxel_blocks blocks = {{37, 21, 11}, {5, 4, 3}};
    double block_mm[3];
    double center_mm[3];
    for (int axis = 0; axis < 3; axis++) {
        block_mm[axis] = grid_extent_mm(&model.grid, axis) / blocks.count[axis];
        center_mm[axis] = grid_center_mm(&model.grid, axis);
    }
    for (size_t j = 0; j < rig.voxels; j++) {
        rig.image[j] = (float)uniform(0, 1);
        rig.result[j] = 2 * rig.image[j] * rig.image[j];
    }
    struct error error;
    struct volume coarse = {.grid = grid_centered(blocks.count, block_mm, center_mm)};
    struct volume fine = {.grid = model.grid};
    expect(resample_mean(&(struct volume){model.grid, rig.result}, block_mm, &coarse, &error) &&
               resample_mean(&coarse, block_mm, &fine, &error),
           &error);

    struct device *device = rig.backend->device;
    float *const *volumes = rig.backend->volumes;
    double *on_device = device->ops->allocate(device, COUNT * sizeof(double), &error);
    rig_write_volume(&rig, IMAGE, rig.image);
    device->ops->average_blocks(device,
                                &(struct block_averaging){blocks, volumes[IMAGE], volumes[IMAGE],
                                                          volumes[IMAGE], on_device});
    double means[COUNT];
    expect(device->ops->read(device, means, on_device, sizeof means, &error), &error);
    for (int block = 0; block < COUNT; block++)
        assert_near(means[block], coarse.values[block], 1e-6);

    device->ops->write(device, volumes[OTHER], coarse.values, COUNT * sizeof(float));
    device->ops->scale_blocks(device, &blocks, volumes[OTHER], volumes[IMAGE]);
    rig_read_volume(&rig, volumes[IMAGE], rig.result);
    for (size_t j = 0; j < rig.voxels; j++)
        assert_near(rig.result[j], rig.image[j] * fine.values[j], 1e-6);
    device->ops->release(device, on_device);
    free(coarse.values);
    free(fine.values);
    rig_close(&rig);
}

/* On a GPU, that of cuBLAS. */
static void a_large_image_has_its_summary(void **state)
{
    (void)state;
    struct rig rig = {0};
    rig_open(&rig, &model);
    struct device *device = rig.backend->device;
    struct error error;
    enum { COUNT = 1 << 23 };
    float *image = device->ops->allocate(device, sizeof(float) * 2 * COUNT, &error);
    expect(image, &error);
    device->ops->write(device, image + 5, (float[]){3, 12}, 2 * sizeof(float));
    device->ops->write(device, image + COUNT + 6, &(float){12}, sizeof(float));
    device->ops->write(device, image + COUNT - 1, &(float){-84}, sizeof(float));
    device->ops->write(device, image + 77, &(float){4}, sizeof(float));
    for (int page = 0; page < 2; page++)
        device->ops->summarize(device, image, image + COUNT, COUNT,
                               &rig.backend->ledger->pages[page].summary);
    const struct ledger ledger = read_ledger(&rig);
    assert_near(ledger.pages[0].summary.norm, 85, 1e-4);
    assert_near(ledger.pages[0].summary.change_norm, hypot(5, 84), 1e-4);
    assert_int_equal(ledger.pages[0].summary.hottest_index, COUNT - 1);
    assert_near(ledger.pages[0].summary.hottest_value, -84, 0);
    assert_near(ledger.pages[1].summary.change_norm, 0, 0);
    device->ops->release(device, image);
    rig_close(&rig);
}

static const struct prior prior = {.weight = {[PAIR_X] = 0.3f, [PAIR_Y] = 0.2f, [PAIR_Z] = 0.1f},
                                   .gamma = {[PAIR_X] = 2, [PAIR_Y] = 0, [PAIR_Z] = 5}};
static const float least_value = 1e-3f;

/* A rough image with masked voxels, under a sensitivity that varies tenfold. */
static float *open_with_prior(struct rig *rig)
{
    rig_open(rig, &model);
    float *sensitivity = calloc(rig->voxels, sizeof *sensitivity);
    for (size_t j = 0; j < rig->voxels; j++)
        if (j % 13 != 5) {
            sensitivity[j] = (float)uniform(0.1, 1);
            rig->image[j] = (float)exp(uniform(-3, 3));
        }
    rig_write_volume(rig, IMAGE, rig->image);
    rig_write_volume(rig, SENSITIVITY, sensitivity);
    return sensitivity;
}

/* The terms of the penalty that depend on voxel j, if it held `value`. */
static double plain_penalty(const float *image, const float *sensitivity, size_t j, double value)
{
    double sum = 0;
    for (int pair = 0; pair < 6; pair++) {
        const int axis = pair / 2;
        int at[3] = {(int)j % 37, (int)j / 37 % 21, (int)j / 37 / 21};
        at[axis] += pair % 2 ? 1 : -1;
        if (at[axis] < 0 || at[axis] == model.grid.size[axis])
            continue;
        const size_t k = grid_index(&model.grid, at[0], at[1], at[2]);
        const double difference = fabs(value - image[k]);
        sum += prior.weight[1 << axis] * fminf(sensitivity[j], sensitivity[k]) * difference *
               difference / (value + image[k] + prior.gamma[1 << axis] * difference);
    }
    return sum;
}

/* Takes the step from the corrections in the rig's result, and leaves the new image there. */
static void take_prior_step(struct rig *rig, float momentum)
{
    struct device *device = rig->backend->device;
    float *const *own = rig->backend->volumes;
    const struct prior_volumes volumes = {own[IMAGE], own[SENSITIVITY], own[CORRECTION], own[OTHER],
                                          NULL};
    rig_write_volume(rig, CORRECTION, rig->result);
    const struct ledger_entry entry = plain_entry(rig, 0.25);
    device->ops->prior_step(device, &(struct prior_step){prior, 0.25f, momentum, least_value},
                            volumes, model.grid.size, &entry);
    rig_read_volume(rig, volumes.next, rig->result);
}

static void the_image_rests_where_the_data_balance_the_penalty_s_finite_differences(void **state)
{
    (void)state;
    srand48(4);
    struct rig rig = {0};
    float *sensitivity = open_with_prior(&rig);
    for (size_t j = 0; j < rig.voxels; j++) {
        const double h = 1e-6 * rig.image[j];
        const double rise = plain_penalty(rig.image, sensitivity, j, rig.image[j] + h) -
                            plain_penalty(rig.image, sensitivity, j, rig.image[j] - h);
        rig.result[j] = h > 0 ? (float)(0.25 * (sensitivity[j] + rise / (2 * h))) : 1;
    }
    rig_write_volume(&rig, OTHER, rig.image);
    take_prior_step(&rig, 0);
    double counts = 0;
    for (size_t j = 0; j < rig.voxels; j++) {
        assert_near(rig.result[j], rig.image[j], 2e-6 * rig.image[j]);
        counts += (double)sensitivity[j] * rig.image[j];
    }
    assert_near(read_ledger(&rig).expected_counts / counts, 1, 1e-6);
    free(sensitivity);
    rig_close(&rig);
}

static void momentum_carries_a_step_on_but_never_to_zero(void **state)
{
    (void)state;
    srand48(5);
    struct rig rig = {0};
    float *sensitivity = open_with_prior(&rig);
    float *stepped = calloc(3 * rig.voxels, sizeof *stepped);
    float *before = stepped + rig.voxels;
    float *before_momentum = before + rig.voxels;
    for (size_t j = 0; j < rig.voxels; j++)
        before[j] = (float)exp(uniform(-3, 6));
    for (int with_momentum = 0; with_momentum < 2; with_momentum++) {
        for (size_t j = 0; j < rig.voxels; j++)
            rig.result[j] = 0.1f * (float)(j % 4);
        rig_write_volume(&rig, IMAGE, rig.image);
        rig_write_volume(&rig, OTHER, before);
        take_prior_step(&rig, with_momentum ? 0.5f : 0);
        if (!with_momentum)
            memcpy(stepped, rig.result, rig.voxels * sizeof *stepped);
    }

    rig_read_volume(&rig, rig.backend->volumes[OTHER], before_momentum);
    for (size_t j = 0; j < rig.voxels; j++) {
        const double change = 0.5 * (stepped[j] - before[j]);
        const double extrapolated =
            change > 0 ? stepped[j] + change : stepped[j] / (1 - change / stepped[j]);
        const double expected = sensitivity[j] > 0 ? fmax(extrapolated, least_value) : 0;
        assert_near(rig.result[j], expected, 2e-6 * expected);
        assert_near(before_momentum[j], stepped[j], 1e-6 * stepped[j]);
    }
    free(stepped);
    free(sensitivity);
    rig_close(&rig);
}

/* Boxes of two voxels a side, of which the last on each axis is cut short. */
static void a_digest_has_the_sums_of_a_ramp(void **state)
{
    (void)state;
    enum { X = 61, Y = 53, Z = 41 };
    static const struct reference_model odd = {.grid = {{X, Y, Z}, {2, 2, 2}, {0, 0, 0}}};
    struct rig rig = {0};
    rig_open(&rig, &odd);
    for (size_t j = 0; j < rig.voxels; j++) {
        rig.image[j] = (float)(j % X);
        rig.result[j] = 3;
    }
    rig_write_volume(&rig, IMAGE, rig.image);
    rig_write_volume(&rig, SENSITIVITY, rig.result);
    struct error error;
    struct image_digest digest;
    expect(image_digest_create(&digest, rig.backend->device, &odd.grid, rig.backend->volumes[IMAGE],
                               rig.backend->volumes[SENSITIVITY], &error),
           &error);

    const double mean = (X - 1) / 2.0;
    assert_near(image_digest_total(&digest).events, 3 * mean * X * Y * Z, 0);
    assert_near(image_digest_total(&digest).sensitivity, 3 * X * Y * Z, 0);
    const double face_voxels[3] = {2 * Y * Z, 2 * X * Z, 2 * X * Y};
    for (int axis = 0; axis < 3; axis++) {
        assert_near(image_digest_faces(&digest, axis).events, 3 * mean * face_voxels[axis], 0);
        assert_near(image_digest_faces(&digest, axis).sensitivity, 3 * face_voxels[axis], 0);
    }
    assert_near(digest.sums[5].events, 3 * 4 * (10 + 11), 0);
    assert_near(digest.sums[5].inner_events, 3 * (10 + 11), 0);
    assert_near(digest.sums[0].inner_sensitivity, 3, 0);
    image_digest_free(&digest);
    rig_close(&rig);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_update_and_the_summary_follow_their_formulas),
        cmocka_unit_test(voxels_sink_no_lower_than_the_lower_bound),
        cmocka_unit_test(the_mask_takes_faint_voxels_and_only_a_filter_reaches_the_rim),
        cmocka_unit_test(blocks_average_and_interpolate_as_resampling_does),
        cmocka_unit_test(a_digest_has_the_sums_of_a_ramp),
        cmocka_unit_test(a_large_image_has_its_summary),
        cmocka_unit_test(the_image_rests_where_the_data_balance_the_penalty_s_finite_differences),
        cmocka_unit_test(momentum_carries_a_step_on_but_never_to_zero),
    };
    return rig_choose_device(argc, argv) ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_SKIPPED;
}
