"""Files that earlier releases wrote, in tests/samples. They are added to, and never made again."""

import gzip
import json
import re
import shutil

import h5py
import nibabel
import numpy as np
import pytest

from helpers import BAD_DATA, BAD_SETTINGS, ROOT, read_image, sets

pytestmark = pytest.mark.host


@pytest.fixture(autouse=True)
def samples(tmp_path):
    shutil.copytree(ROOT / "tests" / "samples" / "v1", tmp_path, dirs_exist_ok=True)
    for version in "v2", "v3", "v4":
        shutil.copytree(ROOT / "tests" / "samples" / version, tmp_path / version)
    for packed in tmp_path.rglob("*.h5.gz"):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))


def described(petrel, name):
    return " ".join(petrel("info", name).stdout.split())


def test_each_kind_is_understood(petrel):
    assert "events 100 tof -343.75073 to 274.03925 ps crystal1 3 to 238" in described(
        petrel, "timed.h5"
    )
    assert "units 1/cm values 0 to 0.0" in described(petrel, "timed.mu.h5")
    assert "540 projected" in described(petrel, "image.h5")
    assert " 1 10 30 20 1.119" in described(petrel, "frames.h5")
    assert "units Bq/mL isotope O15" in described(petrel, "frames.nii.gz")
    assert " 1 10 20 1.119" in described(petrel, "frames.nii.gz")
    petrel("compare", "frames.nii.gz", "frames.h5", "--tolerance", 0)


FILES = {
    "image.h5": ["events=scan.h5"],
    "frames.h5": [
        "events=timed.h5",
        "corrections.attenuation=timed.mu.h5",
        "corrections.motion=poses.csv",
    ],
}


@pytest.mark.parametrize(
    ("image", "settings"), [("image.h5", "scan.cfg"), ("frames.h5", "frames.cfg")]
)
def test_settings_and_sensitivities_give_the_image_again(petrel, tmp_path, image, settings):
    with h5py.File(tmp_path / image) as file:
        (tmp_path / "record.cfg").write_bytes(file["settings"][()])
    for text in settings, "record.cfg":
        petrel("recon", text, "-o", "again.h5", *sets(*FILES[image], f"sensitivity={image}"))
        petrel("compare", "again.h5", image, "--tolerance", 1e-2)


STOPPED = {
    "resumed.h5": ["stopped.cfg"],
    "summed.h5": ["scan.cfg", *sets("image.center_mm=[1, 2, 3]")],
}


def test_a_checkpoint_resumes(petrel):
    petrel("recon", *STOPPED["summed.h5"], "-o", "fresh.h5")
    stderr = petrel("recon", *STOPPED["summed.h5"], "-o", "summed.h5", "--resume").stderr
    assert "resuming" in stderr
    assert "anew" not in stderr
    petrel("compare", "summed.h5", "fresh.h5", "--tolerance", 1e-2)


def test_an_outdated_checkpoint_keeps_its_finished_frame_and_the_rest_is_remade(petrel, tmp_path):
    with h5py.File(tmp_path / "resumed.h5.checkpoint/frame-0-0.h5") as file:
        finished = file["frame-0-0/image"][()]
    petrel("recon", "stopped.cfg", "-o", "fresh.h5")
    assert "made anew" in petrel("recon", "stopped.cfg", "-o", "resumed.h5", "--resume").stderr
    resumed, fresh = (read_image(tmp_path / name).values for name in ("resumed.h5", "fresh.h5"))
    assert np.array_equal(resumed[0].ravel(), finished)
    assert np.array_equal(resumed[1:], fresh[1:])


def test_an_outdated_sensitivity_is_remade(petrel, tmp_path):
    fine = "scan.cfg", *sets("image.voxel_mm=1.5")
    petrel("recon", *fine, "-o", "fresh.h5")
    shutil.copy(tmp_path / "fresh.h5", tmp_path / "old.h5")
    with h5py.File(tmp_path / "old.h5", "r+") as old, h5py.File(tmp_path / "image.h5") as released:
        old["sensitivity"].attrs["model"] = released["sensitivity"].attrs["model"]
        old["sensitivity"][...] = 1
    assert "anew" in petrel("recon", *fine, "-o", "again.h5", *sets("sensitivity=old.h5")).stderr
    petrel("compare", "again.h5", "fresh.h5", "--tolerance", 0)


