"""Runs that are stopped, killed and resumed give the bytes of one that was not."""

import ctypes
import random
import resource
import shutil
import signal
import subprocess
import time

import h5py
import pytest

from helpers import (
    BAD_DATA,
    BAD_SETTINGS,
    CANNOT_CREATE,
    CANNOT_WRITE,
    Petrel,
    point_columns,
    sets,
    write_events,
)
from jobs import (
    ALL_CORRECTIONS,
    INTERRUPTED,
    LAUNCHER,
    contents,
    duration_s,
    finish,
    frames_setting,
    interrupt,
    make_scan,
    needs_mpi,
    run,
    signal_one_rank,
    start,
    stop_at,
    wait_for,
)

ENDLESS = ["scan.cfg", *sets("algorithm.iterations=100000")]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return make_scan(tmp_path_factory.mktemp("source")).folder


@pytest.fixture
def folder(source, tmp_path):
    return shutil.copytree(source, tmp_path, dirs_exist_ok=True)


def saved(folder):
    return sorted(path.name for path in folder.glob("image.h5.checkpoint/*.h5"))


def saved_number(folder, state, name):
    with h5py.File(folder / f"image.h5.checkpoint/{state}.h5", "r") as file:
        return file[state][name][0]


def reference(folder, arguments):
    """Returns the contents, and the time taken."""
    started = time.monotonic()
    run(folder, *arguments, "-o", "reference.h5")
    return contents(folder / "reference.h5"), time.monotonic() - started


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_saves_the_work_and_spares_the_earlier_output(folder, number):
    (folder / "image.h5").write_text("an earlier output")
    stderr = interrupt(start(folder, *ENDLESS), "iterating", number)
    assert "--resume" in stderr
    assert "sensitivity-all-0.h5" in saved(folder)
    assert (folder / "image.h5").read_text() == "an earlier output"
    assert not list(folder.rglob("*.tmp"))


@needs_mpi
def test_a_signal_to_one_rank_stops_them_all(folder):
    process = start(folder, *ENDLESS, ranks=3)
    wait_for(process, "petrel: iterating")
    signal_one_rank(process, signal.SIGTERM)
    assert finish(process, INTERRUPTED)[1].count("petrel: interrupted") == 1
    assert "sensitivity-all-0.h5" in saved(folder)


def test_finished_stages_are_not_done_again(folder):
    settings = [ALL_CORRECTIONS, "algorithm.iterations=5", "algorithm.save_every=1"]
    arguments = ["scan.cfg", *sets(*settings, "algorithm.prior.beta=0.3")]
    expected, _ = reference(folder, arguments)
    stop_at(folder, arguments, "scatter-*", ranks=2 if LAUNCHER else 1)
    assert saved_number(folder, "scatter-0-0", "rounds") == 1
    assert "petrel: sensitivity" not in stop_at(folder, arguments, "scatter-*")
    assert saved_number(folder, "scatter-0-0", "rounds") == 2
    for iterations in (1, 2):
        stop_at(folder, arguments, "updates-*")
        assert saved_number(folder, "updates-0-0", "iterations") == iterations
    run(folder, *arguments, "--resume")
    assert contents(folder / "image.h5") == expected
    assert not (folder / "image.h5.checkpoint").exists()


def test_frames_with_negative_voxels_go_on(folder):
    settings = ALL_CORRECTIONS, "algorithm.negative_voxels=true", frames_setting(folder, 2)
    arguments = ["scan.cfg", *sets(*settings)]
    expected, _ = reference(folder, arguments)
    for pattern in "updates-0-*", "scatter-1-*", "updates-1-*":
        stop_at(folder, arguments, pattern)
    run(folder, *arguments, "--resume")
    assert contents(folder / "image.h5") == expected


