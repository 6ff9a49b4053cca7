"""petrel import castor and yrt."""

import json
import os
import re

import numpy as np
import pytest

from castor_files import CASTOR, CENTERS, HSCAN, OUTWARD, packed, plain, write_castor
from helpers import BAD_DATA, NO_INPUT, USAGE
from imported import (
    PER_RING,
    assert_ends,
    assert_source_returns,
    crystal_scan,
    point_scan,
    read_events,
    recorded_axes,
    vectors,
)
from reference import MM_PER_PS
from scans import grid, recon

pytestmark = pytest.mark.host


def test_castor_reconstructs_with_its_scanner_and_tof(petrel, tmp_path):
    pairs, tof = point_scan()
    timing = "TOF information flag: 1\nTOF resolution (ps): 60"
    write_castor(tmp_path, plain(pairs, ("<f4", tof)), timing)
    petrel(*CASTOR)
    events = read_events(tmp_path / "out.h5")
    assert_ends(events, *CENTERS[pairs.T])
    assert np.array_equal(events["crystal2"], pairs[:, 1])
    assert np.array_equal(events["tof"], np.float32(tof))
    assert (set(events["time"]), events["duration_s"]) == ({2.5}, 10)
    assert b"tof_fwhm_ps = 60" in events["scanner"]
    assert_source_returns(petrel, "out.h5")


def test_castor_limits_the_axial_difference(petrel, tmp_path):
    """Without the limit in the sensitivity, half of the decays would be missing."""
    pairs, _ = point_scan()
    rings = pairs // PER_RING
    recorded = pairs[np.abs(rings[:, 0] - rings[:, 1]) <= 3]
    assert len(recorded) < 0.6 * len(pairs)
    write_castor(tmp_path, plain(recorded), "Maximum axial difference mm: 12")
    petrel(*CASTOR)
    assert_source_returns(petrel, "out.h5", "algorithm.iterations=10")


def test_castor_rates_take_the_background_out(petrel, tmp_path):
    """Randoms and scatter that are even over all pairs and the whole TOF window."""
    random = np.random.default_rng(3)
    pairs, tof = crystal_scan(random.uniform(-1, 1, (60000, 3)) * (16, 16, 8))
    count, window_ps, duration_s = 150000, 600, 10
    pairs = np.vstack([pairs, random.integers(0, len(CENTERS), (count, 2))])
    tof = np.hstack([tof, random.uniform(-window_ps / 2, window_ps / 2, count)])
    rates = np.full(len(tof), count / (len(CENTERS) ** 2 / 2) / duration_s)
    scatter, randoms = 0.4 * rates / (window_ps * MM_PER_PS), 0.6 * rates
    header = f"""Scatter correction flag: 1\nRandom correction flag: 1\nTOF information flag: 1
        TOF resolution (ps): 60\nList TOF measurement range (ps): {window_ps}"""
    write_castor(tmp_path, plain(pairs, *(("<f4", f) for f in (scatter, randoms, tof))), header)
    advice = re.findall(r"corrections\.\w+=column", petrel(*CASTOR).stderr)
    settings = grid((4, 4, 4), (8, 8, 4)), "algorithm.iterations=30"
    both, one = (
        recon(petrel, "out.h5", *settings, *used).image.values.sum()
        for used in (advice, advice[:1])
    )
    assert both == pytest.approx(60000, rel=0.04)
    assert one > 1.3 * both


@pytest.mark.parametrize("real", ["<f4", "<f8"])
def test_castor_keeps_every_correction(petrel, tmp_path, real):
    names = ["Attenuation", "Scatter", "Random", "Normalization"]
    header = "".join(f"{name} correction flag: 1\n" for name in names)
    header += "Coincidence kind flag: 1\nTOF information flag: 1\n"
    header += "List TOF measurement range (ps): 4000\nCalibration factor: 2e7"
    floats = [(real, [value]) for value in (0.25, 0.5, 1.5, -80)]
    write_castor(tmp_path, plain([(1, 50)], (real, [3]), ("u1", [2]), *floats), header, real=real)
    notes = petrel(*CASTOR).stderr
    assert "recon does not use them" in notes
    assert "calibration factor 2e7" in notes
    events = read_events(tmp_path / "out.h5")
    columns = "attenuation_factor", "scatter", "randoms", "normalization_factor", "tof"
    assert [events[name][0] for name in columns] == [3, 0.25, 0.5, 1.5, -80]
    assert b"window_ps = 4000" in events["scanner"]
    assert_ends(events, CENTERS[[1]], CENTERS[[50]])


def test_castor_spreads_events_over_their_lines(petrel, tmp_path):
    numbers = [("<u4", [number] * 2) for number in (1, 50, 2, 51, 9999, 9999)]
    fields = ("<u4", [100000] * 2), ("<f4", [3, 3]), ("<u2", [2, 2]), *numbers
    write_castor(
        tmp_path, fields, "Maximum number of lines per event: 3\nRandom correction flag: 1"
    )
    petrel(*CASTOR)
    events = read_events(tmp_path / "out.h5")
    assert (list(events["crystal1"]), list(events["randoms"])) == ([1, 2], [1.5, 1.5])