@pytest.mark.parametrize(
    ("output", "state", "array"),
    [
        ("summed.h5", "sums-all-0", "sums"),
        ("resumed.h5", "sensitivity-1-0", "sensitivity"),
        ("resumed.h5", "scatter-1-0", "totals-0"),
        ("resumed.h5", "updates-1-0", "landing"),
        ("resumed.h5", "iteration-1-1", "image"),
        ("resumed.h5", "frame-0-0", "image"),
    ],
)
def test_each_kind_of_state_in_it_is_read(petrel, tmp_path, output, state, array):
    with h5py.File(tmp_path / f"{output}.checkpoint/{state}.h5", "r+") as file:
        file[state][array][0] += 1
    for path in tmp_path.glob(f"{output}.checkpoint/*.h5"):
        with h5py.File(path, "r+") as file:
            file.attrs["model"] = "revised"  # so that it is not dropped as outdated
    stderr = petrel("recon", *STOPPED[output], "-o", output, "--resume", code=BAD_DATA).stderr
    assert f"{state}.h5 is damaged" in stderr


def test_the_patient_axes_of_version_2(petrel, tmp_path):
    petrel("recon", "scan.cfg", "--events", "v2/scan.h5", "-o", "again.h5")
    petrel("compare", "again.h5", "v2/image.h5", "--tolerance", 1e-2)
    for image in "v2/image.h5", "again.h5":
        assert "patient axes LPI" in described(petrel, image)
        petrel("export", image, "again.nii")
        turned = nibabel.load(tmp_path / "again.nii").get_fdata().T[::-1]
        assert np.array_equal(turned, read_image(tmp_path / image).values)


def test_the_weights_and_resolutions_of_version_3(petrel):
    text = described(petrel, "v3/scan.h5")
    assert "rows 3 events 6.5" in text
    assert "tof_fwhm 200 to 1200 ps" in text


def test_the_normalizations_of_version_3(petrel):
    text = described(petrel, "v3/norm.h5")
    assert "time offset -73.55307 to 74.668274 ps pair factors for 4 rings of 64 crystals" in text
    assert "depth 2 mm of BGO" in text
    assert "pair factors stored with the crystals" in described(petrel, "v3/petsird.h5")
    point = 'phantom={shapes=({type="sphere"; diameter_mm=4; activity_bq_ml=1;});}'
    simulate = (
        "simulate",
        "-o",
        "new.h5",
        *sets("scanner=v3/petsird.h5", point, "simulation.events=1"),
    )
    assert "are not simulated" in petrel(*simulate).stderr
    grid = sets("image={size=[6, 6, 2]; voxel_mm=16;}")
    summary = petrel("recon", "--events", "v3/petsird.h5", "-o", "again.h5", *grid).stdout
    assert "on: normalization, dead_time" in summary
    assert "53.9% of the singles are lost" in summary


def stated_version(path):
    with h5py.File(path) as file:
        return file.attrs["format_version"]


def test_the_gates_of_version_4(petrel):
    assert " 1 1 5 30 15 1 257 257 0 2 1 1085.48" in described(petrel, "v4/gated.h5")
    assert " 1 1 5 15 1 1085.48" in described(petrel, "v4/gated.nii.gz")
    petrel("compare", "v4/gated.nii.gz", "v4/gated.h5", "--tolerance", 0)


def test_the_beds_of_version_4(petrel, tmp_path):
    assert "sum 6347.38" in described(petrel, "v4/beds.h5")
    with h5py.File(tmp_path / "v4/beds.h5") as file:
        (tmp_path / "v4/record.cfg").write_bytes(file["settings"][()])
    shutil.copy(tmp_path / "v4/scan.h5", tmp_path / "v4/second.h5")
    petrel("recon", "v4/record.cfg", "-o", "again.h5", *sets("sensitivity=v4/beds.h5"))
    petrel("compare", "again.h5", "v4/beds.h5", "--tolerance", 1e-2)
    assert stated_version(tmp_path / "again.h5") == 4  # for the pause between them


