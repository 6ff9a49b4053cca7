"""petrel motion, on heads that NumPy has simulated and moved."""

import os
import re

import h5py
import numpy as np
import pytest
from PIL import Image

from drawn_bodies import (
    AT_REST,
    HEAD_MM,
    SCANNER,
    Poses,
    X,
    Y,
    Z,
    brain,
    draw_seconds,
    ellipsoid,
    spreading_tracer,
    tilted_brain,
    write_map,
)
from helpers import BAD_DATA, BAD_SETTINGS, CANNOT_CREATE, USAGE, read_image, sets, write_events

SETTINGS = f"""events = "scan.h5"; scanner = {SCANNER};
algorithm = {{ iterations = 1; subsets = 3; }};
image = {{ size = [32, 38, 34]; voxel_mm = 6; }}; corrections = {{ motion = "poses.csv"; }};"""
FIND = "motion", "scan.cfg", "-o", "poses.csv"


def write_scan(folder, activities, counts, poses):
    write_events(folder / "scan.h5", draw_seconds(activities, counts, poses))
    with h5py.File(folder / "scan.h5", "r+") as file:
        file["events"].attrs["duration_s"] = len(counts)
    (folder / "scan.cfg").write_text(SETTINGS)


def test_a_step_and_a_drift_are_found_in_the_map_s_frame(petrel, tmp_path):
    """The scan begins 7 mm from the map, its tracer spreads, and one second is nearly empty."""
    start, after = np.array([4, -5, 3, 0, 0, 0]), np.array([-6, 3, -8, 5, -4, 6])
    drift = np.outer(np.arange(4), [0.8, -0.5, 0.6, 0, 0, 0])
    truth = Poses(np.vstack([[start] * 5, after + drift]))
    write_scan(tmp_path, spreading_tracer(9), [40_000, 40_000, 300] + [40_000] * 6, truth)
    write_map(tmp_path / "mu.h5", ellipsoid(HEAD_MM))
    run = petrel(*FIND, *sets("corrections.attenuation=mu.h5"))
    print(errors_mm := Poses.read(tmp_path / "poses.csv").errors_mm(truth))
    assert errors_mm.max() < 1
    assert "the map's pose" in run.stdout
    assert "too few events in 1 of 9 frames, from 2 to 3 s" in run.stderr
    assert "changes little with a turn about y" in run.stderr
    assert "the pose of zero is uncertain" in run.stderr
    red = np.flatnonzero(np.asarray(Image.open(tmp_path / "poses.png"))[60, :, 0] == 110)
    assert 90 < len(red) < 110

    petrel("recon", "scan.cfg", "-o", "image.h5")
    image = read_image(tmp_path / "image.h5")
    assert abs(np.average(image.positions_mm()[0], weights=image.values)) < 1


def test_a_still_head_stays_put_but_for_a_step_of_1_mm(petrel, tmp_path):
    truth = Poses(np.outer(np.arange(8) >= 5, [0, 0, 1, 0, 0, 0]))
    write_scan(tmp_path, [sum(brain())] * 8, [40_000] * 8, truth)
    assert "warning" not in petrel(*FIND).stderr
    print(rows := Poses.read(tmp_path / "poses.csv").rows)
    assert not rows[:5].any()
    assert (rows[5:] == rows[5]).all()
    assert np.allclose(rows[5, :3], [0, 0, 1], atol=0.3)


def test_a_head_near_the_end_of_a_long_field_that_is_nearly_empty(petrel, tmp_path, monkeypatch):
    monkeypatch.setattr("drawn_bodies.LENGTH_MM", 500)
    truth = Poses(np.array([[0, 0, 140, 0, 0, 0], [5, 0, 140, 0, 0, 0]]))
    write_scan(tmp_path, [sum(brain())] * 2, [60_000] * 2, truth)
    petrel(*FIND, *sets("image.size=[70, 70, 84]", "scanner.length_mm=500"))
    found = Poses.read(tmp_path / "poses.csv")
    center_mm = np.array([0, 0, 140])
    assert found.place(1, center_mm) - center_mm == pytest.approx([5, 0, 0], abs=0.5)


