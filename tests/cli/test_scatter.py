"""Scatter in long bodies, from organs beyond the field, and between flat heads."""

import re

import h5py
import numpy as np
import pytest

from cylinder_scans import BQ_ML, Cylinder, corrections, keep_rows
from helpers import BAD_DATA, BAD_SETTINGS, DEVICE, Petrel, read_image, sets, write_image
from jobs import run, stop_at
from scans import grid, recon
from simulated import SCATTERED, TRUE, cylinder_scanner, shapes, simulate, sphere, two_heads

SCANNER = cylinder_scanner(150, 120, "energy_window_kev = [400, 650]; tof_fwhm_ps = 150;")
BODY = Cylinder(140, 220)
ORGAN_MM, ORGAN_RADIUS_MM, ORGAN_RATIO = (20, 0, -82), 20, 60
GIVEN = "corrections.outside_activity=wide.h5"
NO_TOF = "scanner.tof_fwhm_ps=0"
FITTED = r"hot organ outside the field, near \((\S+), (\S+), (\S+)\) mm"
PATCH = r"near \((\S+), (\S+), (\S+)\) mm, the end slices read"


@pytest.fixture(scope="module")
def organ(tmp_path_factory):
    petrel = Petrel(tmp_path_factory.mktemp("organ"))
    hot = sphere(2 * ORGAN_RADIUS_MM, ORGAN_MM, ORGAN_RATIO * BQ_ML, 0.096)
    return simulate(petrel, SCANNER, shapes(BODY.shape(), hot), events=120_000, scatter="true")


def write_wide(petrel, inside=1.0, factor=1.0, units="Bq/mL"):
    """The true activity on slices of 4 mm, times `inside` within the field."""
    z, y, x = np.meshgrid(*(4 * np.arange(n) - 2 * (n - 1) for n in (56, 36, 36)), indexing="ij")
    values = 1.0 * BQ_ML * ((np.hypot(x, y) < 70) & (abs(z) < 110))
    gap_mm = np.linalg.norm(np.stack([x, y, z], axis=-1) - ORGAN_MM, axis=-1)
    values[gap_mm < ORGAN_RADIUS_MM] = ORGAN_RATIO * BQ_ML
    values[abs(z) < 60] *= inside
    write_image(petrel.folder / "wide.h5", factor * values, 4, units=units)


def settings_for(events, *more, off=()):
    image = grid((16, 16, 12), 10), "image.units=Bq/mL", "algorithm={iterations=8; subsets=2;}"
    return corrections(events, "randoms", *off), *image, *more


def quick(petrel, scan, *more):
    few = "rows=[0, 3000]", "corrections.scatter_rounds=1", "algorithm={iterations=1;}"
    settings = sets(*settings_for(scan.path, *few, *more))
    return "recon", "--events", scan.path, "-o", petrel.folder / "quick.h5", *settings


def beside_organ(image):
    x, y, z = image.positions_mm()
    return image.values[(np.hypot(x - ORGAN_MM[0], y) < 35) & (z < -30) & (z > -50)].mean()


def true_level(petrel, scan, *more):
    trues = keep_rows(scan, petrel.folder / "trues.h5", scan["kind"] == TRUE)
    return beside_organ(recon(petrel, trues, *settings_for(trues, *more, off=["scatter"])).image)


def test_without_tof_an_organ_in_few_events_is_warned_of_or_given(petrel, organ):
    true = true_level(petrel, organ, NO_TOF)
    alone = recon(petrel, organ.path, *settings_for(organ.path, NO_TOF))
    write_wide(petrel)
    given = recon(petrel, organ.path, *settings_for(organ.path, NO_TOF, GIVEN))
    print(beside_organ(alone.image) / true, beside_organ(given.image) / true)
    assert beside_organ(alone.image) > 1.25 * true
    (place,) = re.findall(PATCH, alone.stderr)
    assert np.array(place, float) == pytest.approx([20, 0, -45], abs=15)
    assert beside_organ(given.image) == pytest.approx(true, rel=0.08)
    assert "warning" not in given.stderr


def test_without_tof_a_hotter_organ_is_found_from_its_haze(petrel):
    hot = sphere(2 * ORGAN_RADIUS_MM, ORGAN_MM, 150 * BQ_ML, 0.096)
    scan = simulate(petrel, SCANNER, shapes(BODY.shape(), hot), events=70_000, scatter="true")
    alone = recon(petrel, scan.path, *settings_for(scan.path, NO_TOF))
    true = true_level(petrel, scan, NO_TOF)
    assert beside_organ(alone.image) == pytest.approx(true, rel=0.25)  # unfitted, over 100% high
    (place,) = re.findall(FITTED, alone.stderr)
    assert np.array(place, float) == pytest.approx(ORGAN_MM, abs=10)
    assert "only its shape shows that" in alone.stderr
    assert not re.search(PATCH, alone.stderr)


