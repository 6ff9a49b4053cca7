"""Columns and attributes of an events file that are not used."""

import h5py
import numpy as np
import pytest

from helpers import sets, write_events
from simulated import cylinder_scanner, point, shapes, simulate

pytestmark = pytest.mark.host

ONES = np.ones(600)


@pytest.mark.parametrize(
    ("name", "without", "level", "words"),
    [
        ("multiplicity", None, "warning", "each row counts as one event"),
        ("eventWeight", None, "warning", "each row counts as one event"),
        ("tof_sigma", None, "warning", "every event gets the scanner's tof_fwhm_ps"),
        ("TOF_ps", "tof", "warning", "there is no TOF"),
        ("time2", "tof", "warning", "there is no TOF"),
        ("isDelayed", "delayed", "warning", "every row counts as a prompt"),
        ("prompt", "delayed", "warning", "every row counts as a prompt"),
        ("attenuation_factor", None, "note", "attenuation is not corrected"),
        ("norm", None, "note", "the efficiencies are not corrected"),
        ("randoms", None, "note", "randoms are not corrected"),
        ("scatter", None, "note", "scatter is not corrected"),
    ],
)
def test_a_column_that_would_change_the_image(petrel, tmp_path, scan, name, without, level, words):
    scan.pop(without, None)
    write_events(tmp_path / "scan.h5", scan | {name: ONES})
    message = f"{level}: the column {name} is not used, so {words}"
    assert message in petrel("recon", "scan.cfg").stderr


def test_all_other_columns_are_named(petrel, tmp_path, scan):
    write_events(tmp_path / "scan.h5", scan | {"energy1": ONES, "kind": ONES, "time1": ONES})
    for options in [], ["--dry-run"]:
        stderr = petrel("recon", "scan.cfg", *options).stderr
        assert "note: columns that are not used: energy1, time1\n" in stderr
        assert "warning: the column" not in stderr
    assert "not used     energy1, kind, time1\n" in petrel("info", "scan.h5").stdout


def test_the_columns_of_a_compound_table_and_those_beside_it(petrel, tmp_path, scan):
    tof = scan.pop("tof")
    with h5py.File(tmp_path / "scan.h5", "w") as file:
        file["events"] = np.rec.fromarrays([*scan.values(), ONES], names=[*scan, "energy"])
        file["tof"], file["ring_count"] = tof, 12
    process = petrel("info", "scan.h5")
    assert "not used     energy, /tof\n" in process.stdout
    assert "warning: the column /tof is not used" in process.stderr


def test_columns_that_the_settings_take_or_reject(petrel, tmp_path, scan):
    scan["TOF_ps"] = scan.pop("tof")
    write_events(tmp_path / "scan.h5", scan | {"randoms": ONES})
    layout = sets("events_layout.columns=tof=TOF_ps delayed=- randoms=-")
    assert "not used" not in petrel("recon", "scan.cfg", *layout).stderr


@pytest.mark.parametrize(
    ("holder", "name", "harmless", "grave"),
    [
        ("events/tof", "scale_factor", 1, 13.0),
        ("events/z1", "add_offset", 0, -80),
        ("events", "weight", 1, 3),
        ("events", "tof_sign", "t1-t2", "t2-t1"),
        ("/", "tof_sign", 1, -1),
        ("events", "PatientPosition", "HFS", "FFS"),
        ("/", "patient_axes", "LPS", "RAS"),
        ("/", "start_s", 0, 60),
        ("/", "tof_unit", "ps", "ns"),
    ],
)
def test_an_attribute_that_would_change_the_image(petrel, scan, holder, name, harmless, grave):
    for value in harmless, grave:
        with h5py.File(write_events(petrel.folder / "scan.h5", scan), "r+") as file:
            file[holder].attrs[name] = value
        stderr = petrel("recon", "scan.cfg").stderr
        assert (f"warning: the attribute {name} " in stderr) == (value == grave)


def test_other_attributes_are_listed_on_request(petrel, scan):
    with h5py.File(write_events(petrel.folder / "scan.h5", scan), "r+") as file:
        file["events"].attrs.update(isotope="F-18", duration_s=10, length_unit="mm")
    assert "not used     the attribute isotope\n" in petrel("info", "scan.h5").stdout
    assert "unread: the attribute isotope\n" in petrel("recon", "scan.cfg", "--dry-run").stderr
    assert "attribute" not in petrel("recon", "scan.cfg").stderr


def test_our_own_scans_are_quiet(petrel, tmp_path):
    scan = simulate(petrel, cylinder_scanner(60, 80), shapes(point()), events=500)
    grid = sets("image.size=[4,4,4]", "image.voxel_mm=8", "image.units=Bq/mL")
    stderr = petrel("recon", "--events", scan.path, "-o", tmp_path / "image.h5", *grid).stderr
    assert "not used" not in stderr
    assert "warning" not in stderr
