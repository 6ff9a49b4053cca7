"""petrel export --format dicom and bids, before outside judges. It is skipped without pydicom."""

import json
import shutil

import h5py
import nibabel
import numpy as np
import pytest

from clinic import (
    BONE_MM,
    CENTER,
    CENTER_MM,
    PATIENT,
    PetrelWithPackages,
    assert_anonymous,
    read_series,
    suv_per_bq_ml,
    tool,
    write_ct,
)
from helpers import BAD_DATA, CANNOT_CREATE, NO_INPUT, read_image, sets

pytestmark = pytest.mark.host

# The events' axes are PLI, so the source is in the CT's ball of bone.
SETTINGS = """
events = "scan.h5";
scanner = { type = "cylinder"; radius_mm = 150; length_mm = 100; tof_fwhm_ps = 200; };
phantom = { shapes = (
    { type = "sphere"; diameter_mm = 16; center_mm = [10, 36, -8]; activity_bq_ml = 1000; }); };
simulation = { events = 20000; duration_s = 120; isotope = "F-18"; };
image = { size = [18, 24, 10]; voxel_mm = [5, 4, 6]; center_mm = [3, 6, -2]; units = "SUV"; };
algorithm = { iterations = 2; };
corrections = { attenuation = "mu.h5"; };
study = { tracer = "FDG"; injected_mbq = 185; weight_kg = 64; position = "FFDL";
          injected_at = "2026-01-05T23:10:00"; scanned_at = "2026-01-05T23:59:30"; };
"""
GATES = 'gates={triggers="triggers.csv"; count=4;}'
DICOM, BIDS = ("--format", "dicom"), ("--format", "bids")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A folder with static.h5 in SUV, dynamic.h5 with frames out of order, and gated.h5."""
    petrel = PetrelWithPackages(tmp_path_factory.mktemp("study"))
    write_ct(petrel.folder / "ct", PatientPosition="FFDL")
    (petrel.folder / "scan.cfg").write_text(SETTINGS)
    petrel("import", "ct", "ct", "-o", "mu.h5", *CENTER)
    petrel("simulate", "scan.cfg")
    with h5py.File(petrel.folder / "scan.h5", "r+") as file:
        file["events"].attrs["patient_axes"] = "PLI"
    petrel("recon", "scan.cfg", "-o", "static.h5")
    frames = "frames=([60, 120], [0, 20], [20, 60])", "image.post_filter_fwhm_mm=5"
    units = "image.units=Bq/mL", "corrections.isotope=F-18"
    petrel("recon", "scan.cfg", "-o", "dynamic.h5", *sets(*frames, *units))
    triggers_s = [*range(0, 60, 4), *range(64, 121, 4)]  # one is missed
    np.savetxt(petrel.folder / "triggers.csv", triggers_s)
    petrel("recon", "scan.cfg", "-o", "gated.h5", *sets(GATES, *units))
    for name in "static", "dynamic", "gated":
        assert petrel("export", f"{name}.h5", name, *DICOM, "-q").stderr == ""
    return petrel.folder


@pytest.fixture
def petrel(study, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    return PetrelWithPackages(tmp_path)


def in_lps(path):
    """As [frame][z][y][x], in the order of time."""
    values = read_image(path).values
    values = values[[1, 2, 0]] if values.ndim == 4 else values[None]
    return values.transpose(0, 1, 3, 2)[:, ::-1]


def centroid(values, points):
    return np.tensordot(values, points, values.ndim) / values.sum()


def nifti_centroid(image):
    """Of the first frame, in LPS."""
    values = image.get_fdata().reshape(*image.shape[:3], -1)[..., 0]
    index = centroid(values, np.moveaxis(np.indices(values.shape), 0, -1))
    return nibabel.affines.apply_affine(image.affine, index) * [-1, -1, 1]


def test_the_series_lies_on_its_ct_and_gives_the_same_suv(study):
    files, values, points = read_series(study / "static")
    assert {name: files[0][name].value for name in PATIENT} == PATIENT
    np.testing.assert_allclose(centroid(values, points), CENTER_MM + BONE_MM, atol=0.7)
    suv = in_lps(study / "static.h5")[0]
    np.testing.assert_allclose(values * suv_per_bq_ml(files[0]), suv, atol=2e-5 * suv.max())
    assert_anonymous((study / "static.h5").read_bytes())


def test_frames_go_across_midnight(study):
    files, values, _ = read_series(study / "dynamic")
    expected = in_lps(study / "dynamic.h5").reshape(values.shape)
    np.testing.assert_allclose(values, expected, atol=2e-5 * expected.max())
    assert [
        (data.AcquisitionDate, data.AcquisitionTime, data.ActualFrameDuration)
        for data in files[::10]
    ] == [
        ("20260105", "235930", 20000),
        ("20260105", "235950", 40000),
        ("20260106", "000030", 60000),
    ]
    np.testing.assert_allclose(
        [data.FrameReferenceTime for data in files[::10]], [1e4, 4e4, 9e4], atol=20
    )
    assert len({data.SOPInstanceUID for data in files}) == 30


def test_gates_are_the_time_slots_of_a_gated_series(study):
    files, values, _ = read_series(study / "gated")
    expected = read_image(study / "gated.h5").values.transpose(0, 1, 3, 2)[:, ::-1]
    np.testing.assert_allclose(values, expected.reshape(values.shape), atol=2e-5 * expected.max())
    assert [data.TriggerTime for data in files[::10]] == [0, 1000, 2000, 3000]
    data = files[-1]
    assert (data.SeriesType[0], data.NumberOfTimeSlots, data.FrameTime) == ("GATED", 4, 1000)
    assert (data.IntervalsAcquired, data.IntervalsRejected, data.NominalInterval) == (28, 1, 4000)
    assert (data.AcquisitionTime, data.ActualFrameDuration) == ("235930", 120_000)


def test_gates_by_amplitude_keep_their_order_and_gated_frames_go_only_to_bids(petrel, tmp_path):
    np.savetxt(tmp_path / "belt.csv", [[0, 2], [60, 1], [120, 0]], delimiter=",")
    petrel("recon", "scan.cfg", "-o", "gated.h5", *sets('gates={signal="belt.csv"; count=2;}'))
    petrel("export", "gated.h5", "new", *DICOM)
    files = read_series(tmp_path / "new")[0]
    assert files[0].DecayFactor > files[-1].DecayFactor  # the low amplitudes came last
    assert "Error" not in tool("dciodvfy")(tmp_path / "new/00020.dcm").stdout

    petrel("recon", "scan.cfg", "-o", "gated.h5", *sets(GATES, "frames=([64, 120], [0, 56])"))
    assert "gated or dynamic" in petrel.refuses(BAD_DATA, "export", "gated.h5", "new", *DICOM)
    petrel("export", "gated.h5", "bids", *BIDS)
    sidecar = tmp_path / "bids/sub-01/pet/sub-01_rec-gate2of4_pet.json"
    fields = json.loads(sidecar.read_text())
    assert (fields["FrameTimesStart"], fields["FrameDuration"]) == ([1, 65], [14, 14])
    sums = nibabel.load(sidecar.with_suffix(".nii.gz")).get_fdata().sum(axis=(0, 1, 2))
    suv = read_image(tmp_path / "gated.h5").values[[5, 1]].sum(axis=(1, 2, 3))
    np.testing.assert_allclose(sums * suv_per_bq_ml(files[0]), suv, rtol=1e-4)


@pytest.mark.parametrize("name", ["static", "dynamic", "gated"])
def test_dciodvfy_finds_no_error(study, name):
    files = sorted((study / name).iterdir())
    for path in files[0], files[-1]:
        report = tool("dciodvfy")(path).stdout
        assert "PETImage" in report
        assert "Error" not in report


@pytest.mark.parametrize("name", ["static", "dynamic", "gated"])
def test_dcm2niix_reads_the_same_values_and_places(study, tmp_path, name):
    assert tool("dcm2niix")("-f", "back", "-o", tmp_path, study / name).returncode == 0
    image = nibabel.load(tmp_path / "back.nii")
    _, values, points = read_series(study / name)
    np.testing.assert_allclose(nifti_centroid(image), centroid(values[:10], points[:10]), atol=1e-3)
    in_ras = nibabel.as_closest_canonical(image).get_fdata()
    np.testing.assert_allclose(in_ras[::-1, ::-1].T.reshape(values.shape), values, rtol=1e-5)


def test_the_series_follows_a_map_that_was_moved(petrel, tmp_path):
    # The CT's point 26, -30, 5 from the center is turned to 30, 26, 5, and shifted to the source:
    # by the import in LPS, and by recon in the events' PLI.
    petrel("import", "ct", "ct", "-o", "mu.h5", *CENTER, "--rotate", "0,0,90", "--shift", "2,-9,-2")
    shift = "corrections.attenuation_shift_mm=[-7, 4, -5]"
    petrel("recon", "scan.cfg", "-o", "static.h5", *sets(shift))
    petrel("export", "static.h5", "dynamic", *DICOM)
    files, values, points = read_series(tmp_path / "dynamic")
    assert len(files) == 10
    np.testing.assert_allclose(centroid(values, points) - CENTER_MM, [26, -30, 5], atol=0.7)


def test_a_ct_s_faulty_fields_are_not_passed_on(petrel, tmp_path):
    with h5py.File(tmp_path / "mu.h5", "r+") as file:
        fields = json.loads(file["ct/dicom"][()])
        del file["ct/dicom"]
        for tag, kind, value in [
            ("00080030", "TM", "10:15:00"),
            ("00100030", "DA", "1957.11.13"),
            ("00100040", "CS", "W"),
            ("00101010", "AS", "68"),
        ]:
            fields[tag] = {"vr": kind, "Value": [value]}
        file["ct/dicom"] = json.dumps(fields)
    petrel("export", "static.h5", "new", *DICOM, "--map", "mu.h5")
    data = read_series(tmp_path / "new")[0][0]
    assert (data.PatientBirthDate, data.StudyTime) == (PATIENT["PatientBirthDate"], "101500")
    assert "Error" not in tool("dciodvfy")(tmp_path / "new/00001.dcm").stdout


def test_a_later_patient_s_map_lends_no_name(petrel, tmp_path):
    petrel("recon", "scan.cfg", "-o", "static.h5")  # so that it names this folder's map
    shutil.copy(tmp_path / "mu.h5", tmp_path / "first.h5")
    write_ct(tmp_path / "ct", PatientID="another")
    petrel("import", "ct", "ct", "-o", "mu.h5", *CENTER)
    assert "--map" in petrel.refuses(NO_INPUT, "export", "static.h5", "new", *DICOM)
    petrel("export", "static.h5", "new", *DICOM, "--map", "first.h5")
    assert read_series(tmp_path / "new")[0][0].PatientID == PATIENT["PatientID"]


def test_an_image_without_a_study_is_exported_with_a_warning(petrel, tmp_path):
    with h5py.File(tmp_path / "dynamic.h5", "r+") as file:
        del file["study"]
        file["inputs"].attrs["events"] = "0123456789abcdef"
    petrel("export", "static.h5", "bids", *BIDS)
    assert "cannot give SUV" in petrel("export", "dynamic.h5", "new", *DICOM).stderr
    warnings = petrel("export", "dynamic.h5", "bids", *BIDS).stderr
    assert "InjectedRadioactivity" in warnings
    assert "was of another scan" in warnings
    assert "Error" not in tool("dciodvfy")(tmp_path / "new/00001.dcm").stdout


def test_refusals(petrel):
    for kind in DICOM, BIDS:
        petrel.refuses(CANNOT_CREATE, "export", "static.h5", "ct", *kind)
    assert "recon" in petrel.refuses(BAD_DATA, "export", "mu.h5", "new", *DICOM)
    petrel("recon", "scan.cfg", "-o", "static.h5", *sets("image.units=decays"))
    assert "holds decays" in petrel.refuses(BAD_DATA, "export", "static.h5", "new", *BIDS)


def test_a_data_set_is_valid_and_keeps_the_user_s_fields(petrel, tmp_path):
    assert "ModeOfAdministration" in petrel("export", "dynamic.h5", "bids", *BIDS).stdout
    sidecar = tmp_path / "bids/sub-01/pet/sub-01_pet.json"
    fields = json.loads(sidecar.read_text())
    assert (fields["FrameTimesStart"], fields["FrameDuration"]) == ([0, 20, 60], [20, 40, 60])
    assert (fields["TimeZero"], fields["InjectionStart"]) == ("23:59:30", -2970)
    sidecar.write_text(json.dumps(fields | {"ModeOfAdministration": "bolus"}))

    assert "ModeOfAdministration" not in petrel("export", "static.h5", "bids", *BIDS).stdout
    fields = json.loads(sidecar.read_text())
    assert (fields["ModeOfAdministration"], fields["TracerRadionuclide"]) == ("bolus", "F18")
    assert "ReconFilterSize" not in fields
    assert fields["ReconMethodImplementationVersion"] == petrel("--version").stdout.splitlines()[0]
    assert_anonymous(sidecar.read_bytes())
    image = nibabel.load(sidecar.with_suffix(".nii.gz"))
    bq_ml = read_series(tmp_path / "static")[1]
    np.testing.assert_allclose(image.get_fdata().T, bq_ml, atol=2e-5 * bq_ml.max())
    np.testing.assert_allclose(nifti_centroid(image), BONE_MM, atol=0.7)

    petrel("export", "dynamic.h5", "bids", *BIDS, "--subject", "02", "--session", "rest")
    petrel("export", "gated.h5", "bids", *BIDS)
    report = tool("bids-validator-deno")(tmp_path / "bids", "--json")
    assert report.returncode == 0, report.stdout
    assert sorted(json.loads(report.stdout)["summary"]["subjects"]) == ["01", "02"]
