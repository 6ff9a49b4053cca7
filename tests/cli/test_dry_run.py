"""recon --dry-run: the plan, and what it tells about TOF."""

import re

import numpy as np
import pytest

from helpers import BAD_DATA, CANNOT_CREATE, NO_INPUT, Petrel, sets, write_events
from scans import grid
from simulated import cylinder_scanner, point, shapes, simulate
from timed_scans import read_records, write_scan

pytestmark = pytest.mark.host

CLINICAL = "ge-discovery-mi"
SMALL = cylinder_scanner(60, 80, "tof_fwhm_ps = 200; window_ps = 4000;")
# Scanner, phantom and simulation.
SCANS = {
    "point": (cylinder_scanner(more="tof_fwhm_ps = 540;"), shapes(point((100, 0, 0))), {}),
    "centered point": (cylinder_scanner(more="tof_fwhm_ps = 200;"), shapes(point()), {}),
    "points": (CLINICAL, "points", {"randoms_fraction": 0.3}),
    "cylinder": (CLINICAL, "uniform-cylinder", {"attenuation": True}),
    "nema": (CLINICAL, "nema-iq", {"scatter": True, "randoms_fraction": 0.3}),
    "fast": (
        cylinder_scanner(more="tof_fwhm_ps = 100; window_ps = 2500;"),
        "nema-iq",
        {"randoms_fraction": 0.6},
    ),
    "randoms": (SMALL, shapes(point((10, 0, 0))), {"randoms_fraction": 0.9}),
}


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    petrel = Petrel(tmp_path_factory.mktemp("scans"))
    coarse = grid((8, 8, 8), 60)
    return {
        name: simulate(petrel, scanner, phantom, coarse, output=f"{name}.h5", events=2e4, **more)
        for name, (scanner, phantom, more) in SCANS.items()
    }


@pytest.fixture
def check(petrel, scans):
    """A dry run of a scan whose tof is multiplied by a factor."""

    def dry_run(name, factor=1, *settings):
        write_events(
            petrel.folder / "scan.h5", scans[name].columns | {"tof": scans[name]["tof"] * factor}
        )
        settings = f"scanner={SCANS[name][0]}", grid((60, 60, 20), 8), *settings
        return petrel("recon", "--events", "scan.h5", "--dry-run", *sets(*settings))

    return dry_run


@pytest.mark.parametrize("name", SCANS)
def test_right_data_raise_no_alarm(check, name):
    process = check(name)
    assert "the unit is plausible" in process.stdout
    assert "warning" not in process.stderr


@pytest.mark.parametrize(
    ("name", "true_ps", "stated_ps"),
    [("point", 540, 380), ("centered point", 200, 540), ("points", 385, 250)],
)
def test_a_point_source_shows_the_true_resolution(check, name, true_ps, stated_ps):
    process = check(name, 1, f"scanner.tof_fwhm_ps={stated_ps}")
    shown_ps = re.search(r"FWHM of (\d+) ps", process.stdout)[1]
    assert float(shown_ps) == pytest.approx(true_ps, rel=0.05)
    assert f"about {shown_ps} ps, but scanner.tof_fwhm_ps is {stated_ps}" in process.stderr


@pytest.mark.parametrize("name", ["point", "points", "nema"])
def test_a_wrong_sign_is_found(check, name):
    assert "warning: the TOF sign looks wrong" in check(name, -1).stderr
    assert "the sign fits" in check(name, -1, "events_layout.tof_sign=t2-t1").stdout


def test_a_symmetric_object_leaves_the_sign_open(check):
    assert "too symmetric to show the sign" in check("cylinder", -1).stdout


@pytest.mark.parametrize("name", ["point", "cylinder", "nema", "fast"])
@pytest.mark.parametrize("factor", [1e-3, 0.15, 1e3], ids=["ns", "mm", "fs"])
def test_a_wrong_unit_is_found(check, name, factor):
    assert "warning: the TOF unit looks wrong" in check(name, factor).stderr


@pytest.mark.parametrize(
    ("name", "factor", "warns"),
    [("fast", 1e-3, True), ("point", 0, True), ("fast", 1, False), ("centered point", 0, False)],
)
def test_a_real_run_finds_a_unit_that_is_far_off(petrel, scans, name, factor, warns):
    columns = scans[name].columns | {"tof": scans[name]["tof"] * factor}
    order = np.argsort(abs(columns["tof"]))  # as in a histogram, whose middle bin comes first
    write_events(petrel.folder / "scan.h5", {key: columns[key][order] for key in columns})
    settings = sets(f"scanner={SCANS[name][0]}", grid((4, 4, 4), 90), "algorithm.iterations=1")
    process = petrel("recon", "--events", "scan.h5", "-o", "image.h5", *settings)
    assert ("warning: the TOF unit looks wrong" in process.stderr) == warns


def test_sparse_frames_are_judged_together(check, scans):
    frames = f"frames=100x{scans['point'].truth['duration_s'] / 100}"
    assert "warning: the TOF sign looks wrong" in check("point", -1, frames).stderr


def test_the_plan_is_what_the_run_does_and_nothing_is_written(petrel, tmp_path, scan):
    write_scan(tmp_path / "scan.h5", scan | {"time": np.arange(600) / 10}, duration_s=60)
    settings = sets(
        "frames=([0, 10], [10, 55], [70, 80])",
        'corrections={randoms="delayed"; isotope="O-15";}',
        'image.units="Bq/mL"',
        "algorithm={iterations=2; subsets=4; min_subset_events=40;}",
    )
    before = petrel.files()
    plan = petrel("recon", "scan.cfg", *settings, "--dry-run", "--device", "cuda:9")
    assert petrel.files() == before
    assert "corrections  on: randoms, decay\n" in plan.stdout
    assert "corrections  off: attenuation, normalization, scatter, motion\n" in plan.stdout
    assert "50 unused" in plan.stdout
    assert re.search(r"memory +on the host [\d.]+ KiB for volumes and [\d.]+ KiB", plan.stdout)
    assert "frame 2 (70 to 80 s) is empty" in plan.stderr

    names, *rows = (line.split() for line in plan.stdout.splitlines()[-4:])
    petrel("recon", "scan.cfg", *settings)
    records = read_records(tmp_path / "image.h5")
    assert list(records["subsets"]) == [2, 4, 0]
    for name, planned in zip(names[1:], np.array(rows, float).T[1:], strict=True):
        assert planned == pytest.approx(records[name], rel=1e-5), name


@pytest.mark.usefixtures("scan")
@pytest.mark.parametrize(
    ("setting", "code"),
    [
        ("corrections.attenuation=absent.h5", NO_INPUT),
        ("corrections.randoms=column", BAD_DATA),
        ("image.center_mm=[0, 0, 900]", BAD_DATA),
        ("scanner=ge-discovery-mi", BAD_DATA),
        ("output=absent/image.h5", CANNOT_CREATE),
    ],
)
def test_it_refuses_what_the_run_would(petrel, setting, code):
    arguments = "recon", "scan.cfg", "--set", setting
    assert petrel.refuses(code, *arguments, "--dry-run") == petrel.refuses(code, *arguments)
