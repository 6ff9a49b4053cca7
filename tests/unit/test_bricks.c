/* The cutting of rays that the GPU runs, here on the CPU. Its kernels check no bounds. */
#include "cuda/packed_piece.h"
#include "tests/support/check.h"

static struct ray random_ray(const struct projector_geometry *projector)
{
    float ends[2][3];
    for (int i = 0; i < 6; i++)
        ends[i / 3][i % 3] =
            (float)(uniform(-0.3, 1.3) * projector->size[i % 3] * projector->voxel_mm[i % 3]);
    /* Lines along an axis or a diagonal, through voxel centers, are the limits. */
    const int special = (int)uniform(0, 8);
    for (int axis = 0; special < 2 && axis < 3; axis++) {
        ends[0][axis] =
            roundf(ends[0][axis] / projector->voxel_mm[axis]) * projector->voxel_mm[axis];
        ends[1][axis] = ends[0][axis] + (special == 0 || axis == 1 ? 400 : 0) *
                                            projector->voxel_mm[axis] * (drand48() < 0.5 ? -1 : 1);
    }
    return ray_between(projector, ends[0], ends[1], (float)uniform(-50, 50));
}

static void check_piece(const struct bricks *bricks, const struct ray *ray,
                        const struct window windows[2], uint32_t bucket, const struct piece *piece)
{
    assert_in_range(bucket / bricks->classes, bricks->first[ray->axis],
                    bricks->first[ray->axis + 1] - 1);
    assert_in_range(piece->planes, 1, bricks->planes - piece->first);
    const struct brick brick = bricks_locate(bricks, (int)bucket / bricks->classes);
    const int end = (int)divide_up(piece->first + piece->planes, OCTET) * OCTET;
    for (int step = piece->first / OCTET * OCTET; step < end; step++) {
        const double local[2] = {piece->u + (double)step * piece->du,
                                 piece->v + (double)step * piece->dv};
        const int along_ray = brick.plane + step - ray->first;
        assert_near(brick.u + local[0], ray->u + (double)along_ray * ray->du, 2e-5);
        assert_near(brick.v + local[1], ray->v + (double)along_ray * ray->dv, 2e-5);
        assert_near(step - piece->tof_plane, along_ray - ray->tof_plane, 1e-4);
        for (int side = 0; side < 2; side++) {
            const double first_voxel = local[side] - windows[side].lead;
            assert_true(first_voxel > 1e-3 &&
                        first_voxel + windows[side].count - 1 < bricks->size[side] - 1e-3);
        }
    }
}

static void check_packing(const struct projector_geometry *projector, const struct ray *ray,
                          const struct piece *piece)
{
    const float per_cut_plane =
        projector->tof_sigma_mm > 0
            ? ray_tof_rate(projector, ray) / (GAUSSIAN_RATE * projector->tof_cut_sigmas)
            : 0;
    const struct fixed_piece fixed = piece_unpack(piece_pack(piece, per_cut_plane));
    assert_int_equal(fixed.first, piece->first);
    assert_int_equal(fixed.planes, piece->planes);
    const double middle = piece->first + 0.5 * (piece->planes - 1);
    assert_near(from_fixed(fixed.u, POSITION_BITS) + middle * from_fixed(fixed.du, SLOPE_BITS),
                piece->u - POSITION_ORIGIN + middle * piece->du, 8e-6);
    assert_near(from_fixed(fixed.v, POSITION_BITS) + middle * from_fixed(fixed.dv, SLOPE_BITS),
                piece->v - POSITION_ORIGIN + middle * piece->dv, 8e-6);
    assert_near(from_fixed(fixed.du, SLOPE_BITS), piece->du, 2.4e-7);
    assert_near(from_fixed(fixed.dv, SLOPE_BITS), piece->dv, 2.4e-7);
    assert_near(from_fixed(fixed.tof, TOF_BITS), (piece->first - piece->tof_plane) * per_cut_plane,
                2e-6);
}

static void check_rays(const struct projector_geometry *projector, int shared_bytes)
{
    const struct bricks bricks = bricks_for(projector, shared_bytes);
    assert_true(bricks.planes * bricks.size[0] * bricks.size[1] * 4 <= shared_bytes);
    const bool too_wide = shared_bytes == 64 << 10 && projector_reach(projector) >= 6;
    assert_int_equal(bricks.pitch[0] > 0 && bricks.pitch[1] > 0, !too_wide);
    if (too_wide)
        return;
    int planes = 0;
    for (int i = 0; i < 1500; i++) {
        const struct ray ray = random_ray(projector);
        struct window windows[2];
        ray_windows(&bricks, &ray, windows);
        struct ray_cutter cutter = ray_cutter_start(&bricks, &ray);
        while (cutter.plane < cutter.end) {
            const int before = cutter.plane;
            struct piece piece;
            const uint32_t bucket = ray_cutter_next(&cutter, &bricks, &piece);
            assert_int_equal(
                bricks_locate(&bricks, (int)bucket / bricks.classes).plane + piece.first, before);
            check_piece(&bricks, &ray, windows, bucket, &piece);
            check_packing(projector, &ray, &piece);
            planes += piece.planes;
        }
        assert_int_equal(cutter.plane, ray.first + ray.planes);
    }
    assert_true(planes > 10000);
}

