"""Gates, frames of several intervals and frames of equal counts, on decays drawn with NumPy."""

from functools import cache

import h5py
import nibabel
import numpy as np
import pytest

import jobs
from helpers import BAD_DATA, BAD_SETTINGS, sets
from scans import cylinder, grid, recon
from singles_stream import decay_times_s, in_ball
from timed_scans import (
    MOTION,
    in_cylinder_scanner,
    pick_rows,
    read_records,
    write_poses,
    write_scan,
)

DURATION_S, HALF_LIFE_S, DECAYS = 60, 30, 200_000
BQ = DECAYS * np.log(2) / HALF_LIFE_S / (1 - 2 ** (-DURATION_S / HALF_LIFE_S))
SETTINGS = (
    cylinder(60, 240, "tof_fwhm_ps=100;"),
    grid((12, 6, 6), 5),
    "image.units=Bq/mL",
    f"corrections.half_life_s={HALF_LIFE_S}",
    "algorithm.iterations=2",
)
ECG, BELT = 'gates={triggers="ecg.csv"; count=4;}', 'gates={signal="belt.csv"; count=4;}'

# The rate drifts by far more than the tolerance. Two beats come early, and one trigger is missed.
CYCLES_S = np.linspace(1.3, 0.5, 64)
IRREGULAR = [10, 30, 50]
CYCLES_S[IRREGULAR] *= [0.5, 2, 0.6]
TRIGGERS_S = 0.7 + np.cumsum([0, *CYCLES_S])


def phase_at(times_s):
    return np.interp(times_s, TRIGGERS_S, np.arange(len(TRIGGERS_S))) % 1


def x_mm_at(times_s):
    return 32 * (phase_at(times_s) - 0.5)


@cache
def columns():
    """A ball that crosses from x = -16 to 16 mm in every cycle."""
    random = np.random.default_rng(1)
    times_s = np.sort(decay_times_s(random, DECAYS, DURATION_S, HALF_LIFE_S)).astype(float)
    points_mm = in_ball(random, DECAYS, 5) + np.outer(x_mm_at(times_s), [1, 0, 0])
    return in_cylinder_scanner(random, points_mm, times_s, 60, 240)


@pytest.fixture
def scan(tmp_path):
    np.savetxt(tmp_path / "ecg.csv", TRIGGERS_S, header="time", comments="")
    return write_scan(tmp_path / "scan.h5", columns(), duration_s=DURATION_S)


def activities(image):
    """Over the true one."""
    return image.values.sum(axis=(-3, -2, -1)) * np.prod(image.voxel_mm) / 1000 / BQ


def centers_mm(image):
    x_mm = image.origin_mm[0] + image.voxel_mm[0] * np.arange(image.values.shape[-1])
    profiles = image.values.sum(axis=(-3, -2))
    return profiles @ x_mm / profiles.sum(axis=-1)


def read_gates(folder):
    with h5py.File(folder / "result.h5") as file:
        return dict(file["gates"].attrs), {k: v[()] for k, v in file["intervals"].items()}


def refusal(petrel, code, *settings):
    arguments = "--events", "scan.h5", "-o", "no.h5", *sets(*SETTINGS, *settings)
    return petrel.refuses(code, "recon", *arguments)


def test_triggers_give_equal_shares_of_the_regular_cycles_in_true_activity(petrel, scan):
    result = recon(petrel, scan, *SETTINGS, ECG)
    assert "warning" not in result.stderr
    np.testing.assert_allclose(activities(result.image), 1, atol=0.02)
    np.testing.assert_allclose(centers_mm(result.image), [-12, -4, 4, 12], atol=0.3)

    times_s = columns()["time"]
    cycle = np.searchsorted(TRIGGERS_S, times_s) - 1
    used = (cycle >= 0) & (cycle < len(CYCLES_S)) & ~np.isin(cycle, IRREGULAR)
    records = read_records(petrel.folder / "result.h5")
    assert list(records["gate"]) == [0, 1, 2, 3]
    assert list(records["prompts"]) == list(np.bincount((4 * phase_at(times_s[used])).astype(int)))
    np.testing.assert_allclose(records["duration_s"], np.delete(CYCLES_S, IRREGULAR).sum() / 4)
    gates, intervals = read_gates(petrel.folder)
    assert (gates["accepted_cycles"], gates["rejected_cycles"]) == (61, 3)
    assert len(intervals["frame"]) == 4 * 61

    assert "gate" in petrel("info", "result.h5").stdout
    petrel("export", "result.h5", "gated.nii")
    image = nibabel.load(petrel.folder / "gated.nii")
    assert (image.shape[3], image.header["pixdim"][4]) == (4, 0)


