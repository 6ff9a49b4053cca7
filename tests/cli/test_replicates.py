"""Error bars and regions. The independent scans are frames of decays drawn with NumPy."""

import csv
import json
from functools import cache

import h5py
import nibabel
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import jobs
from helpers import BAD_DATA, BAD_SETTINGS, read_image, sets, write_image
from scans import cylinder, grid, recon
from timed_scans import in_cylinder_scanner, pick_rows, write_scan

SCANS, DECAYS_EACH = 200, 2500
SETTINGS = (
    cylinder(40, 160, "tof_fwhm_ps=100;"),
    grid((6, 6, 4), 8),
    "image.units=Bq/mL",
    "algorithm.iterations=3",
    "regions.labels=labels.h5",
)
BODY = np.s_[..., 1:3, 1:5, 1:5]


@cache
def columns():
    """A box, for a second in each scan."""
    random = np.random.default_rng(1)
    decays = SCANS * DECAYS_EACH
    points_mm = (random.random((decays, 3)) - 0.5) * [32, 32, 16]
    return in_cylinder_scanner(random, points_mm, np.sort(random.random(decays)) * SCANS, 40, 160)


def write_start(folder, seconds):
    """With eight regions of four voxels."""
    labels = np.zeros((4, 6, 6))
    labels[BODY] = np.arange(1, 9).reshape(2, 2, 2).repeat(2, axis=1).repeat(2, axis=2)
    write_image(folder / "labels.h5", labels, 8, units="")
    rows = pick_rows(columns(), columns()["time"] < seconds)
    return write_scan(folder / "scan.h5", rows, duration_s=seconds)


def read(folder, *names):
    with h5py.File(folder / "result.h5") as file:
        return [file[name][()] for name in names]


def read_table(path):
    with path.open(newline="") as file:
        header, *rows = csv.reader(file, delimiter="\t")
    return header, rows


def refusal(petrel, code, *settings):
    arguments = "--events", "scan.h5", "-o", "no.h5", *sets(*SETTINGS, *settings)
    return petrel.refuses(code, "recon", *arguments)


def test_replicates_spread_as_independent_scans_do(petrel):
    recon(petrel, write_start(petrel.folder, SCANS), *SETTINGS, f"frames={SCANS}x1")
    images, means = read(petrel.folder, "image", "regions/mean")
    for dose in 1, 0.5:
        scan = write_start(petrel.folder, 1 / dose)
        result = recon(petrel, scan, *SETTINGS, f"replicates={{count=200; dose={dose};}}")
        voxels, regions, mean = read(
            petrel.folder, "replicates/deviation", "regions/deviation", "replicates/mean"
        )
        assert np.median(voxels[BODY] / images[BODY].std(axis=0)) == pytest.approx(1, abs=0.08)
        assert np.median(regions / means.std(axis=0)) == pytest.approx(1, abs=0.15)
        assert mean.sum() == pytest.approx(result.image.values.sum(), rel=0.005)
        assert "too low" not in result.stderr


def test_a_sparse_bootstrap_is_warned_of_and_fits_independent_scans_once_pooled(petrel):
    sparse = *SETTINGS, grid((12, 12, 8), 4), "algorithm.iterations=5"
    recon(petrel, write_start(petrel.folder, 20), *sparse, "frames=100x0.2")
    true = read(petrel.folder, "image")[0].std(axis=0)

    def ratios(*more):
        result = recon(
            petrel, write_start(petrel.folder, 0.2), *sparse, "replicates.count=60", *more
        )
        assert ("deviations are too low" in result.stderr) == (not more)
        return (read(petrel.folder, "replicates/deviation")[0] / true)[2:6, 2:10, 2:10]

    assert np.median(ratios()) < 0.8
    assert np.median(ratios("replicates.pool=true")) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("weight", "events", "dose"), [(7, 7, 1), (900, 900, 0.3), (0.01, 1, 1)])
