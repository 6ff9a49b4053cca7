"""Tables that give a ring and a place for each end, and TOF in bins."""

import re

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, USAGE, sets, write_events
from imported import (
    PER_RING,
    RADIUS_MM,
    RING_PITCH_MM,
    RINGS,
    assert_source_returns,
    point_scan,
    read_events,
    recorded_axes,
)
from scans import grid

pytestmark = pytest.mark.host

SCANNER = f"""type = "ring"; radius_mm = {RADIUS_MM}; sides = {PER_RING}; crystals_per_side = 1;
rings = {RINGS}; ring_pitch_mm = {RING_PITCH_MM}; tof_fwhm_ps = 60;"""
RING = "--scanner", "ring.cfg"
CRYSTALS = np.random.default_rng(0).integers(0, RINGS * PER_RING, (300, 2))
CRYSTALS[0] = 3, 50  # in the first ring, which does not tell how crystals are counted
BINS = np.random.default_rng(1).integers(-6, 7, 300)


@pytest.fixture(autouse=True)
def scanner(tmp_path):
    (tmp_path / "ring.cfg").write_text(SCANNER)


def rows_of(crystals, bins, first=0, per_ring=PER_RING):
    ring, place = np.array(np.divmod(crystals, per_ring)) + first
    return np.stack([ring[:, 0], place[:, 0], ring[:, 1], place[:, 1], bins], axis=1)


def write_text(folder, rows, header="ring1,place1,ring2,place2,tof_bin"):
    np.savetxt(folder / "in.csv", rows, "%.10g", ",", header=header, comments="")
    return "import", "text", "in.csv", "-o", "out.h5"


def resolution_ps(events):
    return float(re.search(rb"tof_fwhm_ps = ([\d.]+)", events["scanner"])[1])


def assert_rows(folder, tof_ps, crystals=CRYSTALS):
    events = read_events(folder / "out.h5")
    np.testing.assert_array_equal([events["crystal1"], events["crystal2"]], crystals.T)
    np.testing.assert_allclose(events["tof"], tof_ps, rtol=1e-6)
    return events


def test_a_source_returns_to_its_place(petrel, tmp_path):
    crystals, tof_ps = point_scan()
    arguments = write_text(tmp_path, rows_of(crystals, np.rint(tof_ps / 40) + 15, first=1))
    petrel(*arguments, *RING, "--from-1", "--tof-bin", 40, "--tof-zero", 15)
    assert_source_returns(petrel, "out.h5")
    events = read_events(tmp_path / "out.h5")
    spread_ps = np.std(events["tof"] - tof_ps)
    assert resolution_ps(events) == pytest.approx(np.hypot(60, 2.3548 * spread_ps), rel=0.01)


@pytest.mark.parametrize("around", [True, False])
def test_crystals_beside_rings_count_around_them_or_through_the_scanner(petrel, tmp_path, around):
    rows = rows_of(CRYSTALS, BINS)
    if not around:
        rows[:, [1, 3]] = CRYSTALS
    arguments = write_text(tmp_path, rows, "Ring 1,Crystal 1,Ring 2,Crystal 2,TOF")
    assert not petrel(*arguments, *RING, "--tof-bin", 25, "--flip-tof").stderr
    assert_rows(tmp_path, -25 * BINS)
    assert "warning: ignoring the rings" in petrel(*arguments).stderr