def test_gates_raise_the_version_and_additions_do_not(petrel, tmp_path):
    (tmp_path / "triggers.csv").write_text("time\n0\n30\n")
    gates = sets('gates={triggers="triggers.csv"; count=2;}')
    petrel("recon", "v4/scan.cfg", "-o", "gated.h5", *gates)
    assert stated_version(tmp_path / "gated.h5") == 4
    petrel("export", "gated.h5", "gated.nii")
    assert json.loads((tmp_path / "gated.json").read_text())["PetrelFormatVersion"] == 4
    petrel("recon", *REPLICATES, "-o", "added.h5", *sets("image.compression=gzip"))
    assert stated_version(tmp_path / "added.h5") == 1


REPLICATES = [
    "v4/scan.cfg",
    *sets("replicates={count=2; keep=2;}", "regions.labels=v4/labels.h5"),
    *sets("regions.names=v4/names.tsv"),
]


def test_replicates_and_regions(petrel, tmp_path):
    petrel("export", "v4/replicates.h5", "curves.tsv")
    names, row = (line.split() for line in (tmp_path / "curves.tsv").read_text().splitlines())
    assert names[2:] == ["right", "left"]
    assert list(map(float, row)) == pytest.approx([0, 30, 72.04417, 60.07964])
    petrel("export", "v4/replicates.h5", "deviation.nii", "--deviation")
    with h5py.File(tmp_path / "v4/replicates.h5") as file:
        expected = np.std([file["replicates/0001"], file["replicates/0002"]], axis=0, ddof=1)
    exported = np.transpose(nibabel.load(tmp_path / "deviation.nii").get_fdata())
    assert exported == pytest.approx(expected, 1e-3)


def test_a_checkpoint_between_replicates(petrel, tmp_path):
    assert "resuming" in petrel("recon", *REPLICATES, "-o", "v4/spread.h5", "--resume").stderr
    for dataset in "image", "replicates/0001", "replicates/deviation":
        resumed, whole = (
            read_image(tmp_path / "v4" / name, dataset).values
            for name in ("spread.h5", "replicates.h5")
        )
        assert resumed == pytest.approx(whole, abs=0.01)


@pytest.mark.parametrize(
    ("output", "scatter", "decays"),
    [
        ("earlier.h5", 8.460449, 2164.318),
        ("later.h5", 7.164084, 2174.326),
        ("fitted.h5", 7.363984, 2172.972),
    ],
)
def test_a_checkpoint_ends_with_its_own_scatter(petrel, tmp_path, output, scatter, decays):
    """The figures are those of each release's whole run."""
    petrel("recon", "v4/scatter.cfg", "-o", f"v4/{output}", "--resume")
    with h5py.File(tmp_path / "v4" / output) as file:
        assert file["frames/scatter"][0] == pytest.approx(scatter)
        assert file["image"][()].sum() == pytest.approx(decays, 1e-4)


def test_a_checkpoint_repeats_the_warning_of_its_scatter(petrel):
    stderr = petrel("recon", "v4/scatter.cfg", "-o", "v4/fitted.h5", "--resume").stderr
    assert "too few lines pass by the body" in stderr


ROUNDS = "recon", "v4/scatter.cfg", "-o", "v4/rounds.h5", *sets("corrections.scatter_rounds=3")


def test_a_checkpoint_between_rounds_of_scatter(petrel, tmp_path):
    """The figures are those of the release's whole run."""
    assert "resuming" in petrel(*ROUNDS, "--resume").stderr
    with h5py.File(tmp_path / "v4/rounds.h5") as file:
        assert file["frames/scatter"][0] == pytest.approx(7.260802, 1e-3)
        assert file["image"][()].sum() == pytest.approx(2173.694, 1e-4)


@pytest.mark.parametrize("array", ["voxels", "sources", "looks_closely"])
def test_damage_is_found_in_the_arrays_that_older_checkpoints_lack(petrel, tmp_path, array):
    with h5py.File(tmp_path / "v4/rounds.h5.checkpoint/scatter-0-0.h5", "r+") as file:
        file["scatter-0-0"][array][0] += 1
    assert "scatter-0-0.h5 is damaged" in petrel(*ROUNDS, "--resume", code=BAD_DATA).stderr


