"""The simulator and the reconstruction share no projection code, so each checks the other: on every
type of scanner a source must come back in its place, with its number of decays."""

import h5py
import numpy as np
import pytest

from helpers import read_image, sets
from simulated import centroid_mm, cylinder_scanner, shapes, simulate, sphere, two_heads

SOURCE_MM = (14, -8, 6)
GRID = "image={ size = [9, 9, 8]; voxel_mm = 5; center_mm = [12, -6, 5]; }"

RING = """type = "ring"; radius_mm = 90; sides = 14; crystals_per_side = 10; crystal_pitch_mm = 3.8;
          rings = 20; ring_pitch_mm = 3; rotation_deg = 4.4;"""
THREE_HEADS = """{ type = "heads"; heads = (
    { center_mm = [0, -80, 0]; normal = [0, 1, 0]; up = [0, 0, 1]; size_mm = [120, 90]; },
    { center_mm = [60, 60, 10]; normal = [1, 1, 0]; up = [1, -1, 3]; size_mm = [90, 70]; },
    { center_mm = [-60, 60, 0]; normal = [1, -1, 0]; up = [0, 0, 1]; size_mm = [80, 100]; } ); }"""
SCANNERS = {
    "cylinder": cylinder_scanner(90, 70, "tof_fwhm_ps = 200; efficiency = 0.7;"),
    "two heads": two_heads(120, 130),
    "three tilted heads": THREE_HEADS,
    "pixelated heads": two_heads(120, 130, "crystals = [40, 32];"),
    "polygon with gaps": f"{{ {RING} rings_per_block = 5; block_gap_mm = 1; tof_fwhm_ps = 300; }}",
    "curved ring with limits": f"{{ {RING} curved = true; max_ring_difference = 9; }}",
    "table with layers": '{ type = "crystals"; table = "table.h5"; }',
}


def write_table(path):
    """Two layers of oblong crystals on a cylinder, with a dead stripe."""
    layer, ring, around = np.indices((2, 14, 150)).reshape(3, -1)
    angle, radius_mm = 2 * np.pi * around / 150, 80 + 10 * layer
    columns = {
        "x": radius_mm * np.cos(angle),
        "y": radius_mm * np.sin(angle),
        "z": 4.5 * (ring - 6.5),
        "nx": np.cos(angle),
        "ny": np.sin(angle),
        "nz": 0 * angle,
        "area": 4.5 * 2 * np.pi * radius_mm / 150,
        "efficiency": np.where(layer == 0, 0.6, 0.3) * (around >= 4),
    }
    with h5py.File(path, "w") as file:
        file.create_group("crystals").update(columns)


@pytest.mark.parametrize("scanner", SCANNERS)
def test_recon_returns_the_true_decays(petrel, scanner):
    write_table(petrel.folder / "table.h5")
    scan = simulate(petrel, SCANNERS[scanner], shapes(sphere(20, SOURCE_MM)), GRID, events=1e5)
    settings = sets(GRID, "algorithm.subsets=16")
    petrel("recon", "--events", "scan.h5", "-o", "image.h5", *settings)
    image = read_image(petrel.folder / "image.h5")
    sensitivity = read_image(petrel.folder / "image.h5", "sensitivity")

    expected_prompts = np.sum(sensitivity.values * scan.image("activity").values, dtype=float)
    assert expected_prompts == pytest.approx(1e5, rel=0.015)
    assert image.values.sum(dtype=float) == pytest.approx(scan.truth["decays"], rel=0.015)
    assert centroid_mm(image) == pytest.approx(SOURCE_MM, abs=0.1 * image.voxel_mm[0])
