"""Attenuation maps and the columns of rates, in closed form on a scanner with a single line."""

import json

import h5py
import nibabel
import numpy as np
import pytest

from helpers import BAD_DATA, BAD_SETTINGS, point_columns, sets, write_events, write_image
from scans import grid, recon, two_heads
from simulated import FWHM_PER_SIGMA, MM_PER_PS

PAIR = two_heads(300, (4, 4), "crystals=[1, 1];")
VOXEL = grid((1, 1, 1), 4)
WATER = 0.096
EVENTS = 1000
LINES = point_columns([(0, -300, 0)] * EVENTS, [(0, 300, 0)] * EVENTS)


def water(folder, name="mu.h5", value=WATER, units="1/cm"):
    """200 mm along the line, nearly all of it outside the image."""
    return write_image(folder / name, np.full((5, 50, 5), value), 4, units=units)


def transmission(petrel, *names):
    clear = recon(petrel, LINES, PAIR, VOXEL)
    dimmed = recon(petrel, LINES, PAIR, VOXEL, f"corrections.attenuation={json.dumps(names)}")
    assert dimmed.expected_counts() == pytest.approx(EVENTS, rel=1e-5)
    return dimmed.sensitivity.sum() / clear.sensitivity.sum()


def refusal(petrel, code, *settings, columns=LINES):
    write_events(petrel.folder / "events.h5", columns)
    return petrel.refuses(code, "recon", "--events", "events.h5", "-o", "o.h5", *sets(*settings))


@pytest.mark.parametrize(("value", "units"), [(WATER, "1/cm"), (WATER / 10, "1/mm")])
def test_200_mm_of_water_in_either_unit(petrel, value, units):
    water(petrel.folder, value=value, units=units)
    assert transmission(petrel, "mu.h5") == pytest.approx(0.14661, rel=1e-4)


def test_a_bed_adds_to_the_patient(petrel):
    water(petrel.folder)
    write_image(petrel.folder / "bed.h5", np.full((9, 4, 9), WATER), 2.5, (-10, -133, -10), "1/cm")
    assert transmission(petrel, "mu.h5", "bed.h5") == pytest.approx(0.13319, rel=1e-3)


@pytest.mark.parametrize(
    ("voxel_mm", "size", "origin_mm"),
    [(1, (40, 230, 61), (-19.5, -109.5, -10.5)), (4, (12, 70, 9), (-22, -158, -14))],
)
def test_a_map_s_grid_does_not_matter(petrel, voxel_mm, size, origin_mm):
    """The box is thin and lies off the middle of both grids, so a shifted map would miss.
    Around it is the undershoot that resampling leaves."""
    z, y, x = np.indices(size[::-1]) * voxel_mm + np.reshape(origin_mm[::-1], (3, 1, 1, 1))
    box = (abs(x) < 8) & (abs(y - 20) < 100) & (abs(z) < 8)
    write_image(petrel.folder / "mu.h5", np.where(box, WATER, -0.004), voxel_mm, origin_mm, "1/cm")
    assert transmission(petrel, "mu.h5") == pytest.approx(0.14661, rel=1e-3)


@pytest.mark.host
def test_a_nifti_map_lies_where_its_header_says(petrel):
    values = np.zeros((20, 50, 5), np.float32)
    values[:5] = WATER  # only the line's side of the map
    affine = np.array([[4.0, 0, 0, -8], [0, 4, 0, -98], [0, 0, 4, -8], [0, 0, 0, 1]])
    nibabel.save(nibabel.Nifti1Image(values, affine), petrel.folder / "mu.nii.gz")
    message = refusal(petrel, BAD_DATA, PAIR, VOXEL, "corrections.attenuation=mu.nii.gz")
    assert "mu.nii.gz" in message
    assert "1/cm" in message
    (petrel.folder / "mu.json").write_text('{"Units": "cm^-1"}')
    assert transmission(petrel, "mu.nii.gz") == pytest.approx(0.14661, rel=1e-4)


@pytest.mark.parametrize(
    ("value", "units", "expected"),
    [
        (WATER, None, '"1/cm" or "1/mm"'),
        (WATER, "HU", '"1/cm" or "1/mm"'),
        (WATER, "1/mm", "like water's 0.096 in 1/cm"),
        (40, "1/cm", "Hounsfield"),
        (-1000, "1/cm", "Hounsfield"),
        (np.nan, "1/cm", "nan"),
        (0, "1/cm", "no matter"),
    ],
)
def test_a_map_that_cannot_be_right_is_refused(petrel, value, units, expected):
    path = water(petrel.folder, value=value, units=units or "")
    if units is None:
        with h5py.File(path, "r+") as file:
            del file["image"].attrs["units"]
    assert expected in refusal(petrel, BAD_DATA, PAIR, VOXEL, "corrections.attenuation=mu.h5")


def test_faint_air_does_not_hide_a_wrong_unit(petrel):
    values = np.pad(np.full((5, 5, 5), WATER), 5, constant_values=1e-4)
    write_image(petrel.folder / "mu.h5", values, 4, units="1/mm")
    assert "like water's" in refusal(petrel, BAD_DATA, PAIR, VOXEL, "corrections.attenuation=mu.h5")


