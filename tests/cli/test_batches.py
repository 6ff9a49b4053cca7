"""Many scans in one process, the JSON log, and the hashes of the inputs."""

import ctypes
import ctypes.util
import json
import os
import shutil
import signal
import subprocess

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, BAD_SETTINGS, NO_INPUT, USAGE, sets, write_events, write_image
from jobs import (
    INTERRUPTED,
    children_of,
    contents,
    finish,
    interrupt,
    needs_mpi,
    run,
    start,
    stop_at,
    wait_for,
)
from small_scan import scan_columns

RECON = ["recon", "scan.cfg"]
ENDLESS = ["scan.cfg", *sets("algorithm.iterations=1e6")]
BOTH = ["--events", "scan.h5", "second scan.h5", "-o", "images"]


@pytest.fixture(autouse=True)
def _scans(tmp_path, scan):
    (tmp_path / "images").mkdir()
    write_events(tmp_path / "second scan.h5", scan_columns(900))


@pytest.mark.parametrize(
    "arguments",
    [
        ["--events", "scan.h5", "second scan.h5", "-o", "images"],
        ["--events", "scan.h5", "-o", "images/{}.h5", "--events", "second scan.h5"],
        ["--events", "images/list.TXT", "-o", "images/"],
    ],
)
def test_a_batch_gives_what_single_runs_give(petrel, tmp_path, arguments):
    listing = '\ufeff# Monday\r\n\r\n  ../scan.h5 \r\n"../second scan.h5"'
    (tmp_path / "images/list.TXT").write_bytes(listing.encode())
    process = petrel("recon", *arguments, "scan.cfg", "--threads", 2)
    assert process.stderr.count("petrel: sensitivity\n") <= 1
    assert len({x for x in process.stdout.splitlines() if x.startswith("device")}) == 1
    for name in ("scan.h5", "second scan.h5"):
        petrel(*RECON, "--events", name)
        assert contents(tmp_path / "images" / name) == contents(tmp_path / "image.h5")


@pytest.mark.host
@pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=needs_mpi)])
def test_a_resumed_batch_takes_the_sensitivity_of_a_finished_scan(tmp_path, ranks):
    batch = ["scan.cfg", "--events", "scan.h5", "second scan.h5", "-o", "images"]
    run(tmp_path, "scan.cfg", "--events", "second scan.h5")
    run(tmp_path, "scan.cfg", "-o", "images/scan.h5")
    assert "petrel: sensitivity" not in stop_at(tmp_path, batch, "updates-*", ranks=ranks)
    run(tmp_path, *batch, "--resume")
    assert contents(tmp_path / "images/second scan.h5") == contents(tmp_path / "image.h5")


@pytest.mark.host
def test_scans_of_different_scanners_do_not_share_a_sensitivity(petrel, tmp_path):
    for name, length_mm in (("short", 48), ("long", 90)):
        with h5py.File(write_events(tmp_path / f"{name}.h5", scan_columns()), "r+") as file:
            keys = f'type = "cylinder"; radius_mm = 50; length_mm = {length_mm};'
            file["scanner"] = f"scanner = {{ {keys} }};"
    grid = sets("image={size=[12, 10, 8]; voxel_mm=4;}")
    petrel("recon", *grid, "--events", "short.h5", "long.h5", "-o", "images")
    petrel("recon", *grid, "--events", "long.h5", "-o", "image.h5")
    assert contents(tmp_path / "images/long.h5") == contents(tmp_path / "image.h5")


def write_maps(folder, **mu_per_cm):
    for name, mu in mu_per_cm.items():
        write_image(folder / f"{name}.mu.h5", np.full((8, 10, 12), mu), 4, units="1/cm")
    return sets("corrections.attenuation={}.mu.h5")


