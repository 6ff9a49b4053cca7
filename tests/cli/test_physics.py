"""Reconstructions of scans whose answer is known."""

import numpy as np
import pytest
from scipy import ndimage

from blob import COARSE, SMALL, SMALL_WITH_TOF, blob_scan
from helpers import point_columns, write_image
from reference import (
    ball,
    cylinder_scan,
    ends_of,
    heads_scan,
    joseph_matrix,
    osem,
    relative_l2,
    source_near,
)
from scans import cylinder, grid, recon, two_heads


@pytest.mark.parametrize(("tof_fwhm_ps", "subsets"), [(0, 1), (120, 3)])
@pytest.mark.parametrize("blurred", [False, True])
def test_matches_the_plain_reference(petrel, tof_fwhm_ps, subsets, blurred):
    columns = blob_scan(6000, tof_fwhm_ps)
    kernel = np.random.default_rng(1).random((3, 1, 5)) if blurred else np.ones((1, 1, 1))
    write_image(petrel.folder / "kernel.h5", kernel, (5, 5.5, 6))
    algorithm = f"algorithm={{iterations=10; subsets={subsets}; min_subset_events=1;}}"
    scanner = SMALL_WITH_TOF if tof_fwhm_ps else SMALL
    result = recon(petrel, columns, scanner, COARSE, algorithm, "model.psf=kernel.h5")

    matrix = joseph_matrix(result.image, *ends_of(columns), columns.get("tof"), tof_fwhm_ps)
    image, history = osem(matrix, result.sensitivity, 10, subsets, kernel / kernel.sum())
    assert relative_l2(result.image.values, image) < 3e-5
    assert result.history["log_likelihood"] == pytest.approx(history, abs=0.02)
    assert result.history["hottest_value"][-1] == pytest.approx(image.max(), rel=1e-4)
    hottest = np.unravel_index(image.argmax(), image.shape)[::-1]
    assert tuple(result.history["hottest_voxel"][-1]) == hottest


POINTS_MM = np.array([[30.0, 0, 0], [0, 50, 0], [0, 0, 20]])
DECAYS = [40_000, 80_000, 120_000]


@pytest.mark.parametrize(
    ("scanner", "model"),
    [
        ("cylinder", "{}"),
        ("tof", "{}"),
        ("tof", '{projector="tube";}'),
        ("tof", "{psf_fwhm_mm=2;}"),
        ("heads", "{}"),
    ],
)
def test_points_come_back_in_place_and_in_number(petrel, shared, scanner, model):
    # Sources wider than a voxel: the likeliest image of a true point is the nearest voxel alone.
    decays = np.repeat(POINTS_MM, DECAYS, axis=0) + ball(sum(DECAYS), 0, 3)
    decays = decays[np.random.default_rng(1).permutation(len(decays))]
    if scanner == "heads":
        columns, described = heads_scan(decays, 80, (300, 240)), two_heads(80, (300, 240))
    else:
        columns = cylinder_scan(decays, 120, 160, 200 if scanner == "tof" else 0)
        described = cylinder(120, 160, "tof_fwhm_ps=200;")
    layout = grid((32, 40, 24), "(1.9, 2.2, 1.6)", (11.3, 21.7, 7.9))
    algorithm = "algorithm={iterations=3; subsets=6;}"
    settings = described, layout, algorithm, f"model={model}"
    image = shared(petrel, columns, *settings, key=(described, layout, model)).image
    for point_mm, count in zip(POINTS_MM, DECAYS, strict=True):
        total, center_mm = source_near(image, point_mm, 10)
        assert np.linalg.norm(center_mm - point_mm) < 0.25
        assert total == pytest.approx(count, rel=0.025)


@pytest.mark.parametrize(("side", "shift_mm"), [(16, 0), (17, 0), (16, 1.04)])
def test_a_centered_point_stays_centered(petrel, side, shift_mm):
    columns = cylinder_scan(ball(100_000, (0, 0, 0), 3), 60, 80)
    layout = grid((side,) * 3, 2, (shift_mm,) * 3)
    _, center_mm = source_near(recon(petrel, columns, SMALL, layout).image, (0, 0, 0), 12)
    assert np.abs(center_mm).max() < 0.02 * 2


@pytest.mark.parametrize("events", [1, 1000])
@pytest.mark.parametrize("model", ["{}", "{psf_fwhm_mm=7;}", '{projector="tube";}'])
@pytest.mark.parametrize("iterations", [1, 2, 9])
def test_every_iteration_keeps_the_counts(petrel, shared, events, model, iterations):
    settings = SMALL, COARSE, f"model={model}", f"algorithm.iterations={iterations}"
    result = shared(petrel, blob_scan(events), *settings, key=model)
    assert result.expected_counts() == pytest.approx(events, rel=1e-5)
    assert np.all(np.diff(result.history["log_likelihood"]) > 0)


