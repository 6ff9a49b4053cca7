"""PSFs that vary with position: the scanner's own, and tables of kernels."""

import itertools

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, BAD_SETTINGS, read_image, sets, write_events, write_image
from scans import cylinder, grid, recon
from small_scan import reconstruct
from timed_scans import MOTION, write_poses

OWN = "model.resolution=scanner"
TABLE = "model.psf=table.h5"
DEPTH = "scanner.crystal_depth_mm=15", "scanner.crystal_material=LYSO"
RING = (
    'scanner={type="ring"; radius_mm=60; sides=126; crystals_per_side=1; curved=true; rings=6;'
    ' ring_pitch_mm=3; crystal_depth_mm=15; crystal_material="LYSO";}'
)
POINT_MM = np.array([42.0, 0, 0])


def first_interactions(count, source_mm=POINT_MM):
    """Of photon pairs from one place, or one each, in RING's shell of LYSO."""
    random = np.random.default_rng(1)
    angle = random.uniform(0, np.pi, count)
    direction = np.c_[np.cos(angle), np.sin(angle), random.uniform(-0.2, 0.2, count)]
    along = (direction * source_mm)[:, :2].sum(axis=1)
    half_chord = np.sqrt(along**2 + 60**2 - (source_mm[..., :2] ** 2).sum(axis=-1))
    paths = [
        side * (half_chord + random.exponential(1 / 0.0848, count)) - along for side in (-1, 1)
    ]
    ends = np.array([source_mm + path[:, None] * direction for path in paths])
    stopped = (np.hypot(ends[..., 0], ends[..., 1]) < 75) & (np.abs(ends[..., 2]) < 9)
    ends = ends[:, stopped.all(axis=0)]
    around = np.rint(np.arctan2(ends[..., 1], ends[..., 0]) * 126 / (2 * np.pi)) % 126
    crystals = (np.floor(ends[..., 2] / 3 + 3) * 126 + around).astype(np.int32)
    return {"crystal1": crystals[0], "crystal2": crystals[1]}


def radial_profile(image):
    """The mean of x, and 2.355 standard deviations."""
    x = image.positions_mm()[0]
    mean_mm = np.average(x, weights=image.values)
    return mean_mm, 2.355 * np.sqrt(np.average((x - mean_mm) ** 2, weights=image.values))


def test_a_point_near_the_wall_narrows_and_keeps_its_place_and_total(petrel):
    columns = first_interactions(30_000)
    settings = RING, grid((13, 13, 9), 1.6, (42, 0, 0)), "algorithm.iterations=20"
    plain, sharp = (recon(petrel, columns, *settings, *model) for model in ([], [OWN]))
    (_, plain_mm), (mean_mm, sharp_mm) = radial_profile(plain.image), radial_profile(sharp.image)
    assert sharp_mm < 3 < 4 < plain_mm
    assert mean_mm == pytest.approx(42, abs=0.3)
    assert sharp.image.values.sum() == pytest.approx(plain.image.values.sum(), rel=0.05)
    assert "resolution" not in sharp.stderr


