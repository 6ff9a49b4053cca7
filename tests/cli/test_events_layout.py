"""Events as other programs store them: matrices, other names and units, MATLAB and pandas."""

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, BAD_SETTINGS, sets, write_events
from small_scan import reconstruct, scan_columns
from timed_scans import write_scan

pytestmark = pytest.mark.host

POINTS = ["x1", "y1", "z1", "x2", "y2", "z2"]
GZIP = {"compression": "gzip"}


@pytest.fixture
def prompts(tmp_path, scan):
    del scan["delayed"]
    write_events(tmp_path / "scan.h5", scan)
    return scan


def layout(**keys):
    assignments = sets(*(f"events_layout.{key}={value}" for key, value in keys.items()))
    return ["--events", "other.h5", *assignments]


def write(folder, datasets, **storage):
    with h5py.File(folder / "other.h5", "w") as file:
        for name, values in datasets.items():
            file.create_dataset(name, data=values, **storage)


def matrix(columns, names):
    return np.stack([columns[name] for name in names], axis=1)


def assert_same_image(petrel, **keys):
    assert reconstruct(petrel, *layout(**keys)) == reconstruct(petrel)


def refusal(petrel, code, **keys):
    return petrel.refuses(code, "recon", "scan.cfg", *layout(**keys))


@pytest.mark.parametrize("order", [1, -1], ids=["h5py", "MATLAB"])
def test_a_matrix_of_seven_columns(petrel, tmp_path, prompts, order):
    expected = reconstruct(petrel)
    values = matrix(prompts, [*POINTS, "tof"])
    for dtype, chunks in [
        ("f4", None), (">f8", None), ("f2", None), ("i2", (77, 7)), ("f4", (77, 1)), ("f8", (77, 3))
    ]:  # fmt: skip
        storage = {"chunks": chunks[::order], "shuffle": True, **GZIP} if chunks else {}
        write(tmp_path, {"Events": (values if order > 0 else values.T).astype(dtype)}, **storage)
        assert reconstruct(petrel, *layout()) == expected


@pytest.mark.parametrize("rows", [1, 600])
@pytest.mark.parametrize("axes", [(0, 1), (1, 0)])
def test_a_matrix_of_six_columns(petrel, tmp_path, axes, rows):
    columns = {name: scan_columns(rows)[name] for name in POINTS}
    write_events(tmp_path / "scan.h5", columns)
    write(tmp_path, {"events": matrix(columns, POINTS).transpose(axes)})
    assert petrel("info", "other.h5").stdout == petrel("info", "scan.h5").stdout


def test_a_matrix_in_another_order(petrel, tmp_path, scan):
    write(tmp_path, {"lm/data": matrix(scan, ["tof", "x1", *POINTS, "delayed"]).T})
    assert_same_image(petrel, path="LM/Data", columns="TOF, -, x1,y1,z1 x2 y2 z2; delayed")


@pytest.mark.parametrize("axes", [(0, 1), (1, 0)])
def test_points_as_two_matrices(petrel, tmp_path, prompts, axes):
    ends = {"a": matrix(prompts, POINTS[:3]), "b": matrix(prompts, POINTS[3:])}
    write(tmp_path, {"tof": prompts["tof"]} | {k: v.transpose(axes) for k, v in ends.items()})
    assert_same_image(petrel, path="/", columns="x1=a[0] y1=a[1] z1=a[2] x2=b[0] y2=b[1] z2=b[2]")


def test_other_names_units_and_sign(petrel, tmp_path, prompts):
    columns = {f"pos{name}": prompts[name].astype("f8") / 10 for name in POINTS}
    columns |= {"t2 - t1": prompts["tof"].astype("f8") / -1e3, "delayed": np.ones(600)}
    write_events(tmp_path / "other.h5", columns)
    names = " ".join(f"{name}=pos{name}" for name in POINTS) + ", tof = 't2 - t1', delayed=-"
    keys = layout(columns=names, length_unit="cm", tof_unit="ns", tof_sign="t2-t1")
    expected = reconstruct(petrel)
    assert reconstruct(petrel, *keys) == expected

    with h5py.File(tmp_path / "image.h5", "r") as file:  # and the record keeps the layout
        (tmp_path / "scan.cfg").write_bytes(file["settings"][()])
    assert reconstruct(petrel) == expected


