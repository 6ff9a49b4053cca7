"""What validate prints and writes: the table, JSON, the gate of --limits, and the report."""

import base64
import io
import json
import resource
from html.parser import HTMLParser

import h5py
import numpy as np
import pytest
from PIL import Image

import phantom_images as images
from helpers import BAD_DATA, BAD_SETTINGS, CANNOT_CREATE, CANNOT_WRITE, NO_INPUT, ROOT, USAGE
from phantom_images import Grid, validate

GRID = Grid((100, 90, 17), (3.2, 3.2, 3))
VALUES = images.nema_iq(GRID, 6, lung=0.05)
OPTIONS = ("--phantom", "nema-iq", "--shift", "0,0,0")
COMMAND = ("validate", "image.h5", *OPTIONS)


@pytest.fixture(autouse=True)
def image(tmp_path):
    return GRID.write(tmp_path / "image.h5", VALUES)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def find(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]


def test_table_and_json_agree(petrel, tmp_path):
    table = petrel(*COMMAND, "--json", "out.json").stdout
    rows = [line.split()[:3] for line in table.splitlines()]
    assert "following NEMA" in table
    for sphere in json.loads((tmp_path / "out.json").read_text())["spheres"]:
        assert [str(sphere["diameter_mm"]), f"{sphere['contrast_percent']:.1f}", "0.0"] in rows


def test_json_goes_to_stdout_under_either_name(petrel):
    assert (
        petrel(*COMMAND, "--json", "/dev/stdout").stdout == petrel(*COMMAND, "--json", "-").stdout
    )


def test_limits_pass_and_miss(petrel, tmp_path):
    limits = """lung_residual_percent = { max = %s; };
                pose = { mirrored = false; };
                spheres = ({ variability_percent = { max = 1; }; },
                           { diameter_mm = 10; contrast_percent = { min = %s; max = 65; }; });"""
    (tmp_path / "site.cfg").write_text(limits % (5.1, 40))
    assert "PASS: 9 of 9" in petrel(*COMMAND, "--limits", "site.cfg").stdout

    (tmp_path / "site.cfg").write_text(limits % (4.9, 55))
    stdout = petrel(*COMMAND, "--limits", "site.cfg", "--report", "out.html", code=1).stdout
    assert "FAIL: 7 of 9" in stdout
    assert "must be 55 to 65" in stdout
    cells = Page(tmp_path / "out.html").find("td")
    assert [cell.get("class") for cell in cells].count("miss") == 2
    assert validate(petrel, *OPTIONS, "--limits", "site.cfg", code=1)["limits"] == {
        "passed": False,
        "checked": 9,
        "missed": ["spheres[diameter_mm = 10].contrast_percent", "lung_residual_percent"],
    }


def test_example_limits_pass(petrel):
    assert "PASS" in petrel(*COMMAND, "--limits", ROOT / "data/examples/limits.cfg").stdout


def test_a_looser_limit_does_not_undo_a_tighter_one(petrel, tmp_path):
    (tmp_path / "site.cfg").write_text(
        """spheres = ({ diameter_mm = 10; contrast_percent = { min = 60; }; },
                      { contrast_percent = { min = 10; }; });"""
    )
    assert "FAIL: 5 of 6" in petrel(*COMMAND, "--limits", "site.cfg", code=1).stdout


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("lung_residual = { max = 1; };", "site.cfg:1: lung_residual: no such figure"),
        ("spheres = { contrast = { min = 1; }; };", "has diameter_mm, contrast_percent"),
        ("spheres = ({ diameter_mm = 11; mean = { min = 1; }; });", "there are 10, 13, 17"),
        ("spheres = ({ diameter_mm = 10; });", "sets no limit"),
        ("spheres = 3;", "must be a group"),
        ("", "sets no limit"),
        ("lung_residual_percent = 10;", "min, max or both"),
        ("lung_residual_percent = { maximum = 10; };", "unknown key"),
        ("lung_residual_percent = { min = 3; max = 2; };", "above max"),
        ("pose = { mirrored = 0; };", "true or false"),
    ],
)
def test_limits_that_check_nothing_are_refused(petrel, tmp_path, text, words):
    (tmp_path / "site.cfg").write_text(text)
    assert words in petrel.refuses(BAD_SETTINGS, *COMMAND, "--limits", "site.cfg", "--json", "o")


def test_limit_on_an_unmeasured_figure_is_refused(petrel, tmp_path):
    GRID.write(tmp_path / "image.h5", images.cylinder(GRID, 5))
    (tmp_path / "site.cfg").write_text("bias_percent = { max = 3; };")
    options = ("--phantom", "uniform-cylinder", "--limits", "site.cfg")
    assert "could not be measured" in petrel.refuses(BAD_SETTINGS, "validate", "image.h5", *options)