def test_a_signal_s_gates_leave_out_a_cough_and_its_gaps(petrel, scan):
    times_s = np.arange(0, 60.01, 0.02)
    belt = 100 + x_mm_at(times_s)
    belt[1000:1050], belt[2000:2100] = 300, np.nan
    rows = np.delete(np.c_[1000 * times_s, belt], slice(2500, 2600), axis=0)
    np.savetxt(
        petrel.folder / "belt.csv", rows, delimiter=";", header="Time (ms);Resp", comments=""
    )
    result = recon(petrel, scan, *SETTINGS, BELT, "frames=[1, 58]")
    np.testing.assert_allclose(activities(result.image), 1, atol=0.02)
    np.testing.assert_allclose(centers_mm(result.image), [-12, -4, 4, 12], atol=0.6)
    durations_s = read_records(petrel.folder / "result.h5")["duration_s"]
    np.testing.assert_allclose(durations_s, (57 - 5) / 4, atol=0.05)


def test_gates_hold_whole_ticks_of_a_coarse_clock(petrel, scan):
    write_scan(scan, columns() | {"time": np.floor(columns()["time"] * 10) / 10}, duration_s=60)
    np.savetxt(petrel.folder / "ecg.csv", np.arange(61))  # so gates of 2.5 ticks
    result = recon(petrel, scan, *SETTINGS, ECG)
    assert "warning" not in result.stderr
    np.testing.assert_allclose(activities(result.image), 1, atol=0.02)
    assert "too coarse" in refusal(petrel, BAD_SETTINGS, ECG, "gates.count=20")


def test_gates_split_each_frame_and_follow_the_poses_in_them(petrel, scan):
    write_poses(petrel.folder, [[0, 0, 0, 0, 0, 0, 0], [TRIGGERS_S[20], 5, 0, 0, 0, 0, 0]])
    frames = f"frames=([0.0, {TRIGGERS_S[20]}], [{TRIGGERS_S[20]}, 60.0])"
    result = recon(petrel, scan, *SETTINGS, ECG, "gates.count=2", frames, MOTION)
    np.testing.assert_allclose(activities(result.image), 1, atol=0.02)
    np.testing.assert_allclose(centers_mm(result.image), [-8, 8, -13, 3], atol=0.3)


def test_a_frame_may_leave_out_a_pause(petrel, scan):
    times_s = columns()["time"]
    write_scan(scan, pick_rows(columns(), (times_s < 10) | (times_s >= 30)), duration_s=60)
    result = recon(petrel, scan, *SETTINGS, "frames=(([30, 50], [0, 10], [40, 60]), [0, 10])")
    assert "warning" not in result.stderr
    np.testing.assert_allclose(activities(result.image), 1, atol=0.015)
    assert list(read_records(petrel.folder / "result.h5")["duration_s"]) == [40, 10]


@pytest.mark.parametrize("frames", ["frames.count=3", "frames.prompts=50000"])
def test_frames_of_equal_counts_go_by_the_prompts(petrel, scan, frames):
    times_s = columns()["time"]
    delayed = (times_s < 10) & (np.arange(len(times_s)) % 2 == 0)
    write_scan(scan, columns() | {"delayed": delayed.astype("u1")}, duration_s=60)
    recon(petrel, scan, *SETTINGS, frames, "algorithm.iterations=1")
    records = read_records(petrel.folder / "result.h5")
    np.testing.assert_allclose(records["prompts"], np.full(3, np.sum(~delayed) / 3), atol=3)
    assert list(records["start_s"]) == [0, *records["end_s"][:2]]
    assert records["end_s"][2] == 60


