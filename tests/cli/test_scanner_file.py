"""Scanners from presets, files, tables and events files."""

import shutil
import subprocess

import h5py
import numpy as np
import pytest

from helpers import (
    BAD_DATA,
    BAD_SETTINGS,
    NO_INPUT,
    PROGRAM,
    ROOT,
    point_columns,
    sets,
    write_events,
)
from small_scan import SCANNER, SCANNER_KEYS, SETTINGS, reconstruct

pytestmark = [pytest.mark.host, pytest.mark.usefixtures("scan")]

PRESET_CRYSTALS = {
    "adac-forte": None,
    "ge-discovery-mi": 36 * 544,
    "ge-discovery-mi-lyso": 36 * 544,
    "long-axial": 320 * 760,
    "siemens-mmr": 64 * 448,
    "siemens-mmr-lso": 64 * 448,
    "small-animal": 80 * 320,
}
TABLE = sets('scanner={ type = "crystals"; table = "table.h5"; }')


def write_table(path, count, **changes):
    """Writes a helix of crystals with 50 to the turn, and gives their positions."""
    angle = 2 * np.pi * np.arange(count) / 50
    x, y, z = 50 * np.cos(angle), 50 * np.sin(angle), np.linspace(-14, 14, count)
    columns = {"x": x, "y": y, "z": z, "nx": -x, "ny": -y, "nz": 0 * z, "area": 0 * z + 9}
    with h5py.File(path, "a") as file:
        for name, values in (columns | changes).items():
            file[f"crystals/{name}"] = values
    return np.stack([x, y, z], axis=1)


def write_pairs(path, crystal1, crystal2):
    return write_events(path, {"crystal1": crystal1, "crystal2": crystal2})


def store_scanner(path, text):
    with h5py.File(path, "r+") as file:
        file["scanner"] = text


def test_every_preset_is_known_here():
    assert {path.stem for path in (ROOT / "data" / "scanners").iterdir()} == set(PRESET_CRYSTALS)


@pytest.mark.parametrize(("name", "crystals"), PRESET_CRYSTALS.items())
def test_a_preset_loads_and_prints_as_a_scanner_file(petrel, tmp_path, name, crystals):
    report = petrel("info", name).stdout
    assert crystals is None or f"crystals     {crystals}\n" in report
    (tmp_path / "copy.cfg").write_text(report[report.index("scanner = {") :])
    assert petrel("info", "copy.cfg").stdout == report


def test_an_installed_program_finds_its_presets_after_a_move(tmp_path):
    if not (PROGRAM.parent / "cmake_install.cmake").exists() or not shutil.which("cmake"):
        pytest.skip("the program is not in its build tree")
    subprocess.run(["cmake", "--install", PROGRAM.parent, "--prefix", tmp_path / "a"], check=True)
    (tmp_path / "a").rename(tmp_path / "b")
    assert b"19584" in subprocess.check_output(
        [tmp_path / "b/bin/petrel", "info", "ge-discovery-mi"]
    )


@pytest.mark.parametrize("text", [SCANNER, SCANNER_KEYS])
def test_a_scanner_file(petrel, tmp_path, text):
    (tmp_path / "mine.cfg").write_text(text)
    assert reconstruct(petrel, *sets("scanner=mine.cfg")) == reconstruct(petrel)


@pytest.mark.parametrize("line", ["", 'scanner = "mine.cfg";', 'scanner = "scan.h5";'])
def test_a_key_on_top_of_a_file_or_the_stored_scanner(petrel, tmp_path, line):
    sharper = sets("scanner.tof_fwhm_ps=100")
    expected = [reconstruct(petrel), reconstruct(petrel, *sharper)]
    assert expected[0] != expected[1]
    store_scanner(tmp_path / "scan.h5", SCANNER)
    (tmp_path / "mine.cfg").write_text(SCANNER)
    (tmp_path / "scan.cfg").write_text(SETTINGS.replace(SCANNER, line))
    assert [reconstruct(petrel), reconstruct(petrel, *sharper)] == expected
    petrel("recon", tmp_path / "scan.cfg", *sharper, cwd=tmp_path.parent)


def test_a_key_on_top_of_a_preset(petrel, tmp_path):
    (tmp_path / "mine.cfg").write_text('scanner = { base = "ge-discovery-mi"; rings = 45; };')
    report = petrel("info", "mine.cfg").stdout
    assert f"crystals     {45 * 544}\n" in report
    assert "tof_fwhm_ps = 385.0;" in report


def test_no_scanner_anywhere(petrel, tmp_path):
    (tmp_path / "scan.cfg").write_text(SETTINGS.replace(SCANNER, ""))
    assert "scan.h5 stores no scanner" in petrel.refuses(BAD_SETTINGS, "recon", "scan.cfg")


