"""The record of how the axes lie in the patient, from the events to every image and back."""

import itertools

import h5py
import nibabel
import numpy as np
import pytest

from helpers import BAD_DATA, BAD_SETTINGS, read_image, sets, write_image
from small_scan import SCANNER, reconstruct

pytestmark = pytest.mark.host

ALL_AXES = [
    "".join(letters)
    for pairs in itertools.permutations(["LR", "PA", "SI"])
    for letters in itertools.product(*pairs)
]
SOME_AXES = ["LPI", "RAI", "SLA"]
VALUES = np.fromfunction(lambda z, y, x: 1 + 30 * z + 7 * y + x, (3, 4, 5))
VOXEL_MM, ORIGIN_MM = (4, 6, 8), (-10, -7, -3)


def record(path, axes, holder="image"):
    with h5py.File(path, "r+") as file:
        file[holder].attrs["patient_axes"] = axes


def recorded(path, holder="image"):
    with h5py.File(path) as file:
        return file[holder].attrs.get("patient_axes"), file.attrs["format_version"]


def as_nifti(values, axes, voxel_mm=VOXEL_MM, origin_mm=ORIGIN_MM):
    """Where nibabel holds that an array in these axes lies."""
    to_ras = np.eye(4)
    to_ras[:3, :3] = 0
    for axis, (ras_axis, sign) in enumerate(nibabel.orientations.axcodes2ornt(axes)):
        to_ras[int(ras_axis), axis] = sign
    affine = to_ras @ nibabel.affines.from_matvec(np.diag(voxel_mm), origin_mm)
    return nibabel.Nifti1Image(values.T.astype("f4"), affine)


def test_nifti_goes_out_and_comes_in_through_all_48(petrel, tmp_path):
    for axes in ALL_AXES:
        record(write_image(tmp_path / "image.h5", VALUES, VOXEL_MM, ORIGIN_MM), axes)
        petrel("export", "image.h5", "ours.nii")
        ours = nibabel.as_closest_canonical(nibabel.load(tmp_path / "ours.nii"))
        theirs = nibabel.as_closest_canonical(as_nifti(VALUES, axes))
        assert np.array_equal(ours.get_fdata(), theirs.get_fdata()), axes
        assert ours.affine == pytest.approx(theirs.affine), axes
        theirs.to_filename(tmp_path / "theirs.nii")
        petrel("compare", "image.h5", "theirs.nii", "--tolerance", 0)


def test_every_frame_is_turned(petrel, tmp_path):
    record(write_image(tmp_path / "image.h5", [VALUES, 2 * VALUES], VOXEL_MM, ORIGIN_MM), "LPI")
    petrel("export", "image.h5", "a.nii")
    assert np.array_equal(nibabel.load(tmp_path / "a.nii").dataobj[..., 1], 2 * VALUES[::-1].T)


@pytest.mark.usefixtures("scan")
@pytest.mark.parametrize(("axes", "version"), [("LPI", 2), ("LPS", 1), (None, 1)])
def test_images_inherit_the_record_and_keep_their_values(petrel, tmp_path, axes, version):
    plain = reconstruct(petrel)
    if axes:
        record(tmp_path / "scan.h5", axes, "events")
    assert reconstruct(petrel, *sets("algorithm.save_every=1")) == plain
    for dataset in "image", "sensitivity", "iterations/0001":
        assert recorded(tmp_path / "image.h5", dataset) == (axes, version)
    assert (f"patient axes {axes}" in petrel("info", "image.h5").stdout) == bool(axes)


@pytest.mark.usefixtures("scan")
@pytest.mark.parametrize("axes", SOME_AXES)
@pytest.mark.parametrize(
    ("key", "values", "units"),
    [
        ("corrections.attenuation", VALUES / 400, "1/cm"),
        ("model.psf", VALUES[:, :3] / VALUES[:, :3].sum(), ""),
    ],
)
def test_a_map_or_a_kernel_in_any_axes_lies_as_the_events_do(
    petrel, tmp_path, axes, key, values, units
):
    record(tmp_path / "scan.h5", axes, "events")
    write_image(tmp_path / "bare.h5", values, 4, ORIGIN_MM, units)
    expected = reconstruct(petrel, *sets(f"{key}=bare.h5"))

    nifti = as_nifti(values, axes, (4, 4, 4))
    nifti.header["descrip"] = units
    nifti.to_filename(tmp_path / "same.nii")
    ras = nibabel.as_closest_canonical(nifti)
    record(write_image(tmp_path / "ras.h5", ras.get_fdata().T, 4, ras.affine[:3, 3], units), "RAS")
    for name in "same.nii", "ras.h5":
        assert reconstruct(petrel, *sets(f"{key}={name}")) == expected


@pytest.mark.usefixtures("scan")
def test_a_sensitivity_is_refused_once_the_axes_move_the_map(petrel, tmp_path):
    record(write_image(tmp_path / "mu.h5", VALUES / 400, 4, ORIGIN_MM, "1/cm"), "LPS")
    command = "recon", "scan.cfg", *sets("corrections.attenuation=mu.h5")
    petrel(*command, "-o", "first.h5")
    record(tmp_path / "scan.h5", "LPI", "events")
    message = petrel.refuses(BAD_SETTINGS, *command, *sets("sensitivity=first.h5"))
    assert "another correction" in message


def test_a_true_image_is_turned_and_one_without_a_record_is_not(petrel, tmp_path):
    record(write_image(tmp_path / "image.h5", VALUES, VOXEL_MM, ORIGIN_MM), "SLA")
    write_image(tmp_path / "bare.h5", VALUES, VOXEL_MM, ORIGIN_MM)
    as_nifti(VALUES, "SLA").to_filename(tmp_path / "truth.nii")
    figures = [
        petrel("validate", "image.h5", "--truth", truth, "--json", "-").stdout
        for truth in ("image.h5", "bare.h5", "truth.nii")
    ]
    assert len(set(figures)) == 1
    petrel("compare", "bare.h5", "image.h5", "--tolerance", 0)


def test_a_simulation_takes_the_axes_of_its_phantom(petrel, tmp_path):
    record(write_image(tmp_path / "body.h5", VALUES, VOXEL_MM, ORIGIN_MM), "LPI")
    nifti = as_nifti(VALUES / 400, "LPI")
    nifti.header["descrip"] = "1/cm"
    nifti.to_filename(tmp_path / "mu.nii")
    phantom = 'phantom = { activity = "body.h5"; attenuation = "mu.nii"; };'
    (tmp_path / "make.cfg").write_text(SCANNER + phantom)
    petrel("simulate", "make.cfg", "-o", "scan.h5", *sets("simulation.events=10"))
    assert recorded(tmp_path / "scan.h5", "events") == ("LPI", 2)
    assert recorded(tmp_path / "scan.activity.h5") == ("LPI", 2)
    assert read_image(tmp_path / "scan.mu.h5").values == pytest.approx(VALUES / 400, rel=1e-5)


def test_a_record_that_names_no_axes_is_refused(petrel, tmp_path):
    record(write_image(tmp_path / "image.h5", VALUES, 1), "LRS")
    assert 'not "LRS"' in petrel.refuses(BAD_DATA, "info", "image.h5")
