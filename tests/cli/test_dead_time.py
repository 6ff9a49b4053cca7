"""Dead time and randoms, on events that are sorted from a stream of single photons."""

import re
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest

import singles_stream as stream
from helpers import BAD_DATA, BAD_SETTINGS, read_image, sets
from jobs import contents, needs_mpi, run
from scans import grid, recon
from timed_scans import read_records

MODELS = "paralyzable", "nonparalyzable"
WINDOW_PS = 4000
CENTER_MM, RADIUS_MM = (15, 0, 5), 20
RING = stream.ring(100, 12, 100, crystals=6)
HEADS = stream.two_heads(200, 200)
DELAYED = "corrections.dead_time=delayed"
TABLE = "corrections.dead_time=live.csv"


@dataclass
class Source:
    """A ball, and the singles that reach the panels."""

    panels: stream.Panels
    duration_s: float
    decays: int = 1_000_000
    half_life_s: float = np.inf

    def __post_init__(self):
        random = np.random.default_rng(1)
        self.times_s = stream.decay_times_s(random, self.decays, self.duration_s, self.half_life_s)
        points_mm = stream.in_ball(random, self.decays, RADIUS_MM) + np.float32(CENTER_MM)
        self.singles = stream.detect(random, self.panels, self.times_s, points_mm)


class Scan:
    """What is left of a source when a third of its singles are lost."""

    def __init__(self, source, model):
        self.source = source
        dead_s = source.singles.dead_time_that_loses(1 / 3, model)
        self.singles = source.singles.surviving(dead_s, model)
        self.columns, self.is_true = self.singles.coincidences(1e-12 * WINDOW_PS)
        self.keys = (
            f"{source.panels.description} tof_fwhm_ps = {stream.TOF_FWHM_PS}; "
            f'window_ps = {WINDOW_PS}; dead_time = {{ ns = {1e9 * dead_s}; model = "{model}"; }};'
        )

    def write(self, petrel, rows=slice(None), without=None, duration_s=None):
        columns = {name: column[rows] for name, column in self.columns.items() if name != without}
        path = petrel.folder / "scan.h5"
        stream.write_scan(path, columns, self.keys, duration_s or self.source.duration_s)
        return path

    def live_fractions(self, steps=1):
        """By step of time and by block."""
        edges = np.linspace(0, self.source.duration_s, steps + 1), self.singles.block.max() + 1
        recorded, arrived = (
            np.histogram2d(singles.time_s, singles.block, edges)[0]
            for singles in (self.singles, self.source.singles)
        )
        return recorded / arrived

    def write_table(self, petrel, steps=1):
        rows = [
            f"{step * self.source.duration_s / steps}, {block}, {live}\n"
            for (step, block), live in np.ndenumerate(self.live_fractions(steps))
        ]
        (petrel.folder / "live.csv").write_text("time, block, live\n" + "".join(rows[::-1]))


@cache
def source_of(name):
    return {
        "steady": lambda: Source(RING, 0.02),
        "decaying": lambda: Source(RING, 0.02, half_life_s=0.01),
        "heads": lambda: Source(HEADS, 0.012),
    }[name]()


@cache
def scan_of(name, model="paralyzable"):
    return Scan(source_of(name), model)


def image_of(petrel, events, *settings, **options):
    image = grid((10, 10, 10), 8, CENTER_MM)
    algorithm = "algorithm={iterations=8; subsets=1;}"
    return recon(petrel, events, image, algorithm, *settings, **options)


def around_ball(image):
    frame = replace(image, values=np.empty(image.values.shape[-3:]))
    x, y, z = (at - own for at, own in zip(frame.positions_mm(), CENTER_MM, strict=True))
    return x**2 + y**2 + z**2 < (RADIUS_MM + 15) ** 2


def readings(petrel, scan, *settings, without=None):
    """Each frame's decays over the true ones."""
    events = scan.write(petrel, without=without)
    result = image_of(petrel, events, "corrections.randoms=delayed", *settings)
    assert "warning" not in result.stderr
    decays = np.atleast_1d(result.image.values[..., around_ball(result.image)].sum(-1, float))
    ratios = decays / np.histogram(scan.source.times_s, len(decays), (0, scan.source.duration_s))[0]
    print(ratios)
    return ratios


