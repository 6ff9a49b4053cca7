"""What recon writes, the reuse of its sensitivity, and info and compare."""

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, BAD_SETTINGS, NO_INPUT, read_image, sets, write_image
from small_scan import reconstruct

pytestmark = [pytest.mark.host, pytest.mark.usefixtures("scan")]

RAMP = np.fromfunction(lambda z, y, x: 100 * z + 10 * y + x, (5, 4, 3))


def test_layout(petrel, tmp_path):
    petrel("recon", "scan.cfg", *sets("image.voxel_mm=(4, 4, 5)", "image.center_mm=[0, 4, -1]"))
    with h5py.File(tmp_path / "image.h5", "r") as file:
        image = file["image"]
        assert (image.shape, image.dtype) == ((8, 10, 12), np.float32)
        assert list(image.attrs["voxel_mm"]) == [4, 4, 5]
        assert list(image.attrs["origin_mm"]) == [-22, -14, -18.5]
        assert image.attrs["units"] == "decays"
        assert image.attrs["axis_order"].startswith("[z][y][x]")
        assert file["sensitivity"].shape == image.shape

        history = file["history"]
        assert history["log_likelihood"].shape == history["relative_change"].shape == (2,)
        x, y, z = history["hottest_voxel"][-1]
        assert (x, y, z) == (7, 3, 4)
        assert image[z, y, x] == image[()].max() == pytest.approx(history["hottest_value"][-1])

        assert file.attrs["format_version"] == 1
        assert file.attrs["program_version"] == petrel("--version").stdout.strip()
        assert file.attrs["device"]
        counts = file["event_counts"].attrs
        assert (counts["projected"], counts["delayed"], sum(counts.values())) == (540, 60, 600)


def test_saved_iterations_are_the_images_of_shorter_runs(petrel, tmp_path):
    saving = sets("algorithm.iterations=5", "algorithm.save_every=2")
    petrel("recon", "scan.cfg", "-o", "saved.h5", *saving)
    with h5py.File(tmp_path / "saved.h5", "r") as file:
        assert list(file["iterations"]) == ["0002", "0004"]
        assert file["iterations/0002"][()].tobytes() == reconstruct(petrel)


def test_a_reused_sensitivity_is_used_and_changes_nothing(petrel, tmp_path):
    petrel("recon", "scan.cfg", "-o", "earlier.h5", *sets("scanner.tof_fwhm_ps=100"))
    reuse = sets("sensitivity=earlier.h5")
    assert reconstruct(petrel, *reuse) == reconstruct(petrel)

    total = read_image(tmp_path / "image.h5").values.sum()
    with h5py.File(tmp_path / "earlier.h5", "r+") as file:
        file["sensitivity"][()] /= 2
    reconstruct(petrel, *reuse)
    assert read_image(tmp_path / "image.h5").values.sum() == pytest.approx(2 * total, rel=1e-4)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("scanner.rotation_deg=4.4", "another scanner"),
        ("scanner.efficiency=0.5", "another scanner"),
        ("image.center_mm=[0, 0, 1]", "another grid"),
        ("image.voxel_mm=4.01", "another grid"),
        ("model.projector=tube", "another model: joseph, no PSF, and not tube"),
        ("model.psf_fwhm_mm=4", "another model"),
        ("model.psf=kernel.h5", "another model"),
        ("output=earlier.h5", "would replace the input"),
    ],
)
def test_a_sensitivity_for_something_else_is_refused(petrel, tmp_path, change, words):
    write_image(tmp_path / "kernel.h5", [[[1, 2, 1]]], voxel_mm=4)
    petrel("recon", "scan.cfg", "-o", "earlier.h5")
    reuse = sets("sensitivity=earlier.h5", change)
    assert words in petrel.refuses(BAD_SETTINGS, "recon", "scan.cfg", *reuse)


def test_info_reads_axes_in_the_right_order(petrel, tmp_path):
    write_image(tmp_path / "ramp.h5", RAMP, (1, 2, 3), (0, 0, 0), units=np.bytes_("1/cm"))
    report = " ".join(petrel("info", "ramp.h5").stdout.split())
    assert "3 x 4 x 5 voxels of 1 x 2 x 3 mm centered at (1, 3, 6)" in report
    assert "units 1/cm values 0 to 432" in report


def test_info_on_events_and_settings(petrel):
    assert "events       600\nx1           -50 to 50 mm\n" in petrel("info", "scan.h5").stdout
    assert "subsets = 1;" in petrel("info", "scan.cfg").stdout
    assert "ge-discovery-mi" in petrel.refuses(NO_INPUT, "info", "nothing")
    assert "not an HDF5 file" in petrel.refuses(BAD_DATA, "info", "image.h5")


