"""Randoms from a table of singles rates."""

import h5py
import numpy as np
import pytest

import singles_stream as stream
from helpers import BAD_DATA, BAD_SETTINGS, sets
from reference import relative_l2
from scans import grid, recon
from timed_scans import read_records

SINGLES = "corrections.randoms=singles", "corrections.singles=singles.csv"
SMALL = grid((8, 8, 8), 15), "algorithm={iterations=4; subsets=1;}"
WINDOW_S = 4e-9
RING = stream.ring(100, 12, 100, crystals=3)
PER_RING, CRYSTALS = 36, 216
BLOCK_OF = np.arange(CRYSTALS) // 108 * 12 + np.arange(CRYSTALS) % PER_RING // 3
RATES = np.random.default_rng(1).uniform(1000, 4000, CRYSTALS)


def write_table(folder, **columns):
    rows = np.stack([column.ravel() for column in np.broadcast_arrays(*columns.values())], axis=1)
    rows = np.random.default_rng(0).permutation(rows)
    np.savetxt(folder / "singles.csv", rows, "%.10g", ",", header=",".join(columns), comments="")


def write_scan(folder, randoms_per_s=None, keys="window_ps = 4000;", **more):
    """Ten seconds of lines across the ring. `randoms_per_s` takes the crystals and the time."""
    random = np.random.default_rng(2)
    places = random.integers(0, PER_RING, 8000) + random.integers(0, 7, (2, 8000)) + [[0], [18]]
    first, second = places % PER_RING + PER_RING * random.integers(0, 6, (2, 8000))
    time_s = np.linspace(0, 10, 8000, endpoint=False)
    columns = {"crystal1": first, "crystal2": second, "time": time_s} | more
    if randoms_per_s:
        columns["randoms"] = randoms_per_s(first, second, time_s)
    stream.write_scan(folder / "scan.h5", columns, RING.description + keys, 10)
    return folder / "scan.h5"


def assert_as_the_column(petrel, events, *settings, singles=SINGLES):
    """That column holds the closed form of each event's randoms."""
    given = recon(petrel, events, *SMALL, *settings, "corrections.randoms=column").image.values
    plain = recon(petrel, events, *SMALL, *settings).image.values
    result = recon(petrel, events, *SMALL, *settings, *singles)
    assert "warning" not in result.stderr
    assert relative_l2(result.image.values, given) < 1e-4
    assert relative_l2(plain, given) > 0.02


def test_rates_of_crystals_that_change_within_frames(petrel, tmp_path):
    starts_s, course = np.array([0, 1, 4, 7.0]), np.array([0.2, 1.5, 1, 0.5])
    write_table(tmp_path, time=starts_s, crystal=np.c_[:CRYSTALS], rate=np.outer(RATES, course))
    mean_squares = np.array([[1, 3, 1, 0], [0, 0, 2, 3]]) @ course**2 / 5
    events = write_scan(
        tmp_path,
        lambda a, b, time_s: WINDOW_S * RATES[a] * RATES[b] * mean_squares[(time_s >= 5) * 1],
        "window_ps = 4000; tof_fwhm_ps = 400; efficiency = 0.5;",
        tof=np.random.default_rng(3).normal(0, 200, 8000),
    )
    assert_as_the_column(petrel, events, "frames=2x5", "corrections.calibration=3")
    pairs = np.outer(RATES, RATES) * (BLOCK_OF[:, None] % 12 != BLOCK_OF % 12)
    expected = WINDOW_S * pairs.sum() / 2 * 5 * mean_squares
    assert read_records(tmp_path / "result.h5")["randoms"] == pytest.approx(expected, rel=0.005)


def test_a_blocks_rate_is_shared_by_its_crystals_efficiencies(petrel, tmp_path):
    efficiencies = RATES / 4000
    with h5py.File(tmp_path / "norm.h5", "w") as file:
        file["efficiency"] = efficiencies
    of_blocks = np.linspace(1e4, 3e4, 24)
    write_table(tmp_path, block=np.arange(24), **{"rate (kcps)": of_blocks / 1000})
    rates = efficiencies * (of_blocks / np.bincount(BLOCK_OF, efficiencies))[BLOCK_OF]
    events = write_scan(tmp_path, lambda a, b, _: WINDOW_S * rates[a] * rates[b])
    assert_as_the_column(petrel, events, "corrections.normalization=norm.h5")


@pytest.mark.parametrize(
    "text",
    [
        "rate\n540000\n",
        "Singles of scan 3\nrate (kcps)\n540,0\n",
        ",rate\n0,540000\n",
        "Singles\n20260105\nStart time,10:00\nDuration,10\ntime,rate\n0,540000\n",
    ],
)
def test_one_rate_may_stand_for_the_whole_scanner(petrel, tmp_path, text):
    (tmp_path / "singles.csv").write_text(text)
    events = write_scan(tmp_path, lambda a, b, _: np.full(len(a), WINDOW_S * 2500**2))
    assert_as_the_column(petrel, events)