static void pieces_cover_their_ray_and_stay_in_their_bricks(void **state)
{
    (void)state;
    srand48(1);
    const int cards[] = {64 << 10, 99 << 10, 163 << 10, 227 << 10};
    const float tube_fwhm_mm[] = {0, 1.8f, 4, 8, 12};
    for (size_t card = 0; card < COUNT_OF(cards); card++)
        for (size_t tube = 0; tube < COUNT_OF(tube_fwhm_mm); tube++)
            for (int tof = 0; tof < 2; tof++)
                check_rays(&(struct projector_geometry){.size = {131, 97, 70},
                                                        .voxel_mm = {2, 2, 3},
                                                        .model = tube > 0 ? LINE_TUBE : LINE_JOSEPH,
                                                        .tube_sigma_mm = tube_fwhm_mm[tube] /
                                                                         (float)FWHM_PER_SIGMA,
                                                        .tof_sigma_mm = 25.0f * tof,
                                                        .tof_cut_sigmas = 3},
                           cards[card]);
}

static int window_voxels(const struct bricks *bricks, float slope)
{
    struct window windows[2];
    ray_windows(bricks, &(struct ray){.du = slope, .dv = slope}, windows);
    return windows[0].count * windows[1].count;
}

/* Tries the two floats between which the window widens. */
static void a_tube_has_the_window_of_its_packed_piece(void **state)
{
    (void)state;
    const struct bricks bricks =
        bricks_for(&(struct projector_geometry){.size = {50, 50, 50},
                                                .voxel_mm = {2, 2, 2},
                                                .model = LINE_TUBE,
                                                .tube_sigma_mm = 2.8f / (float)FWHM_PER_SIGMA},
                   227 << 10);
    float slopes[2] = {0, 1};
    assert_true(window_voxels(&bricks, slopes[0]) < window_voxels(&bricks, slopes[1]));
    while (nextafterf(slopes[0], 1) < slopes[1]) {
        const float middle = 0.5f * (slopes[0] + slopes[1]);
        slopes[window_voxels(&bricks, middle) > window_voxels(&bricks, 0)] = middle;
    }
    for (int i = 0; i < 2; i++) {
        const struct fixed_piece fixed = piece_unpack(
            piece_pack(&(struct piece){.du = slopes[i], .dv = slopes[i], .planes = 1}, 0));
        const struct tube tube = tube_tilted(&bricks.tubes[0], from_fixed(fixed.du, SLOPE_BITS),
                                             from_fixed(fixed.dv, SLOPE_BITS));
        assert_int_equal(window_voxels(&bricks, slopes[i]),
                         MAX(tube.rows, LEAST_ROWS) * 4 * tube.quads);
    }
}

static void a_span_covers_its_piece_and_spares_an_idle_half(void **state)
{
    (void)state;
    for (uint32_t first = 0; first < 32; first++)
        for (uint32_t end = first + 1; end <= 32; end++) {
            const struct piece_span whole = piece_span_of(first, end - first, true);
            assert_int_equal(whole.first, first / OCTET * OCTET);
            assert_int_equal(whole.end, divide_up(end, OCTET) * OCTET);
            assert_int_equal(whole.half_planes, 0);

            const struct piece_span span = piece_span_of(first, end - first, false);
            const bool is_late = first - whole.first >= HALF_OCTET;
            const bool is_early = !is_late && whole.end - end >= HALF_OCTET;
            assert_int_equal(span.first, whole.first + is_late * OCTET);
            assert_int_equal(span.end, whole.end - is_early * OCTET);
            assert_int_equal(span.half_planes, is_late || is_early ? HALF_OCTET : 0);
            if (span.half_planes > 0)
                assert_int_equal(span.half, is_late ? span.first - HALF_OCTET : span.end);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_span_covers_its_piece_and_spares_an_idle_half),
        cmocka_unit_test(pieces_cover_their_ray_and_stay_in_their_bricks),
        cmocka_unit_test(a_tube_has_the_window_of_its_packed_piece)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