def test_a_uniform_cylinder_gains_no_ripple(petrel):
    sources_mm = np.random.default_rng(2).uniform(-1, 1, (500_000, 3)) * (48, 48, 9)
    sources_mm = sources_mm[np.hypot(sources_mm[:, 0], sources_mm[:, 1]) < 48]
    columns = first_interactions(len(sources_mm), sources_mm)
    settings = RING, grid((55, 55, 6), (2, 2, 3)), "algorithm={iterations=4; subsets=5;}"
    plain, sharp = (recon(petrel, columns, *settings, *model).image for model in ([], [OWN]))
    x, y, _ = (mm[0] for mm in plain.positions_mm())
    inside = np.hypot(x, y) < 36
    rings = (np.hypot(x, y)[inside] // 4).astype(int)
    plain, sharp = (image.values[1:-1].sum(axis=0)[inside] for image in (plain, sharp))
    assert sharp.std() < plain.std()
    plain, sharp = (np.bincount(rings, values) / np.bincount(rings) for values in (plain, sharp))
    assert sharp.std() < plain.std()
    assert sharp.mean() == pytest.approx(plain.mean(), rel=0.02)


@pytest.mark.usefixtures("scan")
def test_the_bytes_do_not_depend_on_threads_or_a_reused_sensitivity(petrel, tmp_path):
    own = sets(OWN, *DEPTH)
    first = reconstruct(petrel, *own, "--threads", "1")
    (tmp_path / "image.h5").rename(tmp_path / "earlier.h5")
    assert reconstruct(petrel, *own, "--threads", "3") == first
    reuse = [*own, *sets("sensitivity=earlier.h5")]
    assert reconstruct(petrel, *reuse) == first
    for change in "corrections.isotope=Ga-68", "model.resolution=none":
        assert "another model" in petrel.refuses(
            BAD_SETTINGS, "recon", "scan.cfg", *reuse, *sets(change)
        )


@pytest.mark.host
@pytest.mark.usefixtures("scan")
def test_what_the_description_lacks_is_said(petrel):
    assert "no crystal_depth_mm" in petrel("recon", "scan.cfg", *sets(OWN)).stderr
    continuous = sets(OWN, cylinder(50, 48))
    assert "warning: the scanner has no crystals" in petrel("recon", "scan.cfg", *continuous).stderr
    twice = sets(OWN, "model.psf_fwhm_mm=4")
    assert "twice" in petrel.refuses(BAD_SETTINGS, "recon", "scan.cfg", *twice)


def test_the_blur_is_that_of_where_the_object_lay_in_the_scanner(petrel, tmp_path):
    columns = first_interactions(10_000)
    columns["time"] = np.linspace(0, 10, len(columns["crystal1"]))
    write_poses(tmp_path, [[-5, 0, 0, 0, 0, 0, 0], [-1, 42, 0, 0, 0, 0, 0]])
    size = (13, 13, 9)
    still = recon(petrel, columns, RING, OWN, grid(size, 1.6, (42, 0, 0))).image.values
    moved = recon(petrel, columns, RING, OWN, grid(size, 1.6), MOTION).image.values
    assert np.abs(moved - still).max() < 0.03 * still.max()


LATTICE_MM = list(itertools.product((10, -10), (0,), (-6, 2, 8)))


def write_table(folder, kernels, positions_mm=LATTICE_MM, voxel_mm=4, **attributes):
    with h5py.File(write_image(folder / "table.h5", kernels, voxel_mm), "r+") as file:
        file["positions_mm"] = positions_mm
        file["image"].attrs.update(attributes)


def random_kernels(seed=1):
    return np.random.default_rng(seed).uniform(size=(len(LATTICE_MM), 3, 1, 5))


def sensitivity(petrel, *settings):
    stderr = petrel("recon", "scan.cfg", *sets(*settings)).stderr
    assert "table.h5" not in stderr
    return read_image(petrel.folder / "image.h5", "sensitivity")


@pytest.mark.usefixtures("scan")
def test_each_voxel_is_seen_through_the_kernel_of_its_place(petrel, tmp_path):
    kernels = random_kernels()
    write_table(tmp_path, kernels)
    plain, blurred = sensitivity(petrel), sensitivity(petrel, TABLE)
    x, _, z = plain.positions_mm()
    windows = np.lib.stride_tricks.sliding_window_view(plain.values, kernels.shape[1:])
    inner = np.s_[1:-1, :, 2:-2]
    expected = sum(
        np.interp(x, (-10, 10), np.equal((-10, 10), at[0]))[inner]
        * np.interp(z, (-6, 2, 8), np.equal((-6, 2, 8), at[2]))[inner]
        * np.tensordot(windows, kernel / kernel.sum(), 3)
        for at, kernel in zip(LATTICE_MM, kernels, strict=True)
    )
    np.testing.assert_allclose(blurred.values[inner], expected, rtol=1e-5)


@pytest.mark.host
@pytest.mark.usefixtures("scan")
def test_a_sensitivity_for_other_kernels_or_positions_is_refused(petrel, tmp_path):
    write_table(tmp_path, random_kernels())
    petrel("recon", "scan.cfg", *sets(TABLE), "-o", "earlier.h5")
    reuse = "recon", "scan.cfg", *sets(TABLE, "sensitivity=earlier.h5")
    petrel(*reuse)
    for table in (random_kernels(2), LATTICE_MM), (random_kernels(), np.add(LATTICE_MM, 1)):
        write_table(tmp_path, *table)
        assert "another model" in petrel.refuses(BAD_SETTINGS, *reuse)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"positions_mm": LATTICE_MM[:5]}, "must be 6 x 3 numbers"),
        ({"positions_mm": [*LATTICE_MM[:5], (3, 0, 2)]}, "takes 9 kernels and not 6"),
        ({"positions_mm": [*LATTICE_MM[:5], LATTICE_MM[0]]}, "have the position (10, 0, -6)"),
        ({"positions_mm": [*LATTICE_MM[:5], (np.nan, 0, 2)]}, "kernel 5 has a position"),
        ({"kernels": random_kernels() * (np.arange(6) != 4)[:, None, None, None]}, "kernel 4: "),
        ({"kernels": np.ones((6, 2, 1, 1))}, "must be odd"),
        ({"voxel_mm": 2}, "resample it"),
        ({"patient_axes": "RAS"}, "the events' own, LPS"),
    ],
)
@pytest.mark.usefixtures("scan")
def test_a_bad_table_is_refused(petrel, tmp_path, change, words):
    write_table(tmp_path, **{"kernels": random_kernels()} | change)
    message = petrel.refuses(BAD_DATA, "recon", "scan.cfg", *sets(TABLE))
    assert "table.h5" in message
    assert words in message


@pytest.mark.host
def test_a_table_warns_of_one_side_and_refuses_motion(petrel, tmp_path, scan):
    write_table(tmp_path, random_kernels(), np.add(LATTICE_MM, (10, 0, 0)))
    assert "from x = 0 to 20 mm, on one side" in petrel("recon", "scan.cfg", *sets(TABLE)).stderr
    write_events(tmp_path / "scan.h5", scan | {"time": np.linspace(0, 1, len(scan["x1"]))})
    write_poses(tmp_path, [[0, 1, 0, 0, 0, 0, 0]])
    assert "no one place" in petrel.refuses(BAD_SETTINGS, "recon", "scan.cfg", *sets(TABLE, MOTION))