def test_a_compressed_image_and_its_sensitivity_with_hardware(petrel):
    assert "values 6.21875 to 253 sum 2202.84" in described(petrel, "v4/compressed.h5")
    again = "recon", "v4/scan.cfg", "-o", "again.h5", *sets("sensitivity=v4/compressed.h5")
    assert "another correction: hardware" in petrel.refuses(BAD_SETTINGS, *again)
    petrel(*again, *sets("corrections.hardware=v4/couch.h5"))
    petrel("compare", "again.h5", "v4/compressed.h5", "--tolerance", 1e-2)


def test_an_image_in_suv(petrel):
    text = described(petrel, "v4/suv.h5")
    assert "units SUV" in text
    assert 'sum 0.02158592 study tracer = "FDG"; injected_mbq = 200.0;' in text
    assert "weight_kg = 70.0; suv_per_bq_ml = 0.00051122" in text


def test_a_map_from_a_ct(petrel):
    text = described(petrel, "v4/ct.h5")
    assert "of 2 x 2.5 x 3 mm centered at (0, 0, 8) units 1/cm patient axes LPS" in text
    assert 'values 0 to 0.149115 sum 713.42928 study position = "HFS";' in text


def test_a_table_of_found_poses(petrel, tmp_path):
    (tmp_path / "typed.csv").write_text("time,x\n0,0\n10,6.03\n20,6.03\n")
    for output, table in ("found.h5", "v4/poses.csv"), ("typed.h5", "typed.csv"):
        petrel("recon", "v4/scan.cfg", "-o", output, *sets(f"corrections.motion={table}"))
    petrel("compare", "found.h5", "typed.h5", "--tolerance", 0)


def test_imported_events_with_a_clock_and_a_position(petrel):
    text = described(petrel, "v4/imported.h5")
    assert "rows 2 events 2.5" in text
    assert "tof_fwhm 200 to 350 ps weight 0.5 to 2 start 100 s duration 10 s" in text
    assert 'patient axes LAI study position = "FFP";' in text


def assert_is_the_moving_image(tmp_path, name):
    for dataset in "image", "sensitivity", "iterations/0002", "replicates/0002":
        ours, released = (read_image(tmp_path / f, dataset).values for f in (name, "v4/moving.h5"))
        assert ours == pytest.approx(released, abs=1e-3 * released.max()), dataset


@pytest.mark.parametrize("sensitivity", [[], ["sensitivity=v4/moving.h5"]])
def test_a_record_with_poses_a_normalization_and_a_sensitivity_for_each_frame(
    petrel, tmp_path, sensitivity
):
    with h5py.File(tmp_path / "v4/moving.h5") as file:
        without_folders = re.sub(rb'"/[^"]*/', b'"', file["settings"][()])
    (tmp_path / "v4/record.cfg").write_bytes(without_folders)
    assert "anew" not in petrel("recon", "v4/record.cfg", "-o", "a.h5", *sets(*sensitivity)).stderr
    assert_is_the_moving_image(tmp_path, "a.h5")


def test_a_checkpoint_with_a_finished_frame_and_kept_replicates(petrel, tmp_path):
    assert "resuming" in petrel("recon", "v4/moving.cfg", "-o", "v4/parted.h5", "--resume").stderr
    assert_is_the_moving_image(tmp_path, "v4/parted.h5")


def test_a_checkpoint_within_the_sensitivity_of_version_4(petrel):
    petrel("recon", *STOPPED["summed.h5"], "-o", "fresh.h5")
    assert (
        "resuming"
        in petrel("recon", *STOPPED["summed.h5"], "-o", "v4/summed.h5", "--resume").stderr
    )
    petrel("compare", "v4/summed.h5", "fresh.h5", "--tolerance", 1e-3)


def test_an_image_and_a_checkpoint_with_an_anatomy(petrel):
    petrel("recon", "v4/guided.cfg", "-o", "again.h5", *sets("algorithm.prior.symmetric=true"))
    petrel("compare", "again.h5", "v4/guided.h5", "--tolerance", 1e-4)
    assert "resuming" in petrel("recon", "v4/guided.cfg", "-o", "v4/begun.h5", "--resume").stderr
    petrel("compare", "v4/begun.h5", "v4/guided.h5", "--tolerance", 1e-4)
    for output in "v4/begun.h5", "v4/guided.h5":
        assert "already done" in petrel("recon", "v4/guided.cfg", "-o", output, "--resume").stderr
    other = "recon", "v4/guided.cfg", "-o", "v4/guided.h5", *sets("algorithm.prior.symmetric=false")
    assert "symmetric was true" in petrel.refuses(78, *other, "--resume")


