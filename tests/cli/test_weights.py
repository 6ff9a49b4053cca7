"""A row with a weight counts as that many events."""

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, Petrel, point_columns, read_image, sets, write_events
from jobs import ALL_CORRECTIONS, contents, duration_s, make_scan, needs_mpi, run
from reference import relative_l2
from scans import cylinder, grid, recon
from simulated import read_scan
from small_scan import reconstruct

MLEM = "algorithm.subsets=1"
RANDOMS = "corrections.randoms=delayed"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds weighted.h5 and listed.h5. The weights depend on the place, the time and the kind."""
    folder = make_scan(tmp_path_factory.mktemp("weights")).folder
    columns = read_scan(folder / "scan.h5").columns
    mean = 1.5 + 2 * (columns["crystal1"] % 96 < 40) + columns["delayed"]
    weights = np.random.default_rng(1).poisson(mean * (1 + columns["time"] / duration_s(folder)))
    listed = {name: np.repeat(values, weights) for name, values in columns.items()}
    for name, events in ("weighted", columns | {"weight": weights}), ("listed", listed):
        with h5py.File(write_events(folder / f"{name}.h5", events), "r+") as file:
            file["events"].attrs["duration_s"] = duration_s(folder)
    return folder


def assert_alike(folder, *settings, tolerance=1e-4):
    weighted, listed = (
        Petrel(folder)(
            "recon", "scan.cfg", *sets(f"events={name}.h5", f"output={name}.out.h5", *settings)
        )
        for name in ("weighted", "listed")
    )
    assert weighted.stderr.count("warning") == listed.stderr.count("warning")
    with h5py.File(folder / "weighted.out.h5") as found, h5py.File(folder / "listed.out.h5") as due:
        assert dict(found["event_counts"].attrs) == dict(due["event_counts"].attrs)
        for name in "image", "history/log_likelihood":
            assert relative_l2(found[name][()], due[name][()]) < tolerance


@pytest.mark.parametrize(
    "settings",
    [
        ["scanner.tof_fwhm_ps=0", "model.projector=tube"],
        [RANDOMS, "scanner.window_ps=0", "algorithm.prior.beta=1"],
        [RANDOMS, "algorithm.negative_voxels=true"],
        ["corrections.dead_time=delayed", 'scanner.dead_time={ns=100; model="paralyzable";}'],
    ],
)
def test_it_equals_the_events_listed(folder, settings):
    assert_alike(folder, MLEM, *settings)


def test_with_scatter(folder):
    """The rough image for the scatter takes more subsets of more rows."""
    assert_alike(folder, MLEM, ALL_CORRECTIONS, "corrections.scatter_rounds=1", tolerance=1e-3)


def test_in_frames_that_leave_some_out(folder):
    third_s = duration_s(folder) / 3
    frames = f"frames=([0.0, {third_s:f}], [{2 * third_s:f}, {3 * third_s:f}])"
    assert_alike(folder, MLEM, RANDOMS, frames, "image.units=Bq/mL")


def test_with_motion(folder):
    poses = f"time,x,y,z,rx,ry,rz\n0,0,0,0,0,0,0\n{duration_s(folder) / 2},5,0,3,0,0,10\n"
    (folder / "poses.csv").write_text(poses)
    assert_alike(folder, MLEM, RANDOMS, "corrections.motion=poses.csv")


def test_normalize_counts_them(folder):
    found = []
    for name in "weighted", "listed":
        Petrel(folder)("normalize", "scan.cfg", "--events", f"{name}.h5", "-o", "norm.h5")
        with h5py.File(folder / "norm.h5") as file:
            found.append(file["efficiency"][()])
    assert relative_l2(*found) < 1e-5


def test_the_dry_run_and_info_count_events(folder):
    for words in ["info"], ["recon", "scan.cfg", "--dry-run", "--events"]:
        lines = (Petrel(folder)(*words, f"{name}.h5").stdout for name in ("weighted", "listed"))
        weighted, listed = (
            [line for line in text.splitlines() if line.startswith(("events", "delayed"))]
            for text in lines
        )
        assert weighted == listed != []


@pytest.mark.parametrize("ranks", [1, pytest.param(3, marks=needs_mpi)])
def test_the_bytes_do_not_depend_on_the_layout(folder, ranks):
    arguments = "scan.cfg", "--events", "weighted.h5", *sets(RANDOMS)
    run(folder, *arguments, "-o", "one.h5", variables={"OMP_NUM_THREADS": "1"})
    _, stderr = run(folder, *arguments, "-o", "many.h5", "--memory", "1M", ranks=ranks)
    assert ranks > 1 or "are streamed" in stderr
    assert contents(folder / "many.h5") == contents(folder / "one.h5")


def test_equal_weights_scale_the_image(petrel, tmp_path, scan):
    subsets = sets("algorithm.subsets=3", "algorithm.min_subset_events=10")
    plain = np.frombuffer(reconstruct(petrel, *subsets), np.float32)
    for name, weight in ("weight", 1), ("Counts", 3), ("weight", 1e-7), ("weight", 1e11):
        write_events(tmp_path / "scan.h5", scan | {name: np.full(600, weight)})
        found = np.frombuffer(reconstruct(petrel, *subsets), np.float32)
        assert relative_l2(found / weight, plain) <= (1e-5 if weight != 1 else 0)


def test_fractions_add_up_and_zeros_and_nans_count_for_nothing(petrel, tmp_path, scan):
    plain = np.frombuffer(reconstruct(petrel), np.float32)
    share = np.random.default_rng(1).random(600)
    weights = np.concatenate([share, np.zeros(600), [np.nan, np.inf] * 300, 1 - share])
    columns = {name: np.tile(values, 4) for name, values in scan.items()}
    columns["x1"][600:1200] = 1e6
    write_events(tmp_path / "scan.h5", columns | {"weight": weights})
    process = petrel("recon", "scan.cfg")
    assert relative_l2(read_image(tmp_path / "image.h5").values.ravel(), plain) < 1e-5
    assert "540 projected" in process.stdout
    assert process.stderr.count("skipped") == 1
    assert "skipped 600 rows with values that are not finite" in process.stderr


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        (np.r_[np.ones(599), -1], "row 599 has the weight -1"),
        (np.r_[1e36, np.ones(599)], "row 0 has the weight 1e+36"),
        (np.full(600, 1e14), "the weights add up to"),
        (np.full(600, 1e-12), "the weights add up to"),
        (np.zeros(600), "no row has a weight above 0"),
    ],
)
def test_weights_that_are_no_counts(petrel, tmp_path, scan, weights, words):
    write_events(tmp_path / "scan.h5", scan | {"weight": weights})
    assert words in petrel.refuses(BAD_DATA, "recon", "scan.cfg")


@pytest.mark.host
def test_other_layouts(petrel, tmp_path, scan):
    weights = np.arange(600) % 4
    write_events(tmp_path / "scan.h5", scan | {"weight": weights})
    expected = reconstruct(petrel)
    table = [*scan.values(), weights]
    for events, columns in [
        (np.rec.fromarrays(table, names=[*scan, "counts"]), ""),
        (np.rec.fromarrays(table, names=[*scan, "n"]), "weight=n"),
        (np.stack(table, axis=1), " ".join([*scan, "counts"])),
    ]:
        with h5py.File(tmp_path / "scan.h5", "w") as file:
            file["events"] = events
        assert reconstruct(petrel, *sets(f'events_layout.columns="{columns}"')) == expected
    write_events(tmp_path / "scan.h5", scan | {"weight": weights, "counts": 2 * weights})
    assert "only weight is used" in petrel("recon", "scan.cfg").stderr


def test_a_few_heavy_rows_fill_few_subsets(petrel, tmp_path, scan):
    settings = sets("algorithm.subsets=8", "algorithm.min_subset_events=50")
    for heavy, is_limited in (2, False), (1000, True):
        weights = np.where(np.arange(600) % 7 == 1, heavy, 1)
        write_events(tmp_path / "scan.h5", scan | {"weight": weights})
        stderr = petrel("recon", "scan.cfg", *settings).stderr
        assert ("540 weighted rows" in stderr and "using 1 subset " in stderr) == is_limited


def test_a_sinogram_s_order_does_not_beat_with_the_subsets(petrel):
    """Every eighth row would be the same few radial bins in all views."""
    angle, offset = np.meshgrid(np.arange(360) * np.pi / 360, np.arange(64) - 31.5, indexing="ij")
    across = np.stack([np.cos(angle), np.sin(angle), 0 * angle], axis=-1)
    along = np.cross(across, [0, 0, 1]) * np.sqrt(100**2 - offset**2)[..., None]
    middle = offset[..., None] * across
    chords = np.sqrt(np.maximum(25**2 - offset**2, 0)).ravel()
    events = point_columns(middle - along, middle + along, counts=chords)
    settings = (
        cylinder(100, 4),
        grid((32, 32, 1), "[2.0, 2.0, 4.0]"),
        "algorithm.min_subset_events=1",
    )
    mlem, osem = (
        recon(petrel, events, *settings, f"algorithm.subsets={n}", f"algorithm.iterations={8 // n}")
        for n in (1, 8)
    )
    assert relative_l2(osem.image.values, mlem.image.values) < 0.15
