"""Events files of every layout, and bad ones."""

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, NO_INPUT, sets, write_events
from small_scan import reconstruct

GZIP = {"compression": "gzip"}


def cast(columns, dtype):
    return {name: values.astype(dtype) for name, values in columns.items()}


def write_compound(path, columns, **options):
    rows = np.empty(len(columns["x1"]), [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        rows[name] = values
    with h5py.File(path, "w") as file:
        file.create_dataset("events", data=rows, **options)


def assert_same_image(petrel, *arguments):
    assert reconstruct(petrel, "--events", "other.h5", *arguments) == reconstruct(petrel)


@pytest.mark.host
@pytest.mark.parametrize("write", [write_events, write_compound])
@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"chunks": (64,)},
        {"chunks": (77,), **GZIP},
        {"chunks": (77,), "shuffle": True, **GZIP},
        {"chunks": (5000,), "maxshape": (None,), **GZIP},
        {"chunks": (77,), "fletcher32": True, **GZIP},
        {"chunks": (1,)},
        {"compression": "lzf"},
        {"chunks": (77,), "compression": "lzf", "shuffle": True, "fletcher32": True},
    ],
)
def test_any_storage(petrel, tmp_path, scan, write, storage):
    write(tmp_path / "other.h5", scan | {"y2": scan["y2"].astype(">f8")}, **storage)
    assert_same_image(petrel)


@pytest.mark.parametrize("write", [write_events, write_compound])
@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<f8", "longdouble", "i1", ">i2", "<i4", ">i8"])
def test_any_numeric_type(petrel, tmp_path, scan, write, dtype):
    write(tmp_path / "other.h5", cast(scan, dtype))
    assert_same_image(petrel)


@pytest.mark.parametrize("dtype", ["bool", "<u2", ">u4", "<u8"])
def test_delayed_of_any_type(petrel, tmp_path, scan, dtype):
    write_events(tmp_path / "other.h5", scan | {"delayed": scan["delayed"].astype(dtype)})
    assert_same_image(petrel)


@pytest.mark.host
@pytest.mark.parametrize(
    "storage", [{}, GZIP, {"maxshape": (None, None), "chunks": (9, 9), **GZIP}]
)
@pytest.mark.parametrize("shape", [(-1, 1), (1, -1)])
def test_row_and_column_vectors_in_upper_case(petrel, tmp_path, scan, shape, storage):
    columns = {name.upper(): values.reshape(shape) for name, values in scan.items()}
    write_events(tmp_path / "other.h5", columns, **storage)
    assert_same_image(petrel)


@pytest.mark.host
@pytest.mark.parametrize("dtype", ["S5", h5py.string_dtype()])
def test_a_compound_table_with_text_in_it(petrel, tmp_path, scan, dtype):
    write_compound(tmp_path / "other.h5", {"kind": np.full(600, b"true", dtype)} | scan, **GZIP)
    assert_same_image(petrel)


@pytest.mark.host
def test_a_user_block_and_a_link_to_another_file(petrel, tmp_path, scan):
    with h5py.File(tmp_path / "other.h5", "w", userblock_size=512) as file:
        for name, values in scan.items():
            linked = name == "z1"
            file[f"events/{name}"] = h5py.ExternalLink("scan.h5", "events/z1") if linked else values
    assert_same_image(petrel)


@pytest.mark.host
def test_a_chunk_that_skipped_its_filter(petrel, tmp_path, scan):
    with h5py.File(write_events(tmp_path / "other.h5", scan, chunks=(100,), **GZIP), "r+") as file:
        file["events/x1"].id.write_direct_chunk((100,), scan["x1"][100:200].tobytes(), 1)
    assert_same_image(petrel)


