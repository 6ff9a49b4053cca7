"""Damaged HDF5 files, and inputs past the stated limits."""

import functools
import json
import os
import resource
import shutil
import signal
import struct
import subprocess

import h5py
import numpy as np
import pytest

from helpers import (
    BAD_DATA,
    BAD_SETTINGS,
    CANNOT_CREATE,
    NO_INPUT,
    NO_LEAK_CHECK,
    NO_MEMORY,
    PROGRAM,
    command_line,
    read_image,
    sets,
    write_image,
)
from jobs import (
    INTERRUPTED,
    children_of,
    contents,
    finish,
    needs_mpi,
    preloading,
    run,
    start,
    wait_for,
)

pytestmark = pytest.mark.host

SANITIZED = b"__asan_init" in PROGRAM.read_bytes()
ENDLESS_LOOP, CRASH = 0xFF, 0x7F000006
DEFEATED = "the HDF5 library cannot get through it"


@pytest.fixture
def fragile():
    """Variables under which damage_heap defeats every version of the library."""
    return preloading("fragile_hdf5")


def overwrite(path, marker, offset, new):
    whole = bytearray(path.read_bytes())
    start = whole.index(marker) + offset
    whole[start : start + len(new)] = new
    path.write_bytes(whole)


def damage_heap(path, size):
    """The size of the file's first string. Newer libraries refuse it themselves."""
    overwrite(path, b"GCOL", 24, struct.pack("<Q", size))


@pytest.mark.skipif(SANITIZED, reason="the sanitizer reports the fault first")
def test_a_damaged_heap_is_refused_whatever_the_library_makes_of_it(petrel, tmp_path):
    damage_heap(write_image(tmp_path / "a.h5", np.ones((3, 4, 5)), 2), CRASH)
    message = petrel.refuses(BAD_DATA, "export", "a.h5", "a.png")
    assert "a.h5" in message
    assert "damaged" in message


@pytest.mark.parametrize("size", [ENDLESS_LOOP, CRASH], ids=["endless loop", "crash"])
def test_damage_that_defeats_the_library(petrel, tmp_path, fragile, size):
    damage_heap(write_image(tmp_path / "a.h5", np.ones((3, 4, 5)), 2), size)
    export = "export", "a.h5", "a.png"
    message = petrel.refuses(BAD_DATA, *export, env=os.environ | fragile, timeout=120)
    assert f"a.h5 is damaged: {DEFEATED}" in message


def batch_with_damage(folder, size, *names):
    """Copies of the scan, as damaged or missing as their names say. Returns the arguments."""
    (folder / "images").mkdir()
    with h5py.File(folder / "scan.h5", "r+") as file:
        file["events/x1"].attrs["units"] = "mm"
    for name in names:
        if not name.startswith("gone"):
            shutil.copy(folder / "scan.h5", folder / name)
        if name.startswith("bad"):
            damage_heap(folder / name, size)
    return ["--events", *names, "scan.cfg", "-o", "images"]


@pytest.mark.usefixtures("scan")
def test_a_batch_outlives_the_library(tmp_path, fragile):
    batch = batch_with_damage(tmp_path, CRASH, "gone.h5", "a.h5", "bad1.h5", "b.h5", "bad2.h5")
    bound = fragile | {"OMP_NUM_THREADS": None, "OMP_PROC_BIND": "true"}
    stdout, stderr = run(tmp_path, *batch, "--log", "json", code=NO_INPUT, variables=bound)
    before, after = map(json.loads, stdout.splitlines())
    assert before["threads"] == after["threads"]
    errors = [line for line in map(json.loads, stderr.splitlines()) if line["type"] == "error"]
    assert [error.get("scan") for error in errors] == ["gone.h5", "bad1.h5", "bad2.h5", None]
    assert stderr.count(DEFEATED) == 2
    assert errors[-1]["message"] == "3 of the 5 scans failed"
    assert sorted(os.listdir(tmp_path / "images")) == ["a.h5", "b.h5"]
    assert contents(tmp_path / "images/a.h5") == contents(tmp_path / "images/b.h5")


@pytest.mark.usefixtures("scan")
@pytest.mark.parametrize("receiver", ["parent", "worker"])
def test_a_signal_outlives_the_library(tmp_path, fragile, receiver):
    batch = batch_with_damage(tmp_path, ENDLESS_LOOP, "gone.h5", "bad.h5", "a.h5")
    process = start(tmp_path, *batch, *sets("algorithm.iterations=100000"), variables=fragile)
    wait_for(process, "gone.h5")
    os.kill(process.pid if receiver == "parent" else children_of(process)[0], signal.SIGTERM)
    assert DEFEATED in finish(process, INTERRUPTED)[1]