def test_stored_mean_rates_follow_the_decay(petrel, tmp_path):
    course = 0.5 ** (np.arange(0.005, 10, 0.01) / 8)
    mean_squares = np.mean((course / course.mean()).reshape(2, -1) ** 2, axis=1)
    events = write_scan(
        tmp_path,
        lambda a, b, time_s: WINDOW_S * RATES[a] * RATES[b] * mean_squares[(time_s >= 5) * 1],
    )
    ring, place = np.divmod(np.arange(CRYSTALS), PER_RING)
    with h5py.File(events, "a") as file:
        file.create_group("singles").update(ring=ring, place=place, rate=RATES)
    settings = "frames=2x5", "corrections.half_life_s=8"
    assert_as_the_column(petrel, events, *settings, singles=SINGLES[:1])


def test_each_pose_has_the_rates_of_its_own_time(petrel, tmp_path):
    (tmp_path / "poses.csv").write_text("time,x,y,z\n0,0,0,0\n3,15,0,0\n8,0,0,0\n")
    rates = np.stack([RATES, RATES[::-1] / 2, RATES])
    write_table(tmp_path, time=np.c_[[0, 3, 8]], crystal=np.arange(CRYSTALS), rate=rates)

    def randoms_per_s(a, b, time_s):
        step = np.digitize(time_s, [3, 8])
        return WINDOW_S * rates[step, a] * rates[step, b]

    assert_as_the_column(
        petrel, write_scan(tmp_path, randoms_per_s), "corrections.motion=poses.csv"
    )


def sorted_scan():
    """Two heads, and a ball that halves three times."""
    random = np.random.default_rng(1)
    times_s = stream.decay_times_s(random, 300_000, 0.01, 0.01 / 3)
    heads = stream.two_heads(200, 200)
    singles = stream.detect(random, heads, times_s, stream.in_ball(random, len(times_s), 20), 0.7)
    return heads, singles, *singles.coincidences(4 * WINDOW_S)


def test_the_singles_of_a_stream_give_its_randoms(petrel, tmp_path):
    heads, singles, columns, is_true = sorted_scan()
    edges_s = np.linspace(0, 0.01, 21)
    counts = np.histogram2d(singles.time_s, singles.block, (edges_s, 2))[0]
    write_table(tmp_path, time=edges_s[:-1, None], head=np.arange(2), rate=counts / 5e-4)
    keys = heads.description + "window_ps = 16000; efficiency = 0.7;"
    stream.write_scan(tmp_path / "scan.h5", columns, keys, 0.01)
    settings = grid((9, 9, 9), 8), "algorithm={iterations=10; subsets=1;}"
    result = recon(petrel, tmp_path / "scan.h5", *settings, *SINGLES)
    assert "warning" not in result.stderr
    randoms = np.sum(~is_true & (columns["delayed"] == 0))
    assert read_records(tmp_path / "result.h5")["randoms"] == pytest.approx(randoms, rel=0.03)
    # Uncorrected, it reads 4% high.
    assert result.image.values[1:-1, 1:-1, 1:-1].sum() == pytest.approx(300_000, rel=0.02)
    half = recon(petrel, tmp_path / "scan.h5", *settings, *SINGLES, "scanner.window_ps=8000")
    assert "the window's full width" in half.stderr


EACH = {"crystal": np.arange(CRYSTALS), "rate": RATES}


@pytest.mark.parametrize(
    ("table", "settings", "code", "words"),
    [
        (EACH | {"crystal": np.arange(CRYSTALS) + 1}, [], BAD_DATA, "numbered 0 to 215"),
        ({"crystal": np.arange(200), "rate": 3000}, [], BAD_DATA, "no rate for crystal 200"),
        ({"id": np.arange(200), "rate": 3000}, [], BAD_DATA, "as in: time, crystal, rate"),
        ({"time": 0, "id": np.arange(200), "rate": 3000}, [], BAD_DATA, "has two rates"),
        (EACH | {"rate": -RATES}, [], BAD_DATA, "is no rate"),
        (EACH | {"rate": RATES / 1000}, [], BAD_DATA, "fewer than its 8000 events"),
        (EACH | {"rate": RATES * 10}, [], BAD_DATA, "and not counts"),
        (EACH, ["corrections.singles=none"], BAD_DATA, "corrections.singles"),
        (EACH, ["corrections.randoms=none"], BAD_SETTINGS, 'only with randoms = "singles"'),
    ],
)
def test_what_is_refused(petrel, tmp_path, table, settings, code, words):
    write_table(tmp_path, **table)
    arguments = "recon", "--events", write_scan(tmp_path), "-o", "image.h5"
    assert words in petrel.refuses(code, *arguments, *sets(*SMALL, *SINGLES, *settings))


def test_the_window_and_the_clock_must_fit(petrel, tmp_path):
    arguments = "recon", "--events", "scan.h5", "-o", "image.h5", *sets(*SMALL, *SINGLES)
    write_table(tmp_path, time=np.c_[0:10000:1000], **EACH)
    write_scan(tmp_path, keys="")
    assert "window_ps" in petrel.refuses(BAD_SETTINGS, *arguments)
    write_scan(tmp_path)
    assert "times go from 0 to 9000 s" in petrel(*arguments).stderr
    with h5py.File(tmp_path / "image.h5") as file:
        assert "singles" in file["inputs"].attrs