def test_scale_of_efficiency_and_start_does_not_matter(petrel):
    columns = blob_scan(3000)
    usual = recon(petrel, columns, SMALL, COARSE).image.values
    for efficiency in (1e-6, 1e-12):
        dim = recon(petrel, columns, cylinder(60, 80, f"efficiency={efficiency};"), COARSE)
        assert relative_l2(dim.image.values * np.float64(efficiency) ** 2, usual) < 1e-4
    for start in (1e-10, 1e10):
        started = recon(petrel, columns, SMALL, COARSE, f"algorithm.start_value={start}")
        assert relative_l2(started.image.values, usual) < 1e-4


def test_unusable_rows_are_counted_and_change_nothing(petrel):
    good = blob_scan(500)
    bad = point_columns(
        [[np.nan, 0, 0], [60, 0, 0], [0, 0, 0], [1e30, 0, 0], [60, 0, 0]],
        [[60, 0, 0], [60, 0, 0], [0, 0, 0], [-60, 0, 0], [0, 60, 39]],
    )
    clean = recon(petrel, good, SMALL, grid((9, 9, 5), 6))
    mixed = {name: np.concatenate([bad[name], good[name]]) for name in good}
    result = recon(petrel, mixed, SMALL, grid((9, 9, 5), 6))
    assert "skipped 1 row with values that are not finite" in result.stderr
    assert "skipped 2 rows with lines of no length" in result.stderr
    assert "skipped 1 row with points far from" in result.stderr
    assert result.image.values.tobytes() == clean.image.values.tobytes()


def test_early_stop_ends_at_the_first_small_change(petrel):
    columns = blob_scan(3000)
    full = recon(petrel, columns, SMALL, COARSE, "algorithm.iterations=30")
    expected = 1 + np.argmax(full.history["relative_change"] < 0.03)
    stopped = recon(petrel, columns, SMALL, COARSE, "algorithm={iterations=30; tolerance=0.03;}")
    before = recon(petrel, columns, SMALL, COARSE, f"algorithm.iterations={expected - 1}")
    assert 3 < len(stopped.history["relative_change"]) == expected < 30
    change = relative_l2(before.image.values, stopped.image.values)
    assert stopped.history["relative_change"][-1] == pytest.approx(change, rel=1e-4)


def test_post_filter_blurs_the_result(petrel):
    columns = blob_scan(3000)
    sharp = recon(petrel, columns, SMALL, COARSE).image.values
    smooth = recon(petrel, columns, SMALL, COARSE, "image.post_filter_fwhm_mm=[8, 10, 12]")
    sigmas = np.array([12 / 6, 10 / 5.5, 8 / 5]) / np.sqrt(8 * np.log(2))
    expected = ndimage.gaussian_filter(sharp.astype(float), sigmas, mode="constant")
    assert relative_l2(smooth.image.values, expected) < 1e-5


def test_activity_outside_the_grid_gets_a_warning(petrel):
    columns = blob_scan(5000)
    assert "edge of the grid" in recon(petrel, columns, SMALL, grid((12, 12, 12), 2)).stderr
    assert "edge" not in recon(petrel, columns, SMALL, COARSE).stderr


def test_voxels_that_the_scanner_cannot_see_are_zero(petrel):
    result = recon(petrel, blob_scan(3000), SMALL, grid((20, 20, 16), 8), "algorithm.iterations=50")
    x, y, z = result.image.positions_mm()
    unseen = (np.hypot(x, y) > 72) | (np.abs(z) > 48)
    assert np.all(np.isfinite(result.image.values))
    assert not result.image.values[unseen].any()
    assert not result.sensitivity[unseen].any()


def test_events_past_the_scanners_end_are_skipped(petrel):
    columns = cylinder_scan(ball(60_000, (0, 0, 0), 10), 100, 260)
    result = recon(petrel, columns, cylinder(100, 200), grid((8, 8, 8), 4))
    assert "with points far from" in result.stderr
    assert result.image.values.sum() == pytest.approx(60_000, rel=0.04)


def test_a_wider_tof_cut_keeps_a_hot_source_out_of_its_surroundings(petrel):
    hot = 400_000
    columns = cylinder_scan(ball(hot, (0, 0, 0), 4), 120, 160, 120)
    settings = cylinder(120, 160, "tof_fwhm_ps=120;"), grid((24, 24, 24), 4)

    def share_outside(*more):
        result = recon(petrel, columns, *settings, *more)
        far = np.linalg.norm(result.image.positions_mm(), axis=0) > 10
        return np.sum((result.sensitivity * result.image.values)[far]) / len(columns["tof"])

    # Those whose window ends short of the source must be put somewhere else.
    assert share_outside("model.tof_cut_sigmas=2") > 3 * share_outside() > 0
    assert 1e-5 < share_outside() < 0.0027
    assert share_outside("model.tof_cut_sigmas=5") < 1e-6
