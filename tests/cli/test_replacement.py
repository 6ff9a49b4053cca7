"""A command replaces an earlier output of its own kind, and no other file."""

import json
import shutil

import h5py
import nibabel
import numpy as np
import pytest

from helpers import (
    BAD_DATA,
    BAD_SETTINGS,
    CANNOT_CREATE,
    USAGE,
    Petrel,
    sets,
    write_events,
    write_image,
)
from small_scan import SETTINGS, scan_columns

pytestmark = pytest.mark.host

PHANTOM = (
    'phantom = { shapes = ({ type = "sphere"; diameter_mm = 16; activity_bq_ml = 1000; '
    "mu_per_cm = 0.096; }); };\nsimulation = { events = 50; };"
)
FEW_CRYSTALS = sets(
    "scanner.sides=8", "scanner.crystal_pitch_mm=20", "scanner.rings=3", "scanner.ring_pitch_mm=16"
)
VALIDATE = "validate", "source.h5", "--truth", "source.h5"

# By the file that it makes: a command that lacks its output, and takes that last.
WRITERS = {
    "recon.h5": ("recon", "scan.cfg", "-o"),
    "simulated.h5": ("simulate", "scan.cfg", "-o"),
    "normalize.h5": ("normalize", "scan.cfg", *FEW_CRYSTALS, "--relative", "-o"),
    "imported.h5": ("import", "text", "rows.csv", "-o"),
    "export.nii": ("export", "source.h5"),
    "export.png": ("export", "source.h5"),
    "figures.json": (*VALIDATE, "--json"),
    "report.html": (*VALIDATE, "--report"),
}


