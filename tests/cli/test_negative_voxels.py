"""Sparse frames with a background, which plain MLEM leaves in the image."""

import numpy as np
import pytest
from scipy.special import ndtr

from helpers import BAD_SETTINGS, DEVICE, sets, write_image
from reference import (
    FWHM_PER_SIGMA,
    MM_PER_PS,
    ball,
    cylinder_scan,
    ends_of,
    joseph_matrix,
    relative_l2,
)
from scans import cylinder, grid, recon
from timed_scans import join, pick_rows, write_scan

RADIUS_MM, LENGTH_MM, TOF_PS = 120, 160, 300
BALL_MM, HOLE_MM, HOLE_CENTER_MM = 56, 20, (30, 0, 0)
HAZE_SIGMA_MM, VOXEL_MM = 35, 5
# The ball's decays are counted before its hole is cut out.
BALL_DECAYS, HAZE_DECAYS, DURATION_S = 120_000, 100_000, 60
PER_VOXEL = BALL_DECAYS * VOXEL_MM**3 / (4 / 3 * np.pi * BALL_MM**3)
SETTINGS = (
    cylinder(RADIUS_MM, LENGTH_MM, f"tof_fwhm_ps={TOF_PS};"),
    grid((32, 32, 28), VOXEL_MM),
    "corrections.scatter=column",
    "algorithm.iterations=24",
)
NEGATIVE = "algorithm.negative_voxels=true"