def test_report_is_self_contained_and_draws_regions_on_the_image(petrel, tmp_path):
    petrel(*COMMAND, "--report", "out.html")
    page = Page(tmp_path / "out.html")
    assert not page.find("script")
    assert "url(" not in page.text
    links = [a[key] for _, a in page.elements for key in ("href", "src") if key in a]
    assert [link.partition(",")[0] for link in links] == ["data:image/png;base64"] * 2
    assert "Signature" in page.text
    assert "Convergence" not in page.text

    picture = Image.open(io.BytesIO(base64.b64decode(links[0].partition(",")[2], validate=True)))
    assert np.corrcoef(np.ravel(picture.convert("L")), VALUES[8, ::-1].ravel())[0, 1] > 0.98

    # SVG's y points down.
    circles = {
        (c["class"], float(c["cx"]), -float(c["cy"]), float(c["r"]))
        for c in page.find("circle")
        if "class" in c
    }
    assert ("target", -28.6, 49.54, 5) in circles
    spheres = [(x + 1j * y, r) for role, x, y, r in circles if role == "target" and x != 0]
    background = np.array([x + 1j * y for role, x, y, _ in circles if role == "reference"])
    assert (len(spheres), len(background)) == (6, 12)
    for center, radius in spheres:
        assert abs(background - center).min() >= radius + 15 + 18.5 - 0.02
    assert images.iq_depth(background.real, background.imag) == pytest.approx(15 + 18.5, abs=0.2)
    assert np.sort(abs(background - background[:, None]))[:, 1].min() > 32


def test_report_escapes_user_text_and_shows_the_history(petrel, tmp_path):
    hostile = "<img src=x onerror='a(\"&amp;\")'>"
    path = GRID.write(tmp_path / f"{hostile}.h5", VALUES, units=hostile)
    with h5py.File(path, "a") as file:
        file["settings"] = f"</pre><script>{hostile}"
        file.attrs["device"] = hostile
        file["history/log_likelihood"] = [-9, -5, -4, np.nan]
    petrel("validate", path.name, *OPTIONS, "--report", "out.html")
    page = Page(tmp_path / "out.html")
    assert not page.find("img")
    assert not page.find("script")
    assert page.text.count(hostile) == 5  # the title, the name, the device, units and settings
    assert "Convergence" in page.text
    assert len(page.find("polyline")[-1]["points"].split()) == 3


def test_frame_is_picked(petrel, tmp_path):
    with h5py.File(tmp_path / "image.h5", "a") as file:
        attributes = dict(file["image"].attrs)
        del file["image"]
        file.create_dataset("image", data=[VALUES, 3 * VALUES]).attrs.update(attributes)
        file["history/relative_change"] = [[1, 0.5, 0.1], [1, 0.4, np.nan]]
    figures = validate(petrel, *OPTIONS, "--frame", 1, "--report", "out.html")
    assert figures["spheres"][0]["background_mean"] == pytest.approx(3)
    assert len(Page(tmp_path / "out.html").find("polyline")[-1]["points"].split()) == 2


@pytest.mark.parametrize(
    ("code", "arguments", "words"),
    [
        (USAGE, ("validate", "image.h5"), "--phantom"),
        (USAGE, (*COMMAND, "--ratio", "1"), "--ratio"),
        (USAGE, (*COMMAND, "--shift", "1,2"), "three numbers"),
        (USAGE, (*COMMAND, "--json", "./image.h5"), "would replace"),
        (USAGE, (*COMMAND, "--json", "out", "--report", "out"), "would replace"),
        (NO_INPUT, ("validate", "absent.h5", *OPTIONS), "absent.h5"),
        (NO_INPUT, (*COMMAND, "--limits", "absent.cfg"), "absent.cfg"),
        (BAD_DATA, (*COMMAND, "--shift", "0,0,900"), "needs z from"),
        (CANNOT_CREATE, (*COMMAND, "--json", "out.json", "--report", "no/out.html"), "no/out"),
    ],
)
def test_bad_command_is_refused(petrel, code, arguments, words):
    assert words in petrel.refuses(code, *arguments)


def test_nan_is_refused_with_its_place(petrel, tmp_path):
    values = VALUES.copy()
    values[3, 4, 5] = np.nan
    GRID.write(tmp_path / "image.h5", values)
    assert "x = 5, y = 4, z = 3 holds nan" in petrel.refuses(BAD_DATA, *COMMAND)


def test_failed_write_leaves_earlier_outputs_whole(petrel, tmp_path):
    def fit_only_the_json():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    (tmp_path / "out.json").write_text("earlier")
    outputs = ("--json", "out.json", "--report", "out.html")
    message = petrel.refuses(CANNOT_WRITE, *COMMAND, *outputs, preexec_fn=fit_only_the_json)
    assert "out.html" in message
