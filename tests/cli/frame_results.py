"""Prints the figures of docs/frames.md. Arguments: the functions named at the end."""

import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from helpers import ROOT, Petrel
from scans import grid, recon
from simulated import cylinder_scanner, shapes, simulate
from timed_scans import means_within, scan_in_poses

BQ_ML = 'image.units="Bq/mL"'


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


def print_moved(petrel, physics, corrections):
    """The spheres' contrasts over their whole volumes, the lung's residual and the background."""
    rest, away = ((0, 0, 0), (0, 0, 0)), ((12, 0, 16), (6, 0, 8))
    settings = (
        "scanner=ge-discovery-mi",
        grid((90, 70, 56), 4, (0, 0, -10)),
        BQ_ML,
        "algorithm={iterations=3; subsets=16;}",
        f'corrections={{attenuation="0.mu.h5"; {corrections}}}',
    )
    phantom = (ROOT / "data" / "phantoms" / "nema-iq.cfg").read_text()
    spheres = re.findall(
        r'name = "sphere";.*?center_mm = .(.*?)[])];.*?diameter_mm = (\d+)', phantom
    )

    def measure(name, events, *more):
        image = recon(petrel, events, *settings, *more).image
        background = np.mean([means_within(image, 18, 40, (x, 0, -10)) for x in (-105, 105)])
        positions = np.stack(image.positions_mm(), axis=-1)
        values = []
        for center_mm, diameter_mm in spheres:
            distances = np.linalg.norm(positions - np.array(center_mm.split(","), float), axis=-1)
            mean = image.values[distances <= float(diameter_mm) / 2].mean()
            values.append(100 * (mean / background - 1) / 3)
        options = "--phantom", "nema-iq", "--json", "-"
        found = json.loads(petrel("validate", "result.h5", *options).stdout)
        cells = " | ".join(f"{value:.1f}" for value in [*values, found["lung_residual_percent"]])
        print(f"| {name} | {cells} | {background:,.0f} |", flush=True)

    def scan(*poses):
        return scan_in_poses(petrel, "ge-discovery-mi", "nema-iq", poses, **physics)

    measure("Still", scan(rest, rest))
    (petrel.folder / "result.h5").rename(petrel.folder / "still.h5")
    events = scan(rest, away)
    measure("Moved and corrected", events, "corrections.motion=poses.csv")
    measure("Moved", events, "sensitivity=still.h5")


def moved(petrel):
    print_moved(petrel, {"events": 6e6, "attenuation": True}, "")


def moved_with_scatter(petrel):
    physics = {"events": 5e6, "scatter": True, "randoms_fraction": 0.3}
    print_moved(petrel, physics, 'randoms="delayed"; scatter="simulate";')


if __name__ == "__main__":
    tables = {function.__name__: function for function in (sparse, moved, moved_with_scatter)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or tables:
            tables[name](Petrel(Path(folder)))