def test_a_weighted_row_is_drawn_as_its_events(petrel, weight, events, dose):
    """MLEM keeps the counts, so their relative deviation is Poisson's."""
    write_start(petrel.folder, 1)
    rows = pick_rows(columns(), slice(100)) | {"weight": np.full(100, weight, "f4")}
    scan = write_scan(petrel.folder / "scan.h5", rows, duration_s=rows["time"][-1] * 1.01)
    replicates = f"replicates={{count=150; keep=150; dose={dose};}}"
    result = recon(
        petrel, scan, *SETTINGS, "image.units=decays", "algorithm.iterations=1", replicates
    )
    images = np.array(read(petrel.folder, *(f"replicates/{i:04}" for i in range(1, 151))))
    shares = (images * result.sensitivity).sum(axis=(1, 2, 3)) / (100 * weight)
    variance = (1 if dose == 1 else (1 - dose) / dose) / (100 * events)
    assert shares.std() == pytest.approx(np.sqrt(variance), rel=0.2)
    assert shares.mean() == pytest.approx(1, abs=0.3 * np.sqrt(variance))
    expected = images.std(axis=0, ddof=1) / np.sqrt(1 if dose == 1 else 1 - dose)
    np.testing.assert_allclose(*read(petrel.folder, "replicates/deviation"), expected, rtol=1e-3)


def test_curves_of_labels_on_another_grid_come_out_as_a_table(petrel):
    scan = write_start(petrel.folder, 3)
    labels = np.zeros((30, 24, 16), "i2")  # x, y, z in RAS, in voxels of 2 mm
    labels[9:16, 5:14, 3:9], labels[16:20, 6:18, 5:12], labels[0] = 17, 1002, 5
    affine = np.diag([2.0, 2, 2, 1])
    affine[:3, 3] = -29, -23, -15
    nibabel.save(nibabel.Nifti1Image(labels, affine), petrel.folder / "dseg.nii.gz")
    (petrel.folder / "dseg.tsv").write_text("name\tindex\nleft putamen\t17\nabsent\t3\n")
    regions = 'regions={labels="dseg.nii.gz"; names="dseg.tsv";}'
    result = recon(petrel, scan, *SETTINGS, regions, "frames=1x1, 1x2")
    assert "1 of the 3 regions" in result.stderr
    petrel("export", "result.h5", "tacs.tsv")
    header, rows = read_table(petrel.folder / "tacs.tsv")
    assert header == ["frame_start", "frame_end", "label_5", "left putamen", "label_1002"]
    assert [row[:3] for row in rows] == [["0", "1", "n/a"], ["1", "3", "n/a"]]
    fine = result.image.values.repeat(4, axis=1).repeat(4, axis=2).repeat(4, axis=3)
    inside = labels[-4:2:-1, ::-1].T
    expected = [fine[:, inside == label].mean(axis=1, dtype=float) for label in (17, 1002)]
    np.testing.assert_allclose(np.array(rows)[:, 3:].astype(float).T, expected, rtol=1e-6)
    assert "replicates.count" in petrel.refuses(
        BAD_DATA, "export", "result.h5", "sd.tsv", "--deviation"
    )
    assert "not replaced" in petrel.refuses(73, "export", "result.h5", "dseg.tsv")

    again = recon(petrel, scan, *SETTINGS, regions, "frames=1x1, 1x2", "replicates.count=3")
    np.testing.assert_array_equal(again.image.values, result.image.values)
    petrel("export", "result.h5", "tacs.tsv", "--deviation")
    expected = read(petrel.folder, "regions/replicates")[0][..., 1:].std(axis=1, ddof=1)
    np.testing.assert_allclose(
        np.array(read_table(petrel.folder / "tacs.tsv")[1])[:, 3:].astype(float),
        expected,
        rtol=1e-6,
    )
    petrel("export", "result.h5", "sd.nii", "--deviation")
    deviation = read_image(petrel.folder / "result.h5", "replicates/deviation").values
    np.testing.assert_array_equal(nibabel.load(petrel.folder / "sd.nii").get_fdata().T, deviation)
    sidecar = petrel.folder / "sd.json"
    assert json.loads(sidecar.read_text())["PetrelStatistic"] == "standard deviation"
    petrel("export", "result.h5", "sd.nii")
    assert "PetrelStatistic" not in sidecar.read_text()


