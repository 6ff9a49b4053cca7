"""Times that do not fit the duration or the frames, and odd ones that do."""

import re

import numpy as np
import pytest

from helpers import sets
from jobs import needs_mpi, run
from small_scan import SETTINGS, scan_columns
from timed_scans import join, pick_rows, read_records, write_scan

pytestmark = pytest.mark.host

BQ_ML = "image.units=Bq/mL"
RUBIDIUM_LIFE_S = 108.7


def steady(count=5000, start_s=0, end_s=100, seed=1):
    return np.sort(np.random.default_rng(seed).uniform(start_s, end_s, count))


def decaying(count, end_s):
    time = np.sort(np.random.default_rng(1).exponential(RUBIDIUM_LIFE_S, count))
    return time[time < end_s]


def bolus(count=20000, arrival_s=30):
    """A gamma variate on a plateau that rises with it."""
    random = np.random.default_rng(1)
    time = (
        arrival_s
        + random.gamma(3, 4, count)
        + random.uniform(0, 100, count) * (np.arange(count) % 2)
    )
    return np.sort(time[time < 100])


def without(time, from_s, to_s):
    return time[(time < from_s) | (time >= to_s)]


def events_at(time):
    return scan_columns(len(time)) | {"time": time}


@pytest.fixture
def remarks(petrel, tmp_path):
    """What a run for Bq/mL warns of, given the times or all the columns."""
    (tmp_path / "scan.cfg").write_text(SETTINGS)

    def reconstruct(scan, *settings, options=(), level="warning", **attributes):
        columns = scan if isinstance(scan, dict) else events_at(scan)
        write_scan(tmp_path / "scan.h5", columns, **attributes)
        given = sets(BQ_ML, "algorithm.iterations=1", *settings)
        stderr = petrel("recon", "scan.cfg", *given, *options).stderr
        return "\n".join(re.findall(f"{level}: (.*)", stderr))

    return reconstruct


def shuffled(time):
    return np.random.default_rng(1).permutation(time)


def sorted_by(key):
    columns = events_at(steady(20000))
    return pick_rows(columns, np.argsort(key(columns), kind="stable"))