@pytest.mark.parametrize("form", ["matrix", "transposed", "group", "compound"])
def test_hdf5_tables(petrel, tmp_path, form):
    rows = np.column_stack([rows_of(CRYSTALS, BINS), np.arange(300)]).astype(np.int16)
    names = "Ring1", "low", "ring2", "place2", "tof_bin", "time"
    with h5py.File(tmp_path / "in.h5", "w") as file:
        if form == "group":
            file.create_group("lm").update(zip(names, rows.T, strict=True))
        elif form == "compound":
            file["lm"] = np.rec.fromarrays(rows.T, names=names)
        else:
            file["lm"] = rows if form == "matrix" else rows.T
        file["lm"].attrs.update(time_units="ms", duration_s=0.3)
    is_named = form in ("group", "compound")
    columns = "place1=low" if is_named else "ring1,place1,ring2,place2,tof_bin,time"
    arguments = "import", "hdf5", "in.h5", "-o", "out.h5", *RING, "--tof-bin", 25
    assert "--table" in petrel.refuses(BAD_DATA, *arguments)
    assert "--columns" in petrel.refuses(BAD_DATA, *arguments, "--table=lm")
    assert not petrel(*arguments, "--table=lm", "--columns", columns).stderr
    events = assert_rows(tmp_path, 25 * BINS)
    assert events["time"] == pytest.approx(np.arange(300) / 1000)
    assert events["duration_s"] == 0.3


def write_ge(folder, crystals, bins, table="MiceList/TofCoinc"):
    with h5py.File(folder / "LIST0000.BLF", "w") as file:
        file[table] = rows_of(crystals, bins, per_ring=544).astype(np.int16)
    return "import", "ge", "LIST0000.BLF", "-o", "out.h5"


def test_ges_table(petrel, tmp_path):
    """parallelproj's examples take bin -(value // 13) of 169.26 ps, toward the second crystal."""
    random = np.random.default_rng(2)
    crystals, bins = random.integers(0, 36 * 544, (70000, 2)), random.integers(-14, 15, 70000)
    arguments = write_ge(tmp_path, crystals, -13 * bins)
    assert "warning" not in petrel(*arguments).stderr
    events = assert_rows(tmp_path, 169.26 * bins, crystals)
    assert resolution_ps(events) == pytest.approx(np.hypot(385, 0.68 * 169.26), abs=0.1)
    assert "not been tried" in petrel(*arguments, "--position=HFS").stderr
    assert recorded_axes(tmp_path / "out.h5")[0] == "ARI"

    arguments = write_ge(tmp_path, crystals % (27 * 544), bins)
    assert "no event has a ring above 26" in petrel(*arguments).stderr
    assert resolution_ps(read_events(tmp_path / "out.h5")) == pytest.approx(385.1, abs=0.1)
    arguments = write_ge(tmp_path, crystals[:9], bins[:9], "ListData/listData")
    assert "own stream of records" in petrel.refuses(BAD_DATA, *arguments)


@pytest.mark.parametrize(
    ("first", "bins", "options", "code", "words"),
    [
        (0, BINS, [], USAGE, "--scanner"),
        (0, BINS, ["--scanner", "adac-forte"], USAGE, "of the type ring"),
        (1, BINS, RING, BAD_DATA, "give --from-1"),
        (0, BINS, [*RING, "--from-1"], BAD_DATA, "in.csv:2: the ring of end 1 is 0"),
        (0, BINS + 6, [*RING, "--tof-bin", 25], USAGE, "--tof-zero, which is 6 if"),
        (0, BINS / 2, [*RING, "--tof-bin", 25], BAD_DATA, "not the whole number of a bin"),
        (0, BINS, [*RING, "--tof-zero", 6], USAGE, "needs --tof-bin"),
    ],
)
def test_what_is_refused(petrel, tmp_path, first, bins, options, code, words):
    arguments = write_text(tmp_path, rows_of(CRYSTALS, bins, first))
    assert words in petrel.refuses(code, *arguments, *options)


def test_what_would_be_left_out_is_named(petrel, tmp_path):
    arguments = write_text(tmp_path, rows_of(CRYSTALS, BINS))
    assert "there is no TOF" in petrel(*arguments, *RING).stderr
    write_events(tmp_path / "in.h5", {"crystal1": [0], "crystal2": [48], "ring1": [3]})
    settings = sets("scanner=ring.cfg", grid((5, 5, 9), 4))
    stderr = petrel("recon", "--events", "in.h5", "-o", "image.h5", *settings).stderr
    assert "petrel import hdf5" in stderr