@pytest.mark.parametrize(
    "text",
    [
        "Trigger times of 2026-01-05\n\nTime\n0,5\n20\n39,5\n59\n",
        '\ufeff"time [ms]"\r\n500\r\n20000\r\n20000\r\n\r\n39500\r\n59000',
        ",time,label\n0,0.5,N\n1,20,N\n2,39.5,N\n3,59,N\n",
        ",time\n0,0.5\n1,20\n2,39.5\n3,59\n",
        ",time_ms\n0,500\n1,20000\n2,39500\n3,59000\n",
        "\ttime\n0\t0,5\n1\t20\n2\t39,5\n3\t59\n",
        "\ttime\n\t0.5\n\t20\n\t39.5\n\t59\n",
        "time (s),beat\n0.5,0\n20,1\n39.5,2\n59,3\n",
        "time (s) beat\n0.5 0\n20 1\n39.5 2\n59 3\n",
        "Time, ms\n500,0\n20000\n39500\n59000\n",
        "Trigger time\n0.5\n20\n39.5\n59\n",
        "time,,\ns,,\n0.5,,\n20,,\n39.5,,\n59,,\n,,\n",
    ],
)
def test_triggers_are_read_as_people_save_them(petrel, scan, text):
    write_scan(scan, pick_rows(columns(), slice(None, None, 50)), duration_s=60)
    (petrel.folder / "ecg.csv").write_text(text)
    plan = petrel("recon", "--events", scan, "--dry-run", *sets(*SETTINGS, ECG)).stdout
    assert "without 2.5% of the time; 3 cycles of 19.5 s" in plan


@pytest.mark.host
@pytest.mark.parametrize("start", ["time\n0..5", "O.5", "Beats of scan 3\n#REF!"])
def test_a_mistyped_first_trigger_is_not_taken_for_a_title(petrel, scan, start):
    (petrel.folder / "ecg.csv").write_text(f"{start}\n1\n20\n39.5\n59\n")
    stderr = petrel("recon", "--events", scan, "--dry-run", *sets(*SETTINGS, ECG)).stderr
    assert f'"{start.split()[-1]}" cannot be read' in stderr


@pytest.mark.host
def test_a_signal_s_lost_samples_may_be_empty_and_its_clock_is_told(petrel, scan):
    rows = pick_rows(columns(), slice(None, None, 50))
    write_scan(scan, rows | {"time": rows["time"] + 7}, duration_s=60, start_s=7)
    cells = {10: "", 20: "n/a", 30: "#N/A"}
    lines = (f"{second},{cells.get(second, second % 4)}\n" for second in range(61))
    (petrel.folder / "belt.csv").write_text("time,amplitude\n" + "".join(lines))
    plan = petrel("recon", "--events", scan, "--dry-run", *sets(*SETTINGS, BELT))
    assert "without 10.0% of the time" in plan.stdout
    assert "starts at 7 s on the events' clock" in plan.stderr


def planning(petrel, header, *values):
    """The arguments of a dry run with that table, which is a signal if it has amplitudes."""
    write_scan(
        petrel.folder / "scan.h5", pick_rows(columns(), slice(None, None, 50)), duration_s=60
    )
    is_signal = "amplitude" in header
    rows = (",".join(f"{value:.7g}" for value in row) for row in zip(*values, strict=True))
    text = "\n".join([header, *rows]).replace("nan", "")
    (petrel.folder / ("belt.csv" if is_signal else "ecg.csv")).write_text(text)
    return "recon", "--events", "scan.h5", "--dry-run", *sets(*SETTINGS, BELT if is_signal else ECG)


def quiet_plan(petrel, *table):
    result = petrel(*planning(petrel, *table))
    assert "warning" not in result.stderr
    return next(line for line in result.stdout.splitlines() if line.startswith("gates"))


