"""Several beds as one image, on decays drawn with NumPy."""

from functools import cache

import h5py
import numpy as np
import pytest

import jobs
from bed_scans import beds_setting
from helpers import BAD_DATA, BAD_SETTINGS, read_image, sets
from scans import cylinder, grid
from singles_stream import decay_times_s
from timed_scans import in_cylinder_scanner, pick_rows, read_records, write_scan

HALF_LIFE_S, BQ, ROD_MM = 100, 24_000, 180
# Each one's position, start and duration. The scanner is 100 mm long.
BEDS = (-60, 0, 40), (0, 55, 50), (60, 130, 80)
SETTINGS = (
    cylinder(40, 100, "tof_fwhm_ps=100;"),
    grid((5, 5, 22), 10),
    "image.units=Bq/mL",
    f"corrections.half_life_s={HALF_LIFE_S}",
    "algorithm.iterations=3",
)
LISTED = [(f"{bed}.h5", *BEDS[bed][:2]) for bed in range(3)]


@cache
def columns(bed):
    """Of a rod along z, on the bed's own clock."""
    position_mm, start_s, duration_s = BEDS[bed]
    random = np.random.default_rng(bed)
    left = 2 ** (-np.array([start_s, start_s + duration_s]) / HALF_LIFE_S)
    decays = round(BQ * HALF_LIFE_S / np.log(2) * (left[0] - left[1]))
    times_s = np.sort(decay_times_s(random, decays, duration_s, HALF_LIFE_S)).astype(float)
    points_mm = (random.random((decays, 3)) - 0.5) * [10, 10, ROD_MM] - [0, 0, position_mm]
    inside = abs(points_mm[:, 2]) < 50
    return in_cylinder_scanner(random, points_mm[inside], times_s[inside], 40, 100)


def write_beds(folder, every=1):
    for bed in range(3):
        rows = pick_rows(columns(bed), slice(None, None, every))
        write_scan(folder / f"{bed}.h5", rows, duration_s=BEDS[bed][2])


def arguments(beds, *more):
    return "recon", "-o", "image.h5", *sets(*SETTINGS, beds_setting(*beds), *more)


def reconstruct(petrel, beds, *more):
    stderr = petrel(*arguments(beds, *more)).stderr
    return read_image(petrel.folder / "image.h5").values, stderr


def test_a_rod_reads_its_activity_in_the_overlaps_and_at_the_ends(petrel):
    write_beds(petrel.folder)
    image, stderr = reconstruct(petrel, LISTED)
    assert "warning" not in stderr
    slabs = np.add.reduceat(image.sum(axis=(1, 2)), [0, 4, 7, 9, 11, 13, 15, 18])
    lengths_mm = np.array([20, 30, 20, 20, 20, 20, 30, 20])
    np.testing.assert_allclose(slabs / lengths_mm * ROD_MM / BQ, 1, atol=0.02)
    records = read_records(petrel.folder / "image.h5")
    assert (records["end_s"][0], records["duration_s"][0]) == (210, 170)


@pytest.mark.host
def test_the_order_the_files_clocks_and_types_and_recorded_starts_change_nothing(petrel):
    write_beds(petrel.folder, 20)
    expected, _ = reconstruct(petrel, LISTED)
    for bed, scanned_at in enumerate(("05T23:59:00", "05T23:59:55", "06T00:01:10")):
        with h5py.File(petrel.folder / f"{bed}.h5", "r+") as file:
            file["events/time"][...] += 1000 * bed
            file["events"].attrs["start_s"] = 1000 * bed
            file.create_group("study").attrs["scanned_at"] = f"2026-01-{scanned_at}"
            tof_ps = file["events"].pop("tof")[()]
            file["events/tof"] = tof_ps.astype(("f4", ">f4", "f8")[bed])
    image, _ = reconstruct(petrel, [bed[:2] for bed in reversed(LISTED)])
    np.testing.assert_array_equal(image, expected)


@pytest.mark.host
def test_suv_does_not_depend_on_where_the_common_clock_starts(petrel):
    write_beds(petrel.folder, 200)
    with h5py.File(petrel.folder / "0.h5", "r+") as file:
        file.create_group("study").attrs["scanned_at"] = "2026-01-05T10:05:00"
    study = 'study={injected_mbq=1; injected_at="2026-01-05T10:00:00"; weight_kg=1;}'
    suv = study, "image.units=SUV", "corrections.isotope=O-15"
    since_injection = [(name, z_mm, start_s + 300) for name, z_mm, start_s in LISTED]
    expected, _ = reconstruct(petrel, LISTED, *suv)
    np.testing.assert_allclose(reconstruct(petrel, since_injection, *suv)[0], expected, rtol=1e-3)
    given = "study.scanned_at=2026-01-05T10:05:00"
    assert "first bed starts at 300 s" in reconstruct(petrel, since_injection, *suv, given)[1]


