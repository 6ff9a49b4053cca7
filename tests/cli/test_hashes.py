"""Files that are read along with an input are in its hashes, so --resume notices a correction."""

import shutil

import h5py
import nibabel
import numpy as np
import pytest

from helpers import BAD_SETTINGS, sets, write_events, write_image

pytestmark = [pytest.mark.host, pytest.mark.usefixtures("scan")]
MU = np.full((10, 10, 10), 0.03, "f4")


def nifti_map(folder, units):
    image = nibabel.Nifti1Image(MU, nibabel.affines.from_matvec(4 * np.eye(3), [-18] * 3))
    image.header["descrip"] = "1/cm"
    image.to_filename(folder / "mu.nii")
    if units:
        (folder / "mu.json").write_text(f'{{"Units": "{units}"}}')
    return "recon", "scan.cfg", "--resume", *sets("corrections.attenuation=mu.nii")


@pytest.mark.parametrize("units", ["1/cm", None])
def test_a_sidecar_that_is_changed_or_added(petrel, tmp_path, units):
    command = nifti_map(tmp_path, units)
    petrel(*command)
    assert "already done" in petrel(*command).stderr
    nifti_map(tmp_path, "1/mm")
    assert "JSON file beside the file for attenuation_1" in petrel.refuses(BAD_SETTINGS, *command)
    reuse = "-o", "again.h5", *sets("sensitivity=image.h5")
    assert "another correction" in petrel.refuses(BAD_SETTINGS, *command, *reuse)


def test_a_hash_that_an_older_file_lacks_is_no_difference(petrel, tmp_path):
    command = nifti_map(tmp_path, "1/cm")
    petrel(*command)
    with h5py.File(tmp_path / "image.h5", "r+") as file:
        del file["inputs"].attrs["attenuation_1_json"]
    assert "already done" in petrel(*command).stderr


def link(folder, name, source):
    with h5py.File(folder / name, "w") as file:
        file["image"] = h5py.ExternalLink(source, "image")


def virtual(folder, name, source):
    layout = h5py.VirtualLayout(MU.shape, "f4")
    layout[...] = h5py.VirtualSource(source, "image", MU.shape)
    with h5py.File(folder / name, "w") as file:
        file.create_virtual_dataset("image", layout).attrs.update(voxel_mm=4, units="1/cm")


@pytest.mark.parametrize("outer", [link, virtual])
@pytest.mark.parametrize("inner", [link, virtual])
def test_a_map_two_files_away(petrel, tmp_path, outer, inner):
    maps = tmp_path / "maps"
    maps.mkdir()
    write_image(maps / "values.h5", MU, 4, units="1/cm")
    inner(maps, "middle.h5", "values.h5")
    outer(maps, "mu.h5", "middle.h5")
    petrel("recon", "scan.cfg", *sets("corrections.attenuation=maps/mu.h5"))
    shutil.move(maps, tmp_path / "moved")
    command = "recon", "scan.cfg", "--resume", *sets("corrections.attenuation=moved/mu.h5")
    assert "already done" in petrel(*command).stderr
    write_image(tmp_path / "moved/values.h5", 3 * MU, 4, units="1/cm")
    assert "linked from the file for attenuation_1" in petrel.refuses(BAD_SETTINGS, *command)


def test_a_column_in_a_raw_file(petrel, tmp_path, scan):
    raw = tmp_path / "tof.raw"
    tof = scan.pop("tof")
    tof.tofile(raw)
    with h5py.File(write_events(tmp_path / "scan.h5", scan), "r+") as file:
        file["events"].create_dataset("tof", tof.shape, "f4", external=[(raw, 0, tof.nbytes)])
    petrel("recon", "scan.cfg")
    (-tof).tofile(raw)
    message = petrel.refuses(BAD_SETTINGS, "recon", "scan.cfg", "--resume")
    assert "linked from the file for events" in message
