"""Prints the figures of docs/frames.md. Arguments: the functions named at the end."""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from helpers import ROOT, Petrel
from scans import grid, recon
from simulated import cylinder_scanner, shapes, simulate, sphere
from timed_scans import MOTION, means_within, scan_in_poses

BQ_ML = 'image.units="Bq/mL"'
NEMA_RECON = "scanner=ge-discovery-mi", BQ_ML, "algorithm={iterations=3; subsets=16;}"
REST, AWAY = ((0, 0, 0), (0, 0, 0)), ((12, 0, 16), (6, 0, 8))


def sparse(petrel):
    scanner = cylinder_scanner(80, 80, "tof_fwhm_ps = 200; window_ps = 1200;")
    phantom = shapes('{ type = "cylinder"; diameter_mm = 64; length_mm = 48; activity_bq_ml = 1; }')
    for randoms, beta in (0, 0), (0.3, 0), (0.6, 0), (0.3, 0.3):
        scan = simulate(
            petrel, scanner, phantom, events=4e5, duration_s=100, randoms_fraction=randoms
        )
        settings = (
            grid((20, 20, 16), 4),
            BQ_ML,
            f"corrections.randoms={'delayed' if randoms else 'none'}",
            f"algorithm={{iterations=3; subsets=8; prior={{beta={beta};}};}}",
        )
        cells = []
        for frames in 1, 20, 200, 2000:
            image = recon(petrel, scan.path, *settings, f"frames={frames}x{100 / frames}").image
            inside = means_within(image, 24, 16).mean() / scan.truth["activity_scale"]
            total = image.values.sum(dtype=float) * 0.064 / frames / scan.truth["activity_bq"]
            cells.append(f"{inside:.3f}, {total:.2f}")
        print(f"| {randoms:.0%} | {beta} | " + " | ".join(cells) + " |", flush=True)


def nema_spheres():
    """Each one's center and diameter."""
    phantom = (ROOT / "data" / "phantoms" / "nema-iq.cfg").read_text()
    found = re.findall(r'name = "sphere";.*?center_mm = .(.*?)[])];.*?diameter_mm = (\d+)', phantom)
    return [([float(x) for x in center.split(",")], float(diameter)) for center, diameter in found]


def print_contrasts(name, image, background):
    """Over each sphere's whole volume."""
    positions = np.stack(image.positions_mm(), axis=-1)
    cells = []
    for center_mm, diameter_mm in nema_spheres():
        inside = np.linalg.norm(positions - center_mm, axis=-1) <= diameter_mm / 2
        cells.append(f"{100 * (image.values[inside].mean() / background - 1) / 3:.1f}")
    print(f"| {name} | {' | '.join(cells)} | {background:,.0f} |", flush=True)


def moved(petrel):
    physics = {"events": 2.5e7, "scatter": True, "randoms_fraction": 0.3, "efficiency_spread": 0.3}
    settings = (
        grid((90, 70, 56), 4, (0, 0, -10)),
        *NEMA_RECON,
        'corrections={attenuation="0.mu.h5"; normalization="0.h5";}',
        "corrections.randoms=delayed",
        "corrections.scatter=simulate",
    )

    def measure(name, events, *more):
        image = recon(petrel, events, *settings, *more).image
        background = np.mean([means_within(image, 18, 40, (x, 0, -10)) for x in (-105, 105)])
        print_contrasts(f"Phantom, {name}", image, background)

    def scan(*poses):
        return scan_in_poses(petrel, "ge-discovery-mi", "nema-iq", poses, **physics)

    measure("still", scan(REST, REST))
    (petrel.folder / "result.h5").rename(petrel.folder / "still.h5")
    events = scan(REST, AWAY)
    measure("corrected", events, MOTION)
    measure("not corrected", events, "sensitivity=still.h5")


def moved_slab(petrel):
    """The spheres with little around them, so that noise cannot hide a blur."""
    slab = shapes(
        '{ type = "cylinder"; diameter_mm = 170; length_mm = 44; activity_bq_ml = 5300; }',
        *(sphere(diameter_mm, center_mm, 4 * 5300) for center_mm, diameter_mm in nema_spheres()),
    )
    for name, second_pose in ("still", REST), ("corrected", AWAY):
        events = scan_in_poses(petrel, "ge-discovery-mi", slab, (REST, second_pose), events=2e7)
        image = recon(petrel, events, grid((50, 50, 20), 4), *NEMA_RECON, MOTION).image
        print_contrasts(f"Slab, {name}", image, means_within(image, 25, 12))


if __name__ == "__main__":
    tables = {function.__name__: function for function in (sparse, moved, moved_slab)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or tables:
            tables[name](Petrel(Path(folder)))
