"""The NEMA NU 2 analysis, on images whose right answers are closed forms."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import phantom_images as images
from helpers import BAD_DATA, write_image
from phantom_images import IQ_DIAMETERS, Grid, Pose, column, validate
from simulated import cylinder_scanner, simulate

IQ = ("--phantom", "nema-iq")
COARSE = Grid((100, 90, 17), (3.2, 3.2, 3))


def oracle(fwhm):
    return [images.iq_contrast_percent(diameter, fwhm) for diameter in IQ_DIAMETERS]


@pytest.mark.parametrize(
    ("fwhm", "grid", "pose"),
    [
        (4, Grid((300, 260, 45), (1, 1, 1)), Pose()),
        (5, Grid((240, 230, 43), (1.5, 1.6, 2), (20, -9, 31)), Pose((12.3, -7.7, 41), 143)),
        (6, Grid((180, 180, 110), (2, 2, 2)), Pose((-6, 4.5, -9), -71.5, True, True)),
        (8, Grid((170, 170, 24), (2, 2, 2)), Pose((3, 9, -1), 180, True, insert=-120)),
    ],
)
def test_blurred_phantom_gives_the_computed_contrast(petrel, tmp_path, fwhm, grid, pose):
    grid.write(tmp_path / "image.h5", 1e-3 * images.nema_iq(grid, fwhm, pose, lung=0.07))
    figures = validate(petrel, *IQ)
    spheres = figures["spheres"]
    pose.assert_found(figures["pose"], mm=0.25, degrees=0.5)
    assert tuple(column(spheres, "diameter_mm")) == IQ_DIAMETERS
    assert column(spheres, "contrast_percent") == pytest.approx(oracle(fwhm), abs=1.2)
    assert column(spheres, "variability_percent").max() < 0.01
    assert figures["lung_residual_percent"] == pytest.approx(7, abs=0.05)


@pytest.mark.parametrize(("slice_mm", "offset"), [(2, 0.5), (2.78, 0.5), (3.27, 0.3)])
def test_spheres_between_two_slices_keep_their_contrast(petrel, tmp_path, slice_mm, offset):
    grid, pose = Grid((160, 150, 25), (2, 2, slice_mm)), Pose((2.3, -1.4, offset * slice_mm), 17)
    grid.write(tmp_path / "image.h5", images.nema_iq(grid, 5, pose))
    spheres = validate(petrel, *IQ)["spheres"]
    assert column(spheres, "contrast_percent") == pytest.approx(oracle(5), abs=1.7)


def test_cold_spheres_are_recognized_and_ratio_applies_to_the_hot(petrel, tmp_path):
    grid, pose = Grid((160, 160, 101), (2, 2, 2), (0, 0, -20)), Pose((2, 3, 0), 25)
    grid.write(tmp_path / "image.h5", images.nema_iq(grid, 6, pose, fills=(8, 8, 8, 8, 0, 0)))
    figures = validate(petrel, *IQ, "--ratio", 8)
    assert list(column(figures["spheres"], "cold")) == [False] * 4 + [True] * 2
    assert column(figures["spheres"], "contrast_percent") == pytest.approx(oracle(6), abs=1.2)
    assert figures["lung_slices"] == pytest.approx((180 - 2 * 10) / 2, abs=1)


def test_white_noise_gives_the_expected_variability(petrel, tmp_path):
    grid, pose, noise = Grid((170, 170, 41), (2, 2, 2)), Pose((-5, 8, 6), -30, True), 0.5
    values = images.nema_iq(grid, 6, pose)
    values += noise * np.random.default_rng(1).standard_normal(values.shape)
    values[[0, -1]] *= 5 * np.random.default_rng(2).exponential(size=values[:2].shape)
    grid.write(tmp_path / "image.h5", values)
    figures = validate(petrel, *IQ)
    pose.assert_found(figures["pose"], mm=0.5, degrees=1)
    pixels = np.pi * np.square(IQ_DIAMETERS) / 4 / 2**2
    expected = 100 * noise / np.sqrt(pixels)
    assert column(figures["spheres"], "variability_percent") == pytest.approx(expected, rel=0.25)
    assert np.all(abs(column(figures["spheres"], "contrast_percent") - oracle(6)) < expected + 1)


def test_variability_is_over_five_slices_with_divisor_59(petrel, tmp_path):
    grid = Grid((100, 90, 21), (3.2, 3.2, 2.5))
    gain = 1 + 0.004 * grid.positions()[2]
    grid.write(tmp_path / "image.h5", gain * images.nema_iq(grid, 5))
    spheres = validate(petrel, *IQ, "--shift", "0,0,0")["spheres"]
    expected = 100 * np.std(np.repeat(0.004 * np.arange(-20, 21, 10), 12), ddof=1)
    assert column(spheres, "variability_percent") == pytest.approx(expected, abs=0.002)


def test_lung_leaves_out_30_mm_at_each_end(petrel, tmp_path):
    grid = Grid((100, 90, 100), (3.2, 3.2, 2), (0, 0, -20))
    x, y, z = grid.positions()
    ends = (np.hypot(x, y) < 25) & ((z < -80) | (z > 40))
    grid.write(tmp_path / "image.h5", images.nema_iq(grid, 5, lung=0.05) + ends)
    figures = validate(petrel, *IQ, "--shift", "0,0,0")
    assert (figures["lung_residual_percent"], figures["lung_slices"]) == (
        pytest.approx(5, abs=0.01),
        60,
    )
    assert figures["notes"] == []


def test_sphere_on_a_bent_stem_is_followed(petrel, tmp_path):
    grid = Grid((200, 180, 23), (1.5, 1.5, 2))
    grid.write(tmp_path / "image.h5", images.nema_iq(grid, 5, moved=(2, -1.5)))
    figures = validate(petrel, *IQ)
    assert column(figures["spheres"], "contrast_percent") == pytest.approx(oracle(5), abs=1.2)
    assert figures["lung_slices"] == 23
    assert "slices present" in figures["notes"][0]


def test_line_source_beside_the_phantom_does_not_mislead(petrel, tmp_path):
    grid, pose = Grid((100, 100, 90), (4, 4, 4), (0, 0, -100)), Pose((10, -10, 0), 10)
    x, y, z = grid.positions()
    line = 2000 * images.disc(np.hypot(x, y + 45), 3, 2) * (z < -120)
    grid.write(tmp_path / "image.h5", images.nema_iq(grid, 7, pose) + line)
    pose.assert_found(validate(petrel, *IQ)["pose"], mm=0.5, degrees=1)


def test_given_pose_is_used_as_it_is(petrel, tmp_path):
    grid, pose = Grid((170, 170, 25), (2, 2, 2)), Pose((4, -3, 2), 50, True, True, 60)
    grid.write(tmp_path / "image.h5", images.nema_iq(grid, 6, pose))
    given = ("--rotate", 50, "--mirror", "--reverse", "--rotate-insert", 60)
    right = validate(petrel, *IQ, "--shift", "4,-3,2", *given)
    pose.assert_found(right["pose"], mm=0, degrees=0)
    assert column(right["spheres"], "contrast_percent") == pytest.approx(oracle(6), abs=1.2)
    wrong = validate(petrel, *IQ, "--shift", "7,-3,2", *given)
    assert wrong["spheres"][0]["contrast_percent"] < oracle(6)[0] - 5


IMPOSTORS = {
    "zeros": lambda: 0,
    "uniform": lambda: 3,
    "noise": lambda: np.random.default_rng(3).poisson(2, COARSE.size[::-1]),
    "cylinder": lambda: images.cylinder(COARSE, 5, diameter=260),
    "derenzo": lambda: images.derenzo(COARSE, 5),
    "no spheres": lambda: images.nema_iq(COARSE, 5, fills=(1,) * 6),
    "one sphere": lambda: images.nema_iq(COARSE, 5, fills=(1,) * 5 + (4,)),
    "no largest sphere": lambda: images.nema_iq(COARSE, 6, fills=(4,) * 5 + (1,)),
    "small spheres swapped": lambda: images.nema_iq(COARSE, 6, order=(1, 0, 2, 3, 4, 5)),
    "large spheres swapped": lambda: images.nema_iq(COARSE, 6, order=(0, 1, 2, 3, 5, 4)),
}


@pytest.mark.parametrize("pose", [(), ("--shift", "0,0,0")], ids=["found", "given"])
@pytest.mark.parametrize("name", IMPOSTORS)
def test_image_without_the_phantom_is_refused(petrel, tmp_path, name, pose):
    COARSE.write(tmp_path / "image.h5", IMPOSTORS[name]())
    message = petrel.refuses(BAD_DATA, "validate", "image.h5", *IQ, *pose, "--json", "out.json")
    assert "image.h5: the image does not show the phantom" in message


def test_a_pose_of_the_wrong_hand_is_refused(petrel, tmp_path):
    COARSE.write(tmp_path / "image.h5", images.nema_iq(COARSE, 6))
    assert "too small" in petrel.refuses(BAD_DATA, "validate", "image.h5", *IQ, "--mirror")


@pytest.mark.parametrize(
    ("fwhm", "fills"), [(5, (4, 1, 4, 4, 4, 4)), (5, (4, 4, 4, 2, 4, 2)), (15, (4,) * 6)]
)
def test_faint_or_blurred_spheres_are_measured(petrel, tmp_path, fwhm, fills):
    COARSE.write(tmp_path / "image.h5", images.nema_iq(COARSE, fwhm, fills=fills))
    expected = np.array(oracle(fwhm)) * (np.array(fills) - 1) / 3
    spheres = validate(petrel, *IQ)["spheres"]
    assert column(spheres, "contrast_percent") == pytest.approx(expected, abs=3.5)


@pytest.mark.parametrize("reverse", [False, True])
def test_a_dead_slice_costs_the_lung_only_itself(petrel, tmp_path, reverse):
    grid, pose = Grid((100, 90, 120), (3.2, 3.2, 2)), Pose(reversed=reverse)
    alive = abs(pose.inward(*grid.positions())[2] + 31) > 1
    grid.write(tmp_path / "image.h5", alive * images.nema_iq(grid, 5, pose, lung=0.05))
    figures = validate(petrel, *IQ)
    pose.assert_found(figures["pose"], mm=0.5, degrees=1)
    assert figures["lung_slices"] == 59
    assert figures["lung_residual_percent"] == pytest.approx(5, abs=0.01)
    assert "slices present" in figures["notes"][0]


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        (Grid((100, 90, 9), (3.2, 3.2, 3)), "20 mm on each side"),
        (Grid((100, 90, 20), (3.2, 3.2, 3), (0, 0, -18)), "within 20 mm of the spheres' plane"),
        (Grid((76, 90, 17), (3.2, 3.2, 3)), "needs x from"),
        (Grid((8, 8, 8), (50, 50, 50)), "too coarse"),
    ],
)
def test_image_that_lacks_part_of_the_phantom_is_refused(petrel, tmp_path, grid, words):
    grid.write(tmp_path / "image.h5", images.nema_iq(grid, 6))
    assert words in petrel.refuses(BAD_DATA, "validate", "image.h5", *IQ)


@pytest.mark.parametrize(("low", "high"), [(14, 99), (-4, -2)])
def test_empty_slices_near_the_spheres_are_refused(petrel, tmp_path, low, high):
    z = COARSE.positions()[2]
    COARSE.write(tmp_path / "image.h5", images.nema_iq(COARSE, 6) * ((z < low) | (z > high)))
    assert "mm is empty" in petrel.refuses(BAD_DATA, "validate", "image.h5", *IQ)


@pytest.mark.parametrize("ratio", [1.5, 15])
def test_the_preset_with_its_walls_is_measured_at_any_ratio(petrel, ratio):
    on_grid = "image={size=[170, 150, 71]; voxel_mm=2; center_mm=[0, 0, -20];}"
    truth = simulate(petrel, cylinder_scanner(), "nema-iq", on_grid, events=10, ratio=ratio)
    image = truth.image("activity")
    blurred = gaussian_filter(image.values, 4 / images.FWHM_PER_SIGMA / 2)
    write_image(petrel.folder / "image.h5", blurred, image.voxel_mm, image.origin_mm)
    figures = validate(petrel, *IQ, "--ratio", ratio)
    assert figures["lung_slices"] == pytest.approx(60, abs=1)
    assert 70 < figures["spheres"][-1]["contrast_percent"] < oracle(4)[-1]