@pytest.mark.host
@pytest.mark.parametrize("ranks", [1, pytest.param(2, marks=needs_mpi)])
def test_each_scan_has_its_own_map_and_its_own_warnings(tmp_path, ranks):
    for name in "abcd":
        shutil.copy(tmp_path / "scan.h5", tmp_path / f"{name}.h5")
    own = write_maps(tmp_path, a=0.096, b=0.0096, d=0.05)
    batch = ["scan.cfg", *own, "--events", "a.h5", "b.h5", "c.h5", "d.h5", "-o", "images"]
    stderr = run(tmp_path, *batch, "--log", "json", code=NO_INPUT, ranks=ranks)[1]
    lines = [json.loads(x) for x in stderr.splitlines() if x[:1] == "{"]  # mpirun speaks too
    assert [x["scan"] for x in lines if "mu is at most" in x.get("message", "")] == ["b.h5"]
    assert [x["scan"] for x in lines if "c.mu.h5" in x.get("message", "")] == ["c.h5"]
    scans = [x["scan"] for x in lines if "scan" in x]
    assert scans == sorted(scans)
    for name in "bd":
        run(tmp_path, "scan.cfg", *sets(f"corrections.attenuation={name}.mu.h5"))
        assert contents(tmp_path / f"images/{name}.h5") == contents(tmp_path / "image.h5")


@pytest.mark.host
def test_a_file_that_has_braces_in_its_name_is_taken(petrel, tmp_path):
    petrel(*RECON, *write_maps(tmp_path, **{"{}": 0.096}))


def test_the_next_scan_is_read_while_this_one_is_reconstructed(tmp_path):
    (tmp_path / "scan.csv").write_text("time,x\n0,0\n")
    os.mkfifo(tmp_path / "second scan.csv")
    for name in "scan.h5", "second scan.h5":
        with h5py.File(tmp_path / name, "r+") as file:
            file["events/time"] = np.linspace(0, 1, len(file["events/x1"]))
    process = start(tmp_path, *ENDLESS, *BOTH, *sets('corrections.motion="{}.csv"'))
    wait_for(process, "petrel: iterating")
    try:
        subprocess.run(["cp", "scan.csv", "second scan.csv"], cwd=tmp_path, timeout=60, check=True)
    finally:
        process.send_signal(signal.SIGUSR1)
        finish(process, INTERRUPTED)


def test_a_bad_scan_is_reported_and_the_rest_are_done(petrel, tmp_path):
    (tmp_path / "cut.h5").write_bytes((tmp_path / "scan.h5").read_bytes()[:3000])
    batch = [*RECON, "--events", "absent.h5", "scan.h5", "cut.h5", "second scan.h5", "-o", "images"]
    errors = petrel(*batch, "--quiet", code=NO_INPUT).stderr.splitlines()
    assert ["absent.h5" in errors[0], "cut.h5" in errors[1]] == [True, True]
    assert errors[2:] == ["petrel: error: 2 of the 4 scans failed"]
    assert sorted(os.listdir(tmp_path / "images")) == ["scan.h5", "second scan.h5"]
    assert petrel(*batch, "--resume", code=NO_INPUT).stderr.count("is already done") == 2


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["scan.h5", "second scan.h5", "-o", "all.h5"], USAGE, "an output for each scan"),
        (["scan.h5", "./scan.h5", "-o", "images"], USAGE, "would both be written to"),
        (["scan.h5", "second scan.h5", "-o", "."], BAD_SETTINGS, "would replace the input"),
        (["empty.txt", "-o", "images"], BAD_DATA, "lists no scan"),
    ],
)
def test_a_bad_batch_is_refused_at_once(petrel, tmp_path, arguments, code, words):
    (tmp_path / "empty.txt").write_text("\n\n")
    assert words in petrel.refuses(code, *RECON, "--events", *arguments)