def test_the_table_ends_a_frame_with_the_scan_and_has_no_value_beyond_it(petrel):
    recon(petrel, write_start(petrel.folder, 1), *SETTINGS, "frames=2x1.5")
    petrel("export", "result.h5", "tacs.tsv")
    _, (within, beyond) = read_table(petrel.folder / "tacs.tsv")
    assert ("n/a" in within, set(beyond[2:])) == (False, {"n/a"})
    assert within[:2] + beyond[:2] == ["0", "1", "1.5", "3"]


def test_a_scan_without_times_has_a_table_too(petrel):
    write_start(petrel.folder, 1)
    rows = {name: values[:500] for name, values in columns().items() if name != "time"}
    result = recon(
        petrel, write_scan(petrel.folder / "scan.h5", rows), *SETTINGS, "image.units=decays"
    )
    petrel("export", "result.h5", "tacs.tsv")
    _, ((start, end, first, *_),) = read_table(petrel.folder / "tacs.tsv")
    assert (start, end) == ("n/a", "n/a")
    assert float(first) == pytest.approx(result.image.values[1, 1:3, 1:3].mean())


def test_names_are_read_as_people_save_them(petrel):
    scan = write_start(petrel.folder, 0.1)
    for text in (
        '\ufeffMy atlas\r\n\r\nLabel;Name;Color\r\n1;"Pons, whole";red\r\n2;Pons, whole;\r\n;;',
        '# ITK-SNAP\n 0 0 0 0 0 "Clear"\n 1 255 0 0 1 "Pons, whole"\n2 0 9 0 1 "Pons, whole"',
        ',id,label\n0,1.0,"Pons, whole"\n1,2.0,"Pons, whole"\n',
        '12 regions\nname, index\n"Pons, whole", 1\n"Pons, whole", 2\n',
        '"index" "color" "name"\n"7" 1 "red" "Pons, whole"\n"8" 2 "blue" "Pons, whole"\n',
        "index\tname\n7\t1\tPons, whole\n8\t2\tPons, whole\n",
        '# index,color,name\n1,red,"Pons, whole"\n2,blue,"Pons, whole"\n',
        ',color,name\n1,red,"Pons, whole"\n2,blue,"Pons, whole"\n',
        "3 mm atlas\nindex;name\n1;Pons, whole\n2;Pons, whole\n",
        "#No. Label Name R G B\n1 Pons, whole 255 0 0\n2 Pons, whole 0 9 0\n",
        "# index and name\n1 Pons, whole 255 0 0\n2 Pons, whole 0 9 0\n",
        "1 Pons, whole 255 0 0\n2  Pons, whole 0 9 0\n",
    ):
        (petrel.folder / "names.txt").write_text(text)
        recon(petrel, scan, *SETTINGS, "regions.names=names.txt")
        names = read(petrel.folder, "regions/name")[0].decode().split("\n")
        assert names[:3] == ["Pons, whole", "Pons, whole_2", "label_3"]


@pytest.mark.host
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("index,name\n1,Pons\n2x,Vermis\n", "no name for 7 of the 8 labels, such as 2"),
        ("index,label,name\n0,1,Pons\n1,2,Vermis\n", "columns 1 and 2 may both be the labels"),
        ("index,side,name\n7,1,L,Pons\n", "columns 1 and 2 may both be the labels"),
        (",No.,Part\n0,1,Pons\n1,2,Vermis\n", "columns 1 and 2 may both be the labels"),
    ],
)
def test_names_that_may_be_misplaced_are_warned_of(petrel, text, words):
    (petrel.folder / "names.csv").write_text(text)
    job = "--events", write_start(petrel.folder, 0.1), *sets(*SETTINGS, "regions.names=names.csv")
    assert words in petrel("recon", *job, "--dry-run").stderr