def test_frames_with_motion_an_empty_one_and_early_stops_go_on_from_every_step(folder):
    half_s = duration_s(folder) / 2
    (folder / "poses.csv").write_text(f"time,x,rz\n0,0,0\n{1.2 * half_s},6,10\n")
    settings = sets(
        f"frames=((0, {half_s}), ({3 * half_s}, {4 * half_s}), ({half_s}, {2 * half_s}))",
        'corrections={motion="poses.csv"; randoms="delayed";}',
        "algorithm.iterations=30",
        "algorithm.tolerance=0.15",
        "algorithm.save_every=2",
        "algorithm.prior.beta=1",
    )
    arguments = ["scan.cfg", *settings]
    expected, _ = reference(folder, arguments)
    with h5py.File(folder / "reference.h5", "r") as file:
        first, empty, last = (int(count) for count in file["frames/iterations"])
    assert (1 < first < 30, empty, 1 < last < 30) == (True, 0, True)
    for frame, iterations in ((0, first), (2, last)):
        stop_at(folder, arguments, f"sensitivity-{frame}-*", signal.SIGKILL)
        for iteration in range(1, iterations + 1):
            stop_at(folder, arguments, "updates-*", signal.SIGKILL)
            assert saved_number(folder, f"updates-{frame}-0", "iterations") == iteration
    run(folder, *arguments, "--resume")
    assert contents(folder / "image.h5") == expected


@pytest.mark.host
@pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=needs_mpi)])
def test_the_sensitivity_goes_on_where_it_was(folder, ranks):
    # An off-center grid has no symmetry to spare lines, and a tight memory makes the steps short.
    settings = sets("scanner.rings=24", "image.center_mm=[1, 2, -45]")
    arguments = ["scan.cfg", *settings, "--memory", "1M", "--device", "cpu"]
    expected, _ = reference(folder, arguments)
    stop_at(folder, arguments, "sums-*", ranks=ranks)
    first = saved_number(folder, "sums-all-0", "lines_done")
    stop_at(folder, arguments, "sums-*")
    assert saved_number(folder, "sums-all-0", "lines_done") > first > 0
    run(folder, *arguments, "--resume", ranks=3 if ranks > 1 else 1)
    assert contents(folder / "image.h5") == expected


def test_a_sensitivity_in_two_levels_goes_on_with_other_ranks(folder):
    """It stops after the first coarse volume, which the checkpoint must then hold."""
    write_events(folder / "line.h5", point_columns([0, -410, 0], [0, 410, 0]))
    settings = sets("scanner=long-axial", "image={size=[4, 4, 4]; voxel_mm=2;}")
    arguments = ["--events", "line.h5", "-o", "image.h5", *settings, "--device", "cpu"]
    expected, _ = reference(folder, arguments)
    stop_at(folder, [*arguments, "--threads", "1"], "sums-*")
    print(
        saved_number(folder, "sums-all-0", "lines_done"),
        saved_number(folder, "sums-all-0", "line_count"),
    )
    assert saved_number(folder, "sums-all-0", "coarse") > 0
    run(folder, *arguments, "--resume", ranks=2 if LAUNCHER else 1)
    assert contents(folder / "image.h5") == expected


@needs_mpi
@pytest.mark.parametrize(
    ("frames", "before", "after"), [(1, 3, 1), (1, 1, 2), (8, 2, 3), (8, 3, 1)]
)
def test_another_number_of_ranks_can_go_on(folder, frames, before, after):
    settings = [frames_setting(folder, frames), "algorithm.save_every=2"]
    arguments = ["scan.cfg", *sets(*settings)]
    expected, _ = reference(folder, arguments)
    stop_at(folder, arguments, "updates-*" if frames == 1 else "frame-*", ranks=before)
    run(folder, *arguments, "--resume", ranks=after)
    assert contents(folder / "image.h5") == expected


