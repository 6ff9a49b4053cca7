"""Damaged HDF5 files, and inputs past the stated limits."""

import os
import signal
import struct
import subprocess

import h5py
import numpy as np
import pytest

from helpers import (
    BAD_DATA,
    BAD_SETTINGS,
    NO_LEAK_CHECK,
    NO_MEMORY,
    PROGRAM,
    command_line,
    read_image,
    write_image,
)

SANITIZED = b"__asan_init" in PROGRAM.read_bytes()


def overwrite(path, marker, offset, new):
    whole = bytearray(path.read_bytes())
    start = whole.index(marker) + offset
    whole[start : start + len(new)] = new
    path.write_bytes(whole)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer reports the library's fault first")
@pytest.mark.parametrize("size", [0xFF, 0x7F000006], ids=["endless loop", "crash"])
def test_damage_that_defeats_the_library(petrel, tmp_path, size):
    """The size of the first string in the file's heap. Newer libraries refuse it themselves."""
    path = write_image(tmp_path / "a.h5", np.ones((3, 4, 5)), 2)
    overwrite(path, b"GCOL", 24, struct.pack("<Q", size))
    message = petrel.refuses(BAD_DATA, "export", "a.h5", "a.png", timeout=120)
    assert "a.h5" in message
    assert "damaged" in message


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