@pytest.mark.parametrize("degrees", [(0, 90, 180), (10, -20, 35)])
def test_labels_may_be_turned_any_way(petrel, degrees):
    """The truth samples the image at random points of each label."""
    labels = np.zeros((12, 10, 8), "u1")
    labels[1:6, 2:9, 1:7], labels[6:11, 1:5, 2:8] = 1, 2
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() * [2, 2.5, 2]
    affine[:3, 3] = [4, -3, 1] - affine[:3, :3] @ [5.5, 4.5, 3.5]
    nibabel.save(nibabel.Nifti1Image(labels, affine), petrel.folder / "dseg.nii")
    result = recon(petrel, write_start(petrel.folder, 1), *SETTINGS, "regions.labels=dseg.nii")
    means, volumes_ml = read(petrel.folder, "regions/mean", "regions/volume_ml")
    assert volumes_ml == pytest.approx([2.1, 1.2], rel=1e-4)
    for label in 1, 2:
        indices = np.argwhere(labels == label).repeat(200, axis=0)
        indices = indices + np.random.default_rng(1).uniform(-0.5, 0.5, indices.shape)
        lps_mm = nibabel.affines.apply_affine(affine, indices) * [-1, -1, 1]
        x, y, z = np.rint((lps_mm - result.image.origin_mm) / 8).astype(int).T
        assert means[0, label - 1] == pytest.approx(result.image.values[z, y, x].mean(), rel=0.01)


@pytest.mark.host
def test_curves_and_deviations_that_would_mislead_are_warned_of(petrel):
    scan = write_start(petrel.folder, 1)
    assert "warning" not in recon(petrel, scan, *SETTINGS).stderr
    assert "warning" not in petrel("export", "result.h5", "tacs.tsv").stderr
    (petrel.folder / "result.h5").rename(petrel.folder / "start.h5")
    again = "replicates.count=2", "algorithm.start_image=start.h5", "output=image.nii"
    stderr = petrel("recon", "--events", scan, "--dry-run", *sets(*SETTINGS, *again)).stderr
    assert "deviations lack its noise" in stderr
    assert "image.nii is written as HDF5" in stderr

    write_image(petrel.folder / "labels.h5", np.ones((1, 1, 1)), (8, 8, 200), units="")
    result = recon(petrel, scan, *SETTINGS, grid((6, 6, 30), 8), "image.units=decays")
    assert "reach where the scanner sees nothing" in result.stderr
    assert "decays per voxel" in petrel("export", "result.h5", "tacs.tsv").stderr


def test_what_cannot_be_meant_is_refused(petrel):
    write_start(petrel.folder, 0.1)
    assert "count is missing" in refusal(petrel, BAD_SETTINGS, "replicates.dose=0.5")
    assert "count is missing" in refusal(petrel, BAD_SETTINGS, "replicates.seed=0")
    assert "count is missing" in refusal(petrel, BAD_SETTINGS, "replicates.pool=true")
    assert "only 2" in refusal(petrel, BAD_SETTINGS, "replicates={count=2; keep=3;}")
    (petrel.folder / "names.txt").write_text("90 Pons\n")
    assert "names none" in refusal(petrel, BAD_DATA, "regions.names=names.txt")
    for value, origin_mm, words in (
        (0.5, None, "nearest"),
        (0, None, "no region"),
        (1, (99, 0, 0), "grid"),
    ):
        write_image(petrel.folder / "labels.h5", np.full((2, 2, 2), value), 8, origin_mm, units="")
        assert words in refusal(petrel, BAD_DATA)


def test_corrected_replicates_go_by_their_seed_alone(tmp_path):
    """Not by ranks, memory or a stop among them."""
    petrel = jobs.make_scan(tmp_path)
    write_image(tmp_path / "labels.h5", np.arange(8).reshape(2, 2, 2), 20, units="")
    on = jobs.ALL_CORRECTIONS, "corrections.scatter_rounds=1"
    words = "scan.cfg", *sets(*on, "regions.labels=labels.h5", "replicates={count=3; keep=1;}")
    petrel("recon", *words, "-o", "whole.h5")
    jobs.stop_at(tmp_path, words, "replicate-0-*")
    jobs.run(tmp_path, *words, "--resume", "--memory", "1M", ranks=2 if jobs.LAUNCHER else 1)
    whole = jobs.contents(tmp_path / "whole.h5")
    assert jobs.contents(tmp_path / "image.h5") == whole

    drawn = []
    for seed in 0, 1:
        petrel("recon", "scan.cfg", *sets(f"replicates={{count=2; seed={seed};}}"))
        drawn.append(jobs.contents(tmp_path / "image.h5")["replicates/deviation"])
    assert drawn[0] != drawn[1]