def test_units_in_attributes(petrel, tmp_path, scan):
    with h5py.File(write_events(tmp_path / "other.h5", scan), "r+") as file:
        for name, unit in ("x1", "cm"), ("y1", "Metres"), ("tof", "nanosecond"):
            file[f"events/{name}"].attrs["units"] = unit
            file[f"events/{name}"][:2] = [-2, 3]
            file[f"events/{name}"][2:] = 0
        file.create_dataset("events/time", data=np.arange(600)).attrs["units"] = np.bytes_("ms")
    report = " ".join(petrel("info", "other.h5").stdout.split())
    assert "x1 -20 to 30 mm y1 -2000 to 3000 mm" in report
    assert "tof -2000 to 3000 ps time 0 to 0.599 s" in report


def test_an_unknown_unit_is_not_taken_for_ours(petrel, tmp_path, scan):
    with h5py.File(write_events(tmp_path / "other.h5", scan), "r+") as file:
        file["events/tof"].attrs["units"] = "mm"
    assert 'column tof: its units are "mm"' in refusal(petrel, BAD_DATA)
    assert_same_image(petrel, tof_unit="ps")


def write_in_cm(folder, columns, kind, **attributes):
    """The points in cm and tof in ns, as a group, a compound table or a matrix."""
    columns = {name: columns[name].astype("f8") / 10 for name in POINTS} | {
        "tof": columns["tof"].astype("f8") / 1000
    }
    tables = {
        "group": {f"events/{name}": values for name, values in columns.items()},
        "compound": {"events": np.rec.fromarrays(list(columns.values()), names=list(columns))},
        "matrix": {"events": matrix(columns, columns)},
    }
    write(folder, tables[kind])
    with h5py.File(folder / "other.h5", "r+") as file:
        file["events"].attrs.update(attributes)


@pytest.mark.parametrize(
    ("kind", "attributes"),
    [
        ("group", {"units": "cm", "tof_unit": "ns"}),
        ("compound", {"Length_Units": np.bytes_("cm"), "tof_units": ["ns"]}),
        ("compound", {"units": ["cm"] * 6 + ["ns"]}),
        ("matrix", {"UNITS": np.array(["cm"] * 6 + ["ns"], "S2")}),
        ("matrix", {"units": "cm, cm, cm, cm, cm, cm, ns"}),
    ],
)
def test_units_in_attributes_of_the_table(petrel, tmp_path, prompts, kind, attributes):
    write_in_cm(tmp_path, prompts, kind, **attributes)
    assert_same_image(petrel)


@pytest.mark.parametrize("kind", ["group", "compound", "matrix"])
def test_unclear_units_of_the_table(petrel, tmp_path, prompts, kind):
    for units in "cm, ns", "cm, s", "cm cm cm cm cm cm ticks":
        write_in_cm(tmp_path, prompts, kind, units=units)
        stderr = petrel("recon", "scan.cfg", *layout(length_unit="cm")).stderr
        assert stderr.count(f'warning: the table\'s units "{units}" do not tell') == 1
    given = layout(length_unit="cm", tof_unit="ns")
    assert "warning" not in petrel("recon", "scan.cfg", *given).stderr
    write_in_cm(tmp_path, prompts, kind, units="cm", tof_units="ticks")
    assert 'its units are "ticks"' in refusal(petrel, BAD_DATA)


@pytest.mark.parametrize(
    ("attributes", "code", "words"),
    [
        ({"duration_ms": 90000}, 0, "duration 90 s"),
        ({"Duration": 1.5, "duration_units": "min"}, 0, "duration 90 s"),
        ({"duration_s": 90, "duration_ms": 1}, 0, "duration 90 s"),
        ({"duration": 90}, 0, "warning: the events' attribute duration has no unit"),
        ({"duration_s": 90, "duration_s_units": "ticks"}, BAD_DATA, 'the units "ticks"'),
    ],
)
def test_the_unit_of_the_duration(petrel, tmp_path, scan, attributes, code, words):
    process = petrel("info", write_scan(tmp_path / "other.h5", scan, **attributes), code=code)
    assert words in " ".join(process.stdout.split()) + process.stderr


@pytest.mark.parametrize(("units", "warns"), [("1/s", False), ("s^-1", False), ("counts", True)])
def test_the_unit_of_a_rate(petrel, tmp_path, scan, units, warns):
    path = write_events(tmp_path / "other.h5", scan | {"randoms": np.ones(600)})
    with h5py.File(path, "r+") as file:
        file["events/randoms"].attrs["units"] = units
    assert ("is read as a rate in 1/s" in petrel("info", path).stderr) == warns