@pytest.mark.host
@pytest.mark.parametrize(("x_mm", "warned"), [(-8, False), (6, True)])
def test_a_map_beside_the_activity_is_warned_of(petrel, x_mm, warned):
    write_image(petrel.folder / "mu.h5", np.full((5, 5, 5), WATER), 4, (x_mm, -8, -8), "1/cm")
    result = recon(petrel, LINES, PAIR, VOXEL, "corrections.attenuation=mu.h5")
    assert ("cut short or misplaced" in result.stderr) == warned


@pytest.mark.host
def test_a_map_in_mm_that_says_cm_is_warned_of(petrel):
    water(petrel.folder, value=WATER / 10)
    result = recon(petrel, LINES, PAIR, VOXEL, "corrections.attenuation=mu.h5")
    assert "if the map is in 1/mm" in result.stderr


@pytest.mark.host
def test_a_sensitivity_serves_only_the_corrections_that_it_holds(petrel):
    water(petrel.folder)
    water(petrel.folder, "lung.h5", 0.03)
    with h5py.File(petrel.folder / "norm.h5", "w") as file:
        file["efficiency"] = [0.5, 1]
    made_with = PAIR, VOXEL, "corrections.attenuation=mu.h5"
    first = recon(petrel, LINES, *made_with)
    (petrel.folder / "result.h5").rename(petrel.folder / "first.h5")
    reuse = *made_with, "sensitivity=first.h5"
    assert recon(petrel, LINES, *reuse).image.values == first.image.values
    for other in (
        "attenuation=none",
        "attenuation=lung.h5",
        "normalization=norm.h5",
        "calibration=2",
    ):
        assert "another correction" in refusal(petrel, BAD_SETTINGS, *reuse, f"corrections.{other}")


def test_pairs_of_half_the_efficiency_double_the_image(petrel):
    with h5py.File(petrel.folder / "norm.h5", "w") as file:
        file["efficiency"] = [0.625, 0.8]
    plain = recon(petrel, LINES, PAIR, VOXEL).image.values
    for setting in ("corrections.normalization=norm.h5", "corrections.calibration=2"):
        assert recon(petrel, LINES, PAIR, VOXEL, setting).image.values == pytest.approx(2 * plain)
    message = refusal(petrel, BAD_SETTINGS, PAIR, VOXEL, "corrections.normalization=column")
    assert "cannot give the sensitivity" in message


@pytest.mark.parametrize(
    ("efficiencies", "expected"),
    [([1, 1, 1], "3 efficiencies"), ([1, -1], "crystal 1"), ([np.nan, 1], "crystal 0")],
)
def test_bad_efficiencies_are_refused(petrel, efficiencies, expected):
    with h5py.File(petrel.folder / "norm.h5", "w") as file:
        file["efficiency"] = efficiencies
    assert expected in refusal(petrel, BAD_DATA, PAIR, VOXEL, "corrections.normalization=norm.h5")


DURATION_S = 300
TIMING = "tof_fwhm_ps=400; window_ps=4900;"
PEAK_PER_MM = FWHM_PER_SIGMA / (400 * MM_PER_PS * np.sqrt(2 * np.pi) * 0.9973)
RANDOMS_PER_S = 10_000 * 20_000 * 4.9e-9


@pytest.mark.host
@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize(
    ("column", "rate", "with_tof", "explained"),
    [
        ("randoms", RANDOMS_PER_S, False, 0.98 * DURATION_S),
        ("randoms", RANDOMS_PER_S, True, 1.334e-3 * DURATION_S / PEAK_PER_MM),
        ("scatter", 2.0, False, 2 * DURATION_S),
        ("scatter", 0.02, True, 0.02 * DURATION_S / PEAK_PER_MM),
    ],
)
def test_the_units_of_the_columns(petrel, shared, column, rate, with_tof, explained, continuous):
    """One voxel gets the events that the background leaves, whatever the attenuation."""
    scanner = two_heads(300, (20, 20)) if continuous else PAIR
    # From each point of one head, the voxel hides four times its face of the other.
    mm4 = 20 * 20 * 4 * 0.1**2 if continuous else 1
    columns = LINES | {column: np.full(EVENTS, rate / mm4)}
    if with_tof:
        scanner, columns = f"{scanner[:-1]} {TIMING}}}", columns | {"tof": np.zeros(EVENTS)}
    with h5py.File(write_events(petrel.folder / "rates.h5", columns), "r+") as file:
        file["events"].attrs["duration_s"] = DURATION_S
    water(petrel.folder)
    settings = f'corrections={{{column}="column"; attenuation="mu.h5";}}', "algorithm.iterations=40"
    voxel = grid((1, 1, 1), 0.1) if continuous else VOXEL
    result = shared(petrel, petrel.folder / "rates.h5", scanner, voxel, *settings, key=continuous)
    assert EVENTS - result.expected_counts() == pytest.approx(
        explained, rel=0.02 if continuous else 2e-3
    )


@pytest.mark.parametrize("setting", ["randoms=delayed", "randoms=column", "scatter=column"])
def test_a_missing_column_is_named(petrel, setting):
    columns = LINES | {"time": np.linspace(0, 1, EVENTS)}
    message = refusal(petrel, BAD_DATA, PAIR, VOXEL, f"corrections.{setting}", columns=columns)
    assert "needs the column" in message