@pytest.mark.host
def test_runs_killed_at_20_random_moments_resume_to_the_same_bytes(folder):
    settings = [frames_setting(folder, 3), "corrections.randoms=delayed", "algorithm.save_every=2"]
    arguments = ["scan.cfg", *sets(*settings, "algorithm.iterations=8"), "--checkpoint-every", "0"]
    expected, seconds = reference(folder, arguments)
    moments = random.Random(1)
    for _ in range(20):
        (folder / "image.h5").unlink(missing_ok=True)
        process = start(folder, *arguments, "--resume")
        time.sleep(moments.uniform(0, seconds))
        process.send_signal(moments.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
        process.communicate()
        run(folder, *arguments[:-2], "--resume")
        assert contents(folder / "image.h5") == expected
        assert not (folder / "image.h5.checkpoint").exists()


@pytest.mark.host
def test_a_job_that_is_stopped_often_still_ends(folder):
    """Unlike stop_at, this also stops it between the subsets of an iteration."""
    arguments = ["scan.cfg", *sets("algorithm.iterations=60", "algorithm.subsets=5"), "--resume"]
    expected, seconds = reference(folder, arguments)
    stops = 0
    while not (folder / "image.h5").exists():
        process = start(folder, *arguments)
        wait_for(process, "petrel: iterating")
        try:
            process.wait(seconds / 8 * (1 + stops / 8))
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGTERM)
        process.communicate()
        assert process.returncode in (0, INTERRUPTED)
        stops += 1
        assert stops < 200
    assert contents(folder / "image.h5") == expected


@pytest.mark.host
def test_finished_work_returns_at_once_even_if_the_files_have_moved(folder):
    run(folder, "scan.cfg", "--resume")
    (folder / "scan.h5").rename(folder / "moved.h5")
    before = (folder / "image.h5").stat()
    _, stderr = run(folder, "scan.cfg", "--resume", "--events", "moved.h5")
    assert stderr == "petrel: note: image.h5 is already done\n"
    assert (folder / "image.h5").stat().st_ino == before.st_ino


def test_frames_go_on_with_the_same_anatomy_alone(folder):
    """The ranks differ too. The map stands in for a CT."""
    shutil.copy(folder / "scan.mu.h5", folder / "moved.h5")
    settings = frames_setting(folder, 2), "algorithm.prior.beta=1"
    arguments = ["scan.cfg", *sets(*settings, "algorithm.prior.anatomy=scan.mu.h5")]
    expected, _ = reference(folder, arguments)
    stop_at(folder, arguments, "updates-*")
    other = sets("algorithm.prior.anatomy=scan.activity.h5")
    message = Petrel(folder).refuses(BAD_SETTINGS, "recon", *arguments, *other, "--resume")
    assert "anatomy, scan.activity.h5, has changed" in message
    moved = sets("algorithm.prior.anatomy=moved.h5")
    run(folder, *arguments, *moved, "--resume", ranks=3 if LAUNCHER else 1)
    assert contents(folder / "image.h5") == expected


@pytest.mark.host
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("algorithm.subsets=4", "algorithm.subsets was 3, and is now 4"),
        ("algorithm.tolerance=1e-9", "algorithm.tolerance was not set, and is now 1e-09"),
        ("model.psf_fwhm_mm=[5, 5, 6]", "model.psf_fwhm_mm[2] was 5, and is now 6"),
        ("scanner.tof_fwhm_ps=310", "scanner.tof_fwhm_ps was 300, and is now 310"),
        ("corrections.attenuation=other.mu.h5", "attenuation_1, other.mu.h5, has changed"),
        ("events=other.h5", "events, other.h5, has changed"),
        ("corrections={}", "made with a file for attenuation_1, and now there is none"),
    ],
)
def test_a_change_is_refused_and_named(folder, change, words):
    for part, dataset in (("h5", "events/tof"), ("mu.h5", "image")):
        with h5py.File(
            shutil.copy(folder / f"scan.{part}", folder / f"other.{part}"), "r+"
        ) as file:
            file[dataset][0] += 0.01
    petrel = Petrel(folder)
    attenuation = sets("corrections.attenuation=scan.mu.h5")
    stop_at(folder, ["scan.cfg", *attenuation], "sensitivity-*")
    changed = [*attenuation, *sets(change), "--resume"]
    assert words in petrel.refuses(BAD_SETTINGS, "recon", "scan.cfg", *changed)

    assert "starting over" in petrel("recon", "scan.cfg", *attenuation).stderr
    assert words in petrel.refuses(BAD_SETTINGS, "recon", "scan.cfg", *changed)