@pytest.mark.parametrize(
    "storage",
    [{}, {"chunks": (300_000,), **GZIP}, {"chunks": (2_100_000,), "shuffle": True, **GZIP}],
)
def test_every_row_of_many_batches_is_read_once(petrel, tmp_path, storage):
    count = 2_200_000
    rows = np.arange(count, dtype=np.int32)
    columns = {"crystal1": rows, "crystal2": rows // 1000, "delayed": rows % 3 == 1}
    write_events(tmp_path / "long.h5", columns, **storage)
    report = " ".join(petrel("info", "long.h5").stdout.split())
    assert f"events {count} crystal1 0 to {count - 1} crystal2 0 to 2199" in report
    assert f"delayed {columns['delayed'].sum()} " in report


@pytest.mark.parametrize("storage", [{}, GZIP])
def test_rows_past_2_to_the_32(petrel, tmp_path, scan, storage):
    first = 2**32
    with h5py.File(tmp_path / "other.h5", "w") as file:
        for name, values in scan.items():
            column = file.create_dataset(
                f"events/{name}", (first + 10,), values.dtype, chunks=(4096,), **storage
            )
            column[first:] = values[:10]
    expected = reconstruct(petrel, *sets("rows=[0, 10]"))
    for start in (first, first - 5):  # rows that were never written have no length
        rows = sets(f"rows=[{start}, {first + 10}]")
        assert reconstruct(petrel, "--events", "other.h5", *rows) == expected


@pytest.mark.parametrize("write", [write_events, write_compound])
def test_a_missing_column(petrel, tmp_path, scan, write):
    del scan["y2"]
    write(tmp_path / "scan.h5", scan)
    assert "scan.h5: /events has no column y2" in petrel.refuses(BAD_DATA, "recon", "scan.cfg")


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("z2", np.zeros(599), "it has 599 rows, but x1 has 600"),
        ("time", np.zeros(601), "it has 601 rows, but x1 has 600"),
        ("tof", np.full(600, b"1"), "it does not hold numbers"),
        ("tof", np.zeros((600, 3)), "it is a 600 x 3 matrix"),
        ("tof", 1.0, "it has 0 dimensions"),
    ],
)
def test_a_bad_column(petrel, tmp_path, scan, name, values, words):
    write_events(tmp_path / "scan.h5", scan | {name: values})
    assert f"column {name}: {words}" in petrel.refuses(BAD_DATA, "recon", "scan.cfg")


def test_a_missing_filter_is_named(petrel, tmp_path, scan):
    write_events(tmp_path / "scan.h5", scan, compression=32001, allow_unknown_filter=True)
    assert "(32001), which this HDF5 library lacks" in petrel.refuses(BAD_DATA, "recon", "scan.cfg")


@pytest.mark.usefixtures("scan")
@pytest.mark.parametrize("kept", [0.2, 0.99])
def test_a_cut_off_file(petrel, tmp_path, kept):
    whole = (tmp_path / "scan.h5").read_bytes()
    (tmp_path / "scan.h5").write_bytes(whole[: int(kept * len(whole))])
    assert "scan.h5 is cut off" in petrel.refuses(BAD_DATA, "recon", "scan.cfg")


@pytest.mark.parametrize("storage", [GZIP, {"fletcher32": True}])
def test_a_damaged_chunk(petrel, tmp_path, scan, storage):
    path = write_events(tmp_path / "scan.h5", scan, chunks=(200,), **storage)
    with h5py.File(path, "r") as file:
        chunk = file["events/y1"].id.get_chunk_info(1)
    with path.open("r+b") as file:
        file.seek(chunk.byte_offset + chunk.size // 2)
        file.write(b"damage")
    assert "scan.h5: /events/y1 is damaged" in petrel.refuses(BAD_DATA, "recon", "scan.cfg")


def test_a_damaged_member_of_a_compound_table(petrel, tmp_path, scan):
    write_compound(tmp_path / "scan.h5", scan)
    whole = bytearray((tmp_path / "scan.h5").read_bytes())
    whole[whole.index(b"z2\0") + 11] = 0x40  # the top byte of the member's offset
    (tmp_path / "scan.h5").write_bytes(whole)
    assert "damaged" in petrel.refuses(BAD_DATA, "recon", "scan.cfg")


@pytest.mark.usefixtures("scan")
def test_files_that_hold_no_events(petrel, tmp_path):
    h5py.File(tmp_path / "empty.h5", "w").close()
    for name, code, words in [
        ("absent.h5", NO_INPUT, "cannot read absent.h5"),
        ("scan.cfg", BAD_DATA, "not an HDF5 file"),
        ("empty.h5", BAD_DATA, "/events is missing"),
    ]:
        assert words in petrel.refuses(code, "recon", "scan.cfg", "--events", name)


def test_centimeters_for_millimeters(petrel, tmp_path, scan):
    write_events(
        tmp_path / "scan.h5", {name: scan[name] / 10 for name in scan if name != "delayed"}
    )
    assert "mm" in petrel.refuses(BAD_DATA, "recon", "scan.cfg")