def test_castor_layers_have_their_own_depths_and_sizes(petrel, tmp_path):
    hscan = """number of elements: 768
        number of layers: 2
        number of crystals in layer: 384, 384
        crystals size depth: 10, 10
        mean depth of interaction: 3, -1"""
    write_castor(tmp_path, plain([(0, 384 + 48)]), hscan=hscan)
    petrel(*CASTOR)
    events = read_events(tmp_path / "out.h5")
    assert_ends(events, [(48, 0, -14)], [(-50, 0, 2)])
    assert set(events["crystals"]["efficiency"]) == {0.5}
    assert events["crystals"]["area"] == pytest.approx(3.272**2, rel=1e-3)


def test_castor_mends_directions_with_x_and_y_swapped(petrel, tmp_path):
    write_castor(tmp_path, plain(point_scan()[0]))
    np.hstack([CENTERS, OUTWARD[:, [1, 0, 2]]]).astype("<f4").tofile(tmp_path / "OURS.lut")
    assert "taken to face the axis" in petrel(*CASTOR).stderr
    assert_source_returns(petrel, "out.h5", "algorithm.iterations=10")


def test_castor_finds_the_scanner_elsewhere(petrel, tmp_path):
    write_castor(tmp_path, plain([(1, 50)]))
    (tmp_path / "config/scanner").mkdir(parents=True)
    for name in ("OURS.hscan", "OURS.lut"):
        (tmp_path / name).rename(tmp_path / "config/scanner" / name)
    assert "cannot find OURS.hscan" in petrel.refuses(NO_INPUT, *CASTOR)
    petrel(*CASTOR, env=os.environ | {"CASTOR_CONFIG": "config"})
    for name in ("", "OURS.hscan", "OURS.lut"):
        petrel(*CASTOR, "--map", f"config/scanner/{name}")
    for name in ("hscan", "lut"):
        (tmp_path / f"config/scanner/OURS.{name}").rename(tmp_path / f"config/made.g{name}")
    petrel(*CASTOR, "--map", "config/made.geom")


def test_castor_warns_of_events_outside_the_scan(petrel, tmp_path):
    write_castor(tmp_path, plain([(1, 50)], time_ms=500))
    assert "but its events from -99.5" in petrel(*CASTOR).stderr


@pytest.mark.parametrize(
    ("first_s", "span_s", "start_s", "duration_s", "warning"),
    [
        (100, 10, 0, 10, None),
        (0, 10, -100, 10, "taken to start with its first event"),
        (100, 4, 0, 4, "duration of 10 s, but the events stop after 4 s"),
        (100, 30, 0, 10, "but its events from 0 to 29.97 s"),
    ],
)
def test_castor_fits_its_header_to_the_events(
    petrel, tmp_path, first_s, span_s, start_s, duration_s, warning
):
    write_castor(
        tmp_path, plain([(1, 50)] * 1000, time_ms=1000 * first_s + span_s * np.arange(1000))
    )
    stderr = petrel(*CASTOR, "--quiet").stderr
    assert warning in stderr if warning else not stderr
    events = read_events(tmp_path / "out.h5")
    assert (events.get("start_s", 0), events["duration_s"]) == pytest.approx(
        (start_s, duration_s), rel=1e-4
    )


def test_castor_names_what_it_cannot_use_and_has_y_upward(petrel, tmp_path):
    header = "Horizontal bed relative position (mm): 80\nIsotope: O-15"
    write_castor(tmp_path, plain([(1, 50)]), header, HSCAN + "min angle difference: 40")
    notes = petrel(*CASTOR).stderr
    assert all(words in notes for words in ("position 80", "O-15", "difference 40", "--position"))
    assert recorded_axes(tmp_path / "out.h5") == (None, 1)
    assert "--position" not in petrel(*CASTOR, "--position", "HFS").stderr
    assert recorded_axes(tmp_path / "out.h5") == ("LAS", 2)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("scan.Cdf", lambda data: data[:-1], "has 11 bytes"),
        ("scan.Cdf", lambda data: data[:-1] + b"\1", "crystal 16777266 is not among"),
        ("scan.Cdh", lambda data: data.replace(b"list-mode", b"normalization"), "only list-mode"),
        ("scan.Cdh", lambda data: data.replace(b"Scanner", b""), '"Scanner name" is missing'),
        ("scan.Cdh", lambda data: data.replace(b"100", b"soon"), 'scan.Cdh:5: "Start time (s)"'),
        ("scan.Cdh", lambda data: data + b"POI correction flag: 1", "points of interaction"),
        ("OURS.lut", lambda data: data[:-24], "768 crystals need 24 each"),
        ("OURS.lut", lambda data: data[:-24] + bytes(24), "OURS.lut: crystal 767: its normal"),
        ("OURS.hscan", lambda _: b"number of elements: 0", "from 2 to 16777216"),
        ("OURS.hscan", lambda data: data[:24] + b"number of layers: 2", "crystals in layer"),
    ],
)
def test_castor_refuses(petrel, tmp_path, name, change, message):
    write_castor(tmp_path, plain([(1, 50)]))
    (tmp_path / name).write_bytes(change((tmp_path / name).read_bytes()))
    assert message in petrel.refuses(BAD_DATA, *CASTOR)