def test_without_the_correction_half_is_missing(petrel):
    assert readings(petrel, scan_of("steady")) == pytest.approx(0.48, abs=0.03)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", ["steady", "decaying", "heads"])
def test_the_delayed_events_restore_the_activity(petrel, name, model):
    scan = scan_of(name, model)
    assert readings(petrel, scan, DELAYED) == pytest.approx(1, abs=0.02)
    live = read_records(petrel.folder / "result.h5")["live_fraction"]
    assert live == pytest.approx(len(scan.singles.block) / len(scan.source.singles.block), abs=0.01)


def test_each_frame_has_its_own_losses(petrel):
    scan = scan_of("decaying")
    assert readings(petrel, scan, DELAYED, "frames=2x0.01") == pytest.approx(1, abs=0.02)
    early, late = read_records(petrel.folder / "result.h5")["live_fraction"]
    assert late > early + 0.1


def test_the_noise_of_a_low_dose_is_not_taken_for_changes_of_rate(petrel):
    """A twentieth of the scan has 1,000 delayed events, which tell the losses to about 4%."""
    replicates = "replicates={count=12; keep=12; dose=0.05;}"
    (whole,) = readings(petrel, scan_of("steady"), DELAYED, replicates)
    images = [read_image(petrel.folder / "result.h5", f"replicates/{n + 1:04}") for n in range(12)]
    print(decays := [image.values[around_ball(image)].sum() / 1e6 for image in images])
    assert np.mean(decays) == pytest.approx(whole, abs=0.04)
    assert np.std(decays) < 0.06


def test_without_times_the_isotope_tells_how_the_losses_fall(petrel):
    settings = DELAYED, "corrections.half_life_s=0.01"
    ratio = readings(petrel, scan_of("decaying"), *settings, without="time")
    assert ratio == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("model", MODELS)
def test_a_table_restores_the_activity(petrel, model):
    scan = scan_of("decaying", model)
    scan.write_table(petrel, steps=8)
    settings = TABLE, "corrections.half_life_s=0.01", "frames=2x0.01"
    assert readings(petrel, scan, *settings) == pytest.approx(1, abs=0.02)


def test_the_blocks_are_numbered_as_the_manual_says(petrel):
    """Blocks lose singles at random, and those of the first sides above the middle lose most."""
    random = np.random.default_rng(1)
    center_mm, decays = (40, 40, 20), 200_000
    points_mm = stream.in_ball(random, decays, 15) + np.float32(center_mm)
    singles = stream.detect(random, RING, stream.decay_times_s(random, decays, 1), points_mm)
    live = np.where(np.isin(np.arange(24), [12, 13, 14, 15]), 0.1, 0.9)
    columns, is_true = singles[
        random.random(len(singles.block)) < live[singles.block]
    ].coincidences(4e-9)
    events = petrel.folder / "scan.h5"
    stream.write_scan(
        events, {name: columns[name][is_true] for name in columns}, RING.description, 1
    )
    np.savetxt(petrel.folder / "live.csv", list(enumerate(live)), header="block live")
    image = image_of(petrel, events, TABLE, grid((8, 8, 8), 6, center_mm)).image
    assert image.values.sum() == pytest.approx(decays, rel=0.03)


@pytest.mark.parametrize("text", ["Time;Live\n0;0.5\n0.005;0.9\n", "live\n0.8\n"])
def test_a_table_without_blocks_is_that_of_the_coincidences(petrel, text):
    events = scan_of("steady").write(petrel, slice(None, None, 20))
    (petrel.folder / "live.csv").write_text(text)
    plain, corrected = (
        image_of(petrel, events, "corrections.randoms=delayed", *table).image.values
        for table in ((), (TABLE,))
    )
    assert corrected == pytest.approx(plain / 0.8, rel=1e-3, abs=1e-5 * plain.max())


