"""Compressed outputs hold the same values, for h5py and for petrel."""

import functools
import resource

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, BAD_SETTINGS, CANNOT_WRITE, sets
from jobs import contents, frames_setting, make_scan, run, stop_at

pytestmark = pytest.mark.host

GZIP = "image.compression=gzip"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return make_scan(tmp_path_factory.mktemp("compression"))


def many_frames(folder, *settings):
    """More chunks than the queue holds, of three datasets in turn."""
    algorithm = "algorithm={iterations=2; save_every=1;}"
    return ["scan.cfg", *sets(frames_setting(folder, 50), algorithm, *settings)]


@pytest.fixture(scope="module")
def plain(program):
    program("recon", *many_frames(program.folder), "-o", "plain.h5")
    return program.folder / "plain.h5"


def test_frames_keep_their_bytes_with_any_threads(program, plain):
    folder = program.folder
    for threads in 1, 3:
        program("recon", *many_frames(folder, GZIP), "-o", "packed.h5", "--threads", threads)
        assert contents(folder / "packed.h5") == contents(plain)
        with h5py.File(folder / "packed.h5") as file:
            for name in "image", "sensitivity", "iterations/0001":
                assert (file[name].compression, file[name].shuffle) == ("gzip", True)
            assert file["image"].id.get_storage_size() < 0.95 * file["image"].nbytes


def test_petrel_reads_a_volume_of_several_chunks(program):
    job = ["recon", "scan.cfg", *sets("image={size=[101, 99, 29]; voxel_mm=4;}", "model={}")]
    program(*job, "-o", "large.h5")
    program(*job, *sets(GZIP), "-o", "packed.h5")
    program(*job, *sets("sensitivity=packed.h5"), "-o", "again.h5")
    large, packed, again = (program.folder / f"{x}.h5" for x in ("large", "packed", "again"))
    assert contents(large) == contents(packed) == contents(again)
    with h5py.File(packed) as file:
        assert file["image"].chunks == (15, 99, 101)
        chunk = file["image"].id.get_chunk_info(1)
    program("export", "packed.h5", "packed.nii")
    with packed.open("r+b") as file:
        file.seek(chunk.byte_offset + chunk.size // 2)
        file.write(b"damage")
    assert "damaged" in program.refuses(BAD_DATA, "export", "packed.h5", "damaged.nii")


@pytest.mark.parametrize("bits", [8, 13])
def test_rounding_keeps_so_many_bits_of_the_images_alone(program, plain, bits):
    settings = many_frames(program.folder, GZIP, f"image.significant_bits={bits}")
    program("recon", *settings, "-o", "rounded.h5")
    with h5py.File(program.folder / "rounded.h5") as file, h5py.File(plain) as exact:
        for name in "image", "iterations/0001":
            fraction, exponent = np.frexp(exact[name][:].astype(float))
            expected = np.ldexp(np.rint(fraction * 2**bits), exponent - bits)
            np.testing.assert_allclose(file[name], expected, rtol=0, atol=1e-38)
        assert np.array_equal(file["sensitivity"], exact["sensitivity"])
        assert file["image"].id.get_storage_size() < (bits + 8) / 32 * file["image"].nbytes


def test_rounding_needs_compression(program):
    rounding = sets("image.significant_bits=8")
    assert "without compression" in program.refuses(BAD_SETTINGS, "recon", "scan.cfg", *rounding)


def test_a_job_may_be_resumed_with_compression(program, plain):
    folder = program.folder
    stop_at(folder, [*many_frames(folder), "-o", "resumed.h5"], "iteration-3-*")
    run(folder, *many_frames(folder, GZIP), "-o", "resumed.h5", "--resume")
    assert contents(folder / "resumed.h5") == contents(plain)


def test_a_full_disk_leaves_no_output(program):
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100_000, 100_000))
    settings = sets(GZIP, "image={size=[60, 60, 24]; voxel_mm=2;}", "algorithm.iterations=1")
    job = "scan.cfg", *settings, "-o", "full.h5"
    assert "too large" in run(program.folder, *job, code=CANNOT_WRITE, preexec_fn=limit)[1]
    assert not list(program.folder.glob("*full*"))


@pytest.mark.usefixtures("scan")
def test_a_large_sensitivity_that_is_written_ahead_of_its_image(petrel, tmp_path):
    large = "image={size=[128, 128, 128]; voxel_mm=8;}", "algorithm.iterations=1", GZIP
    petrel("recon", "scan.cfg", *sets(*large))
    with h5py.File(tmp_path / "image.h5") as file:
        assert file["sensitivity"].compression == "gzip"
        detected = np.sum(file["sensitivity"][()] * file["image"][()], dtype=float)
        assert detected == pytest.approx(file["event_counts"].attrs["projected"], rel=1e-4)