@pytest.fixture
def pairs(tmp_path, scan):
    """Pairs of facing crystals in scan.h5, among the 12 rings of 80."""
    random = np.random.default_rng(1)
    first, rings = random.integers(0, 80, 600), random.integers(0, 12, (2, 600))
    columns = {"crystal1": 80 * rings[0] + first, "crystal2": 80 * rings[1] + (first + 38) % 80}
    write_events(tmp_path / "scan.h5", columns)
    return columns


def test_crystals_as_whole_doubles_from_one(petrel, tmp_path, pairs):
    write(tmp_path, {"events": matrix(pairs, ["crystal1", "crystal2"]).T + 1.0})
    assert_same_image(petrel, columns="crystal1 crystal2", first_crystal=1)


def test_rows_that_were_never_written_are_reported(petrel, tmp_path, pairs):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        for name, values in pairs.items():
            file.create_dataset(f"events/{name}", (900,), "i8", chunks=(100,))[:600] = values
    assert "300 " in petrel("recon", "scan.cfg", "--quiet", *layout()).stderr
    assert_same_image(petrel)


def as_pandas_writes(folder, kind, datasets):
    write(folder, {f"events/{name}": values for name, values in datasets.items()})
    with h5py.File(folder / "other.h5", "r+") as file:
        file["events"].attrs["pandas_type"] = np.bytes_(kind)


@pytest.mark.parametrize("index_type", ["i8", "f2"])
def test_a_pandas_table_with_data_columns(petrel, tmp_path, scan, index_type):
    index = np.arange(600, dtype=index_type)
    rows = np.rec.fromarrays([index, *scan.values()], names=["index", *scan])
    stored = h5py.h5t.create(h5py.h5t.COMPOUND, rows.itemsize)
    for name, (dtype, offset) in rows.dtype.fields.items():
        member = h5py.h5t.STD_B8LE if name == "delayed" else h5py.h5t.py_create(dtype)
        stored.insert(name.encode(), offset, member)
    as_pandas_writes(tmp_path, "frame_table", {"unused": 0})
    with h5py.File(tmp_path / "other.h5", "r+") as file:
        space = h5py.h5s.create_simple(rows.shape)
        table = h5py.h5d.create(file["events"].id, b"table", stored, space)
        table.write(space, space, rows, stored)
    assert_same_image(petrel)


@pytest.mark.usefixtures("scan")
@pytest.mark.parametrize(
    ("kind", "datasets"),
    [
        ("frame", {"axis0": np.bytes_("x1"), "block0_values": np.zeros((9, 6))}),
        ("frame_table", {"table": np.zeros(9, [("index", "i8"), ("values_block_0", "f8", 6)])}),
    ],
)
def test_pandas_blocks_get_the_remedy(petrel, tmp_path, kind, datasets):
    as_pandas_writes(tmp_path, kind, datasets)
    assert 'format="table", data_columns=True' in refusal(petrel, BAD_DATA)


@pytest.mark.usefixtures("scan")
@pytest.mark.parametrize(
    ("shape", "keys", "code", "words"),
    [
        ((6, 7), {}, BAD_DATA, "rows cannot be told from its columns"),
        ((99, 8), {}, BAD_DATA, "99 x 8 matrix, but should have 6 to 7 columns; list any"),
        ((99,), {}, BAD_DATA, "it has 1 dimensions"),
        ((99, 6), {"path": "/data/x"}, BAD_DATA, "/data/x is missing; / has events; name the"),
        ((99, 6), {"columns": "x1 y1 z1 x2 y2"}, BAD_DATA, "should have 5 columns"),
        ((99, 6), {"columns": "x1 y1 z1 x2 y2 tof"}, BAD_SETTINGS, "leaves out z2"),
        ((99, 6), {"columns": "x1 y1 z1 x2 y2 zz"}, BAD_SETTINGS, '"zz" is not one of x1'),
        ((99, 6), {"columns": "x1 x1"}, BAD_SETTINGS, "x1 is given twice"),
        ((99, 6), {"columns": "tof="}, BAD_SETTINGS, "tof= has no name"),
    ],
)
def test_a_matrix_that_does_not_fit(petrel, tmp_path, shape, keys, code, words):
    write(tmp_path, {"events": np.zeros(shape)})
    assert words in refusal(petrel, code, **keys)


def test_names_that_do_not_fit(petrel, tmp_path, scan):
    write_events(tmp_path / "other.h5", scan)
    assert "has no column dt; it has delayed, tof" in refusal(petrel, BAD_DATA, columns="tof=dt")
    assert "its columns have names" in refusal(petrel, BAD_SETTINGS, columns=" ".join(POINTS))
