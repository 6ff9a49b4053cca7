"""A map that lies beside the activity is warned of and can be moved; one that fits is quiet."""

import re

import numpy as np
import pytest
from PIL import Image

from drawn_bodies import HEAD_MM, SCANNER, X, Y, Z, brain, draw_events, ellipsoid, write_map
from helpers import BAD_SETTINGS, CANNOT_CREATE, read_image, sets, write_events

pytestmark = pytest.mark.host

WARNING = "map is misaligned"
HEAD = ellipsoid(HEAD_MM)
ROD_MM = np.array([90, 70, 1e5])
ROD = ellipsoid(ROD_MM)
COUCH = (abs(Y + 78) < 9) & (abs(X) < 100) & (Z == Z)
SETTINGS = f"""events = "scan.h5"; scanner = {SCANNER}; corrections = {{ attenuation = "mu.h5"; }};
image = {{ size = [8, 8, 8]; voxel_mm = 30; }}; algorithm = {{ iterations = 1; }};"""


def write_scan(folder, activity, water_mm=HEAD_MM, count=30_000):
    columns = draw_events(np.random.default_rng(1), 1.0 * activity, count, water_mm)
    write_events(folder / "scan.h5", columns)
    (folder / "scan.cfg").write_text(SETTINGS)


def advice(text):
    return re.search(r"corrections.attenuation_shift_mm = \[.*\]", text)[0]


def numbers(text):
    return np.array(re.findall(r"-?\d+\.\d", text), float)


@pytest.mark.parametrize(
    ("activity", "count", "more"),
    [(sum(brain()), 200_000, ()), (HEAD, 75_000, ("scanner.tof_fwhm_ps=0",))],
    ids=["skin around a hot cortex", "without TOF"],
)
def test_the_warning_gives_the_shift_that_ends_it(petrel, tmp_path, activity, count, more):
    write_scan(tmp_path, activity, count=count)
    write_map(tmp_path / "mu.h5", HEAD, (9, -8, 9))
    dry_run = "recon", "scan.cfg", "--dry-run", *sets(*more)
    setting = advice(petrel(*dry_run).stderr)
    assert np.linalg.norm(numbers(setting) + np.array([9, -8, 9])) < 1
    assert WARNING not in petrel(*dry_run, "--set", setting.replace(" ", "")).stderr


def test_a_shifted_map_is_one_with_another_origin(petrel, tmp_path):
    write_scan(tmp_path, HEAD, count=15_000)
    write_map(tmp_path / "mu.h5", HEAD)
    assert WARNING not in petrel("recon", "scan.cfg", "-o", "placed.h5").stderr
    write_map(tmp_path / "mu.h5", HEAD, (15, 0, 0))
    assert petrel("recon", "scan.cfg", "-o", "off.h5").stderr.count(WARNING) == 1
    shift = sets("corrections.attenuation_shift_mm=[-15, 0, 0]")
    petrel("recon", "scan.cfg", "-o", "moved.h5", *shift)
    placed, moved = (read_image(tmp_path / name).values for name in ("placed.h5", "moved.h5"))
    assert np.array_equal(placed, moved)


@pytest.mark.parametrize(
    ("activity", "matter", "water_mm"),
    [
        (ellipsoid(3, (70, 0, 0)) | ellipsoid(3), HEAD, HEAD_MM),
        (HEAD & (X > 0), HEAD, HEAD_MM),
        (ellipsoid(HEAD_MM - 10, (10, 0, 0)), HEAD, HEAD_MM),
        (ROD, ROD | COUCH, ROD_MM),
    ],
    ids=["points", "half", "cold on one side", "long, on a couch"],
)
def test_a_map_in_its_place_is_quiet(petrel, tmp_path, activity, matter, water_mm):
    write_scan(tmp_path, activity, water_mm)
    write_map(tmp_path / "mu.h5", matter)
    assert WARNING not in petrel("recon", "scan.cfg", "--dry-run").stderr


def test_align_measures_what_it_can_and_draws_the_outline(petrel, tmp_path):
    write_scan(tmp_path, ROD, ROD_MM, 60_000)
    write_map(tmp_path / "mu.h5", np.where(ROD, 1, 0.6 * COUCH), (0, 12, 5))
    run = petrel("align", "scan.cfg", "--picture", "outline.png", "--threads", 1, code=1)
    assert "z not measured" in run.stdout
    assert np.allclose(numbers(advice(run.stdout)), [0, -12, 0], atol=1)
    pixels = np.asarray(Image.open(tmp_path / "outline.png").convert("RGB"))
    assert np.all(pixels == (70, 225, 255), axis=2).sum() > 1000
    assert petrel("align", "scan.cfg", "--threads", 3, code=1).stdout == run.stdout

    petrel.refuses(CANNOT_CREATE, "align", "scan.cfg", "--picture", "no/outline.png")
    message = petrel.refuses(BAD_SETTINGS, "align", "scan.cfg", *sets("corrections={}"))
    assert "corrections.attenuation is missing" in message