def test_the_randoms_are_those_of_the_stream(petrel):
    """A third of the prompts are random. Negative voxels show an estimate that is too high."""
    source = Source(RING, 0.001, decays=150_000)
    columns, is_true = source.singles.coincidences(1e-12 * WINDOW_PS)
    keys = f"{RING.description} window_ps = {WINDOW_PS};"

    def image(rows, *settings):
        path = petrel.folder / "scan.h5"
        stream.write_scan(path, {name: columns[name][rows] for name in columns}, keys, 0.001)
        wide = grid((16, 16, 10), 10), "algorithm={iterations=5; subsets=4;}"
        return recon(petrel, path, *wide, *settings).image

    true = image(is_true)
    ball = around_ball(true)
    air = ~ball & (np.hypot(*true.positions_mm()[:2]) < 75)
    plain = image(...).values
    corrected = image(..., "corrections.randoms=delayed", "algorithm.negative_voxels=true").values
    assert plain.sum() > 1.4 * true.values.sum()
    assert corrected[ball].sum() == pytest.approx(true.values[ball].sum(), rel=0.02)
    assert abs(corrected[air].sum()) < 0.05 * plain[air].sum()


def test_a_dry_run_tells_the_losses(petrel):
    events = scan_of("steady").write(petrel)
    plan = petrel("recon", "--events", events, "--dry-run", *sets(DELAYED, grid((4, 4, 4), 20)))
    lost = re.search(r"dead time +(\S+)% of the singles are lost", plan.stdout)
    assert float(lost[1]) == pytest.approx(100 / 3, abs=1)


@pytest.fixture
def short(petrel):
    """The first fiftieth of the steady scan."""
    scan = scan_of("steady")
    scan.write_table(petrel)
    return scan.write(petrel, scan.columns["time"] < 0.0004, duration_s=0.0004)


@pytest.mark.host
def test_a_sensitivity_serves_with_and_without_dead_time(petrel, short):
    image_of(petrel, short)
    (petrel.folder / "result.h5").rename(petrel.folder / "earlier.h5")
    fresh = image_of(petrel, short, DELAYED).image.values
    assert np.array_equal(
        image_of(petrel, short, DELAYED, "sensitivity=earlier.h5").image.values, fresh
    )


@needs_mpi
@pytest.mark.parametrize("method", [DELAYED, TABLE])
def test_ranks_threads_and_memory_keep_the_bytes(petrel, short, method):
    (petrel.folder / "poses.csv").write_text("time,x\n0,0\n0.0003,30\n")
    settings = method, grid((6, 6, 6), 16), "corrections.motion=poses.csv", "algorithm.iterations=1"
    job = petrel.folder, "--events", short, *sets(*settings)
    run(*job, "-o", "one.h5")
    run(*job, "-o", "many.h5", "--memory", "1M", ranks=2)
    assert contents(petrel.folder / "many.h5") == contents(petrel.folder / "one.h5")


@pytest.mark.host
def test_few_delayed_events_are_warned_of(petrel):
    scan = scan_of("steady")
    events = scan.write(petrel, scan.columns["time"] < 2e-5, duration_s=2e-5)
    assert "delayed events tell the dead time only to" in image_of(petrel, events, DELAYED).stderr


@pytest.mark.host
def test_blocks_near_their_peak_are_warned_of(petrel, short):
    stderr = image_of(petrel, short, DELAYED, "scanner.window_ps=2400").stderr
    assert "record nearly as many as they can" in stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (("scanner.dead_time.ns=4000",), "more singles than blocks with a dead time of 4000 ns"),
        (("scanner.dead_time.ns=0",), "needs the scanner's own"),
        (("scanner.window_ps=0", "scanner.tof_fwhm_ps=0"), "give the scanner window_ps"),
        (("corrections.dead_time=paralyzable",), "belong in scanner.dead_time"),
    ],
)
def test_settings_that_cannot_tell_the_losses_are_refused(petrel, short, settings, message):
    job = "recon", "--events", short, "-o", "image.h5", *sets(grid((4, 4, 4), 20), DELAYED)
    assert message in petrel.refuses(BAD_SETTINGS, *job, *sets(*settings))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("time,live\n0,71\n", "no percentage or correction factor"),
        ("time,live\n0,0\n", "every block dead"),
        ("block,live\n0,0.7\n", "no row for block 1 of the scanner's 0 to 23"),
        ("block,live\n24,0.7\n", "numbered 0 to 23"),
        ("time,live\n0,0.7\n0,0.8\n", "two rows for block 0"),
    ],
)
def test_bad_tables_are_refused(petrel, short, table, message):
    (petrel.folder / "live.csv").write_text(table)
    job = "recon", "--events", short, "-o", "image.h5", *sets(grid((4, 4, 4), 20), TABLE)
    assert message in petrel.refuses(BAD_DATA, *job)