SAMPLED_S = np.arange(1501) / 25
BREATH = np.sin(1.5 * SAMPLED_S)


@pytest.mark.host
def test_an_index_beside_whole_times_is_not_read_as_their_decimals(petrel):
    table = np.arange(15), np.arange(2, 60, 4)
    assert "14 cycles of 4 s" in quiet_plan(petrel, ",time", *table)
    assert "no header" in petrel.refuses(BAD_DATA, *planning(petrel, ",0", *table))


@pytest.mark.host
def test_copied_rows_are_harmless_but_rounded_times_are_told(petrel):
    copies = np.arange(len(TRIGGERS_S)) % 3 + 1
    clean = quiet_plan(petrel, "time", TRIGGERS_S)
    assert quiet_plan(petrel, "time", TRIGGERS_S.repeat(copies)) == clean
    assert "rounded" in petrel(*planning(petrel, "time", TRIGGERS_S.round())).stderr

    header = "time,amplitude"
    clean = quiet_plan(petrel, header, SAMPLED_S, BREATH)
    assert quiet_plan(petrel, header, SAMPLED_S.repeat(2), BREATH.repeat(2)) == clean
    stuck_s = SAMPLED_S.copy()
    stuck_s[50::200] = stuck_s[49::200]
    assert quiet_plan(petrel, header, stuck_s, BREATH) == clean
    rounded = planning(petrel, header, SAMPLED_S.round(), BREATH)
    assert "rounded to steps of 1 s" in petrel.refuses(BAD_DATA, *rounded)
    two_channels = planning(petrel, header, SAMPLED_S.repeat(2), np.c_[BREATH, BREATH + 1].ravel())
    assert "with another amplitude" in petrel(*two_channels).stderr


@pytest.mark.host
def test_the_rows_of_a_faster_channel_are_no_gaps(petrel):
    sparse = np.where(np.arange(1501) % 3 == 2, BREATH, np.nan)
    clean = quiet_plan(petrel, "time,amplitude", SAMPLED_S[2::3], BREATH[2::3])
    assert quiet_plan(petrel, "time,amplitude", SAMPLED_S, sparse) == clean
    empty = planning(petrel, "time,amplitude", SAMPLED_S, np.nan * BREATH)
    assert "an amplitude in 0 of its rows" in petrel.refuses(BAD_DATA, *empty)


@pytest.mark.host
def test_a_drifting_baseline_is_told_but_uneven_breaths_and_slow_signals_are_not(petrel):
    header, breath, ramp = "time,amplitude", np.sin(0.8 * SAMPLED_S) ** 4, SAMPLED_S / 60
    for drift in 1.5 * ramp, -5 * ramp, 2 * (ramp > 0.5):
        drifting = planning(petrel, header, SAMPLED_S, breath + drift)
        assert "drifting baseline" in petrel(*drifting).stderr
    noise = np.random.default_rng(1).normal(0, 0.02, len(ramp))
    for signal in (
        breath * (1.3 - ramp) + 0.1 * np.sin(SAMPLED_S / 5),
        np.where(SAMPLED_S > 48, 1.8, breath),
        ramp,
        np.array([0, 2, 1, 3, 3])[(4 * ramp).astype(int)],
    ):
        quiet_plan(petrel, header, SAMPLED_S, signal + noise)


@pytest.mark.host
def test_samples_with_flags_are_not_taken_for_triggers(petrel):
    for step_s, rest in (0.25, 0), (0.5, np.nan):
        times_s = np.arange(0, 60, step_s)
        table = planning(petrel, "time,trigger", times_s, np.where(times_s % 4, rest, 1))
        assert "column 2 flags" in petrel.refuses(BAD_DATA, *table)
    beats_s = np.cumsum(np.random.default_rng(1).normal(1, 0.04, 60))
    clean = quiet_plan(petrel, "time", beats_s)
    assert quiet_plan(petrel, "time,ectopic", beats_s, np.arange(60) % 9 == 0) == clean
    paced_s = np.arange(60)
    assert "59 cycles" in quiet_plan(petrel, "time,valid", paced_s, paced_s % 9 > 0)