def write_nifti(path, descrip=""):
    image = nibabel.Nifti1Image(np.full((4, 4, 4), 0.096, "f4"), np.eye(4))
    image.header["descrip"] = descrip
    image.to_filename(path)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder of inputs, with a file of every kind in `kinds`."""
    folder = tmp_path_factory.mktemp("made")
    kinds = folder / "kinds"
    kinds.mkdir()
    write_events(folder / "scan.h5", scan_columns())
    (folder / "scan.cfg").write_text(SETTINGS + PHANTOM)
    write_image(folder / "source.h5", np.arange(64).reshape(4, 4, 4), 4)
    (folder / "rows.csv").write_text("x1,y1,z1,x2,y2,z2\n1,2,3,4,5,6\n")
    for name, command in WRITERS.items():
        Petrel(folder)(*command, kinds / name)
    shutil.copy(folder / "scan.h5", kinds)
    write_image(kinds / "map.h5", np.ones((2, 2, 2)), 1, units="cm^-1")
    write_nifti(kinds / "map.nii", "1/cm")
    write_nifti(kinds / "t1.nii")
    with h5py.File(kinds / "vendor.h5", "w") as file:
        file["ListData/listData"] = np.arange(9)
    write_image(kinds / "kernel.h5", np.ones((1, 1, 1)), 4, units="")
    with h5py.File(write_image(kinds / "study.h5", np.ones((2, 2, 2)), 4), "r+") as file:
        file["coincidences"] = np.ones((9, 6))
    (kinds / "notes.html").write_text("<!doctype html><p>Notes")
    (kinds / "list.json").write_text("[1, 2]")
    (kinds / "cut.h5").write_bytes((folder / "scan.h5").read_bytes()[:-9])
    (kinds / "slice.dcm").write_bytes(bytes(128) + b"DICM" + bytes(99))
    (kinds / "scan.hdr").write_text("!INTERFILE :=\n")
    return folder


@pytest.fixture(autouse=True)
def inputs(made, tmp_path):
    for name in "scan.h5", "scan.cfg", "source.h5", "rows.csv":
        shutil.copy(made / name, tmp_path)


@pytest.mark.parametrize("own", WRITERS)
def test_only_its_own_kind_is_replaced_whatever_the_name(petrel, made, tmp_path, own):
    output = tmp_path / f"out.{own.split('.')[1]}"
    for other in sorted((made / "kinds").iterdir()):
        shutil.copy(other, output)
        if other.name != own and (own, other.name) != ("recon.h5", "simulated.activity.h5"):
            message = petrel.refuses(CANNOT_CREATE, *WRITERS[own], output.name)
            assert f"{output.name} exists and is not" in message, other
    for earlier in (made / "kinds" / own).read_bytes(), b"":
        output.write_bytes(earlier)
        inode = output.stat().st_ino
        petrel(*WRITERS[own], output.name)
        assert output.stat().st_ino != inode


@pytest.mark.parametrize("own", [own for own in WRITERS if "export" not in own])
@pytest.mark.parametrize("name", ["words.l", "other.csv"])
def test_raw_data_without_a_signature_are_spared(petrel, tmp_path, own, name):
    np.arange(999, dtype="<u4").tofile(tmp_path / "words.l")
    shutil.copy(tmp_path / "rows.csv", tmp_path / "other.csv")
    assert name in petrel.refuses(CANNOT_CREATE, *WRITERS[own], name)


def test_a_dry_run_a_resumed_run_and_a_batch_spare_a_scan(petrel, tmp_path):
    (tmp_path / "out").mkdir()
    shutil.copy(tmp_path / "scan.h5", tmp_path / "out")
    for option in "--dry-run", "--resume":
        message = petrel.refuses(CANNOT_CREATE, "recon", "scan.cfg", "-o", "out/scan.h5", option)
        assert "but an events file" in message
    shutil.copy(tmp_path / "scan.h5", tmp_path / "b.h5")
    petrel("recon", "scan.cfg", "--events", "scan.h5", "b.h5", "-o", "out", code=CANNOT_CREATE)
    assert (tmp_path / "out/scan.h5").read_bytes() == (tmp_path / "scan.h5").read_bytes()
    assert (tmp_path / "out/b.h5").exists()


def test_a_file_that_an_input_links_to_is_spared(petrel, tmp_path):
    write_image(tmp_path / "kernel.h5", np.ones((1, 1, 1)), 4)
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["image"] = h5py.ExternalLink("kernel.h5", "image")
    command = "recon", "scan.cfg", "-o", "kernel.h5", *sets("model.psf=link.h5")
    assert "link.h5 links to" in petrel.refuses(BAD_SETTINGS, *command)


def test_a_simulation_spares_the_file_of_its_scanner(petrel):
    petrel("simulate", "scan.cfg", "-o", "a.h5")
    again = "simulate", "scan.cfg", "-o", "a.h5", *sets("scanner=a.h5")
    assert "would replace the input" in petrel.refuses(BAD_SETTINGS, *again)


def test_only_a_map_is_exported_over_an_exported_map(petrel, made, tmp_path):
    for _ in range(2):
        petrel("export", made / "kinds/map.h5", "mu.nii")
    assert "attenuation map" in petrel.refuses(CANNOT_CREATE, "export", "source.h5", "mu.nii")
    assert "mu.json exists" in petrel.refuses(CANNOT_CREATE, "export", "source.h5", "mu.nii.gz")
    write_nifti(tmp_path / "mu.nii")
    petrel.refuses(CANNOT_CREATE, "export", made / "kinds/map.h5", "mu.nii")


def export_beside(petrel, fields):
    sidecar = petrel.folder / "pet.json"
    sidecar.write_text(json.dumps(fields))
    petrel("export", "source.h5", "pet.nii")
    return json.loads(sidecar.read_text())


BY_HAND = {
    "TracerName": "Flortaucipir, µ",
    "InjectedRadioactivity": 185,
    "InjectedMass": 0.1 + 0.2,
    "ReconFilter": {"Sizes": [1, 2.5, None]},
    "TracerRadionuclide": "F18",
    "FrameDuration": [600],
}


def test_the_fields_of_the_user_outlast_every_export(petrel):
    first = export_beside(petrel, BY_HAND | {"Units": "kBq/mL"})
    second = export_beside(petrel, first | {"FrameTimesStart": [0]})
    assert second == first | {"FrameTimesStart": [0]}
    assert second["Units"] == "decays"
    assert json.dumps({key: second[key] for key in BY_HAND}) == json.dumps(BY_HAND)


@pytest.mark.parametrize("listed", [True, False])
def test_its_own_fields_go_when_they_no_longer_hold(petrel, tmp_path, listed):
    shutil.copy(tmp_path / "source.h5", tmp_path / "timed.h5")
    with h5py.File(tmp_path / "timed.h5", "r+") as file:
        file.create_group("frames").attrs["isotope"] = "C-11"
        file["frames"].update(start_s=[5], duration_s=[10], decay_factor=[1.1], prompts=[500])
    plain = export_beside(petrel, {"TracerName": "PiB"})
    petrel("export", "timed.h5", "pet.nii")
    fields = json.loads((tmp_path / "pet.json").read_text())
    assert (fields["TracerRadionuclide"], fields["PromptRate"]) == ("C11", [50])
    if not listed:
        del fields["PetrelFields"]
    assert export_beside(petrel, fields) == plain


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ('{"TracerName": "FDG",}', BAD_DATA, "pet.json:1: not valid JSON"),
        ("[1, 2]", BAD_DATA, "not a JSON object"),
        ('{"Modality": "MR"}', CANNOT_CREATE, "another modality"),
    ],
)
def test_a_sidecar_that_cannot_be_kept_is_refused(petrel, tmp_path, text, code, words):
    (tmp_path / "pet.json").write_text(text)
    assert words in petrel.refuses(code, "export", "source.h5", "pet.nii")


def test_the_input_of_an_export_is_spared_under_another_name(petrel, tmp_path):
    petrel("export", "source.h5", "a.nii")
    (tmp_path / "b.nii").symlink_to("a.nii")
    assert "would replace the input" in petrel.refuses(USAGE, "export", "a.nii", "b.nii")