@pytest.mark.host
def test_a_killed_job_can_go_on_to_replace_another_output(folder):
    run(folder, "scan.cfg", *sets("algorithm.subsets=1"))
    process = start(folder, *ENDLESS)
    wait_for(process, "petrel: iterating")
    process.kill()
    process.communicate()
    assert list(folder.glob(".image.h5.*.tmp"))
    (folder / "image.h5.checkpoint/.updates-0-0.h5.123-0.tmp").write_text("half a state")
    stop_at(folder, ["scan.cfg"], "updates-*")
    assert not list(folder.rglob(".*.tmp"))
    assert "3 subsets" in run(folder, "scan.cfg", "--resume")[0]


@pytest.mark.host
def test_a_stop_while_hashing_gives_no_leave_to_replace_another_output(folder):
    run(folder, "scan.cfg")

    def signal_before_the_start():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        signal.raise_signal(signal.SIGUSR1)

    run(folder, *ENDLESS, "--resume", code=INTERRUPTED, preexec_fn=signal_before_the_start)
    other = sets("algorithm.iterations=2")
    run(folder, "scan.cfg", *other, "--resume", code=BAD_SETTINGS)


@pytest.mark.host
def test_a_damaged_checkpoint_is_refused(folder):
    stop_at(folder, ENDLESS, "updates-*")
    with h5py.File(folder / "image.h5.checkpoint/updates-0-0.h5", "r+") as file:
        file["updates-0-0/image"][1000] += 1
    message = Petrel(folder).refuses(BAD_DATA, "recon", *ENDLESS, "--resume")
    assert "updates-0-0.h5 is damaged" in message


@pytest.mark.host
def test_a_full_disk_spares_the_last_checkpoint(folder):
    arguments = ["scan.cfg"]
    expected, _ = reference(folder, arguments)
    stop_at(folder, arguments, "updates-*", signal.SIGKILL)
    for leftover in folder.glob(".*.tmp"):
        leftover.unlink()
    (folder / "image.h5.checkpoint/lock").unlink()
    Petrel(folder).refuses(
        CANNOT_WRITE,
        *["recon", *arguments, "--resume", "--checkpoint-every", "0"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000)),
    )
    run(folder, *arguments, "--resume")
    assert contents(folder / "image.h5") == expected


@pytest.mark.host
def test_a_second_job_is_kept_off_the_output(folder):
    first = start(folder, *ENDLESS)
    wait_for(first, "petrel: iterating")
    _, stderr = run(folder, "scan.cfg", code=CANNOT_CREATE)
    first.terminate()
    finish(first, INTERRUPTED)
    assert "another job is writing image.h5" in stderr
    assert saved(folder)


def obey_file_modes():
    """Root, too, once the capability to override them is out of its reach."""
    pr_capbset_drop, cap_dac_override = 24, 1
    ctypes.CDLL(None).prctl(pr_capbset_drop, cap_dac_override, 0, 0, 0)


@pytest.mark.host
@pytest.mark.parametrize("protected", ["done/image.h5", "done"])
def test_finished_work_may_be_write_protected(folder, protected):
    (folder / "done").mkdir()
    job = ["scan.cfg", "-o", "done/image.h5"]
    run(folder, *job)
    (folder / protected).chmod(0o555)
    assert "already done" in run(folder, *job, "--resume", preexec_fn=obey_file_modes)[1]
    run(folder, *job, "--resume", "--dry-run", preexec_fn=obey_file_modes)
    for more in [], ["--resume", *sets("algorithm.iterations=2")]:
        _, stderr = run(folder, *job, *more, code=CANNOT_CREATE, preexec_fn=obey_file_modes)
        assert "Permission denied" in stderr


@pytest.mark.host
def test_eight_jobs_share_one_read_only_input(folder):
    (folder / "scan.h5").chmod(0o444)
    for process in [start(folder, "scan.cfg", "-o", f"{number}.h5") for number in range(8)]:
        finish(process)
    assert all(contents(folder / f"{n}.h5") == contents(folder / "0.h5") for n in range(1, 8))
