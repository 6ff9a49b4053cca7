"""Values that an HDF5 file keeps elsewhere, or does not hold at all."""

import subprocess
import sys

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, PROGRAM, ROOT, command_line, read_image, sets, write_events
from small_scan import reconstruct
from timed_scans import pick_rows, read_records, write_scan

pytestmark = pytest.mark.host

JOB = "recon", "scan.cfg", "--events"


def write_virtual(folder, scan, halves=("a.h5", "b.h5")):
    """joined.h5, which names its halves as seen from its own folder."""
    folder.mkdir(exist_ok=True)
    with h5py.File(folder / "joined.h5", "w") as file:
        for name, values in scan.items():
            layout = h5py.VirtualLayout((600,), values.dtype)
            for first, half in zip((0, 300), halves, strict=False):
                layout[first : first + 300] = h5py.VirtualSource(half, f"events/{name}", (300,))
            file.create_virtual_dataset(f"events/{name}", layout)
    for first, half in (0, "a.h5"), (300, "b.h5"):
        write_events(folder / half, pick_rows(scan, slice(first, first + 300)), compression="lzf")


def test_the_sources_of_a_virtual_dataset(petrel, tmp_path, scan):
    write_virtual(tmp_path / "run", scan, ("a.h5", "/since/moved/b.h5"))
    assert reconstruct(petrel, "--events", "run/joined.h5") == reconstruct(petrel)
    with h5py.File(tmp_path / "run/b.h5", "r+") as file:
        del file["events/tof"]
    message = petrel.refuses(BAD_DATA, *JOB, "run/joined.h5")
    assert "column tof: its source events/tof in run/b.h5: it is gone" in message
    (tmp_path / "run/a.h5").unlink()
    assert "source file a.h5 is gone" in petrel.refuses(BAD_DATA, *JOB, "run/joined.h5")


def test_external_storage(petrel, tmp_path, scan):
    expected = reconstruct(petrel)
    scan["tof"].tofile(tmp_path / "tof.raw")
    with h5py.File(tmp_path / "scan.h5", "r+") as file:
        del file["events/tof"]
        file.create_dataset("events/tof", (600,), "f4", external="tof.raw")
    assert reconstruct(petrel) == expected
    scan["tof"][:500].tofile(tmp_path / "tof.raw")
    assert "tof.raw, which is cut off" in petrel.refuses(BAD_DATA, *JOB, "scan.h5")
    (tmp_path / "tof.raw").unlink()
    assert "tof.raw, which is gone" in petrel.refuses(BAD_DATA, *JOB, "scan.h5")


@pytest.mark.usefixtures("scan")
@pytest.mark.parametrize("name", ["events", "events/tof"])
@pytest.mark.parametrize(
    ("link", "words"),
    [
        (h5py.ExternalLink("day1.h5", "/old"), "link to /old in the file day1.h5, which is gone"),
        (h5py.SoftLink("/old"), "link to /old, which is gone"),
    ],
)
def test_a_link_to_nothing(petrel, tmp_path, name, link, words):
    with h5py.File(tmp_path / "scan.h5", "r+") as file:
        del file[name]
        file[name] = link
    assert words in petrel.refuses(BAD_DATA, *JOB, "scan.h5")


def test_a_virtual_dataset_with_a_part_unmapped(petrel, tmp_path, scan):
    write_virtual(tmp_path, scan, ["a.h5"])
    assert "the last 300 rows are blank" in petrel(*JOB, "joined.h5").stderr