@pytest.mark.usefixtures("scan")
def test_a_batch_reads_its_settings_once(tmp_path, fragile):
    batch = batch_with_damage(tmp_path, CRASH, "bad.h5", "a.h5")
    settings = tmp_path / "scan.cfg"
    text = settings.read_text()
    settings.unlink()
    os.mkfifo(settings)
    process = start(tmp_path, *batch, variables=fragile)
    settings.write_text(text)
    assert DEFEATED in finish(process, BAD_DATA)[1]
    assert os.listdir(tmp_path / "images") == ["a.h5"]


@pytest.mark.usefixtures("scan")
def test_new_workers_use_up_no_descriptors(tmp_path, fragile):
    batch = batch_with_damage(tmp_path, CRASH, *(f"bad{number}.h5" for number in range(70)), "a.h5")
    few = functools.partial(resource.setrlimit, resource.RLIMIT_NOFILE, (64, 64))
    stderr = run(tmp_path, *batch, code=BAD_DATA, variables=fragile, preexec_fn=few)[1]
    assert stderr.count(DEFEATED) == 70
    assert "70 of the 71" in stderr


@needs_mpi
@pytest.mark.usefixtures("scan")
def test_ranks_do_not_outlive_the_library(tmp_path, fragile):
    batch = batch_with_damage(tmp_path, CRASH, "bad.h5", "a.h5")
    assert "were not tried" in run(tmp_path, *batch, code=BAD_DATA, ranks=2, variables=fragile)[1]


@pytest.mark.usefixtures("scan")
def test_a_pipe_is_not_waited_for(petrel, tmp_path):
    os.mkfifo(tmp_path / "pipe.h5")
    job = "recon", "scan.cfg", "--resume"
    assert "not a pipe" in petrel.refuses(NO_INPUT, *job, "--events", "pipe.h5", timeout=60)
    assert "not a regular" in petrel.refuses(CANNOT_CREATE, *job, "-o", "pipe.h5", timeout=60)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer handles the signal")
def test_another_crash_is_not_blamed_on_a_file(tmp_path):
    os.mkfifo(tmp_path / "scan.cfg")
    process = subprocess.Popen(command_line("recon", tmp_path / "scan.cfg"), cwd=tmp_path)
    with (tmp_path / "scan.cfg").open("w"):
        process.send_signal(signal.SIGSEGV)
        assert process.wait() == -signal.SIGSEGV


@pytest.mark.parametrize("side", [3, 6])
def test_a_damaged_shape(petrel, tmp_path, side):
    path = write_image(tmp_path / "a.h5", np.ones((3, 4, 5)), 2)
    overwrite(path, struct.pack("<3Q", 3, 4, 5), 16, bytes([side]))
    assert "damaged" in petrel.refuses(BAD_DATA, "info", "a.h5")


@pytest.mark.usefixtures("scan")
@pytest.mark.parametrize("part", ["voxels", "voxel size"])
def test_our_own_image_has_checksums(petrel, tmp_path, part):
    petrel("recon", "scan.cfg")
    image = read_image(tmp_path / "image.h5")
    stored = image.values if part == "voxels" else image.voxel_mm
    overwrite(tmp_path / "image.h5", stored.tobytes(), 6, b"\x11")
    # HDF5 1.10 loses the memory of a header whose checksum is wrong.
    environment = os.environ | NO_LEAK_CHECK
    assert "damaged" in petrel.refuses(BAD_DATA, "info", "image.h5", env=environment)


@pytest.mark.usefixtures("scan")
def test_a_duration_that_is_no_number(petrel, tmp_path):
    with h5py.File(tmp_path / "scan.h5", "r+") as file:
        file["events"].attrs["duration_s"] = "60"
    assert "duration_s is damaged, or not one" in petrel.refuses(BAD_DATA, "info", "scan.h5")


@pytest.mark.parametrize(
    ("shape", "code", "words"),
    [
        ((1, 1, 4097), BAD_DATA, "4097 voxels along x; 1 to 4096"),
        ((10001, 1, 1, 1), BAD_DATA, "10001 frames; 1 to 10000"),
        ((4096, 4096, 4096), NO_MEMORY, "needs 256 GiB"),
    ],
)
def test_an_image_past_the_limits(petrel, tmp_path, shape, code, words):
    if code == NO_MEMORY and os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") > 2**38:
        pytest.skip("this machine can hold it")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("image", shape, "f4", chunks=True).attrs["voxel_mm"] = 1
    assert words in petrel.refuses(code, "info", "a.h5")


LARGE_SETTINGS = {
    "nested over 32 deep": lambda: "rows = " + "(" * 33,
    "over 1000 keys": lambda: "".join(f"k{i}=1;" for i in range(300_000)),
    "larger than 16.0 MiB": lambda: " " * 2**24,
    "longer than 1023 bytes": lambda: f'events_layout = {{ path = "{"a" * 1024}"; }};',
}


@pytest.mark.parametrize("words", LARGE_SETTINGS)
def test_settings_past_the_limits(petrel, tmp_path, words):
    (tmp_path / "a.cfg").write_text(LARGE_SETTINGS[words]())
    assert words in petrel.refuses(BAD_SETTINGS, "info", "a.cfg")
