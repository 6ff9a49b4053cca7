"""Settings files and --set."""

import h5py
import pytest

from helpers import BAD_SETTINGS, NO_INPUT, NO_MEMORY, read_image, sets, write_image
from small_scan import SCANNER, SETTINGS, reconstruct

pytestmark = [pytest.mark.host, pytest.mark.usefixtures("scan")]


def recorded_settings(path):
    with h5py.File(path, "r") as file:
        return file["settings"].asstr()[()]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SETTINGS,
        SETTINGS.replace("\n", "\r\n"),
        "# caf\u00e9\r" + SETTINGS.replace("\n", "\r"),
        SETTINGS + "# no line end",
        SETTINGS + '/* @include "x" 5000000000 */ // "\n',
        SETTINGS.replace("voxel_mm = 4", "voxel_mm = (4, 4.0, 4e0)"),
        SETTINGS.replace("[12, 10, 8]", "[12.0, 1e1, 8.]"),
        SETTINGS.replace("[12, 10, 8]", "[0xC, 010, 8L]"),
        SETTINGS + 'phantom = "nema-iq"; simulation = { events = 1e7; };',
    ],
)
def test_other_spellings_mean_the_same(petrel, tmp_path, text):
    expected = reconstruct(petrel)
    (tmp_path / "scan.cfg").write_bytes(text.encode())
    assert reconstruct(petrel) == expected


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("modle = {};", "modle: unknown key; the nearest known key is model"),
        ("model = { psf_fwhm = 4; };", "the nearest known key is psf_fwhm_mm"),
        ("subsets = 4;", "the nearest known key is algorithm.subsets"),
        ("model = { psf_fwhm_mm = [2, 2, 2.78]; };", "write [2.0, 2.5] or (2, 2.5)"),
        ("model = { psf_fwhm_mm = [2, 2]; };", "or 3 numbers in [ ], not a list of 2"),
        ("model = { psf_fwhm_mm = 1e999; };", "from 0 to 1000, not inf"),
        ('model = { psf_fwhm_mm = "4"; };', 'not "4"'),
        ('model = { projector = "siddon"; };', 'one of joseph, tube, not "siddon"'),
        ('model = { psf = "k.h5"; psf_fwhm_mm = 4; };', "either psf or psf_fwhm_mm"),
        ("model = { tube_fwhm_mm = 4; };", 'needs projector = "tube"'),
        (
            'corrections = { randoms = "fans"; };',
            'one of none, delayed, column, singles, not "fans"',
        ),
        ("model = 4;", "must be a group"),
        ("rows = [2.5, 9.0];", "rows[0]: must be a whole number"),
        ("rows = [9, 9];", "holds no row"),
        ("rows = [0, 99999999999999999999];", "rows"),
        ("model = { projector = tube; };", "syntax error: model = { projector = tube; };"),
        ("model =\u00a0{};", "such as a no-break space"),
        ("scratch = \u201c.\u201d;", "or a curly quote"),
        ("model = {", "syntax error: model = {"),
        ("model.psf_fwhm_mm = 4;", "group = { key = value; }"),
        ('output = "again.h5";', "duplicate"),
        ('@include "."', "@include is not supported"),
        ("/* never closed", "comment is never closed"),
        ('scratch = "never closed;', "string is never closed"),
    ],
)
def test_a_bad_line_is_named(petrel, tmp_path, line, words):
    (tmp_path / "scan.cfg").write_text(SETTINGS + line + "\n")
    message = petrel.refuses(BAD_SETTINGS, "recon", "scan.cfg")
    assert "scan.cfg:6: " in message
    assert words in message


