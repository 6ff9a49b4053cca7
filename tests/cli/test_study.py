"""The group `study`, SUV, and the hand-over to Python."""

import json
import os
import sys

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, BAD_SETTINGS, NO_DEVICE, USAGE, read_image, sets

pytestmark = pytest.mark.host

SETTINGS = """
events = "scan.h5"; output = "image.h5";
scanner = { type = "cylinder"; radius_mm = 100; length_mm = 60; };
phantom = { shapes = ({ type = "sphere"; diameter_mm = 30; activity_bq_ml = 1000; }); };
simulation = { events = 3000; duration_s = 600; };
image = { size = [8, 8, 4]; voxel_mm = 10; units = "SUV"; };
algorithm = { iterations = 1; };
"""
STUDY = {
    "injected_mbq": 185,
    "injected_at": "2025-12-31T23:30:00",
    "scanned_at": "2026-01-01T00:30:00",
    "weight_kg": 70,
}
RECON = "recon", "scan.cfg"
F18 = "corrections.isotope=F-18"


def study(**changes):
    return [f"study.{key}={value}" for key, value in (STUDY | changes).items()]


def recorded(path):
    with h5py.File(path) as file:
        return {
            key: value.decode() if isinstance(value, bytes) else value
            for key, value in file["study"].attrs.items()
        }


@pytest.fixture
def simulated(petrel, tmp_path):
    (tmp_path / "scan.cfg").write_text(SETTINGS)
    petrel("simulate", "scan.cfg")


@pytest.mark.usefixtures("simulated")
def test_suv_is_the_activity_over_the_dose_for_each_gram(petrel, tmp_path):
    petrel(*RECON, *sets(F18, "frames=2x300", *study()))
    petrel(*RECON, "-o", "activity.h5", *sets(F18, "frames=2x300", "image.units=Bq/mL"))
    bq_ml = read_image(tmp_path / "activity.h5").values
    expected = bq_ml * 70e3 / (185e6 * 2 ** (-3600 / 6586.2))
    np.testing.assert_allclose(read_image(tmp_path / "image.h5").values, expected, rtol=1e-6)
    petrel("export", "image.h5", "image.nii")
    fields = json.loads((tmp_path / "image.json").read_text())
    assert (fields["Units"], fields["ImageDecayCorrected"]) == ("SUV", True)


@pytest.mark.usefixtures("simulated")
def test_a_start_image_in_suv_keeps_its_level(petrel, tmp_path):
    # Only a prior feels the level, which MLEM forgets in one update.
    common = F18, "algorithm.prior.beta=5"
    for units, weight_kg in ("Bq/mL", 70), ("SUV", 35):
        settings = f"image.units={units}", "corrections.isotope=O-15", *study(weight_kg=weight_kg)
        petrel(*RECON, "-o", "start.h5", *sets(*settings, "study.injected_at=2026-01-01T00:29:00"))
        start = "algorithm.start_image=start.h5"
        petrel(*RECON, "-o", f"{weight_kg}.h5", *sets(*common, *study(), start))
    first, second = (read_image(tmp_path / name).values for name in ("70.h5", "35.h5"))
    np.testing.assert_allclose(second, first, atol=1e-5 * first.max())


@pytest.mark.usefixtures("simulated")
def test_a_report_has_the_settings_but_not_the_study(petrel, tmp_path):
    petrel(*RECON, *sets(F18, *study()))
    petrel("validate", "image.h5", "--truth", "image.h5", "--report", "report.html")
    report = (tmp_path / "report.html").read_text()
    assert "radius_mm" in report
    assert "weight_kg" not in report
    assert "2026-01-01" not in report


def test_each_scan_of_a_batch_has_its_own_study_under_the_settings(petrel, tmp_path):
    (tmp_path / "scan.cfg").write_text(SETTINGS)
    (tmp_path / "images").mkdir()
    for name, more in ("a", {"tracer": "FDG"}), ("b", {"injected_mbq": 370}):
        isotope = "simulation.isotope=F-18"
        petrel("simulate", "scan.cfg", "-o", f"{name}.h5", *sets(isotope, *study(**more)))
    petrel(*RECON, "--events", "a.h5", "b.h5", "-o", "images/", *sets("study.weight_kg=50"))
    first, second = (recorded(path) for path in sorted(tmp_path.glob("images/*.h5")))
    assert (first["tracer"], first["weight_kg"], second.get("tracer")) == ("FDG", 50, None)
    assert first["suv_per_bq_ml"] == pytest.approx(50e3 / (185e6 * 2 ** (-3600 / 6586.2)))
    assert second["suv_per_bq_ml"] == pytest.approx(first["suv_per_bq_ml"] / 2)


