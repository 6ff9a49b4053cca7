"""The PNG picture: proportions, orientation and the color scale, read back from its pixels."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from helpers import CANNOT_CREATE, NO_INPUT, USAGE
from phantom_images import Grid

GRID = Grid((120, 45, 20), (1, 2, 3), (10, 0, -5))


def box(center, sides):
    x, y, z = (abs(GRID.positions()[i] - center[i]) < sides[i] / 2 for i in range(3))
    return x & y & z


def export(petrel, *options):
    petrel("export", "image.h5", "out.png", *options)
    return np.asarray(Image.open(petrel.folder / "out.png").convert("RGB")).astype(int)


def colored_areas(pixels):
    """The four panels in reading order, then the color bar. Labels are gray, and so is the page."""
    labels, _ = ndimage.label(np.ptp(pixels, axis=2) > 0)
    areas = [pixels[where] for where in ndimage.find_objects(labels)]
    return [area for area in areas if area.size > 3000]


def bright_box(panel):
    """Left, bottom, width and height in pixels of what is in the top half of the color scale."""
    rows, columns = np.nonzero(panel[::-1, :, 0] - panel[::-1, :, 2] > 50)
    return np.array([columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1])


def lightness(colors):
    """CIE L* of sRGB colors."""
    encoded = colors / 255
    linear = np.where(encoded < 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    luminance = linear @ [0.2126, 0.7152, 0.0722]
    return np.where(luminance > 0.008856, 116 * np.cbrt(luminance) - 16, 903.3 * luminance)


def test_panels_have_true_proportions_and_cut_the_hot_spot(petrel, tmp_path):
    GRID.write(tmp_path / "image.h5", box((40, 20, 7), (20, 10, 12)))
    *panels, _ = colored_areas(export(petrel))
    # The image spans 120 x 90 x 60 mm from (-50, -45, -35), at 4 pixels a mm.
    sizes = [(120, 90), (120, 60), (90, 60), (120, 60)]
    boxes = [(80, 60, 20, 10), (80, 36, 20, 12), (60, 36, 10, 12), (80, 36, 20, 12)]
    for panel, size, expected in zip(panels, sizes, boxes, strict=True):
        assert panel.shape[1::-1] == tuple(4 * np.array(size))
        assert bright_box(panel) / 4 == pytest.approx(expected, abs=0.6)


def test_slices_follow_at_and_the_projection_shows_all(petrel, tmp_path):
    GRID.write(tmp_path / "image.h5", box((40, 20, 7), (20, 10, 12)))
    *slices, projection, _ = colored_areas(export(petrel, "--at", "-20,-30,-20"))
    assert all((panel[..., 0] - panel[..., 2]).max() <= 0 for panel in slices)
    assert bright_box(projection) / 4 == pytest.approx((80, 36, 20, 12), abs=0.6)


def test_color_scale_rises_evenly_and_matches_the_panels(petrel, tmp_path):
    GRID.write(tmp_path / "image.h5", 25)
    panel, *_, bar = colored_areas(export(petrel, "--max", 100))
    assert panel[9, 9] == pytest.approx(bar[0, bar.shape[1] // 4], abs=3)
    steps = np.diff(lightness(bar[0, ::23]))
    assert steps.min() > 0.6 * steps.mean()
    assert steps.max() < 1.25 * steps.mean()
    assert steps.sum() > 90


def test_projection_of_a_noisy_image_stays_on_the_scale(petrel, tmp_path):
    GRID.write(tmp_path / "image.h5", np.random.default_rng(1).exponential(size=GRID.size[::-1]))
    *_, projection, bar = colored_areas(export(petrel))
    assert np.mean(np.all(projection == bar[0, -1], axis=2)) < 0.1


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf, 3e38, 1e-44])
@pytest.mark.parametrize("size", [(1, 1, 1), (2, 3, 900)])
def test_odd_images_still_give_a_picture(petrel, tmp_path, value, size):
    Grid(size, (1, 1, 1)).write(tmp_path / "image.h5", value)
    stderr = petrel("export", "image.h5", "out.PNG").stderr
    assert ("drawn as 0" in stderr) == (not np.isfinite(value))
    assert Image.open(tmp_path / "out.PNG").format == "PNG"


@pytest.mark.parametrize(
    ("code", "arguments", "words"),
    [
        (USAGE, ("image.h5", "out.jpg"), ".png"),
        (USAGE, ("image.h5", "out.png", "--at", "0,0,99"), "outside the image"),
        (USAGE, ("image.h5", "out.png", "--max", "0"), "--max"),
        (NO_INPUT, ("absent.h5", "out.png"), "absent.h5"),
        (CANNOT_CREATE, ("image.h5", "no/out.png"), "no/out.png"),
    ],
)
def test_bad_command_is_refused(petrel, tmp_path, code, arguments, words):
    GRID.write(tmp_path / "image.h5", 1)
    assert words in petrel.refuses(code, "export", *arguments)