@pytest.mark.parametrize(
    "storage", [{}, {"chunks": (128,)}, {"chunks": (100,), "fillvalue": np.nan}], ids=str
)
def test_room_for_more_rows_than_were_written(petrel, tmp_path, scan, storage):
    """The blank rows' time of 0 must not hide when the clock started."""
    scan["time"] = 1000 + np.arange(600) / 10
    write_scan(tmp_path / "scan.h5", scan)
    expected = reconstruct(petrel, *sets("image.units=Bq/mL"))
    with h5py.File(tmp_path / "other.h5", "w") as file:
        for name, values in scan.items():
            file.create_dataset(f"events/{name}", (2000,), "f8", **storage)[:600] = values
    stderr = petrel(*JOB, "other.h5", *sets("image.units=Bq/mL")).stderr
    assert "warning: the last 1400 rows are blank" in stderr
    assert "fill value" not in stderr
    assert read_image(tmp_path / "image.h5").values.tobytes() == expected
    assert read_records(tmp_path / "image.h5")["duration_s"] == pytest.approx(60, abs=0.01)
    assert "warning" not in petrel(*JOB, "other.h5", *sets("rows=[0, 600]")).stderr


@pytest.mark.parametrize(
    ("name", "written", "storage", "words"),
    [
        ("tof", 0, {}, "600 rows of the column tof were never written"),
        ("z2", 400, {"chunks": (100,)}, "200 rows of the column z2 were never written"),
        ("z2", 300, {}, "the column z2 ends in nothing but zeros"),
        ("tof", 300, {}, "the column tof ends in nothing but zeros"),
    ],
)
def test_one_column_that_was_not_finished(petrel, tmp_path, scan, name, written, storage, words):
    values = scan.pop(name)
    with h5py.File(write_events(tmp_path / "scan.h5", scan), "r+") as file:
        column = file["events"].create_dataset(name, (600,), "f4", **storage)
        if written:
            column[:written] = values[:written]
    assert f"warning: {words}" in petrel(*JOB, "scan.h5").stderr
    assert f"warning: {words}" in petrel("info", "scan.h5").stderr


def test_a_crystal_table_that_was_not_finished(petrel, tmp_path, scan):
    with h5py.File(tmp_path / "scan.h5", "r+") as file:
        file["scanner"] = 'scanner = { type = "crystals"; };'
        for name in "x", "y", "z":
            file.create_dataset(f"crystals/{name}", (20,), "f4", chunks=(10,))[:10] = scan["x1"][
                :10
            ]
    assert "10 of its rows were never written" in petrel.refuses(BAD_DATA, "info", "scan.h5")


def test_zeros_that_are_data(petrel, tmp_path, scan):
    delayed = np.arange(600) >= 300
    flat = {"z1": np.zeros(600), "z2": np.zeros(600)}
    write_events(tmp_path / "a.h5", scan | flat)
    write_events(tmp_path / "b.h5", scan | {"delayed": delayed, "tof": scan["tof"] * ~delayed})
    assert petrel("info", "a.h5").stderr == petrel("info", "b.h5").stderr == ""


def peak_bytes(path):
    """Measured from a small process, since a child's peak begins at its parent's size."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", script, *command_line("info", path)]
    return 1024 * int(subprocess.check_output(command).split()[-1])


@pytest.mark.skipif(
    b"__asan_init" in PROGRAM.read_bytes(), reason="the sanitizer keeps freed memory"
)
def test_chunks_of_one_row_take_little_memory(tmp_path):
    rows = np.arange(6 * 30000, dtype="f4").reshape(-1, 6)
    for name, chunk_rows in ("tiny.h5", 1), ("large.h5", 10000):
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("events", data=rows, chunks=(chunk_rows, 6))
    assert peak_bytes(tmp_path / "tiny.h5") < peak_bytes(tmp_path / "large.h5") + 50e6


@pytest.mark.parametrize("name", ["compound", "gzip", "flagged"])
def test_the_format_of_hdf5_2_is_not_called_damage(name):
    """Two rows in cm, by libver="latest". A boolean attribute flags the columns of the last."""
    path = ROOT / "tests" / "samples" / "hdf5_2" / f"{name}.h5"
    done = subprocess.run(command_line("info", path), capture_output=True, text=True, check=False)
    if done.returncode == 0:
        assert "x1 10 to 20 mm" in " ".join(done.stdout.split())
    else:
        assert done.returncode == BAD_DATA
        assert 'write it without libver="latest"' in done.stderr
        assert "damage" not in done.stderr