@pytest.mark.usefixtures("simulated")
def test_a_study_that_cannot_be_is_refused(petrel, tmp_path):
    for settings, words in [
        (["study.weight_kg=70"], "study.scanned_at, corrections.isotope"),
        ([F18, *study(scanned_at="2025-12-31T00:30:00")], "23 h after"),
        ([F18, *study(scanned_at="2026-01-02T00:30:00")], "13.7 half-lives"),
        ([F18, *study(injected_mbq=185e6)], "injected_mbq"),
        ([F18, *study(injected_at="2026-02-30T10:00:00")], "must be a date and a time"),
        ([F18, *study(injected_at="2025-12-31T23:30:00+01:00")], "without a zone"),
        ([F18, *study(position="prone")], "HFS"),
    ]:
        assert words in petrel.refuses(BAD_SETTINGS, *RECON, *sets(*settings), "--dry-run")
    with h5py.File(tmp_path / "scan.h5", "r+") as file:
        file.create_group("study").attrs["weight_kg"] = -1
    assert "/study: weight_kg" in petrel.refuses(BAD_DATA, *RECON)


@pytest.mark.usefixtures("simulated")
def test_a_position_without_patient_axes_is_a_warning(petrel):
    plan = *RECON, "--dry-run"
    assert "--position" in petrel(*plan, *sets(F18, *study(position="FFS"))).stderr
    assert "--position" not in petrel(*plan, *sets(F18, *study(position="HFS"))).stderr


@pytest.mark.parametrize("dose", ["4.65e+007", "0"])
def test_the_header_of_the_mmr_gives_the_study(petrel, tmp_path, dose):
    (tmp_path / "scan.hdr").write_text(
        "!INTERFILE:=\n!originating system:=2008\nname of data file:=words.l\n"
        "%study date (yyyy:mm:dd):=2017:03:28\n%study time (hh:mm:ss GMT+00:00):=00:10:35\n"
        "isotope name:=F-18\nradiopharmaceutical:=FDG\n%patient orientation:=FFS\n"
        f"tracer activity at time of injection (Bq):={dose}\n"
        "%tracer injection date (yyyy:mm:dd):=2017:03:27\n"
        "%tracer injection time (hh:mm:ss GMT+00:00):=23:07:00\n"
    )
    np.array([0x48111AB2], "<u4").tofile(tmp_path / "words.l")
    petrel("import", "petlink", "scan.hdr", "-o", "scan.h5")
    expected = {"tracer": "FDG", "isotope": "F-18", "position": "FFS"}
    expected["scanned_at"] = "2017-03-28T00:10:35"
    if dose != "0":
        expected |= {"injected_mbq": 46.5, "injected_at": "2017-03-27T23:07:00"}
    scanner = {"manufacturer": "Siemens", "model": "Biograph mMR"}
    assert recorded(tmp_path / "scan.h5") == expected | scanner
    assert 'tracer = "FDG"' in petrel("info", "scan.h5").stdout


def test_what_python_lacks_is_named(petrel, tmp_path):
    (tmp_path / "h5py.py").write_text("raise ImportError('No module named h5py')")
    bare = os.environ | {"PETREL_PYTHON": sys.executable, "PYTHONPATH": str(tmp_path)}
    bare["PYTHONDONTWRITEBYTECODE"] = "1"
    for words in (
        ("import", "ct", "ct", "-o", "mu.h5"),
        ("export", "a.h5", "a", "--format", "dicom"),
    ):
        assert "-m pip install h5py" in petrel.refuses(NO_DEVICE, *words, env=bare)
    absent = bare | {"PETREL_PYTHON": "absent"}
    assert "cannot start absent" in petrel.refuses(NO_DEVICE, *words, env=absent)


def test_the_options_of_one_format_are_refused_for_another(petrel):
    assert "format ct" in petrel.refuses(USAGE, "import", "text", "a", "-o", "b.h5", "--kvp", "80")
    assert "--format" in petrel.refuses(USAGE, "export", "a.h5", "a.nii", "--subject", "02")
