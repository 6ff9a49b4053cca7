"""petrel import petlink and safir."""

import numpy as np
import pytest

from helpers import BAD_DATA, NO_INPUT, USAGE
from imported import (
    PER_RING,
    assert_ends,
    assert_source_returns,
    point_scan,
    read_events,
    recorded_axes,
    ring_crystals,
    vectors,
)

pytestmark = pytest.mark.host

PETLINK_HEADER = """!INTERFILE:=
!originating system:=2008
%study time (hh:mm:ss GMT+00:00):=17:00:35
Name of data file := D:\\scans\\words.l
%axial compression:=1
%patient orientation:=HFS
%energy window lower level (keV) [1]:=450
image duration (sec):=900
"""
PETLINK = "import", "petlink", "scan.hdr", "-o", "out.h5"
PROMPT, TIME_TAG = 1 << 30, 4 << 29
EVENT = 0x48111AB2


def write_petlink(folder, words, header=PETLINK_HEADER, tail=b""):
    (folder / "scan.hdr").write_text(header)
    (folder / "words.l").write_bytes(np.array(words, "<u4").tobytes() + tail)


def mmr_point(position, ring):
    angle = 2 * np.pi * position / 504
    return np.stack([335 * np.sin(angle), -335 * np.cos(angle), (ring - 31.5) * 4.0625], axis=-1)