def test_more_than_a_head_is_warned_of(petrel, tmp_path):
    shoulders = (Z < -80) | (abs(X) > 95) & (Y > 60)
    write_scan(tmp_path, [0.3 * sum(brain()) + shoulders], [30_000], AT_REST)
    assert "more than a head" in petrel(*FIND, *sets("image.size=[60, 60, 40]")).stderr


def test_a_move_within_a_frame_is_not_blamed_on_its_counts(petrel, tmp_path):
    truth = Poses(np.outer(np.arange(4) >= 1, [8, 0, -6, 0, 0, 0]))
    write_scan(tmp_path, [sum(brain())] * 4, [30_000] * 4, truth)
    warnings = petrel(*FIND, "--interval", 2).stderr
    assert "a sudden move in 1 of 2 frames, from 0 to 2 s" in warnings
    assert "too few" not in warnings


@pytest.mark.parametrize(
    ("activity", "count"),
    [(tilted_brain(), 300_000), (sum(brain()), 30_000)],
    ids=["not drawn to the cortex", "not turned by noise"],
)
def test_a_map_in_its_place_is(petrel, tmp_path, activity, count):
    write_scan(tmp_path, [activity], [count], AT_REST)
    write_map(tmp_path / "mu.h5", ellipsoid(HEAD_MM))
    settings = sets("corrections.attenuation=mu.h5", "scanner.tof_fwhm_ps=0")
    petrel(*FIND, *settings)
    assert not np.loadtxt(tmp_path / "poses.csv", delimiter=",", skiprows=1).any()
    assert re.search("verdict +aligned", petrel("align", "scan.cfg", *settings).stdout)


def test_a_shift_without_tof_on_any_threads_and_what_is_refused(petrel, tmp_path):
    truth = Poses(np.array([[0, 0, 0, 0, 0, 0], [5, 0, 0, 0, 0, 0]]))
    write_scan(tmp_path, [sum(brain())] * 2, [12_000] * 2, truth)
    tables = []
    for threads in 1, 3:
        petrel(*FIND, "--threads", threads, *sets("scanner.tof_fwhm_ps=0"))
        tables.append((tmp_path / "poses.csv").read_text())
    no_gpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    process = petrel(*FIND, "--device", "cuda", *sets("scanner.tof_fwhm_ps=0"), env=no_gpu)
    assert "using the CPU" in process.stderr
    assert tables[0] == tables[1] == (tmp_path / "poses.csv").read_text()
    assert np.allclose(Poses.read(tmp_path / "poses.csv").rows[1, :3], [5, 0, 0], atol=1.5)
    assert tables[0].startswith("time,x,y,z,rx,ry,rz\n0,0,0,0,0,0,0\n1,")

    (tmp_path / "blood.csv").write_text("time,activity\n0,1\n")
    petrel.refuses(CANNOT_CREATE, "motion", "scan.cfg", "-o", "blood.csv")
    petrel.refuses(CANNOT_CREATE, *FIND, "--picture", "no/motion.png")
    petrel.refuses(USAGE, "motion", "scan.cfg")
    assert "too few events" in petrel.refuses(BAD_DATA, *FIND, *sets("rows=[0, 5000]"))
    with h5py.File(tmp_path / "scan.h5", "r+") as file:
        file["events/time"][:] *= 1e4
        file["events"].attrs["duration_s"] = 2e4
    assert "longer interval" in petrel.refuses(BAD_SETTINGS, *FIND)
    with h5py.File(tmp_path / "scan.h5", "r+") as file:
        del file["events/time"]
    assert "needs a time column" in petrel.refuses(BAD_DATA, *FIND)