def haze_rates(columns):
    """The column `scatter` of a Gaussian cloud of decays, in closed form."""
    end1, end2 = ends_of(columns)
    length = np.linalg.norm(end2 - end1, axis=1)
    direction, middle = (end2 - end1) / length[:, None], (end1 + end2) / 2
    nearest = -np.sum(middle * direction, axis=1)
    miss2 = np.sum(middle**2, axis=1) - nearest**2
    variance = HAZE_SIGMA_MM**2
    on_line = HAZE_DECAYS * np.exp(-miss2 / (2 * variance)) / (2 * np.pi * variance)
    if "tof" in columns:
        variance += (TOF_PS * MM_PER_PS / FWHM_PER_SIGMA) ** 2
        offset = columns["tof"] * MM_PER_PS - nearest
        on_line *= np.exp(-(offset**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
    else:
        on_line *= np.ptp(ndtr((np.outer([-0.5, 0.5], length) - nearest) / HAZE_SIGMA_MM), axis=0)
    return on_line * pair_factors(columns) / DURATION_S


def pair_factors(columns):
    """cos1 cos2 / (2 pi d^2)"""
    end1, end2 = ends_of(columns)
    line = end2 - end1
    cosines = np.sum(line[:, :2] * end1[:, :2], axis=1) ** 2 / RADIUS_MM**2
    return cosines / (2 * np.pi * np.sum(line**2, axis=1) ** 2)


def hazy_scan(tof_ps):
    """A ball with a hole, in a cloud that is known, and so to be taken out."""
    random = np.random.default_rng(3)
    decays = ball(BALL_DECAYS, (0, 0, 0), BALL_MM)
    cloud = random.normal(0, HAZE_SIGMA_MM, (HAZE_DECAYS, 3))
    parts = (
        decays[np.linalg.norm(decays - HOLE_CENTER_MM, axis=1) > HOLE_MM],
        cloud[np.hypot(*cloud.T[:2]) < RADIUS_MM],
    )
    scans = [cylinder_scan(part, RADIUS_MM, LENGTH_MM, tof_ps, i) for i, part in enumerate(parts)]
    columns = join(scans)
    order = random.permutation(len(columns["x1"]))
    columns = pick_rows(columns, order) | {"from_ball": np.uint8(order < len(scans[0]["x1"]))}
    time = np.linspace(0, DURATION_S, len(columns["x1"]), endpoint=False)
    return columns | {"time": time, "scatter": haze_rates(columns)}


@pytest.fixture(scope="module", params=[TOF_PS, 0], ids=["tof", "no-tof"])
def columns(request):
    return hazy_scan(request.param)


@pytest.fixture
def events(petrel, columns):
    return write_scan(petrel.folder / "hazy.h5", columns, duration_s=DURATION_S)


def levels(result):
    """The frames' sum over the truth: in the ball, the hole, the air around, and the whole grid."""
    image = result.image
    image.values = image.values.sum(axis=0, dtype=float) / PER_VOXEL
    positions = np.stack(image.positions_mm(), axis=-1)
    radius_mm, from_hole_mm = (
        np.linalg.norm(positions - at, axis=-1) for at in (0, HOLE_CENTER_MM)
    )
    regions = {
        "ball": (radius_mm < 46) & (from_hole_mm > 30),
        "hole": from_hole_mm < 13,
        "air": (radius_mm > 64) & (radius_mm < 70),
    }
    found = {name: image.values[region].mean() for name, region in regions.items()}
    decays = BALL_DECAYS * (1 - (HOLE_MM / BALL_MM) ** 3)
    print(found := found | {"total": image.values.sum() * PER_VOXEL / decays})
    return found


def levels_without_haze(petrel, shared, columns, *settings):
    """Few events blur the edges and fill the hole, even with no background."""
    rows = pick_rows(columns, columns["from_ball"] == 1)
    clear = write_scan(petrel.folder / "clear.h5", rows, duration_s=DURATION_S)
    return levels(shared(petrel, clear, *settings, "corrections.scatter=none"))


def test_sparse_frames_read_right_only_with_negative_voxels(petrel, shared, events, columns):
    """About 2,000 prompts each, or one for every three voxels of the ball."""
    settings = *SETTINGS, "frames=40x1.5"
    plain = levels(shared(petrel, events, *settings))
    assert plain["ball"] > 1.08
    assert plain["total"] > 1.3
    found = levels(shared(petrel, events, *settings, NEGATIVE))
    clear = levels_without_haze(petrel, shared, columns, *settings)
    assert found["ball"] == pytest.approx(1, abs=0.03)
    assert found["total"] == pytest.approx(1, abs=0.06)
    assert found["air"] == pytest.approx(clear["air"], abs=0.02)
    assert 0 < found["hole"] < clear["hole"] < plain["hole"]


def test_the_iterations_settle(petrel, shared, events):
    result = shared(petrel, events, *SETTINGS, NEGATIVE, "frames=1x60", "algorithm.iterations=100")
    assert np.all(np.diff(result.history["log_likelihood"]) > 0)
    assert result.history["relative_change"][0, -1] < 0.01
    found = levels(result)
    assert [found["ball"], found["air"], found["total"]] == pytest.approx([1, 0, 1], abs=0.02)


def test_the_likelihood_is_that_of_the_signed_image(petrel, shared, events, columns):
    settings = *SETTINGS, NEGATIVE, "frames=((0, 2))"
    result = shared(petrel, events, *settings, "algorithm.iterations=10")
    then = shared(petrel, events, *settings, "algorithm.iterations=11").history["log_likelihood"]
    image, rows = result.image, pick_rows(columns, columns["time"] < 2)
    image.values = image.values[0].astype(float)
    assert image.values.min() < 0

    matrix = joseph_matrix(image, *ends_of(rows), rows.get("tof"), TOF_PS * ("tof" in rows))
    background = rows["scatter"] * 2 * VOXEL_MM**3 / pair_factors(rows)
    expected = np.maximum(matrix @ image.values.ravel() + background, 0.1 * background)
    log_likelihood = np.log(expected[matrix.getnnz(axis=1) > 0]).sum() - result.expected_counts()
    assert then[0, -1] == pytest.approx(log_likelihood, rel=1e-4)


def test_subsets_are_kept_large_enough_for_the_air(petrel, shared, events):
    subsets = "algorithm={iterations=1; subsets=24; min_subset_events=1;}"
    result = shared(petrel, events, *SETTINGS, subsets, NEGATIVE, "frames=1x60")
    assert "24 subsets of at least 57344 (algorithm.min_subset_events and negative" in result.stderr
    assert "negative voxels allowed" in result.stdout
    assert levels(result)["total"] == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("model", ["{}", '{projector="tube"; psf_fwhm_mm=6;}'])
def test_same_bytes_and_agreement_between_devices(petrel, shared, events, model):
    settings = *SETTINGS, NEGATIVE, f"model={model}", "algorithm.iterations=10", "frames=((0, 15))"

    def values(*options):
        return shared(petrel, events, *settings, key=(model, options), options=options).image.values

    first = values()
    assert values("--threads", 3, "--memory", "1M").tobytes() == first.tobytes()
    if DEVICE != "cpu":
        difference = relative_l2(first, values("--device", "cpu"))
        print(f"CPU and GPU differ by {difference:.1e}")
        assert difference < 1e-4


def test_unseen_voxels_and_empty_frames_are_zero(petrel, events):
    wide = grid((22, 22, 16), 14), "frames=((0, 1), (70, 71))", "image.post_filter_fwhm_mm=10"
    result = recon(petrel, events, *SETTINGS, NEGATIVE, *wide)
    full, empty = result.image.values
    assert np.isfinite(full).all()
    assert full.min() < 0
    assert np.count_nonzero(result.sensitivity == 0) > 1000
    assert not full[result.sensitivity == 0].any()
    assert not empty.any()


def test_any_start_gives_the_same_total(petrel, shared, events):
    settings = *SETTINGS, NEGATIVE, "frames=((0, 3))"
    usual = shared(petrel, events, *settings).expected_counts()
    for start in 1e-10, 1e10:
        found = shared(petrel, events, *settings, f"algorithm.start_value={start}")
        assert found.expected_counts() == pytest.approx(usual, rel=0.02)


@pytest.mark.host
def test_frames_of_a_few_dozen_events_are_warned_of(petrel, shared, events):
    stderr = shared(petrel, events, *SETTINGS, NEGATIVE, "frames=40x0.04").stderr
    assert "with under 200 events" in stderr
    assert len(stderr.splitlines()) < 30


@pytest.mark.host
@pytest.mark.parametrize("with_ball", [True, False])
def test_noise_in_the_air_is_not_taken_for_activity(petrel, shared, columns, with_ball):
    rows = pick_rows(columns, with_ball | (columns["from_ball"] == 0))
    events = write_scan(petrel.folder / "hazy.h5", rows, duration_s=DURATION_S)
    # Matter so thin that it hardly attenuates, just where the ball is.
    inside = np.linalg.norm(np.indices((31,) * 3) - 15, axis=0) * 4 <= BALL_MM
    write_image(petrel.folder / "mu.h5", 0.006 * inside, 4, units="1/cm")
    settings = *SETTINGS, NEGATIVE, "frames=20x0.3", "corrections.attenuation=mu.h5"
    assert "detected activity" not in shared(petrel, events, *settings, key="map").stderr


def test_without_a_background_nothing_changes(petrel, shared, events):
    settings = *SETTINGS, "corrections.scatter=none", "algorithm={iterations=1; subsets=16;}"
    plain = shared(petrel, events, *settings).image.values
    assert shared(petrel, events, *settings, NEGATIVE).image.values.tobytes() == plain.tobytes()


def test_the_prior_is_refused(petrel):
    arguments = "recon", *sets(NEGATIVE, "algorithm.prior.beta=0.3")
    assert "prior is not defined for negative_voxels" in petrel.refuses(BAD_SETTINGS, *arguments)
