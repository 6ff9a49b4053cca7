"""How often an events file is read, and that the way of reading it changes nothing."""

import os
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, sets, write_events
from jobs import finish, preloading, start
from small_scan import reconstruct, scan_columns

pytestmark = pytest.mark.usefixtures("scan")
ROWS = 100_000
CHUNKS = {"chunks": (1 << 14,)}
FRAMES = 'frames="3x2"'
ONE_UPDATE = "algorithm.iterations=1"


def timed_columns(rows):
    return scan_columns(rows) | {"time": np.linspace(0, 6, rows, endpoint=False)}


def bytes_read_so_far():
    """By this process, and by its children that have ended."""
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.skipif(bytes_read_so_far() == 0, reason="this kernel does not count what is read")
@pytest.mark.parametrize(
    ("storage", "job"),
    [
        ({}, sets("image.units=Bq/mL", "corrections.randoms=delayed", "scanner.window_ps=2000")),
        ({}, []),
        (CHUNKS, [*sets(FRAMES), "--resume"]),
        (CHUNKS | {"compression": "gzip", "compression_opts": 0}, sets("image.units=Bq/mL")),
    ],
    ids=["corrected", "without times", "frames", "gzip"],
)
def test_each_byte_is_read_once(petrel, tmp_path, storage, job):
    def measure(rows):
        path = write_events(tmp_path / "scan.h5", timed_columns(rows), **storage)
        (tmp_path / "image.h5").unlink()
        before = bytes_read_so_far()
        petrel("recon", "scan.cfg", *sets(ONE_UPDATE), *job)
        return np.array([bytes_read_so_far() - before, path.stat().st_size])

    read, stored = measure(ROWS) - measure(ROWS // 5)  # without libraries and samples
    assert 0.99 < read / stored < 1.05


def swap(rows):
    def change(times):
        times[list(rows)] = times[list(reversed(rows))]

    return change


def spoil(times):
    times[1500] = np.nan


@pytest.mark.host
@pytest.mark.parametrize(
    "change",
    [swap([0, 0]), swap([998, 1001]), swap([300, 2900]), swap([770, 1020]), spoil],
    ids=["in order", "across a border", "far apart", "within a run", "not finite"],
)
def test_frames_have_the_rows_of_their_times_in_any_storage(petrel, tmp_path, change):
    """Only times that lie plainly in the file may be replaced by the numbers of their rows."""
    columns = timed_columns(3000)
    change(columns["time"])
    prompts = np.histogram(columns["time"][columns["delayed"] == 0], [0, 2, 4, 6])[0]
    images = set()
    for storage in {"chunks": (700,)}, {"compression": "lzf"}:
        write_events(tmp_path / "scan.h5", columns, **storage)
        images.add(reconstruct(petrel, *sets(FRAMES)))
        with h5py.File(tmp_path / "image.h5") as file:
            assert list(file["frames/prompts"]) == list(prompts)
    assert len(images) == 1


@pytest.mark.host
def test_chunks_behind_a_user_block(petrel, tmp_path, scan):
    plain = reconstruct(petrel)
    with h5py.File(tmp_path / "scan.h5", "w", userblock_size=512) as file:
        for name, values in scan.items():
            file.create_dataset(f"events/{name}", data=values, chunks=(256,))
    assert reconstruct(petrel) == plain


@pytest.mark.host
@pytest.mark.parametrize("compression", [None, "gzip"])
def test_a_transposed_matrix_that_can_grow(petrel, tmp_path, scan, compression):
    """HDF5 1.10 gives other chunks' addresses for those of its first row."""
    matrix = np.array([scan[name] for name in ("x1", "y1", "z1", "x2", "y2", "z2", "tof")])
    images = set()
    for storage in {}, {"chunks": (1, 100), "maxshape": (7, None), "compression": compression}:
        with h5py.File(tmp_path / "scan.h5", "w", libver=("v110", "v110")) as file:
            file.create_dataset("events", data=matrix, **storage)
        images.add(reconstruct(petrel))
    assert len(images) == 1


def start_and_pause_in_first_frame(folder):
    pause = {"SIGNAL_AT": "*/updates-0-*", "SIGNAL_NUMBER": str(int(signal.SIGSTOP))}
    job = "scan.cfg", *sets(FRAMES, ONE_UPDATE), "--checkpoint-every", "0"
    process = start(folder, *job, variables=preloading("signal_at_save") | pause)
    os.waitpid(process.pid, os.WUNTRACED)
    return process


@pytest.mark.host
@pytest.mark.parametrize("storage", [{}, {"chunks": (256,)}], ids=["contiguous", "chunks"])
def test_a_file_that_is_cut_off_between_two_frames(tmp_path, storage):
    path = write_events(tmp_path / "scan.h5", timed_columns(3000), **storage)
    process = start_and_pause_in_first_frame(tmp_path)
    os.truncate(path, path.stat().st_size // 2)
    process.send_signal(signal.SIGCONT)
    assert "cut off" in finish(process, BAD_DATA)[1]


@pytest.mark.host
@pytest.mark.parametrize("in_place", [True, False], ids=["overwritten", "replaced"])
def test_a_file_that_changes_between_two_frames(tmp_path, in_place):
    columns = timed_columns(3000)
    path = write_events(tmp_path / "scan.h5", columns)
    other = write_events(tmp_path / "other.h5", columns | {"tof": -columns["tof"]})
    process = start_and_pause_in_first_frame(tmp_path)
    (shutil.copyfile if in_place else os.replace)(other, path)
    process.send_signal(signal.SIGCONT)
    assert ("scan.h5 was modified" in finish(process, 0)[1]) == in_place
