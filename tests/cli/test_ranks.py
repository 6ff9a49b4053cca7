"""Several MPI ranks give one process's bytes, and fail together."""

import json
import os
import shutil

import h5py
import numpy as np
import pytest

from helpers import (
    BAD_DATA,
    BAD_SETTINGS,
    CANNOT_CREATE,
    NO_LEAK_CHECK,
    USAGE,
    sets,
    write_events,
)
from jobs import (
    ALL_CORRECTIONS,
    contents,
    duration_s,
    frames_setting,
    make_scan,
    needs_mpi,
    run,
)
from small_scan import scan_columns


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_scan(tmp_path_factory.mktemp("ranks")).folder


def check_same_bytes(folder, arguments, rank_counts):
    """Returns the last summary."""
    run(folder, "scan.cfg", *arguments, "-o", "one.h5")
    for ranks in rank_counts:
        summary, _ = run(folder, "scan.cfg", *arguments, "-o", "many.h5", ranks=ranks)
        assert contents(folder / "many.h5") == contents(folder / "one.h5")
        assert summary.count(f"{ranks} ranks x ") == 1
    return summary


@needs_mpi
def test_ranks_share_events_sensitivity_and_scatter(folder):
    check_same_bytes(folder, sets(ALL_CORRECTIONS, "algorithm.save_every=2"), [2, 3, 5])


@needs_mpi
def test_ranks_share_the_fit_for_negative_voxels(folder):
    check_same_bytes(folder, sets(ALL_CORRECTIONS, "algorithm.negative_voxels=true"), [3])


@needs_mpi
def test_ranks_stop_early_together_with_a_prior_and_little_memory(folder):
    settings = ["algorithm.iterations=50", "algorithm.tolerance=0.05", "algorithm.prior.beta=1"]
    summary = check_same_bytes(folder, [*sets(*settings), "--memory", "1M"], [3])
    assert "stopped early" in summary


@needs_mpi
@pytest.mark.parametrize(("frames", "ranks", "whole"), [(2, 3, False), (7, 3, True)])
def test_ranks_take_whole_frames_if_there_are_many(folder, frames, ranks, whole):
    settings = sets(
        frames_setting(folder, frames), "corrections.randoms=delayed", "algorithm.save_every=2"
    )
    assert ("whole frames" in check_same_bytes(folder, settings, [ranks])) == whole
    assert not list(folder.glob("*.checkpoint"))


@needs_mpi
def test_ranks_take_whole_frames_with_a_sensitivity_each(folder):
    (folder / "poses.csv").write_text(f"time,x,rz\n0,0,0\n{0.6 * duration_s(folder)},6,10\n")
    settings = sets(frames_setting(folder, 4), "corrections.motion=poses.csv")
    assert "whole frames" in check_same_bytes(folder, settings, [2])


@needs_mpi
def test_more_ranks_than_events(tmp_path, scan):
    columns = {name: values[1:4].copy() for name, values in scan.items()}
    columns["x1"][2] = 9000  # all that one rank sees lies off the scanner
    write_events(tmp_path / "scan.h5", columns)
    check_same_bytes(tmp_path, sets("algorithm.subsets=2", "algorithm.min_subset_events=1"), [5])


@pytest.mark.host
@needs_mpi
@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--events", "bad.h5"], BAD_DATA, "row 19990 has crystal1 = 9999"),
        (["-o", "nowhere/image.h5"], CANNOT_CREATE, "folder does not exist"),
        (["--set", "algorithm.subset=2"], BAD_SETTINGS, "subsets"),
    ],
    ids=["the last rank", "the leader", "all ranks"],
)
def test_an_error_ends_all_ranks_with_one_message(folder, arguments, code, words):
    shutil.copy(folder / "scan.h5", folder / "bad.h5")
    with h5py.File(folder / "bad.h5", "r+") as file:
        file["events/crystal1"][19990] = 9999
    before = set(folder.iterdir())
    _, stderr = run(folder, "scan.cfg", *arguments, ranks=3, code=code)
    assert stderr.count("petrel: error: ") == 1
    assert words in stderr
    assert set(folder.iterdir()) == before


@needs_mpi
def test_ranks_go_on_after_a_bad_scan(tmp_path, scan):
    write_events(tmp_path / "bad.h5", scan | {"x1": np.full(600, np.nan)})
    write_events(tmp_path / "other.h5", scan_columns(900))
    scans = ["--events", "scan.h5", "bad.h5", "other.h5"]
    run(tmp_path, "scan.cfg", *scans, "-o", "{}.one.h5", code=BAD_DATA)
    run(tmp_path, "scan.cfg", *scans, "-o", "{}.many.h5", code=BAD_DATA, ranks=2)
    for name in ("scan", "other"):
        assert contents(tmp_path / f"{name}.many.h5") == contents(tmp_path / f"{name}.one.h5")


@pytest.mark.host
@pytest.mark.parametrize("variable", ["PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_a_foreign_launcher_stops_the_program(petrel, scan, variable):
    environment = os.environ | NO_LEAK_CHECK | {variable: "4"}
    assert "launcher has started" in petrel.refuses(USAGE, "recon", "scan.cfg", env=environment)


@pytest.mark.host
@needs_mpi
def test_ranks_within_one_task_divide_its_cores(tmp_path, scan):
    variables = {
        "SLURM_CPUS_PER_TASK": "1000",
        "OMP_NUM_THREADS": None,
        "OMPI_MCA_hwloc_base_binding_policy": "none",
    }
    summary, _ = run(tmp_path, "scan.cfg", "--log", "json", ranks=2, variables=variables)
    assert json.loads(summary)["threads"] <= max(len(os.sched_getaffinity(0)) // 2, 1)


@pytest.mark.host
def test_a_batch_script_is_no_launcher_and_grants_its_cores(petrel, scan):
    environment = {"SLURM_NTASKS": "4", "SLURM_CPUS_PER_TASK": "1", "PATH": ""}
    environment |= {name: value for name, value in os.environ.items() if name.startswith("LD_")}
    assert "1 rank x 1 thread\n" in petrel("recon", "scan.cfg", env=environment).stdout
