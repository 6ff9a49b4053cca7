"""Time frames, Bq/mL and decay."""

import json
import re

import h5py
import nibabel
import numpy as np
import pytest
from PIL import Image as Picture

from helpers import BAD_DATA, BAD_SETTINGS, ROOT, Petrel, read_image, sets
from reference import relative_l2
from scans import grid, recon
from simulated import TRUE, cylinder_scanner, shapes, simulate
from small_scan import SETTINGS, scan_columns
from timed_scans import means_within, pick_rows, read_records, write_scan

SCANNER = cylinder_scanner(80, 80, "tof_fwhm_ps = 200; window_ps = 1200;")
CYLINDER = (
    '{ name = "background"; type = "cylinder"; diameter_mm = 64; length_mm = 48; '
    "activity_bq_ml = 5300; }"
)
GRID = grid((20, 20, 16), 4)
BQ_ML = 'image.units="Bq/mL"'
OXYGEN = "corrections.isotope=O-15"


@pytest.fixture(scope="module")
def decaying(tmp_path_factory):
    """Three half-lives of O-15, with randoms. Gives the scan and its Bq/mL at time 0."""
    scan = simulate(
        Petrel(tmp_path_factory.mktemp("decaying")),
        SCANNER,
        shapes(CYLINDER),
        events=4e5,
        isotope="O-15",
        duration_s=360,
        randoms_fraction=0.3,
    )
    return scan, 5300 * scan.truth["activity_scale"]


@pytest.fixture
def stamped(petrel):
    """Reconstructs the small scan's prompts with these times, and gives /frames and the process."""
    (petrel.folder / "scan.cfg").write_text(SETTINGS)

    def reconstruct(time, *settings, **attributes):
        columns = scan_columns(len(time)) | {"time": time}
        del columns["delayed"]
        write_scan(petrel.folder / "scan.h5", columns, **attributes)
        process = petrel("recon", "scan.cfg", *sets(*settings))
        return read_records(petrel.folder / "image.h5"), process

    return reconstruct


def image_of(petrel, dataset="image"):
    return read_image(petrel.folder / "image.h5", dataset).values


def test_every_frame_of_a_decaying_source_reads_its_activity_at_time_0(petrel, decaying):
    scan, activity = decaying
    settings = GRID, BQ_ML, "corrections.randoms=delayed", "frames=2x30, 60, 240"
    result = recon(petrel, scan.path, *settings, OXYGEN)
    assert means_within(result.image, 24, 16) == pytest.approx([activity] * 4, rel=0.02)
    assert result.sensitivity.shape == (16, 20, 20)

    records = read_records(petrel.folder / "result.h5")
    edges_s = [0, 30, 60, 120, 360]
    for name, delayed in ("prompts", 0), ("randoms", 1):
        counts, _ = np.histogram(scan["time"][scan["delayed"] == delayed], edges_s)
        assert list(records[name]) == list(counts)


