"""NIfTI files that nibabel wrote, and what nibabel reads from ours."""

import itertools

import nibabel
import numpy as np
import pytest

from helpers import PROGRAM, write_image

pytestmark = pytest.mark.skipif(
    b"built without NIfTI" in PROGRAM.read_bytes(), reason="built without nifti_clib"
)

VALUES = np.fromfunction(lambda z, y, x: 30 * z + 7 * y + x, (3, 4, 5))
VOXEL_MM, ORIGIN_MM = (2, 3, 4), (-10, 20, 5)
AFFINE = np.array([[-2, 0, 0, 10], [0, -3, 0, -20], [0, 0, 4, 5], [0, 0, 0, 1.0]])  # to RAS


@pytest.fixture
def folder(tmp_path):
    write_image(tmp_path / "image.h5", VALUES, VOXEL_MM, ORIGIN_MM)
    return tmp_path


def nifti(values=VALUES, affine=AFFINE, kind=nibabel.Nifti1Image, dtype="f4"):
    header = kind.header_class(endianness=">" if dtype.startswith(">") else "<")
    header.set_data_dtype(dtype)
    return kind(values.T.astype(dtype), affine, header)


def assert_same(petrel, name, tolerance=0):
    petrel("compare", name, "image.h5", "--tolerance", tolerance)


@pytest.mark.parametrize("form", ["sform", "qform"])
def test_every_order_and_direction_of_axes(petrel, folder, form):
    for order in itertools.permutations(range(3)):
        for signs in itertools.product((1, -1), repeat=3):
            image = nifti().as_reoriented(np.transpose([order, signs]))
            affine = image.affine.copy()
            image.set_qform(affine if form == "qform" else np.eye(4), code=1)
            image.set_sform(affine, code=int(form == "sform"))
            image.to_filename(folder / "a.nii")
            assert_same(petrel, "a.nii")


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_every_type_and_byte_order(petrel, folder, kind):
    for dtype in ["i1", "u1", "i2", ">u2", ">i4", "u4", "i8", ">u8", ">f4", "f8", ">f8"]:
        nifti(kind=kind, dtype=dtype).to_filename(folder / "a.nii.gz")
        assert_same(petrel, "a.nii.gz")


def test_slope_and_intercept(petrel, folder):
    image = nifti(4 * (VALUES - 10), dtype="i2")
    image.header.set_slope_inter(0.25, 10)
    image.to_filename(folder / "A.NII")
    assert_same(petrel, "A.NII")


@pytest.mark.parametrize(("unit", "per_mm"), [("meter", 1e-3), ("micron", 1e3)])
def test_spatial_units(petrel, folder, unit, per_mm):
    image = nifti(affine=np.diag([per_mm] * 3 + [1]) @ AFFINE)
    image.header.set_xyzt_units(unit)
    image.to_filename(folder / "a.nii")
    assert_same(petrel, "a.nii")
