"""The mMR's list mode and normalization inside DICOM and .ptd files, which pydicom writes."""

import io
import struct

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, NO_INPUT, USAGE, point_columns, sets, write_events
from imported import read_events
from scans import grid

pytestmark = pytest.mark.host

pydicom = pytest.importorskip("pydicom", "3")

LIST_HEADER = """!INTERFILE:=
!originating system:=2008
%SMS-MI header name space:=PETLINK bin address
name of data file:=F:\\on the console\\scan.l
%study date (yyyy:mm:dd):=2026:01:06
%study time (hh:mm:ss GMT+00:00):=00:30:00
isotope name:=F-18
tracer activity at time of injection (Bq):=1.85e+008
%tracer injection date (yyyy:mm:dd):=2026:01:05
%tracer injection time (hh:mm:ss GMT-05:00):=18:30:00
%patient orientation:=FFS
%total listmode word counts:=502
"""
NORM_HEADER = """!INTERFILE:=
!originating system:=2008
%SMS-MI header name space:=normalization header
name of data file:=scan.l
%normalization component [1]:=geometric effects
data offset in bytes [1]:=0
data offset in bytes [2]:=174752
data offset in bytes [3]:=187136
data offset in bytes [4]:=316160
"""
ADDRESSES = np.random.default_rng(1).integers(0, 344 * 252 * 4084, 500)
ADDRESSES = ADDRESSES // 86688 * 86688 + 344 * 10 + 172  # two places that are not gaps
WORDS = np.array([4 << 29, *ADDRESSES | 1 << 30, 4 << 29 | 9], "<u4").tobytes()
FORMS = "IMA", "implicit", "older", "bare", "bf", "stub", "ptd", "unmarked"


def dicom_bytes(header, data=None, form="IMA", syntax=None):
    """Sequences that come first hold elements of the same tags, which are not the file's own."""
    dataset, item, inner = (pydicom.Dataset() for _ in range(3))
    inner.add_new(0x00291010, "OB", b"!INTERFILE:=\n!originating system:=1\n")
    inner.PatientWeight = 3
    item.ReferencedImageSequence = [inner, inner]
    item["ReferencedImageSequence"].is_undefined_length = True
    item.is_undefined_length_sequence_item = True
    dataset.SOPClassUID, dataset.SOPInstanceUID = "1.3.12.2.1107.5.9.1", "1.2.3"
    dataset.ReferencedSeriesSequence = [item, inner]
    dataset["ReferencedSeriesSequence"].is_undefined_length = True
    dataset.SourceImageSequence = [inner]
    dataset.PatientName, dataset.PatientWeight = "Secret^Name", 71.5
    text = header.replace("\n", "\r\r\n").encode() + b"\0"
    dataset.add_new(0x00291010, "OB", b"SV10\4\3\2\1" if form == "older" else text)
    if form == "older":
        dataset.add_new(0x00291110, "OB", text)
    if data:
        dataset.add_new(0x7FE11010, "OB", data)
        dataset.add_new(0xFFFCFFFC, "OB", b"\1" * 10)
    stream = io.BytesIO()
    if form == "bare":
        dataset.save_as(stream, implicit_vr=True)
    else:
        dataset.file_meta = pydicom.dataset.FileMetaDataset()
        usual = "1.2.840.10008.1.2" + ("" if form == "implicit" else ".1")
        dataset.file_meta.TransferSyntaxUID = syntax or usual
        dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def pack(folder, header, data, form):
    """Returns the name to give."""
    if form in ("bf", "stub"):
        (folder / "1.3.12.bf").write_bytes(data)
        name, content = "1.3.12.dcm", dicom_bytes(header, data[:4] if form == "stub" else None)
    elif form in ("ptd", "unmarked"):
        dicom = dicom_bytes(header)
        end = struct.pack("<I", len(dicom)) + b"LARGE_PET_LM_RAWDATA"
        name, content = ("raw", data + dicom + end) if form == "ptd" else ("a.PTD", data + dicom)
    else:
        name, content = "scan.IMA", dicom_bytes(header, data, form)
    (folder / name).write_bytes(content)
    return name


def unpacked(folder, header, data):
    (folder / "scan.hdr").write_text(header)
    (folder / "scan.l").write_bytes(data)
    return "scan.hdr"


@pytest.mark.parametrize("form", FORMS)
def test_packed_list_mode_gives_the_same_events(petrel, tmp_path, form):
    petrel("import", "petlink", unpacked(tmp_path, LIST_HEADER, WORDS), "-o", "plain.h5")
    (tmp_path / "scan.l").unlink()
    process = petrel("import", "petlink", pack(tmp_path, LIST_HEADER, WORDS, form), "-o", "out.h5")
    assert "500 prompts" in process.stdout
    assert "warning" not in process.stderr
    np.testing.assert_equal(read_events(tmp_path / "out.h5"), read_events(tmp_path / "plain.h5"))
    assert b"Secret" not in (tmp_path / "out.h5").read_bytes()
    study = petrel("info", "out.h5").stdout
    assert "71.5" in study
    assert "2026-01-05T23:30:00" in study


