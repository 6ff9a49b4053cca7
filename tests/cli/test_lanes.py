"""Short frames that are reconstructed side by side give what they give one by one."""

import json
import re
import shutil

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, sets, write_image
from jobs import (
    ALL_CORRECTIONS,
    contents,
    duration_s,
    frames_setting,
    make_scan,
    needs_mpi,
    run,
    stop_at,
)

FRAMES = 13
ONE_BY_ONE = "--threads", "1"
IN_THREE_LANES = "--threads", "3"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return make_scan(tmp_path_factory.mktemp("source")).folder


@pytest.fixture
def folder(source, tmp_path):
    return shutil.copytree(source, tmp_path, dirs_exist_ok=True)


def study(folder, *settings):
    return ["scan.cfg", *sets(frames_setting(folder, FRAMES), *settings)]


def remarks(stderr):
    return re.findall(r'"message": ?"(.*?)"', stderr)


def assert_alike(folder, arguments):
    """Returns the remarks."""
    arguments = [*arguments, "--log", "json"]
    _, expected = run(folder, *arguments, *ONE_BY_ONE, "-o", "reference.h5")
    stdout, stderr = run(folder, *arguments, *IN_THREE_LANES)
    assert json.loads(stdout)["frames_at_once"] == 3
    assert contents(folder / "image.h5") == contents(folder / "reference.h5")
    assert remarks(stderr) == remarks(expected)
    return remarks(stderr)


def test_corrected_frames_have_the_same_bytes_and_remarks(folder):
    said = assert_alike(folder, study(folder, ALL_CORRECTIONS, "corrections.scatter_rounds=1"))
    assert any("frame 2: " in remark for remark in said)


def test_frames_with_their_own_sensitivities_and_start_images(folder):
    (folder / "poses.csv").write_text(f"time,x\n0,0\n{0.6 * duration_s(folder)},6\n")
    arguments = study(folder, "corrections.motion=poses.csv")
    assert_alike(folder, arguments)
    (folder / "image.h5").rename(folder / "first.h5")
    assert_alike(folder, arguments + sets("sensitivity=first.h5", "algorithm.start_image=first.h5"))


def test_less_memory_means_fewer_frames_at_once(folder):
    stdout, _ = run(folder, *study(folder), *IN_THREE_LANES, "--memory", "64M", "--log", "json")
    assert json.loads(stdout)["frames_at_once"] == 1


@needs_mpi
def test_ranks_with_whole_frames_have_lanes_of_their_own(folder):
    arguments = ["scan.cfg", *sets(frames_setting(folder, 2 * FRAMES))]
    run(folder, *arguments, *ONE_BY_ONE, "-o", "reference.h5")
    stdout, _ = run(folder, *arguments, "--threads", "2", "--log", "json", ranks=2)
    summary = json.loads(stdout)
    assert summary["whole_frames"]
    assert summary["frames_at_once"] >= 2
    assert contents(folder / "image.h5") == contents(folder / "reference.h5")


def test_the_first_bad_row_is_the_one_that_is_named(folder):
    with h5py.File(folder / "scan.h5", "r+") as file:
        crystals = file["events/crystal1"]
        rows = len(crystals) // 2, len(crystals) * 4 // 7
        for row in rows:
            crystals[row] = 9999
    _, stderr = run(folder, *study(folder), *IN_THREE_LANES, code=BAD_DATA)
    assert f"row {rows[0]} has crystal1 = 9999" in stderr
    assert not (folder / "image.h5").exists()


@pytest.mark.parametrize("storage", [[], ["image.compression=gzip", "image.significant_bits=8"]])
def test_a_stopped_study_goes_on(folder, storage):
    write_image(folder / "labels.h5", np.arange(8).reshape(2, 2, 2), 20, units="")
    arguments = study(folder, "regions.labels=labels.h5", *storage)
    run(folder, *arguments, *ONE_BY_ONE, "-o", "reference.h5")
    stop_at(folder, [*arguments, *IN_THREE_LANES], "frame-3-*")
    assert (folder / "image.h5.checkpoint/frame-3-0.h5").exists()
    run(folder, *arguments, *IN_THREE_LANES, "--resume")
    assert contents(folder / "image.h5") == contents(folder / "reference.h5")


@pytest.mark.parametrize("threads", [ONE_BY_ONE, IN_THREE_LANES])
def test_the_stages_add_up_to_the_whole_time(folder, threads):
    stdout, _ = run(folder, *study(folder), *threads, "--log", "json")
    seconds = json.loads(stdout)["seconds"]
    total = seconds.pop("total")
    assert seconds.pop("scatter") == 0
    released = {"hash", "start", "read", "sensitivity", "plan", "iterate", "write"}
    assert seconds.keys() == released | {"prepare"}
    assert min(seconds.values()) > 0
    assert np.isclose(sum(seconds.values()), total)