@pytest.mark.host
def test_every_placeholder_becomes_the_name(petrel, tmp_path):
    for name in "scan", "second scan":
        (tmp_path / name).mkdir()
    petrel(*RECON, "--events", "scan.h5", "second scan.h5", "-o", "{}/{}_pet.h5")
    written = {str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/*.h5")}
    assert written == {"scan/scan_pet.h5", "second scan/second scan_pet.h5"}
    assert "too long a name" in petrel.refuses(USAGE, *RECON, "-o", "{}" * 1100)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_to_the_program_saves_the_work_of_a_batch(tmp_path, number):
    interrupt(start(tmp_path, *ENDLESS, *BOTH), "iterating", number)
    assert os.listdir(tmp_path / "images") == ["scan.h5.checkpoint"]


@pytest.mark.host
@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_a_fatal_signal_leaves_no_worker(tmp_path, number):
    process = start(
        tmp_path, *ENDLESS, *BOTH, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
    )
    wait_for(process, "petrel: iterating")
    assert len(children_of(process)) == 1
    process.send_signal(number)
    finish(process, -number)  # which waits for all that hold the pipes
    assert number == signal.SIGKILL or not os.listdir(tmp_path / "images")


@pytest.mark.host
def test_a_single_scan_needs_no_worker(tmp_path):
    process = start(tmp_path, *ENDLESS)
    wait_for(process, "petrel: iterating")
    children = children_of(process)
    process.kill()
    finish(process, -signal.SIGKILL)
    assert children == []


@pytest.mark.host
def test_a_batch_has_its_exit_code_where_children_are_ignored(tmp_path):
    batch = ["scan.cfg", "--events", "absent.h5", "scan.h5", "-o", "images"]
    run(
        tmp_path,
        *batch,
        code=NO_INPUT,
        preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
    )


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.host
def test_the_json_log_has_one_object_a_line(petrel, tmp_path):
    odd_name = os.fsdecode(b'a "b"\n\xff.h5')
    batch = ["--events", "scan.h5", odd_name, "-o", "images", *sets("algorithm.subsets=9")]
    process = petrel(*RECON, *batch, "--log", "json", code=NO_INPUT)
    lines = objects(process.stderr)
    assert {line["type"] for line in lines} == {"progress", "warning", "error"}
    assert lines[-2]["scan"] == "a ?b???.h5"
    (summary,) = objects(process.stdout)
    assert (summary["type"], summary["output"]) == ("summary", "images/scan.h5")
    assert summary["events"]["projected"] == 540
    assert summary["frames"][0]["iterations"] == 18
    assert summary["corrections"]["scatter"] is False
    assert summary["seconds"]["total"] >= summary["seconds"]["iterate"] > 0


def test_a_dry_run_and_a_usage_error_are_json_too(petrel):
    (plan,) = objects(petrel(*RECON, "--log", "json", "--dry-run").stdout)
    assert (plan["type"], plan["events"]["delayed"]) == ("dry_run", 60)
    (error,) = objects(petrel(*RECON, "--nonsense", "--log", "json", code=USAGE).stderr)
    assert "--nonsense" in error["message"]


def xxh3(data):
    function = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
    function.restype = ctypes.c_uint64
    return function(data, ctypes.c_size_t(len(data)))


@pytest.mark.parametrize("blocks", [1, 3])
def test_the_output_records_the_hashes_that_the_manual_describes(petrel, tmp_path, blocks):
    block = 16 << 20
    with h5py.File(tmp_path / "scan.h5", "r+") as file:
        file["padding"] = np.arange((blocks - 1) * block // 8)
    data = (tmp_path / "scan.h5").read_bytes()
    hashes = [xxh3(data[start : start + block]) for start in range(0, len(data), block)]
    expected = hashes[0] if blocks == 1 else xxh3(np.array(hashes, "<u8").tobytes())
    petrel(*RECON, "--device", "auto")
    with h5py.File(tmp_path / "image.h5", "r") as file:
        assert dict(file["inputs"].attrs) == {"events": f"{expected:016x}"}
        assert file.attrs["device"]
        assert file.attrs["program_version"] == petrel("--version").stdout.strip()
    assert "already done" in petrel(*RECON, "--resume").stderr