YRT = "import", "yrt", "scan.lmDat", "--map", "ours.json", "-o", "out.h5"
JSON = {
    "VERSION": 3.2,
    "detsPerRing": 96,
    "numRings": 8,
    "numDOI": 1,
    "detsPerBlock": 1,
    "maxRingDiff": 7,
    "crystalSize_trans": 3.2725,
    "crystalSize_z": 4,
    "crystalDepth": 10,
    "scannerRadius": 45,
    "axialFOV": 32,
}


def write_yrt(folder, pairs, *floats, **keys):
    (folder / "scan.lmDat").write_bytes(packed(*plain(pairs), *(("<f4", f) for f in floats)))
    (folder / "ours.json").write_text(json.dumps(JSON | keys))
    np.hstack([CENTERS, OUTWARD]).astype("<f4").tofile(folder / "ours.lut")


@pytest.mark.parametrize("keys", [{}, {"detCoord": "ours.lut"}], ids=["generated", "table"])
def test_yrt_reconstructs_with_its_scanner(petrel, tmp_path, keys):
    pairs, tof = point_scan()
    write_yrt(tmp_path, pairs, tof, np.full(len(tof), 0.25), **keys)
    petrel(*YRT, "--columns", "tof,randoms")
    events = read_events(tmp_path / "out.h5")
    assert_ends(events, *CENTERS[pairs.T])
    assert np.array_equal(events["tof"], np.float32(tof))
    assert (set(events["time"]), set(events["randoms"])) == ({102.5}, {0.25})
    assert_source_returns(petrel, "out.h5", "scanner.tof_fwhm_ps=60")


def test_yrt_generates_blocks_and_layers_and_applies_the_mask(petrel, tmp_path):
    (tmp_path / "ours.mask").write_bytes(b"\1\0" + b"\1" * 1534)
    keys = {"detsPerBlock": 24, "crystalSize_trans": 2, "numDOI": 2, "detMask": "ours.mask"}
    write_yrt(tmp_path, [(0, 768 + 96 + 24)], **keys, maxRingDiff=3)
    petrel(*YRT)
    events = read_events(tmp_path / "out.h5")
    assert b"max_axial_difference_mm = 12.0" in events["scanner"]
    assert_ends(events, [(50, -23, -14)], [(23, 60, -10)])
    assert list(events["crystals"]["efficiency"][:3]) == [0.5, 0, 0.5]
    assert abs(vectors(events["crystals"], "n")[24]) == pytest.approx([0, 1, 0], abs=1e-6)


def test_yrt_follows_a_late_clock_through_its_wrap(petrel, tmp_path):
    write_yrt(tmp_path, [(0, 48)], minAngDiff=8)
    time_ms = (np.arange(-2, 3) * 1000) % (1 << 32)
    (tmp_path / "scan.lmDat").write_bytes(packed(*plain([(0, 48)] * 5, time_ms=time_ms)))
    assert "minAngDiff 8" in petrel(*YRT).stderr
    events = read_events(tmp_path / "out.h5")
    assert events["time"] - events["start_s"] == pytest.approx(range(5))


def test_yrt_keeps_the_ring_difference_of_a_generated_ring(petrel, tmp_path):
    write_yrt(tmp_path, [(0, 48)], maxRingDiff=3)
    petrel(*YRT)
    assert b"max_ring_difference = 3" in read_events(tmp_path / "out.h5")["scanner"]


@pytest.mark.parametrize("count", [2, 3], ids=["by size", "by crystal"])
def test_yrt_notices_fields_that_were_not_named(petrel, tmp_path, count):
    write_yrt(tmp_path, [(0, 48)] * count, [80] * count)
    assert "--columns tof" in petrel.refuses(BAD_DATA, *YRT)
    assert '"energy"' in petrel.refuses(USAGE, *YRT, "--columns", "energy")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"numRings": 2.5}, "numRings must be a whole number"),
        ({"numRings": 1e6}, "the limit is 16777216"),
        ({"detsPerBlock": 5}, "no multiple"),
        ({"scannerRadius": 10}, "do not fit"),
    ],
)
def test_yrt_refuses_a_scanner_that_cannot_exist(petrel, tmp_path, keys, message):
    write_yrt(tmp_path, [(0, 48)], **keys)
    assert message in petrel.refuses(BAD_DATA, *YRT)