CLEAN = {
    "steady": (steady(), 100),
    "dense": (steady(200_000), 100),
    "sparse": (steady(40), 100),
    "rubidium": (decaying(20000, 600), 600),
    "rubidium until it is gone": (decaying(20000, 3600), 3600),
    "sparse rubidium": (decaying(200, 1800), 1800),
    "bolus": (bolus(), 100),
    "bolus on a coarse clock": (np.floor(bolus()), 100),
    "bolus with a background": (np.r_[steady(20, 0, 30), steady(5000, 30, 100)], 100),
    "ten ticks": (steady() // 10 * 10, 100),
    "ticks rounded up": (np.ceil(steady() / 5) * 5, 100),
    "single precision": (steady().astype("f4"), 100),
    "random order": (shuffled(steady()), 100),
    "coarse in random order": (shuffled(np.floor(steady())), 100),
    "copies of each row": (np.repeat(steady(1000), 20), 100),
    "reversed": (steady()[::-1], 100),
    "halves swapped": (np.roll(steady(), 2500), 100),
    "a stray zero": (steady() * (np.arange(5000) != 600), 100),
    "delayed last": (sorted_by(lambda scan: scan["delayed"]), 100),
    "sorted by ring": (sorted_by(lambda scan: scan["z1"] // 4), 100),
    "sorted by side": (sorted_by(lambda scan: scan["x1"] > 0), 100),
}


@pytest.mark.parametrize("name", CLEAN)
def test_a_clean_scan_is_quiet(remarks, name):
    scan, duration_s = CLEAN[name]
    assert remarks(scan, duration_s=duration_s) == ""
    assert remarks(scan) == ""


FAULTS = {
    "duration far past the events": (
        steady(),
        {"duration_s": 400},
        "stop at 100 s, but duration_s is 400 s; if the scan ended then, Bq/mL is 75% low",
    ),
    "duration a little past them": (steady(), {"duration_s": 105}, "Bq/mL is 5% low"),
    "a stray at its end": (np.r_[steady(), 399], {"duration_s": 400}, "Bq/mL is 75% low"),
    "duration in ms": (decaying(900, 1800), {"duration_s": 18e5}, "or the unit of the times"),
    "duration from before their start": (
        steady(5000, 600, 700),
        {"duration_s": 700},
        "until 600.* s; .* clock does not start at 0 and Bq/mL is 86% low",
    ),
    "rows before the first time tag": (
        np.r_[np.zeros(9), steady(5000, 25, 100)],
        {},
        "clock does not start at 0 and Bq/mL is 25% low",
    ),
    "a small offset": (steady(5000, 3, 103), {"duration_s": 100}, "not from 0 to duration_s"),
    "an offset and no duration": (steady(5000, 3, 103), {}, "clock does not start at 0"),
    "a clock below 0": (steady(5000, -30, 70), {}, "clock does not start at 0"),
    "a bolus on a clock of the day": (bolus() + 40000, {}, "clock does not start at 0"),
    "a pause": (without(steady(), 40, 65), {}, "from (39.9|40.0).* to 65.* pause; .* 25% low"),
    "a pause in random order": (shuffled(without(steady(), 40, 65)), {}, "pause; .* 25% low"),
    "a pause on a coarse clock": (np.floor(without(steady(), 40, 46)), {}, "pause; .* 6% low"),
    "two pauses": (without(without(steady(), 10, 20), 60, 80), {}, "60.* 2 pauses; .* 30% low"),
    "ms": (steady() * 1000, {"duration_s": 100}, 'time_unit = "ms"'),
    "ns": (steady() * 1e9, {"duration_s": 100}, 'time_unit = "ns"'),
    "ms and no duration": (steady() * 1000, {}, "hours; if their unit is not seconds"),
    "two jobs": (np.r_[steady(), steady(seed=2)], {}, "at row 5000 the times go back"),
    "jobs that end with a run": (np.tile(steady(512), 20), {}, "at row 512 the times go back"),
    "jobs that overlap": (np.r_[steady(), steady(5000, 60, 160)], {}, "times go back to 60"),
    "jobs with their delayed last": (
        join([sorted_by(lambda scan: scan["delayed"])] * 2),
        {},
        "at row 20000 the times go back",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_by_every_command(petrel, remarks, name):
    scan, attributes, pattern = FAULTS[name]
    warning = remarks(scan, **attributes)
    assert re.search(pattern, warning)
    assert warning.count("\n") == 0
    assert warning in petrel("info", "scan.h5").stderr
    elsewise = "--dry-run", "--threads", 3, "--memory", "1M"
    assert warning in remarks(scan, options=elsewise, **attributes)


@needs_mpi
def test_ranks_find_the_same(remarks, tmp_path):
    """The second job starts where the second rank does."""
    job = without(steady(), 40, 65)[:2560]
    warnings = remarks(np.r_[job, job + 1e-3], duration_s=200).splitlines()
    assert len(warnings) == 3
    _, stderr = run(tmp_path, "scan.cfg", *sets(BQ_ML), ranks=2)
    assert re.findall("warning: (.*)", stderr) == warnings


def test_a_bolus_keeps_the_start_of_its_scan(remarks, tmp_path):
    remarks(bolus())
    assert read_records(tmp_path / "image.h5")["duration_s"] == pytest.approx(100, abs=0.1)


def test_an_early_sudden_start_may_be_an_injection(remarks):
    time = steady(5000, 8, 100)
    assert remarks(time, duration_s=100) == ""
    assert "Bq/mL is 8% low" in remarks(time, level="note", duration_s=100)


def test_a_slight_loss_is_only_noted(remarks):
    time = without(steady(), 50, 53)
    assert remarks(time) == ""
    assert "Bq/mL is 3% low" in remarks(time, level="note")


def test_a_silence_counts_by_the_decays_that_it_hides(remarks):
    """The first half-life of two holds two thirds of them."""
    warning = remarks(steady(5000, 122.2, 244.4), "corrections.isotope=O-15", duration_s=244.4)
    assert "Bq/mL is 67% low" in warning


def test_only_what_the_frames_or_rows_hold_counts(remarks):
    time = without(steady(), 40, 65)
    assert "50% low in frame 1" in remarks(time, "frames=([0, 30], [30, 50])", duration_s=400)
    assert remarks(time, "frames=([0, 39], [39, 40], [65, 100])", duration_s=400) == ""
    assert remarks(time, "rows=[500, 1500]", duration_s=400) == ""
    assert remarks(time, "image.units=decays", duration_s=400) == ""


def test_a_short_pause_late_in_a_long_scan(remarks):
    time = np.r_[steady(5000, 0, 3000), without(steady(5000, 3000, 3060), 3020, 3026)]
    assert re.search("pause; .* (9|1[01])% low in frame 1", remarks(time, "frames=3000, 60"))


def test_frames_in_seconds_of_times_in_ms(remarks):
    warning = remarks(steady(5000, 0, 2000), "frames=([0, 2])")
    assert (
        'the frames end at 2 s; if their unit is ms, set events_layout.time_unit = "ms"' in warning
    )


def test_clocks_too_coarse_for_the_frames(remarks):
    late = 2e7 + steady()
    assert remarks(late, "frames=10x10", start_s=2e7) == ""
    assert "steps of 2 s, too coarse" in remarks(late.astype("f4"), "frames=10x10", start_s=2e7)
    ticks = np.floor(steady())
    assert remarks(ticks, "frames=1, 2, 97") == ""
    assert "ticks every 1 s, too coarse for frame 1" in remarks(ticks, "frames=1, 2.5")
    assert "every event has the time 0 s" in remarks(ticks * 0, "frames=1x50", duration_s=100)


def test_frames_of_a_microsecond(remarks, tmp_path):
    remarks((np.arange(600) + 0.5) * 1e-5 / 600, "frames=10x0.000001")
    records = read_records(tmp_path / "image.h5")
    assert list(records["prompts"]) == [54] * 10