@pytest.mark.parametrize(
    ("voxel_mm", "subsets", "tof"), [(2, 16, "tof"), (4, 1, "tof"), (4, 16, "-"), (4, 1, "-")]
)
def test_bq_per_ml_holds_at_any_voxel_size_subsets_and_tof(
    petrel, decaying, voxel_mm, subsets, tof
):
    scan, activity = decaying
    trues = pick_rows(scan.columns, scan["kind"] == TRUE)
    result = recon(
        petrel,
        trues,
        f"scanner={SCANNER}",
        grid((72 // voxel_mm, 72 // voxel_mm, 56 // voxel_mm), voxel_mm),
        BQ_ML,
        OXYGEN,
        f"events_layout.columns=tof={tof}",
        f"algorithm={{iterations={16 // subsets}; subsets={subsets};}}",
    )
    assert means_within(result.image, 24, 16) == pytest.approx(activity, rel=0.02)


def test_sparse_frames_with_randoms_stay_unbiased(petrel, decaying):
    """About 1,500 prompts each, of which a third are randoms."""
    scan, activity = decaying
    algorithm = "algorithm={iterations=2; subsets=8;}"
    settings = GRID, BQ_ML, OXYGEN, "corrections.randoms=delayed", "frames=60x0.5", algorithm
    result = recon(petrel, scan.path, *settings)
    assert means_within(result.image, 24, 16).mean() == pytest.approx(activity, rel=0.03)
    assert result.stderr.count("too few for 8 subsets") == 1
    records = read_records(petrel.folder / "result.h5")
    assert (set(records["subsets"]), set(records["iterations"])) == ({1}, {16})


def test_hundreds_of_frames_keep_every_event(petrel, stamped):
    time = np.random.default_rng(1).uniform(0, 300, 600)
    settings = "frames=300x1", "algorithm.subsets=2"
    records, process = stamped(time, *settings, duration_s=300)
    counts = np.bincount(time.astype(int), minlength=300)
    assert list(records["projected"]) == list(counts)
    counted = np.sum(image_of(petrel) * image_of(petrel, "sensitivity"), axis=(1, 2, 3))
    assert counted == pytest.approx(counts, rel=1e-4)
    assert f"{np.sum(counts == 0)} of the 300 frames are empty" in process.stderr
    assert len(process.stderr.splitlines()) < 30


def test_a_frame_includes_its_start_and_not_its_end(petrel, stamped):
    records, process = stamped(np.array([0, 9.999, 10, 19.999, 20]), "frames=([0, 10], [10, 20])")
    assert list(records["prompts"]) == [2, 2]
    assert "1 unused" in process.stdout
    counted = np.sum(image_of(petrel) * image_of(petrel, "sensitivity"), axis=(1, 2, 3))
    assert counted == pytest.approx([2, 2], rel=1e-4)


@pytest.mark.parametrize(
    ("kind", "start_s"), [(np.float32, 0), (np.float64, 0), (np.float64, 1.7e9)]
)
def test_ticks_on_the_ends_of_frames_are_not_rounded_across_them(stamped, kind, start_s):
    time = (start_s + np.arange(1000) / 1000).astype(kind)
    records, process = stamped(time, "frames=40x0.02", start_s=start_s)
    assert list(records["prompts"]) == [20] * 40
    assert "200 unused" in process.stdout


def test_the_start_of_the_clock_changes_nothing(petrel, stamped):
    ticks_ms = np.arange(600) * 100
    settings = BQ_ML, OXYGEN, "frames=6x10"
    stamped(ticks_ms / 1000, *settings)
    from_zero = image_of(petrel)
    in_ms = "events_layout.time_unit=ms"
    _, process = stamped(ticks_ms + 6_664_894, *settings, in_ms, start_s=6664.894)
    assert image_of(petrel).tobytes() == from_zero.tobytes()
    assert "warning: the times" not in process.stderr

    _, process = stamped(ticks_ms + 6_664_894, *settings, in_ms, duration_s=60)
    assert "give /events the attribute start_s" in process.stderr


@pytest.mark.host
@pytest.mark.parametrize(
    ("time", "attributes"),
    [
        (np.arange(600) / 12, {"duration_s": 60}),
        (np.arange(600) / 10, {}),
        (np.arange(600) // 10, {}),
        (np.arange(60 * 256) // 256, {}),
    ],
    ids=["stated", "fine clock", "coarse clock", "many rows to a tick"],
)
def test_a_frame_that_outlasts_the_scan_is_scaled_by_the_scan(petrel, stamped, time, attributes):
    records, process = stamped(time, BQ_ML, "frames=([0, 100], [0, 60], [100, 110])", **attributes)
    assert list(records["duration_s"]) == pytest.approx([60, 60, 0])
    assert "frame 0 outlasts the scan: only 60 s of its 100 s" in process.stderr
    assert "warning: frame 2 (100 to 110 s) is empty" in process.stderr
    longer, exact, empty = image_of(petrel)
    assert longer == pytest.approx(exact)
    assert not empty.any()
    decays = np.sum(exact * image_of(petrel, "sensitivity")) * 60 * 0.064
    assert decays == pytest.approx(len(time), rel=1e-4)


@pytest.mark.host
def test_a_clock_that_starts_below_0_is_not_cut_at_duration_s(stamped):
    time = np.arange(2000) * 0.03
    records, process = stamped(time - 15, "frames=([-15, 15], [15, 60])", duration_s=60)
    assert records["duration_s"] == pytest.approx([30, 30], abs=0.01)
    assert "not from 0 to duration_s" in process.stderr
    time[700] = -1000
    records, process = stamped(time, BQ_ML, duration_s=60)
    assert list(records["duration_s"]) == [60]
    assert "the times start at -1000 s" in process.stderr


@pytest.mark.host
def test_a_stray_time_does_not_stretch_the_scan_unnoticed(stamped):
    time = np.arange(2000) * 0.03
    time[[700, 900]] = 4294967.295, np.nan
    _, process = stamped(time, BQ_ML)
    assert "if that time is a stray" in process.stderr
    for frames in [], ["frames=([0, 100])"]:
        records, process = stamped(time, BQ_ML, *frames, duration_s=60)
        assert list(records["duration_s"]) == [60]
    assert "a few times go up to 4294967.29 s" in process.stderr
    assert "1998 projected, 1 not finite, 1 unused" in process.stdout


@pytest.mark.host
@pytest.mark.parametrize(
    ("isotope", "factor", "fraction"), [("F-18", 1.41501, 0.9673), ("C-11", 6.47232, 0.9975)]
)
def test_decay_factors(petrel, stamped, isotope, factor, fraction):
    time, frame = 3000.0 + np.arange(600), "frames=([3000, 3600])"
    stamped(time, frame)
    mean_bq_ml = image_of(petrel) / 600 / 0.064
    stamped(time, frame, BQ_ML)
    assert image_of(petrel) == pytest.approx(mean_bq_ml, rel=1e-5)
    records, _ = stamped(time, frame, BQ_ML, f"corrections.isotope={isotope}")
    assert records["decay_factor"] == pytest.approx([factor], abs=1e-5)
    assert image_of(petrel) == pytest.approx(mean_bq_ml * factor / fraction, rel=1e-5)


@pytest.mark.host
@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("F-18", ["F18", "18F", "f-18", "Fluorine-18", "^18^Fluorine", "[18F]", " F 18 "]),
        ("Ge-68", ["68Ge", "GE68"]),
        ("Tc-94m", ["94mTc", "tc94m"]),
    ],
)
def test_spellings_of_isotopes(petrel, stamped, name, spellings):
    for spelling in spellings:
        stamped(np.arange(10.0), BQ_ML, f'corrections.isotope="{spelling}"')
        assert re.search(rf"isotope +{name}\n", petrel("info", "image.h5").stdout)


@pytest.mark.host
@pytest.mark.parametrize(("isotope", "fraction"), [("none", 1), ("F-18", 0.9673), ("F-18", 0.25)])
def test_a_half_life_of_ones_own(petrel, stamped, isotope, fraction):
    time, frame = 100.0 + np.arange(100), "frames=([100, 200])"
    stamped(time, frame, BQ_ML)
    mean_bq_ml = image_of(petrel)
    own = [f"corrections.isotope={isotope}", "corrections.half_life_s=100"]
    own += ["corrections.positron_fraction=0.25"] * (fraction == 0.25)
    stamped(time, frame, BQ_ML, *own)
    assert image_of(petrel) == pytest.approx(mean_bq_ml * 4 * np.log(2) / fraction, rel=1e-5)


@pytest.mark.host
def test_the_isotopes_are_those_of_the_manual(petrel, stamped):
    page = (ROOT / "docs" / "isotopes.md").read_text()
    table = re.findall(r"^\| `(\w+-\d+m?)` \| (\S+) \| (\S+) \|", page, re.MULTILINE)
    helped = re.search(r"corrections.isotope.*", petrel("recon", "--help").stdout)[0]
    assert {row[0] for row in table} == set(re.findall(r"\w+-\d+m?", helped))
    for isotope, half_life_s, fraction in table:
        time = (2 + np.arange(10) / 10) * float(half_life_s) / 4
        frame = f"frames=([{time[0]}, {1.5 * time[0]}])"
        records, _ = stamped(time, frame, BQ_ML, f"corrections.isotope={isotope}")
        factor = np.log(2) / 4 / (2**-0.5 - 2**-0.75)
        assert records["decay_factor"] == pytest.approx([factor], rel=1e-6)
        counted = np.sum(image_of(petrel) * image_of(petrel, "sensitivity"))
        exposure = 0.064 * float(half_life_s) / 4 * float(fraction) / factor
        assert counted * exposure == pytest.approx(10, rel=1e-4)


@pytest.mark.parametrize("prior", ["beta=0;", "beta=0.3;"])
def test_a_frame_is_its_rows_alone_in_any_order(petrel, decaying, prior):
    """The frames overlap, and are out of order as the rows are."""
    scan, _ = decaying
    shuffled = pick_rows(
        scan.columns, np.random.default_rng(1).permutation(len(scan["time"]))[::20]
    )
    settings = (
        f"scanner={SCANNER}",
        grid((10, 10, 8), 8),
        "corrections.randoms=delayed",
        f"algorithm={{iterations=4; prior={{{prior}}};}}",
    )
    frames = (100, 300), (0, 150), (120, 130)
    listed = ", ".join(str(list(frame)) for frame in frames)
    framed = recon(petrel, shuffled, *settings, f"frames=({listed})")
    for image, (start_s, end_s) in zip(framed.image.values, frames, strict=True):
        alone = pick_rows(shuffled, (shuffled["time"] >= start_s) & (shuffled["time"] < end_s))
        assert relative_l2(image, recon(petrel, alone, *settings).image.values) < 1e-6


def test_same_bytes_for_any_threads_and_memory(petrel, decaying):
    scan, _ = decaying
    settings = (
        grid((10, 10, 8), 8),
        BQ_ML,
        "corrections.randoms=delayed",
        "frames=([0.3, 40.0], [35.0, 36.1])",
        "algorithm={iterations=1; subsets=4;}",
    )
    first = recon(petrel, scan.path, *settings).image.values
    again = recon(petrel, scan.path, *settings, options=["--threads", 3, "--memory", "1M"])
    assert again.image.values.tobytes() == first.tobytes()


def test_each_frame_stops_and_is_saved_on_its_own(petrel, stamped):
    time = np.concatenate([np.linspace(0, 0.99, 597), [2.1, 2.2, 2.3]])
    algorithm = "algorithm={iterations=40; tolerance=0.01; save_every=1;}"
    records, _ = stamped(time, BQ_ML, "frames=3x1", algorithm, duration_s=3)
    iterations = records["iterations"].astype(int)
    assert iterations[1] == 0
    assert 1 < iterations[0] != iterations[2]
    with h5py.File(petrel.folder / "image.h5") as file:
        change = file["history/relative_change"][()]
        assert file["history/log_likelihood"].shape == change.shape == (3, iterations.max())
        assert list(np.isfinite(change).sum(axis=1)) == list(iterations)
        for frame in 0, 2:
            assert change[frame, iterations[frame] - 2] > 0.01
            last = file[f"iterations/{iterations[frame]:04}"]
            assert np.array_equal(last[frame], file["image"][frame])
        longest = file[f"iterations/{iterations.max():04}"][()]
        assert list(longest.any(axis=(1, 2, 3))) == list(iterations == iterations.max())


@pytest.mark.host
def test_every_command_takes_the_frames(petrel, tmp_path, decaying):
    scan, activity = decaying
    frames = "frames=([0, 30], [30, 50], [400, 410])"
    result = recon(petrel, scan.path, GRID, BQ_ML, OXYGEN, "corrections.randoms=delayed", frames)
    records = read_records(tmp_path / "result.h5")

    report = " ".join(petrel("info", "result.h5").stdout.split())
    assert f" 1 30 50 20 {records['decay_factor'][1]:.7g} {records['prompts'][1]:.0f} " in report
    assert "nan" not in report

    with h5py.File(tmp_path / "result.h5") as file:
        (tmp_path / "record.cfg").write_bytes(file["settings"][()])
    petrel("recon", "record.cfg", "-o", "again.h5", *sets("sensitivity=result.h5"))
    petrel("compare", "again.h5", "result.h5", "--tolerance", 0)

    petrel("export", "result.h5", "result.nii")
    petrel("compare", "result.nii", "result.h5", "--tolerance", 0)
    assert np.array_equal(nibabel.load(tmp_path / "result.nii").get_fdata(), result.image.values.T)
    fields = json.loads((tmp_path / "result.json").read_text())
    assert (fields["FrameTimesStart"], fields["FrameDuration"]) == ([0, 30, 400], [30, 20, 0])
    assert (fields["TracerRadionuclide"], fields["ImageDecayCorrected"]) == ("O15", True)
    assert fields["RandomRate"] == pytest.approx(records["randoms"] / [30, 20, 1])
    assert "ScatterFraction" not in fields

    for frame in 1, 2:
        petrel("export", "result.h5", f"{frame}.png", "--frame", frame)
    assert Picture.open(tmp_path / "1.png").tobytes() != Picture.open(tmp_path / "2.png").tobytes()

    (tmp_path / "phantom.cfg").write_text(f'analysis = "cylinder"; shapes = ({CYLINDER});')
    options = "--phantom", "phantom.cfg", "--frame", 1, "--json", "-", "--report", "report.html"
    found = json.loads(petrel("validate", "result.h5", *options).stdout)
    assert found["format_version"] == 1
    assert found["mean"] == pytest.approx(activity, rel=0.05)


@pytest.mark.host
def test_a_scan_without_times_exports_none(petrel, tmp_path, scan):
    petrel("recon", "scan.cfg")
    petrel("export", "image.h5", "image.nii")
    assert not re.search("Frame|null|Rate", (tmp_path / "image.json").read_text())


@pytest.mark.usefixtures("scan")
@pytest.mark.parametrize(
    ("setting", "code", "words"),
    [
        ("frames=3x10", BAD_DATA, "frames need a time column"),
        (BQ_ML, BAD_DATA, "needs the scan's duration"),
        ("frames=([10, 5])", BAD_SETTINGS, "it must end after it starts"),
        ("frames=()", BAD_SETTINGS, "there is no frame"),
        ("frames=0x5", BAD_SETTINGS, 'cannot read "0x5"'),
        ("frames=3x1 min", BAD_SETTINGS, 'cannot read "min"'),
        ("frames=10001x1", BAD_SETTINGS, "10000 frames at most"),
        ("corrections.isotope=Tc-99m", BAD_SETTINGS, "F-18"),
    ],
)
def test_what_cannot_be_timed_is_refused(petrel, setting, code, words):
    assert words in petrel.refuses(code, "recon", "scan.cfg", "--set", setting)
