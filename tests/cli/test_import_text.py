"""petrel import text and pept."""

import gzip

import numpy as np
import pytest

from helpers import BAD_DATA, CANNOT_CREATE, NO_INPUT, USAGE
from imported import (
    POSITIONS,
    assert_ends,
    assert_source_returns,
    axes_in_position,
    point_scan,
    read_events,
    recorded_axes,
    ring_crystals,
)
from scans import cylinder

pytestmark = pytest.mark.host

HEADER = "time,x1,y1,z1,x2,y2,z2"
ROWS = "0.5,-250.5,12,3,250,-14.25,8\n2,10.5,250,7,-10,-250,0.125\n"
CLEAN = f"{HEADER}\n{ROWS}"


def run(petrel, text, *options, kind="text"):
    (petrel.folder / "in.csv").write_bytes(text.encode())
    stderr = petrel("import", kind, "in.csv", "-o", "out.h5", *options).stderr
    return read_events(petrel.folder / "out.h5"), stderr


def refusal(petrel, text, *options, code=BAD_DATA, kind="text"):
    (petrel.folder / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    (petrel.folder / "out.h5").write_text("an earlier output")
    return petrel.refuses(code, "import", kind, "in.csv", "-o", "out.h5", *options)


def assert_clean(events):
    assert_ends(events, [(-250.5, 12, 3), (10.5, 250, 7)], [(250, -14.25, 8), (-10, -250, 0.125)])
    assert events["time"] == pytest.approx([0.5, 2])


def each_line(text, form):
    return "".join(form.format(line) + "\n" for line in text.splitlines())


SAVED = {
    "clean": CLEAN,
    "German spreadsheet": "sep=;\r\n" + CLEAN.replace(",", ";").replace(".", ",") + ";;;;;;\r\n",
    "quoted decimal commas": each_line(CLEAN.replace(",", '","').replace(".", ","), '"{}"'),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "lined up with tabs": CLEAN.replace(",", "\t\t"),
    "blanks": each_line(CLEAN.replace(",", "   "), "  {} "),
    "mark, CR and no last end": "\ufeff" + CLEAN.replace("\n", "\r").strip(),
    "titles": f"Scan 12 of 3 May 2024\nDate,2024,5,3\nWe list x1, y1, z1\n\n{HEADER}\n\n{ROWS}",
    "NumPy's header": f"# {HEADER}\n{ROWS.replace(',', ' ')}# the end\n",
    "trailing separators": each_line(CLEAN, "{},,"),
    "other columns": f"note,{HEADER},energy\n" + each_line(ROWS, '"a, b",{},'),
    "pandas' index": f",{HEADER}\n" + each_line(ROWS, "7,{}"),
    "pandas' index and tabs": (f",{HEADER}\n" + each_line(ROWS, "7,{}")).replace(",", "\t"),
    "joined files": CLEAN.replace("\n2,", f"\n{HEADER}\n2,"),
    "minus signs": CLEAN.replace("-", "\u2212"),
    "units in names": "Time (ms) X1 [cm] y_1 z1/m globalPosX2 y2_mm Z2\n"
    "500 -25.05 12 0.003 250 -14.25 8\n2000 1.05 250 0.007 -10 -250 0.125\n",
    "units in a row": f"{HEADER}\nms,mm,mm,mm,mm,mm,mm\n500{ROWS[3:]}".replace("\n2,", "\n2e3,"),
    "units in words": f"{HEADER}\n[millisec],,,-\n500{ROWS[3:]}".replace("\n2,", "\n2e3,"),
    "one unit": f"{HEADER}\n\u00b5sec,,,,,,\n5e5{ROWS[3:]}".replace("\n2,", "\n2e6,"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_gives_the_same_events(petrel, text):
    events, stderr = run(petrel, text)
    assert_clean(events)
    assert "warning" not in stderr


@pytest.mark.parametrize(
    "names",
    ["-,_,t,x1,y1,z1,x2,y2,z2,skip", "skip*2 time (s) X1 Y1 Z1 X2 Y2 Z2 ...", f",,{HEADER},energy"],
)
def test_columns_are_named_and_skipped(petrel, names):
    assert_clean(run(petrel, each_line(ROWS, "7,8,{},511"), f"--columns={names}")[0])


FAULTS = {
    "word in the first row": (CLEAN.replace("12", "n/a"), 'in.csv:2: column 3 (y1) is "n/a"'),
    "failed formula": (CLEAN.replace("\n2,", "\n#N/A,"), 'in.csv:3: column 1 (time) is "#N/A"'),
    "empty cell": (CLEAN.replace(",", "\t").replace("12", ""), "in.csv:2: column 3 (y1) is empty"),
    "cut off": (CLEAN[:-12], "in.csv:3: column 6 (y2) is missing"),
    "unquoted decimal commas": (CLEAN.replace(".", ","), "has 10 cells, but 7 columns"),
    "two marks": (CLEAN.replace("12", '"1,200"'), "one decimal mark"),
    "thousands": ("x1 y1 z1 x2 y2 z2 t\n1 2 3 4 5 6 1,200\n", "decimals or thousands"),
    "no header": (ROWS, "--columns"),
    "no z2": (CLEAN.replace("z2", "zz"), "no column is named z2"),
    "twice": (CLEAN.replace("z2", "X1"), "columns 2 and 7 are both x1"),
    "unit": (CLEAN.replace("x1", "x1 (s)"), '"x1 (s)" cannot be converted to mm'),
    "unit in a row": (f"{HEADER}\nticks{',mm' * 6}\n{ROWS}", 'in.csv:2: "ticks", below time'),
    "packed": (gzip.compress(CLEAN.encode()), "in.csv is a gzip file"),
    "half a crystal": ("crystal1,crystal2\n1,2.5\n", "in.csv:2: crystal2 is 2.5"),
    "no rows": (HEADER, "no row of numbers"),
    "empty": ("", "in.csv is empty"),
    "UTF-16": (CLEAN.encode("utf-16"), "UTF-16"),
    "long line": (CLEAN + "1" * 70000, "limit of 65536 bytes"),
    "many columns": (CLEAN + "1," * 2000, "over 1024 cells"),
    "endless title": ("title\n" * 20000, "in.csv:10001"),
}


@pytest.mark.parametrize(("text", "words"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_named(petrel, text, words):
    assert words in refusal(petrel, text)


def test_bad_rows_are_skipped_on_request_unless_most_are(petrel):
    events, stderr = run(petrel, CLEAN + "3,4", "--skip-bad-rows")
    assert_clean(events)
    assert "skipped 1 bad row: in.csv:4" in stderr
    assert "most rows are bad" in refusal(petrel, CLEAN + "3,4\n" * 3, "--skip-bad-rows")


def test_photon_times_are_subtracted_as_doubles(petrel):
    row = "1000.0000000004 -400 0 0 1000 400 0 0\n"
    events, _ = run(petrel, row, "--columns", "t1,x1,y1,z1,t2,x2,y2,z2", "--start", 990)
    assert events["tof"] == pytest.approx([400], abs=0.2)
    assert (events["time"][0], events["start_s"]) == (1000.0000000004, 990)
    events, _ = run(petrel, row, "--columns", "t1,x1,y1,z1,t2,x2,y2,z2", "--flip-tof")
    assert events["tof"] == pytest.approx([-400], abs=0.2)


TOF_PS = np.random.default_rng(1).integers(-900, 900, 200)


def photon_times(clock_s, write):
    """`write` makes text of a whole number of ps."""
    second = [clock_s * 10**12 + 7919**2 * row for row in range(1, len(TOF_PS) + 1)]
    rows = [
        f"0;1;{write(t2 + int(tof))};{write(t2)}\n" for t2, tof in zip(second, TOF_PS, strict=True)
    ]
    return "crystal1;crystal2;t1;t2\n" + "".join(rows)


@pytest.mark.parametrize(
    "write",
    [lambda ps: f"{ps // 10**12},{ps % 10**12:012}".rstrip("0"), lambda ps: f"{ps}e-12"],
    ids=["decimals", "exponent"],
)
@pytest.mark.parametrize("clock_s", [0, 300000, 1700000000])
def test_photon_times_keep_their_digits_on_any_clock(petrel, clock_s, write):
    events, stderr = run(petrel, photon_times(clock_s, write))
    assert events["tof"] == pytest.approx(TOF_PS, abs=1e-3)
    assert "warning" not in stderr


@pytest.mark.parametrize(
    ("clock_s", "form"), [(2592000, "{!r}"), (2592000, "{:.23e}"), (1, "{:.9f}")]
)
def test_photon_times_that_have_lost_their_digits_are_warned_of(petrel, clock_s, form):
    text = photon_times(clock_s, lambda ps: form.format(ps / 10**12))
    assert "lack the precision for TOF" in run(petrel, text)[1]


@pytest.mark.parametrize(
    ("first_s", "options", "start_s"),
    [
        (3600, [], 3600),
        (3, [], 0),
        (3600, ["--start=0"], 0),
        (3600, ["--duration=3610"], 0),
        (3, ["--duration=10"], 3),
    ],
)
def test_a_scan_starts_with_its_events_if_their_clock_is_elsewhere(
    petrel, first_s, options, start_s
):
    text = "crystal1,crystal2,time\n" + "".join(f"0,1,{first_s + step}\n" for step in range(10))
    events, stderr = run(petrel, text, *options)
    assert (events["time"][0], events.get("start_s", 0)) == (first_s, start_s)
    assert ("taken to start" in stderr) == (start_s != 0)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (f"{HEADER},energy,Weights\n" + each_line(ROWS, "{},511,3"), [], "columns Weights, which"),
        (f"{HEADER},tof_sigma (ps)\n" + each_line(ROWS, "{},300"), [], "tof_sigma"),
        (f"{HEADER},t2\n" + each_line(ROWS, "{},3"), [], "columns t2, which"),
        (f"{HEADER}\nticks{',px' * 6}\n{ROWS}", [], '"px", below x1'),
        (f"{HEADER}\nms cm\n{ROWS}", [], "not one for each column"),
        (CLEAN.replace("x1", "posX (cm)"), ["--columns", HEADER], '"posX (cm)" where x1'),
    ],
)
def test_what_is_passed_over_and_would_change_the_image_is_warned_of(petrel, text, options, words):
    events, stderr = run(petrel, text, "--quiet", *options)
    assert_clean(events)
    assert words in stderr


def test_rates_have_units(petrel):
    events, _ = run(petrel, "crystal1,crystal2,randoms (kcps),scatter/s\n0,1,2,3\n")
    assert (events["randoms"][0], events["scatter"][0]) == (2000, 3)


@pytest.mark.parametrize("position", POSITIONS)
def test_a_position_gives_the_axes(petrel, position):
    assert_clean(run(petrel, CLEAN, "--position", position)[0])
    version = 1 if position == "HFS" else 2
    assert recorded_axes(petrel.folder / "out.h5") == (axes_in_position(position), version)


@pytest.mark.parametrize("count", [1 << 14, 40000])
def test_a_long_pipe_is_read_whole(petrel, tmp_path, count):
    text = "crystal1,crystal2\n" + "".join(f"{row},7\n" for row in range(count))
    petrel("import", "text", "/dev/stdin", "-o", "out.h5", input=text)
    assert np.array_equal(read_events(tmp_path / "out.h5")["crystal1"], np.arange(count))


def test_imported_text_reconstructs_with_the_scanner_that_was_named(petrel, tmp_path):
    pairs, tof = point_scan()
    table = np.column_stack([ring_crystals()[0][pairs].reshape(-1, 6), tof / 1000])
    np.savetxt(tmp_path / "in.txt", table, header="x1 y1 z1 x2 y2 z2 tof_ns")
    (tmp_path / "ours.cfg").write_text(cylinder(50, 32, "tof_fwhm_ps=60;"))
    petrel("import", "text", "in.txt", "-o", "out.h5", "--scanner", "ours.cfg")
    assert_source_returns(petrel, "out.h5")


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("text in.csv", USAGE, "-o FILE"),
        ("root in.csv -o out.h5", USAGE, "petrel-import-root"),
        ("text in.csv -o ./in.csv", USAGE, "would replace the input"),
        ("text in.csv -o out.h5 --map in.csv", USAGE, "--map does not apply"),
        ("text in.csv -o out.h5 --flip-tof", USAGE, "no time differences"),
        ("text in.csv -o out.h5 --columns t,x1,y1,z1,x2,y2,z3", USAGE, "no column is named z2"),
        ("text in.csv -o out.h5 --position prone", USAGE, "HFS, HFP"),
        ("text in.csv -o out.h5 --axes LRS", USAGE, "three letters"),
        ("text in.csv -o out.h5 --axes LPS --position HFS", USAGE, "either"),
        ("text none.csv -o out.h5", NO_INPUT, "none.csv"),
        ("text in.csv -o none/out.h5", CANNOT_CREATE, "none/out.h5"),
    ],
)
def test_a_wrong_command_line_is_refused(petrel, tmp_path, arguments, code, words):
    (tmp_path / "in.csv").write_text(CLEAN)
    assert words in petrel.refuses(code, "import", *arguments.split())


PEPT = """Our lab
Rows are [t, x1, y1, x2, y2], with a separation of heads as below.
Separation=   500
f(opt) :  0.050      Displacement parameters :    300,   400,  1500

  0.9\t311.78\t321.78\t201.78\t101.78
12.0\t301.78\t301.78\t301.78\t301.78
12"""


def test_pept_turns_the_axes_and_stores_the_heads(petrel):
    events, stderr = run(petrel, PEPT, kind="pept")
    assert_ends(events, [(20, -250, 10), (0, -250, 0)], [(-200, 250, -100), (0, 250, 0)])
    assert events["time"] == pytest.approx([0.0009, 0.012])
    assert "skipped 1 bad row: in.csv:8" in stderr
    assert "-250" in petrel("info", "out.h5").stdout.split("heads = ")[1]


def test_pept_needs_the_separation(petrel):
    bare = PEPT.replace("Separation", "Other")
    assert "--separation" in refusal(petrel, bare, kind="pept")
    assert list(run(petrel, bare, "--separation", 600, kind="pept")[0]["y2"]) == [300, 300]