@pytest.mark.parametrize("position_mm", [60, 0])
def test_a_column_of_rates_is_the_mean_over_its_own_bed(petrel, position_mm):
    """The later bed has the same events in thrice the time, a third of the rates, and by decay a
    third of the activity. So it must give the same image."""
    rows = pick_rows(columns(0), slice(None, None, 20))
    for name, slowing in ("0.h5", 1), ("1.h5", 3):
        rates = np.full(len(rows["time"]), 2e-4 / slowing)
        own = rows | {"time": rows["time"] * slowing / 1000, "scatter": rates}
        write_scan(petrel.folder / name, own, duration_s=0.04 * slowing)
    beds = [("0.h5", -position_mm, 0), ("1.h5", position_mm, HALF_LIFE_S * np.log2(3))]
    column = "corrections.scatter=column", "algorithm.iterations=12"
    first_alone = reconstruct(petrel, beds[:1], *column)[0]
    uncorrected = reconstruct(petrel, beds[:1])[0]
    assert first_alone.sum() < 0.8 * uncorrected.sum()
    both = reconstruct(petrel, beds, *column)[0]
    copies = 2 if position_mm else 1
    assert both.sum() == pytest.approx(copies * first_alone.sum(), rel=0.01)


def test_a_frame_holds_the_beds_of_its_time(petrel):
    write_beds(petrel.folder, 10)
    image, _ = reconstruct(petrel, LISTED, "frames=([0, 50], [120, 210])")
    profiles = 10 * image.sum(axis=(2, 3)) * ROD_MM / 10 / BQ
    np.testing.assert_allclose([profiles[0, 3:8].mean(), profiles[1, 14:19].mean()], 1, atol=0.03)
    assert not profiles[0, 11:].any()
    assert list(read_records(petrel.folder / "image.h5")["duration_s"]) == [40, 80]


@pytest.mark.host
def test_beds_that_cannot_be_meant_are_told(petrel):
    write_beds(petrel.folder, 200)
    first, second, _ = LISTED
    for beds, more, words in (
        ([first, ("1.h5", 0, 20)], [], "while 0.h5 runs from 0 to 40 s"),
        ([first, ("0.h5", 0, 60)], [], "same events"),
        ([first, second[:2]], [], "for every bed, or for none"),
        ([first[:2], second[:2]], [], "give each bed its start_s"),
        (LISTED, ["events=0.h5"], "either events or beds"),
        (LISTED, ["corrections.randoms=singles"], "are not joined"),
        (LISTED, ["rows=[0, 10]"], "no common rows"),
    ):
        assert words in petrel.refuses(BAD_SETTINGS, *arguments(beds, *more))
    assert "make one image" in petrel.refuses(BAD_SETTINGS, *arguments(LISTED), "-o", "{}.h5")
    assert "hold all beds" in reconstruct(petrel, LISTED, "image.size=[5, 5, 8]")[1]
    with h5py.File(petrel.folder / "2.h5", "r+") as file:
        del file["events/tof"]
    assert "only one of them has the column tof" in petrel.refuses(BAD_DATA, *arguments(LISTED))


def test_corrected_beds_give_the_same_bytes_on_any_layout(tmp_path):
    """And a bed that has changed ends a resumption."""
    petrel = jobs.make_scan(tmp_path)
    for seed, name in (2, "next.h5"), (3, "other.h5"):
        moved = sets("simulation.shift_mm=[0, 0, -20]", f"simulation.seed={seed}")
        petrel("simulate", "scan.cfg", "-o", name, *moved)
    (tmp_path / "beds.cfg").write_text(jobs.SETTINGS.replace('events = "scan.h5";', ""))
    beds, changed = (beds_setting(("scan.h5", 0, 0), (x, 20, 100)) for x in ("next.h5", "other.h5"))
    words = "beds.cfg", *sets(jobs.ALL_CORRECTIONS, "corrections.scatter_rounds=1", beds)
    petrel("recon", *words, "-o", "whole.h5")
    jobs.stop_at(tmp_path, words, "updates-*")
    assert "events_2" in petrel.refuses(BAD_SETTINGS, "recon", *words, *sets(changed), "--resume")
    jobs.run(tmp_path, *words, "--resume", "--memory", "1M", ranks=2 if jobs.LAUNCHER else 1)
    assert jobs.contents(tmp_path / "image.h5") == jobs.contents(tmp_path / "whole.h5")