def test_petlink_addresses_become_their_crystals(petrel, tmp_path):
    differences = [0, *(sign * size for size in range(1, 61) for sign in (-1, 1))]
    rings = np.array(
        [(k - min(d, 0), k + max(d, 0)) for d in differences for k in range(64 - abs(d))]
    )
    address = np.random.default_rng(1).integers(0, 344 * 252 * 4084, 40000)
    address[:2] = 0, 344 * 252 * 4084 - 1
    write_petlink(tmp_path, address | PROMPT)
    petrel(*PETLINK)

    t, view, plane = address % 344 - 172, address // 344 % 252, address // (344 * 252)
    end1 = mmr_point(view + t // 2, rings[plane, 0])
    end2 = mmr_point(view - (t + 1) // 2 + 252, rings[plane, 1])
    events = read_events(tmp_path / "out.h5")
    assert_ends(events, end1, end2)

    # The preset's crystals are the positions without every ninth.
    crystal_positions = np.flatnonzero(np.arange(504) % 9)
    for crystals, points, position in (
        (events["crystal1"], end1, view + t // 2),
        (events["crystal2"], end2, view - (t + 1) // 2 + 252),
    ):
        ring, place = np.divmod(crystals[position % 9 > 0], 448)
        np.testing.assert_allclose(
            mmr_point(crystal_positions[place], ring), points[position % 9 > 0], atol=1e-3
        )


@pytest.mark.parametrize(
    ("stated", "options", "axes", "warning"),
    [
        ("HFS", [], "LPI", None),
        ("HFP", [], "RAI", None),
        ("ffs", [], "RPS", None),
        ("FFP", ["--position=FFP"], "LAS", None),
        ("HFDR", [], "PRI", None),
        ("HFS", ["--position=FFS"], "RPS", "position as HFS"),
        ("sitting", [], "LPI", '"sitting", so HFS is assumed'),
        ("", [], "LPI", "HFS is assumed"),
        ("", ["--axes=ras"], "RAS", None),
    ],
)
def test_petlink_records_the_patients_axes(petrel, tmp_path, stated, options, axes, warning):
    """STIR negates z for HFS, all three for HFP, x for FFS and y for FFP."""
    write_petlink(tmp_path, [TIME_TAG, EVENT], PETLINK_HEADER.replace("HFS", stated))
    stderr = petrel(*PETLINK, "--quiet", *options).stderr
    assert warning in stderr if warning else not stderr
    assert recorded_axes(tmp_path / "out.h5") == (axes, 2)


@pytest.mark.parametrize("first_ms", [60000, (1 << 29) - 2], ids=["late", "wrapping"])
def test_petlink_starts_a_tick_before_its_first_tag(petrel, tmp_path, first_ms):
    tags = [TIME_TAG | (first_ms + ms) % (1 << 29) for ms in range(4)]
    write_petlink(tmp_path, [EVENT, *(word for tag in tags for word in (tag, EVENT))])
    assert "duration of 900 s is not used" in petrel(*PETLINK).stderr
    events = read_events(tmp_path / "out.h5")
    assert events["time"] - events["start_s"] == pytest.approx(np.arange(5) / 1000, abs=1e-9)
    assert events["duration_s"] == pytest.approx(0.005)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("start horizontal bed position (mm):=-120", "bed position -120 is not used"),
        ("start horizontal bed position:=0\nend horizontal bed position:=80", "from 0 to 80 mm"),
        ("gantry tilt angle (degrees):=5", "tilt angle 5"),
        ("%comment:=PET/CT gantry offset was x=0.0mm, y=-1.1mm", "gantry offset"),
        ("isotope name:=C-11", "C-11"),
    ],
)
def test_petlink_names_the_keys_that_it_cannot_use(petrel, tmp_path, line, words):
    write_petlink(tmp_path, [TIME_TAG, EVENT], PETLINK_HEADER + line)
    assert words in petrel(*PETLINK).stderr


def test_petlink_names_data_that_is_still_packed(petrel, tmp_path):
    write_petlink(tmp_path, [], tail=bytes(128) + b"DICM" + b"text" * 9)
    assert "words.l is a DICOM file" in petrel.refuses(BAD_DATA, *PETLINK)


def test_petlink_tags_give_times_and_are_no_events(petrel, tmp_path):
    write_petlink(tmp_path, [EVENT, TIME_TAG | 1500, 5 << 29 | 7, 3 << 30, EVENT ^ PROMPT])
    assert "1 prompts and 1 delayed" in petrel(*PETLINK).stdout
    events = read_events(tmp_path / "out.h5")
    assert_ends(events, [mmr_point(33, 29)] * 2, [mmr_point(327, 15)] * 2)
    assert (list(events["time"]), list(events["delayed"])) == ([0, 1.5], [0, 1])
    assert events["duration_s"] == 1.501
    assert b"450" in events["scanner"].split(b"energy_window_kev")[1]


@pytest.mark.parametrize(
    ("more_header", "tail", "words"),
    [
        ("", b"\1", "ends within a record"),
        ("%total listmode word counts:=9\n", b"", "1 of the header's 9 words"),
        ("", bytes(1024), "run of zeros"),
    ],
)
def test_petlink_warns_of_an_unfinished_copy(petrel, tmp_path, more_header, tail, words):
    write_petlink(tmp_path, [EVENT], PETLINK_HEADER + more_header, tail)
    assert words in petrel(*PETLINK, "--quiet").stderr


@pytest.mark.parametrize(
    ("words", "change", "code", "message"),
    [
        ([PROMPT, 0x7FFFFFFF], ("", ""), BAD_DATA, "record 1, at byte 4: the word 0x7FFFFFFF"),
        ([TIME_TAG], ("", ""), BAD_DATA, "holds no events"),
        ([PROMPT], ("2008", "1104"), BAD_DATA, "only the Biograph mMR"),
        ([PROMPT], ("compression:=1", "compression:=11"), BAD_DATA, '"axial compression" is 11'),
        ([PROMPT], ("words.l", "other.l"), NO_INPUT, "other.l"),
    ],
)
def test_petlink_refuses(petrel, tmp_path, words, change, code, message):
    write_petlink(tmp_path, words, PETLINK_HEADER.replace(*change))
    assert message in petrel.refuses(code, *PETLINK)


def test_the_data_file_is_not_replaced(petrel, tmp_path):
    write_petlink(tmp_path, [PROMPT])
    assert "would replace" in petrel.refuses(USAGE, *PETLINK[:-1], "words.l")


SAFIR = "import", "safir", "scan.safir", "--map", "map.txt", "-o", "out.h5"


def write_safir(folder, records, rows, signature=b"MUPET CListModeData"):
    header = (signature + b"\0").ljust(32, b"x")
    (folder / "scan.safir").write_bytes(header + np.array(records, "<u8").tobytes())
    np.savetxt(folder / "map.txt", rows, fmt="%.8g", delimiter="\t", header="a map")


def ring_map():
    centers, _ = ring_crystals()
    return np.column_stack([*np.divmod(np.arange(len(centers)), PER_RING), centers])


def test_safir_reconstructs_with_the_scanner_derived_from_its_map(petrel, tmp_path):
    pairs, _ = point_scan()
    ring, place = np.divmod(pairs, PER_RING)
    records = list(ring @ [1, 1 << 8] + place @ [1 << 16, 1 << 32])
    records = [1 << 63 | 2500, *map(int, records), 1 << 62 | 48 << 32]
    write_safir(tmp_path, records, np.random.default_rng(1).permutation(ring_map()))
    petrel(*SAFIR)

    events = read_events(tmp_path / "out.h5")
    centers, outward = ring_crystals()
    assert_ends(events, *centers[np.vstack([pairs, (0, 48)]).T])
    assert (set(events["time"]), events["start_s"]) == ({2.5}, 2.5)
    assert list(np.flatnonzero(events["delayed"])) == [len(pairs)]
    np.testing.assert_allclose(vectors(events["crystals"], "n"), -outward, atol=1e-5)
    assert events["crystals"]["area"] == pytest.approx(4 * 2 * np.pi * 50 / PER_RING, rel=1e-3)
    assert_source_returns(petrel, "out.h5")


@pytest.mark.parametrize(("signature", "shift"), [(b"SAFIR", 52), (b"NeuroLF", 51)])
def test_safir_finds_the_faces_of_flat_blocks_with_gaps_and_layers(
    petrel, tmp_path, signature, shift
):
    sides = [(1, 0), (0, 1), (-1, 0), (0, -1)]
    rows = [
        (ring, 3 * side + step + 1, layer, radius * x - 2 * step * y, radius * y + 2 * step * x, z)
        for layer, radius in enumerate([20, 25])
        for ring, z in enumerate([-10, -7, 7, 10])
        for side, (x, y) in enumerate(sides)
        for step in (-1, 0, 1)
    ]
    write_safir(tmp_path, [1 << shift | 7 << 32 | 1 << 16], rows, signature + b" CListModeData")
    petrel(*SAFIR, "--depth", 2)

    events = read_events(tmp_path / "out.h5")
    assert_ends(events, [(22, 0, -10)], [(-27, 0, -10)])
    assert "time" not in events
    crystals = events["crystals"]
    inward = np.tile(np.repeat([(-x, -y, 0) for x, y in sides], 3, axis=0), (8, 1))
    np.testing.assert_allclose(vectors(crystals, "n"), inward, atol=1e-6)
    assert (set(crystals["area"]), set(crystals["efficiency"])) == ({6}, {0.5})


@pytest.mark.parametrize(
    ("record", "rows", "message"),
    [
        (8, ring_map(), "ring 8, crystal 0, layer 0 is not in the map"),
        (1, ring_map()[[*range(200), 5]], "ring 0, crystal 5, layer 0 is listed twice"),
        (1, ring_map()[:97], "the map may be cut off"),
        (1, ring_map() - [1, 0, 0, 0, 0], "map.txt:2: the ring is -1"),
        (1, [(0, 0, 1, 2, 3), (60000, 60000, 4, 5, 6)], "over the limit"),
    ],
)
def test_safir_refuses_a_map_that_does_not_fit(petrel, tmp_path, record, rows, message):
    write_safir(tmp_path, [record], rows)
    assert message in petrel.refuses(BAD_DATA, *SAFIR)


def test_safir_needs_its_signature_and_a_map(petrel, tmp_path):
    write_safir(tmp_path, [1], ring_map(), b"other")
    assert "CListModeData" in petrel.refuses(BAD_DATA, *SAFIR)
    assert "--map" in petrel.refuses(USAGE, "import", "safir", "scan.safir", "-o", "out.h5")
