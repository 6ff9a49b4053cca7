"""A map that misses part of the activity is warned of, and haze of scatter and randoms is not."""

import numpy as np
import pytest

from cylinder_scans import PHYSICS, Cylinder, keep_rows
from helpers import Petrel, write_image
from scans import grid, recon, recon_alike
from simulated import TRUE, cylinder_scanner, simulate

pytestmark = pytest.mark.host

BODY = Cylinder(110, 160)
SCANNER = cylinder_scanner(130, 96, "tof_fwhm_ps = 300; energy_window_kev = [400, 650];")
WARNING = "cut short or misplaced"
Z, Y, X = np.indices((32, 24, 24)) * 5 - np.reshape([77.5, 57.5, 57.5], (3, 1, 1, 1))
WATER = 0.096 * (np.hypot(X, Y) < BODY.diameter_mm / 2)
SIMULATED = (
    "corrections.randoms=delayed",
    "corrections.scatter=simulate",
    "corrections.scatter_rounds=1",
)


@pytest.fixture(scope="module")
def hazy(tmp_path_factory):
    petrel = Petrel(tmp_path_factory.mktemp("hazy"))
    return simulate(petrel, SCANNER, BODY.phantom(), events=60_000, **PHYSICS)


def warnings(petrel, events, parts, *settings, run=recon):
    """With a map for each of the parts of the body."""
    for index, part in enumerate(parts):
        write_image(petrel.folder / f"{index}.h5", WATER * part, 5, units="1/cm")
    names = ", ".join(f'"{index}.h5"' for index in range(len(parts)))
    settings = grid((24, 24, 12), 8), f"corrections.attenuation=({names})", *settings
    return run(petrel, events, "algorithm.iterations=6", *settings).stderr.count(WARNING)


@pytest.mark.parametrize("part", [X < 25, Y > -25, Z < 15, abs(Z) < 25, np.hypot(X, Y) < 35])
def test_a_map_that_is_cut_along_any_axis(petrel, hazy, part):
    trues = keep_rows(hazy, petrel.folder / "trues.h5", hazy["kind"] == TRUE)
    assert warnings(petrel, trues, [part], run=recon_alike) == 1
    assert warnings(petrel, hazy.path, [part], run=recon_alike) == 1


@pytest.mark.parametrize(("part", "count"), [(abs(Z) < 25, 1), (True, 0)])
def test_with_simulated_scatter_it_is_said_once(petrel, hazy, part, count):
    assert warnings(petrel, hazy.path, [part], *SIMULATED) == count


@pytest.mark.parametrize(
    "settings",
    [
        (),
        ("scanner.tof_fwhm_ps=0", "algorithm.iterations=2"),
        ("scanner.tof_fwhm_ps=0", "algorithm.iterations=30"),
        ("rows=[0, 2000]", "algorithm.iterations=30"),
    ],
)
def test_haze_around_maps_that_cover_the_body_together(petrel, shared, hazy, settings):
    assert warnings(petrel, hazy.path, [Z < 0, Z >= 0], *settings, run=shared) == 0


@pytest.mark.parametrize(("z_mm", "count"), [(20, 0), (-20, 1)])
def test_a_map_lies_in_the_frame_of_the_moving_body(petrel, hazy, z_mm, count):
    """The map ends at 30 mm, which the pose puts beyond the field or well inside it."""
    (petrel.folder / "poses.csv").write_text(f"time,z\n0,{z_mm}\n")
    moved = "corrections.motion=poses.csv", f"image.center_mm=[0, 0, {-z_mm}]"
    assert warnings(petrel, hazy.path, [Z < 30], *moved) == count