def test_with_tof_the_organ_is_found_from_its_scatter(petrel, organ):
    true = true_level(petrel, organ)
    alone = recon(petrel, organ.path, *settings_for(organ.path))
    assert beside_organ(alone.image) == pytest.approx(true, rel=0.2)  # unfitted, it is 66% high
    assert "warning" not in alone.stderr
    (place,) = re.findall(FITTED, alone.stderr)
    assert np.array(place, float) == pytest.approx(ORGAN_MM, abs=10)

    arguments = ["--events", organ.path, "-o", "resumed.h5", *sets(*settings_for(organ.path))]
    for _ in range(2):
        stop_at(petrel.folder, arguments, "scatter-*")
    stop_at(petrel.folder, arguments, "updates-*")
    assert re.findall(FITTED, run(petrel.folder, *arguments, "--resume")[1]) == [place]
    assert np.array_equal(read_image(petrel.folder / "resumed.h5").values, alone.image.values)


@pytest.mark.skipif(DEVICE == "cpu", reason="it takes too long without a GPU")
def test_a_patch_in_a_large_scan_gets_more_samples_also_after_a_resume(petrel, organ):
    copies = 10  # so that the first sample leaves rows out
    large = keep_rows(organ, petrel.folder / "large.h5", np.arange(120_000).repeat(copies))
    settings = settings_for(large, "algorithm={iterations=2; subsets=8;}")
    alone = recon(petrel, large, *settings)
    assert beside_organ(alone.image) / copies == pytest.approx(true_level(petrel, organ), rel=0.2)

    arguments = ["--events", large, "-o", "resumed.h5", *sets(*settings)]
    for _ in range(2):
        stop_at(petrel.folder, arguments, "scatter-*")
    with h5py.File(petrel.folder / "resumed.h5.checkpoint/scatter-0-0.h5") as saved:
        assert saved["scatter-0-0/looks_closely"][0] == 1
    run(petrel.folder, *arguments, "--resume")
    assert np.array_equal(read_image(petrel.folder / "resumed.h5").values, alone.image.values)


def test_activity_in_the_end_slices_is_not_taken_for_its_scatter(petrel):
    lesion = sphere(70, (ORGAN_MM[0], 0, -55), 2 * BQ_ML, 0.096)
    scan = simulate(petrel, SCANNER, shapes(BODY.shape(), lesion), events=120_000, scatter="true")
    for more in ((), (NO_TOF,)):
        result = recon(petrel, scan.path, *settings_for(scan.path, *more))
        true = true_level(petrel, scan, *more)
        assert beside_organ(result.image) == pytest.approx(true, rel=0.06)
        assert re.search(PATCH, result.stderr)
        assert not re.search(FITTED, result.stderr)


def test_only_the_part_beyond_the_field_counts_and_in_its_units(petrel, organ):
    def values(**wide):
        write_wide(petrel, **wide)
        petrel(*quick(petrel, organ, GIVEN))
        return read_image(petrel.folder / "quick.h5").values

    plain = values()
    assert values(inside=50, factor=1e-3, units="kBq/mL") == pytest.approx(plain, rel=1e-3)
    assert values(factor=3) != pytest.approx(plain, rel=1e-2)


def test_an_outside_activity_that_cannot_serve(petrel, organ):
    arguments = quick(petrel, organ, GIVEN)
    write_wide(petrel, units="decays")
    assert 'must be "Bq/mL"' in petrel.refuses(BAD_DATA, *arguments)
    write_wide(petrel, factor=np.nan)
    assert "which is no activity" in petrel.refuses(BAD_DATA, *arguments)
    write_image(petrel.folder / "wide.h5", np.ones((10, 4, 4)), 10, units="Bq/mL")
    assert "no slice beyond the axial field" in petrel(*arguments).stderr
    stopped = [*arguments[1:], "-o", "stopped.h5"]
    stop_at(petrel.folder, stopped, "scatter-*")
    assert "no slice beyond the axial field" in run(petrel.folder, *stopped, "--resume")[1]

    write_wide(petrel)
    assert "has changed" in petrel.refuses(BAD_SETTINGS, *arguments, "--resume")
    write_image(petrel.folder / "short.h5", np.full((12, 10, 10), 0.096), 10, units="1/cm")
    short = sets("corrections.attenuation=short.h5")
    assert "has no matter beyond the field" in petrel(*arguments, *short).stderr
    assert "is not used without" in petrel(*arguments, *sets("corrections.scatter=none")).stderr


def test_tails_that_the_model_does_not_explain_are_placed(petrel, organ):
    """The scatter is missing on the lines at high z."""
    lost = (organ["kind"] == SCATTERED) & (organ["z1"] + organ["z2"] > 50)
    events = keep_rows(organ, petrel.folder / "lost.h5", ~lost)
    stderr = recon(petrel, events, *settings_for(events, "corrections.scatter_rounds=1")).stderr
    assert re.search(r"above z = 2\d mm, the lines that pass by the body hold \d+% less", stderr)


def test_the_scatter_between_two_flat_heads(petrel):
    """Its tails are few and steep, so they show what interpolation does."""
    window = "scanner.energy_window_kev=[425, 650]"
    phantom = Cylinder(160, 160).phantom()
    scan = simulate(petrel, two_heads(340, 440), phantom, window, events=200_000, scatter="true")
    recon(petrel, scan.path, *settings_for(scan.path, "image.size=[18, 18, 18]"))
    with h5py.File(petrel.folder / "result.h5") as file:
        print(file["frames/scatter"][0] / scan.truth["scattered"])
        assert file["frames/scatter"][0] == pytest.approx(scan.truth["scattered"], rel=0.03)