def test_an_image_and_a_checkpoint_with_asymmetric_weights(petrel):
    job = "recon", "v4/asymmetric.cfg", "-o"
    petrel(*job, "again.h5")
    assert "resuming" in petrel(*job, "v4/halfway.h5", "--resume").stderr
    for image in "again.h5", "v4/halfway.h5":
        petrel("compare", image, "v4/asymmetric.h5", "--tolerance", 1e-4)
    assert "already done" in petrel(*job, "v4/asymmetric.h5", "--resume").stderr


def test_a_checkpoint_with_an_anatomy_and_a_psf_stays_unbalanced(petrel):
    job = "recon", "v4/asymmetric.cfg", *sets("model.psf_fwhm_mm=8")
    assert "balanced = false, and keeps" in petrel(*job, "-o", "v4/blurred.h5", "--resume").stderr
    petrel(*job, "-o", "released.h5", *sets("algorithm.prior.symmetric=false"))
    petrel("compare", "v4/blurred.h5", "released.h5", "--tolerance", 1e-4)
    petrel(*job, "-o", "usual.h5")
    assert "balanced = true" in described(petrel, "usual.h5")
    assert "already done" in petrel(*job, "-o", "usual.h5", "--resume").stderr


def test_an_image_and_a_checkpoint_with_balanced_weights(petrel):
    job = "recon", "v4/asymmetric.cfg", *sets("model.psf_fwhm_mm=8"), "-o"
    petrel(*job, "again.h5")
    assert "resuming" in petrel(*job, "v4/balancing.h5", "--resume").stderr
    for image in "again.h5", "v4/balancing.h5":
        petrel("compare", image, "v4/balanced.h5", "--tolerance", 1e-4)
    assert "already done" in petrel(*job, "v4/balanced.h5", "--resume").stderr


def test_pooled_deviations_and_the_curve_of_a_frame_that_outlasts_its_scan(petrel, tmp_path):
    assert "pool = true" in described(petrel, "v4/pooled.h5")
    petrel("export", "v4/pooled.h5", "deviation.nii", "--deviation")
    assert nibabel.load(tmp_path / "deviation.nii").get_fdata().sum() == pytest.approx(228.3663)
    petrel("export", "v4/pooled.h5", "curves.tsv")
    row = np.loadtxt(tmp_path / "curves.tsv", skiprows=1)
    assert row == pytest.approx([0, 30, 72.04417, 60.07964])


def test_curves_and_findings_are_replaced_by_their_like(petrel, tmp_path):
    curves, findings = tmp_path / "v4/curves.tsv", tmp_path / "v4/findings.json"
    released = curves.read_text(), json.loads(findings.read_text())
    petrel("export", "v4/replicates.h5", curves)
    petrel("validate", "v4/asymmetric.h5", "--truth", "v4/asymmetric.h5", "--json", findings)
    assert curves.read_text() == released[0]
    assert json.loads(findings.read_text())["truth"].items() >= released[1]["truth"].items()


def test_a_batch_with_an_anatomy_goes_on_in_the_form_of_its_finished_scan(petrel, tmp_path):
    for name in "guided.h5", "next.h5":
        shutil.copy(tmp_path / "v4/scan.h5", tmp_path / name)
    petrel("recon", "v4/guided.cfg", "--events", "guided.h5", "next.h5", "-o", "v4", "--resume")
    petrel("compare", "v4/next.h5", "v4/guided.h5", "--tolerance", 1e-4)


def test_a_newer_format_is_refused(petrel, tmp_path):
    petrel("export", "frames.h5", "new.nii")
    fields = json.loads((tmp_path / "new.json").read_text())
    assert fields["PetrelFormatVersion"] == 1
    (tmp_path / "new.json").write_text(json.dumps(fields | {"PetrelFormatVersion": 99}))
    for name in "timed.h5", "frames.h5":
        with h5py.File(tmp_path / name, "r+") as file:
            file.attrs["format_version"] = 99
    for name in "timed.h5", "frames.h5", "new.nii":
        assert "format version 99" in petrel.refuses(BAD_DATA, "info", name)