@pytest.mark.host
def test_a_batch_that_shares_its_triggers_is_warned_of(petrel, scan):
    for name in "a", "b":
        write_scan(petrel.folder / f"{name}.h5", pick_rows(columns(), slice(None, None, 50)))
        np.savetxt(petrel.folder / f"{name}.csv", TRIGGERS_S)
    for table in "a.csv", "{}.csv":
        settings = sets(*SETTINGS, f'gates={{triggers="{table}"; count=2;}}')
        stderr = petrel("recon", "--events", "a.h5", "b.h5", "--dry-run", *settings).stderr
        assert ("all scans are gated by" in stderr) == (table == "a.csv")


@pytest.mark.host
def test_tables_that_cannot_be_meant_are_told(petrel, scan):
    write_scan(scan, pick_rows(columns(), slice(None, None, 50)), duration_s=60)
    for times_s, words in (
        (1000 * TRIGGERS_S, "seconds from the start"),
        (TRIGGERS_S[::-1], "must rise"),
        ([5], "two at least"),
        ([0, 1, 10], "all 2 cycles are irregular"),
    ):
        np.savetxt(petrel.folder / "ecg.csv", times_s)
        assert words in refusal(petrel, BAD_DATA, ECG)
    for times_s, words in (
        (np.arange(0, 60, 0.01), "waveform"),
        (np.arange(0, 20), "does not fit the scan"),
        (np.cumsum([1, 1, 3] * 12), "60% of the time is in no gate"),
    ):
        np.savetxt(petrel.folder / "ecg.csv", [0, *times_s])
        assert words in recon(petrel, scan, *SETTINGS, ECG).stderr
    np.savetxt(petrel.folder / "belt.csv", [[0, 1], [30, 1], [60, 1]])
    assert "keeps one value" in refusal(petrel, BAD_DATA, BELT)
    assert "either triggers or signal" in refusal(petrel, BAD_SETTINGS, "gates.count=4")
    assert "count is missing" in refusal(petrel, BAD_SETTINGS, "gates.triggers=ecg.csv")


def test_a_corrected_gate_equals_a_scan_of_its_events_and_survives_a_stop(tmp_path):
    """On any number of ranks, and unless the triggers have changed."""
    petrel = jobs.make_scan(tmp_path)
    duration_s = jobs.duration_s(tmp_path)
    np.savetxt(tmp_path / "ecg.csv", np.linspace(0, duration_s, 6))
    quick = "corrections.scatter_rounds=1", "algorithm.subsets=1"
    arguments = "scan.cfg", *sets(jobs.ALL_CORRECTIONS, "image.units=Bq/mL", *quick)
    gated = *arguments, *sets(ECG, "gates.count=2")
    petrel("recon", *gated, "-o", "whole.h5")
    jobs.stop_at(tmp_path, gated, "frame-0-*")
    (tmp_path / "other.csv").write_text(f"0\n{duration_s}\n")
    other = sets("gates.triggers=other.csv")
    assert "triggers" in petrel.refuses(BAD_SETTINGS, "recon", *gated, *other, "--resume")
    jobs.run(tmp_path, *gated, "--resume", ranks=2 if jobs.LAUNCHER else 1)
    whole = jobs.contents(tmp_path / "whole.h5")
    assert jobs.contents(tmp_path / "image.h5") == whole

    with h5py.File(tmp_path / "scan.h5") as file:
        rows = {name: column[()] for name, column in file["events"].items()}
    own = pick_rows(rows, rows["time"] / duration_s * 5 % 1 >= 0.5)
    del own["time"]
    write_scan(tmp_path / "own.h5", own, duration_s=duration_s / 2)
    petrel("recon", *arguments, "--events", "own.h5", "-o", "alone.h5")
    with h5py.File(tmp_path / "alone.h5") as alone, h5py.File(tmp_path / "whole.h5") as file:
        assert file["image"][1].sum() == pytest.approx(alone["image"][()].sum(), rel=1e-3)