@pytest.mark.parametrize(
    ("values", "attributes", "words"),
    [
        (RAMP[0], {"voxel_mm": 1}, "it has 2 dimensions"),
        (RAMP[:0], {"voxel_mm": 1}, "0 voxels along z"),
        (RAMP, {}, "voxel_mm"),
        (RAMP, {"voxel_mm": [1, 0, 1]}, "voxel_mm"),
        (RAMP, {"voxel_mm": [1, 1, 1, 1]}, "voxel_mm"),
        (RAMP, {"voxel_mm": 1, "origin_mm": [0, np.nan, 0]}, "origin_mm"),
        (RAMP.astype("S"), {"voxel_mm": 1}, "does not hold numbers"),
    ],
)
def test_a_bad_image(petrel, tmp_path, values, attributes, words):
    with h5py.File(tmp_path / "bad.h5", "w") as file:
        file.create_dataset("image", data=values).attrs.update(attributes)
    assert words in petrel.refuses(BAD_DATA, "info", "bad.h5")


@pytest.mark.parametrize(
    ("image", "reference", "options", "code", "words"),
    [
        (RAMP * 1.00005, RAMP, [], 0, "match"),
        (RAMP * 1.01, RAMP, [], 1, "relative L2         0.01\n"),
        (RAMP * 1.01, RAMP, ["--tolerance", 0.02], 0, "correlation         1.000000"),
        (RAMP * 0, RAMP * 0, ["--tolerance", 0], 0, "match"),
        (RAMP, RAMP * 0, ["--tolerance", 1e9], 1, "miss"),
        (RAMP * np.nan, RAMP * np.nan, ["--tolerance", 1e9], 1, "60 voxels are NaN"),
        ([RAMP, RAMP], [RAMP, RAMP + 1], [], 1, "largest difference  1 "),
    ],
)
def test_compare(petrel, tmp_path, image, reference, options, code, words):
    write_image(tmp_path / "a.h5", image, 2)
    write_image(tmp_path / "b.h5", reference, 2)
    assert words in petrel("compare", "a.h5", "b.h5", *options, code=code).stdout


@pytest.mark.parametrize(
    ("values", "voxel_mm", "words"),
    [(RAMP.T, 2, "grids differ"), (RAMP, 2.1, "grids differ"), ([RAMP] * 2, 2, "frame counts")],
)
def test_compare_refuses_other_grids(petrel, tmp_path, values, voxel_mm, words):
    write_image(tmp_path / "a.h5", RAMP, 2)
    write_image(tmp_path / "b.h5", values, voxel_mm)
    assert words in petrel.refuses(BAD_DATA, "compare", "a.h5", "b.h5")


def test_values_that_were_never_written(petrel, tmp_path):
    with h5py.File(tmp_path / "mu.h5", "w") as file:
        image = file.create_dataset("image", (4, 4, 4), "f4", chunks=(1, 4, 4))
        image.attrs.update(voxel_mm=8, units="1/cm")
    command = "recon", "scan.cfg", *sets("corrections.attenuation=mu.h5")
    assert "never written" in petrel.refuses(BAD_DATA, *command)
    with h5py.File(tmp_path / "mu.h5", "r+") as file:
        file["image"][:3] = 0.096
    for arguments in command, ("export", "mu.h5", "a.nii"), ("compare", "mu.h5", "mu.h5"):
        assert "warning: mu.h5: 25% of its values were never written" in petrel(*arguments).stderr


@pytest.mark.parametrize(
    ("dataset", "key"), [("image", "attenuation"), ("efficiency", "normalization")]
)
def test_a_virtual_source_that_is_gone(petrel, tmp_path, dataset, key):
    layout = h5py.VirtualLayout((12, 40, 2), "f4")
    layout[...] = h5py.VirtualSource("gone.h5", dataset, layout.shape)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_virtual_dataset(dataset, layout).attrs["voxel_mm"] = 4
    message = petrel.refuses(BAD_DATA, "recon", "scan.cfg", *sets(f"corrections.{key}=a.h5"))
    assert "gone.h5 is gone" in message


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("ct.dcm", bytes(128) + b"DICM" + bytes(99), "DICOM"),
        ("ct.nii", bytes(128) + b"DICM" + bytes(99), "DICOM"),
        ("mu.hv", b"!INTERFILE :=\n", "Interfile"),
        ("mu.mhd", b"ObjectType = Image\nNDims = 3\n", "MetaImage"),
        ("mu.mat", b"MATLAB 5.0 MAT-file".ljust(200), "-v7.3"),
    ],
)
def test_an_image_of_another_format_is_named(petrel, tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    for arguments in (
        ("recon", "scan.cfg", *sets(f"corrections.attenuation={name}")),
        ("simulate", "scan.cfg", "-o", "new.h5", *sets(f"phantom={name}")),
        ("info", name),
    ):
        assert words in petrel.refuses(BAD_DATA, *arguments)