@pytest.mark.parametrize(
    ("value", "code", "words"),
    [
        ("discovery", BAD_SETTINGS, "ge-discovery-mi, long-axial"),
        ("absent.cfg", NO_INPUT, "cannot read absent.cfg"),
        ("circle.cfg", BAD_SETTINGS, "run in a circle"),
        ("4", BAD_SETTINGS, "must name a preset or a file"),
        ("{ radius_mm = 50; }", BAD_SETTINGS, "the key type is missing"),
        ('{ type = "sphere"; }', BAD_SETTINGS, "one of cylinder, heads, ring, crystals"),
        ('{ type = "cylinder"; radius_mm = 50; }', BAD_SETTINGS, "the key length_mm is missing"),
        ('{ type = "cylinder"; radius = 50; }', BAD_SETTINGS, "nearest known key is radius_mm"),
        ('{ type = "crystals"; }', BAD_SETTINGS, "the key table is missing"),
        ('{ type = "heads"; heads = ({ up = 1; }); }', BAD_SETTINGS, "heads[0]: the key center_mm"),
        ('{ type = "heads"; heads = (); }', BAD_SETTINGS, "heads, not 0"),
        ('{ base = "adac-forte"; type = "ring"; }', BAD_SETTINGS, "cannot be changed"),
        ('{ base = "adac-forte"; energy_window_kev = [650, 425]; }', BAD_SETTINGS, "[low, high]"),
        ('{ base = "ge-discovery-mi"; radius_mm = 38; }', BAD_SETTINGS, "do not fit"),
    ],
)
def test_a_bad_scanner(petrel, tmp_path, value, code, words):
    (tmp_path / "circle.cfg").write_text('base = "circle.cfg";')
    assert words in petrel.refuses(code, "recon", "scan.cfg", *sets(f"scanner={value}"))


def test_a_table_by_numbers_by_points_and_stored(petrel, tmp_path):
    positions = write_table(tmp_path / "table.h5", 300)
    first, second = np.arange(100, 200), np.arange(125, 225)
    write_pairs(tmp_path / "scan.h5", first, second)
    expected = reconstruct(petrel, *TABLE)

    write_events(tmp_path / "scan.h5", point_columns(positions[first], positions[second]))
    assert reconstruct(petrel, *TABLE) == expected

    write_table(tmp_path / "scan.h5", 300)
    store_scanner(tmp_path / "scan.h5", 'scanner = { type = "crystals"; };')
    (tmp_path / "table.h5").unlink()
    (tmp_path / "scan.cfg").write_text(SETTINGS.replace(SCANNER, ""))
    assert reconstruct(petrel) == expected


def test_a_bad_table(petrel, tmp_path):
    write_table(tmp_path / "table.h5", 300, efficiency=np.where(np.arange(300) == 7, 1.5, 1))
    assert "table.h5: crystal 7" in petrel.refuses(BAD_SETTINGS, "recon", "scan.cfg", *TABLE)
    with h5py.File(tmp_path / "table.h5", "r+") as file:
        del file["crystals/area"]
    assert "has no column area" in petrel.refuses(BAD_DATA, "recon", "scan.cfg", *TABLE)


def test_more_than_65536_crystals(petrel, tmp_path):
    alive = np.isin(np.arange(70_000) % 50, [3, 28]) | (np.arange(70_000) == 65539)
    write_table(tmp_path / "table.h5", 70_000, efficiency=alive)
    write_pairs(tmp_path / "scan.h5", [3], [65539])
    wide = sets("image={ size = [4, 4, 2]; voxel_mm = 25; }", "algorithm.mask_threshold=0")
    assert "1 projected" in petrel("recon", "scan.cfg", *TABLE, *wide).stdout


@pytest.mark.parametrize("number", [70_000, -1, 2.5, np.nan])
def test_a_bad_crystal_number_gives_its_row(petrel, tmp_path, number):
    write_table(tmp_path / "table.h5", 70_000)
    write_pairs(tmp_path / "scan.h5", [3, 3, 3], [65528, 65528, number])
    assert "row 2" in petrel.refuses(BAD_DATA, "recon", "scan.cfg", *TABLE)


@pytest.mark.parametrize("text", ['shapes = ( { type = "box"; } );', 'activity = "a.h5";'])
def test_a_phantom_is_not_taken_for_a_scanner_or_settings(petrel, tmp_path, text):
    (tmp_path / "a.cfg").write_text(f'base = "nema-iq"; {text}')
    assert "a.cfg is a phantom" in petrel.refuses(BAD_SETTINGS, "info", "a.cfg")