def test_the_study_starts_when_the_scan_is_said_to(petrel, tmp_path):
    name = pack(tmp_path, LIST_HEADER, WORDS, "IMA")
    petrel("import", "petlink", name, "-o", "out.h5", "--start=-1800.25")
    assert "2026-01-05T23:59:59.750" in petrel("info", "out.h5").stdout
    settings = sets(grid((9, 9, 9), 40), 'study.injected_at="2026-01-05T22:00:00"')
    dry = petrel("recon", "--events", "out.h5", "-o", "image.h5", "--dry-run", *settings)
    assert "starts 120.0 min after the injection" in dry.stderr


def tables(seed):
    values = np.random.default_rng(seed).uniform(0.5, 2, 80851)
    values[46784 : 46784 + 64 * 504] *= np.arange(64 * 504) % 101 == 0  # few crystals, for speed
    return values.astype("<f4").tobytes()


def normalized(petrel, name):
    """The sensitivity, and the hashes of the inputs."""
    angle = 2 * np.pi * np.array([1, 304]) / 504
    ends = np.stack([335 * np.sin(angle), -335 * np.cos(angle), [-127.97, -127.97]], axis=1)
    events = write_events(petrel.folder / "points.h5", point_columns(*ends))
    settings = "scanner=siemens-mmr", f'corrections.normalization="{name}"', grid((9, 9, 9), 40)
    petrel("recon", "--events", events, "-o", "image.h5", *sets(*settings))
    with h5py.File(petrel.folder / "image.h5") as file:
        return file["sensitivity"][()], dict(file["inputs"].attrs)


@pytest.mark.parametrize("form", ["IMA", "ptd", "bf"])
def test_a_packed_normalization_gives_the_same_sensitivity(petrel, tmp_path, form):
    expected, _ = normalized(petrel, unpacked(tmp_path, NORM_HEADER, tables(1)))
    (tmp_path / "scan.l").unlink()
    name = pack(tmp_path, NORM_HEADER, tables(1), form)
    sensitivity, hashes = normalized(petrel, name)
    np.testing.assert_array_equal(sensitivity, expected)
    assert "64 rings of 448 crystals" in petrel("info", name).stdout
    assert normalized(petrel, pack(tmp_path, NORM_HEADER, tables(2), form))[1] != hashes


def test_short_tables_do_not_run_on_into_the_header(petrel, tmp_path):
    name = pack(tmp_path, NORM_HEADER, tables(1)[:319500], "ptd")
    assert "cut off before the end of its axial effects" in petrel.refuses(BAD_DATA, "info", name)


def test_what_is_refused(petrel, tmp_path):
    def refusal(code, name, output="out.h5"):
        return petrel.refuses(code, "import", "petlink", name, "-o", output)

    name = pack(tmp_path, LIST_HEADER, WORDS, "bf")
    assert "name the DICOM file" in refusal(BAD_DATA, "1.3.12.bf")
    assert "would replace the input" in refusal(USAGE, name, "1.3.12.bf")
    (tmp_path / "1.3.12.bf").unlink()
    assert "1.3.12.bf, is missing" in refusal(NO_INPUT, name)
    whole = dicom_bytes(LIST_HEADER, WORDS)
    for content, words in [
        (dicom_bytes(NORM_HEADER, WORDS), "give it to recon as corrections.normalization"),
        (dicom_bytes(LIST_HEADER.replace("2008", "1208"), WORDS), "only the Biograph mMR"),
        (dicom_bytes("an image"), "holds no Interfile header"),
        (dicom_bytes(LIST_HEADER, WORDS, syntax="1.2.840.10008.1.2.1.99"), "deflated"),
        (whole.replace(b"PN", b"\0\1"), "damaged at byte"),
        (whole[:400], "cut off"),
        (WORDS, "does not end in a DICOM header"),
    ]:
        (tmp_path / "bad.ptd").write_bytes(content)
        assert words in refusal(BAD_DATA, "bad.ptd")


def test_data_of_another_length_than_the_headers_gives_a_warning(petrel, tmp_path):
    (tmp_path / "cut.IMA").write_bytes(dicom_bytes(LIST_HEADER, WORDS)[:-1022])
    assert "252 of the header's 502" in petrel("import", "petlink", "cut.IMA", "-o", "a.h5").stderr
    name = pack(tmp_path, LIST_HEADER, 2 * WORDS, "bf")
    assert "different scans" in petrel("import", "petlink", name, "-o", "a.h5").stderr