@pytest.mark.parametrize(
    ("assignment", "words"),
    [
        ("algorithm.iteratoins=3", "the nearest known key is iterations"),
        ("algorithm.iterations=many", "command line: algorithm.iterations: must be a whole number"),
        ("algorithm.iterations=4294967298", "not 4294967298"),
        ("algorithm.iterations.first=1", '"iterations" is not a group'),
        ("image.size=[0, 10, 10]", "image.size[0]: must be a whole number from 1 to 4096, not 0"),
        ("image.size=[10, 10", "syntax error"),
        ("image.voxel_mm=-1", "not -1"),
        ("image.voxel_mm=[2, 2, 2.78]", "write [2.0, 2.5]"),
        ("image={ voxel_mm = 2; }", "image.size is missing"),
        ("algorithm.prior.type=rdp", "algorithm.prior: the key beta is missing"),
        ("image.units=kBq/mL", 'one of decays, Bq/mL, SUV, not "kBq/mL"'),
        ("=3", "is not a key"),
        ("events:.path=a", "join a group and its key with a dot"),
        ("rows=[0, 5000000000]", "[0, 5000000000] goes beyond the 600 rows"),
        ("output=./scan.h5", "would replace the input scan.h5"),
        ("output=scan.cfg", "would replace the input scan.cfg"),
    ],
)
def test_a_bad_assignment_is_named(petrel, assignment, words):
    assert words in petrel.refuses(BAD_SETTINGS, "recon", "scan.cfg", *sets(assignment))


def test_a_grid_too_large_for_memory_states_its_size(petrel):
    huge = sets("image.size=[4096, 4096, 4096]", "image.voxel_mm=0.02")
    assert "iB" in petrel.refuses(NO_MEMORY, "recon", "scan.cfg", *huge)


def test_files_that_are_not_settings(petrel):
    assert "absent.cfg" in petrel.refuses(NO_INPUT, "recon", "absent.cfg")
    assert "it is a folder" in petrel.refuses(NO_INPUT, "recon", ".")
    assert "not a settings file" in petrel.refuses(BAD_SETTINGS, "recon", "scan.h5")


def test_no_settings_file_is_needed(petrel, tmp_path):
    assert "events is missing" in petrel.refuses(BAD_SETTINGS, "recon")
    assert "output is missing" in petrel.refuses(BAD_SETTINGS, "recon", "--events", "scan.h5")
    grid = sets("image.size=[12,10,8]", "image.voxel_mm=4", "algorithm.iterations=2")
    petrel("recon", "--events", "scan.h5", "-o", "2024", *sets(SCANNER), *grid)
    assert read_image(tmp_path / "2024").values.tobytes() == reconstruct(petrel)


def test_paths_are_relative_to_where_they_are_written(petrel, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    petrel("recon", "../scan.cfg", *sets("output=here.h5"), cwd=elsewhere)
    petrel("recon", "../scan.cfg", cwd=elsewhere)
    petrel("compare", "elsewhere/here.h5", "image.h5", "--tolerance", 0)


@pytest.mark.parametrize(
    "changes",
    [
        ["image.center_mm=(0.1, 1, -0.3333333333333333)", "model.psf_fwhm_mm=(4, 5, 6.5)"],
        ["algorithm={ subsets = 3; min_subset_events = 0; mask_threshold = 0; }", "rows=[5, 500]"],
        ["model.projector=tube", "model.psf=kernel.h5", "image.post_filter_fwhm_mm=5"],
        ['events=a "b" \\ \u00e9 \udcff.h5'],
    ],
)
def test_the_record_reproduces_the_image_from_any_folder(petrel, tmp_path, changes):
    write_image(tmp_path / "kernel.h5", [[[1, 2, 3]]], voxel_mm=4)
    (tmp_path / 'a "b" \\ \u00e9 \udcff.h5').symlink_to("scan.h5")
    expected = reconstruct(petrel, *sets(*changes))
    record = recorded_settings(tmp_path / "image.h5")
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "record.cfg").write_text(record)
    (tmp_path / "image.h5").unlink()
    petrel("recon", "record.cfg", cwd=elsewhere)
    assert read_image(tmp_path / "image.h5").values.tobytes() == expected
    assert recorded_settings(tmp_path / "image.h5") == record
