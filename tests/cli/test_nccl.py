"""NCCL itself, between ranks that share a GPU: the same bytes, and no rank left waiting."""

import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from helpers import DEVICE, NO_DEVICE, Petrel, sets
from jobs import (
    ALL_CORRECTIONS,
    INTERRUPTED,
    children_of,
    contents,
    finish,
    make_scan,
    needs_mpi,
    preloading,
    run,
    signal_one_rank,
    start,
    wait_for,
)

pytestmark = [needs_mpi, pytest.mark.skipif(DEVICE == "cpu", reason="NCCL needs a GPU")]
SCAN = "scan.cfg", *sets(ALL_CORRECTIONS)


@pytest.fixture
def folder(tmp_path):
    try:
        ctypes.CDLL("libnccl.so.2")
    except OSError:
        pytest.skip("NCCL is not on the library path")
    return make_scan(tmp_path).folder


def start_endless(folder):
    """Returns once NCCL has summed, which it has when an iteration is saved."""
    arguments = *SCAN, *sets("algorithm.iterations=1000000"), "--checkpoint-every", "0"
    variables = preloading("broken_network")
    process = start(folder, *arguments, ranks=2, as_hosts=True, variables=variables)
    wait_for(process, "petrel: iterating")
    saves = folder / "image.h5.checkpoint"
    before = saves.stat().st_mtime_ns
    while process.poll() is None and saves.stat().st_mtime_ns == before:
        time.sleep(0.05)
    return process


def is_running(number):
    """A process that has ended may still await its parent."""
    try:
        return bool(Path(f"/proc/{number}/cmdline").read_bytes())
    except OSError:
        return False


def test_three_ranks_give_the_bytes_of_one(folder):
    run(folder, *SCAN, "-o", "one.h5")
    summary, _ = run(folder, *SCAN, "-o", "many.h5", ranks=3, as_hosts=True)
    assert "sums through NCCL" in summary
    assert contents(folder / "many.h5") == contents(folder / "one.h5")


@pytest.mark.parametrize("link", ["libnccl.so.2", "off"])
def test_sums_beside_the_projection_give_the_bytes_of_one_rank(folder, link):
    """Each rank has rays enough for four slabs, and the grid has bricks that begin in each."""
    large = sets(
        "simulation={events=2e7;}",
        "algorithm={iterations=4;}",
        "image={size=[20,20,160]; voxel_mm=[5.0,5.0,0.3];}",
    )
    Petrel(folder)("simulate", "scan.cfg", *large)
    run(folder, "scan.cfg", *large, "-o", "one.h5")
    summary, _ = run(
        folder,
        "scan.cfg",
        *large,
        "-o",
        "two.h5",
        ranks=2,
        as_hosts=True,
        variables={"PETREL_NCCL": link},
    )
    assert ("sums through NCCL" in summary) == (link != "off")
    assert contents(folder / "two.h5") == contents(folder / "one.h5")


def test_a_signal_to_one_rank_ends_all(folder):
    process = start_endless(folder)
    signal_one_rank(process, signal.SIGUSR1)
    assert "through the host" not in finish(process, INTERRUPTED)[1]


def test_a_rank_that_is_killed_leaves_no_other(folder):
    process = start_endless(folder)
    ranks = children_of(process)
    os.kill(max(ranks), signal.SIGKILL)
    finish(process, 128 + signal.SIGKILL)
    assert not any(is_running(rank) for rank in ranks)
    assert not (folder / "image.h5").exists()


def test_a_connection_that_breaks_ends_all(folder):
    process = start_endless(folder)
    (folder / f"{max(children_of(process))}.reset").touch()
    _, stderr = finish(process, NO_DEVICE)
    assert stderr.count("petrel: error: NCCL failed") == 1


def test_a_signal_ends_a_sum_that_stalls(folder):
    process = start_endless(folder)
    (folder / f"{max(children_of(process))}.stall").touch()
    time.sleep(1)
    signal_one_rank(process, signal.SIGUSR1)
    with pytest.raises(subprocess.TimeoutExpired):  # or the sum had not stalled
        process.wait(3)
    finish(process, INTERRUPTED)
