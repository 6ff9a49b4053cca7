"""An image in Bq/mL says what it lacks, wherever it goes."""

import json

import h5py
import numpy as np
import pytest
from PIL import Image

from helpers import sets
from jobs import ALL_CORRECTIONS, make_scan

pytestmark = pytest.mark.host

JOB = "recon", "scan.cfg", *sets("algorithm.iterations=1")
BQ_ML = "image.units=Bq/mL"
ALL_MISSED = (
    "not calibrated, and not corrected for attenuation, normalization, randoms, scatter, decay, "
    "dead time"
)


@pytest.fixture(scope="module")
def petrel(tmp_path_factory):
    petrel = make_scan(tmp_path_factory.mktemp("caveat"))
    (petrel.folder / "live.csv").write_text("time,live\n0,0.9\n")
    with h5py.File(petrel.folder / "norm.h5", "w") as file:
        file["efficiency"] = np.ones(16 * 6 * 8)
    return petrel


def test_every_output_has_the_caveat(petrel):
    process = petrel(*JOB, *sets(BQ_ML))
    assert f"caveat       {ALL_MISSED}\n" in process.stdout
    assert f"note: the image is {ALL_MISSED}\n" in process.stderr
    assert "warning" not in process.stderr
    with h5py.File(petrel.folder / "image.h5") as file:
        assert file.attrs["caveat"] == ALL_MISSED

    for source, output in ("image.h5", "a.nii.gz"), ("a.nii.gz", "b.nii"), ("b.nii", "b.png"):
        assert ALL_MISSED in petrel("info", source).stdout
        assert f"note: the image is {ALL_MISSED}" in petrel("export", source, output).stderr
    assert json.loads((petrel.folder / "b.json").read_text())["PetrelCaveat"] == ALL_MISSED


def test_an_image_of_decays_has_none_and_its_export_drops_an_earlier_one(petrel):
    heights = []
    for settings in sets(BQ_ML), ():
        process = petrel(*JOB, *settings)
        petrel("export", "image.h5", "a.nii.gz")
        petrel("export", "image.h5", "a.png")
        with Image.open(petrel.folder / "a.png") as picture:
            heights.append(picture.height)
    assert "calibrated" not in process.stdout + process.stderr
    assert "Caveat" not in (petrel.folder / "a.json").read_text()
    assert heights[0] > heights[1]


@pytest.mark.parametrize(
    ("change", "caveat"),
    [
        ("calibration=1.2", ""),
        ("calibration=1", "not calibrated"),
        ("dead_time=none", "not corrected for dead time"),
    ],
)
def test_the_json_names_only_what_is_missing(petrel, change, caveat):
    changes = "normalization=norm.h5", "dead_time=live.csv", "isotope=F-18", "calibration=2", change
    settings = sets(BQ_ML, ALL_CORRECTIONS, *(f"corrections.{each}" for each in changes))
    plan = petrel(*JOB, *settings, "--dry-run", "--log", "json").stdout
    assert json.loads(plan)["caveat"] == caveat
