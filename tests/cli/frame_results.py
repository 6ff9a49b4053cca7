"""Prints the figures of docs/frames.md. Arguments: the functions named at the end."""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from cylinder_scans import Cylinder, corrections, keep_rows
from helpers import ROOT, Petrel
from scans import grid, recon
from simulated import TRUE, cylinder_scanner, shapes, simulate, sphere
from timed_scans import MOTION, means_within, read_records, scan_in_poses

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


def sparse_scatter(petrel):
    """Each frame against its own true events, which takes most of the noise out."""
    scanner = cylinder_scanner(150, 96, "tof_fwhm_ps = 300; energy_window_kev = [425, 650];")
    phantom = Cylinder(120, 80).phantom()
    scan = simulate(petrel, scanner, phantom, events=6e4, duration_s=60, scatter=True)
    trues = keep_rows(scan, petrel.folder / "trues.h5", scan["kind"] == TRUE)

    def level(events, *settings):
        return means_within(recon(petrel, events, *settings).image, 40, 32).mean()

    for voxel_mm in 16, 8, 4:
        cells = []
        for frames in 1, 30:
            settings = (
                grid([side // voxel_mm for side in (160, 160, 96)], voxel_mm),
                "algorithm={iterations=24; subsets=1;}",
                f"frames={frames}x{60 / frames}",
            )
            true = level(trues, *settings, corrections(trues, "randoms", "scatter"))
            found = level(scan.path, *settings, corrections(scan.path, "randoms"))
            estimated = read_records(petrel.folder / "result.h5")["scatter"].sum()
            cells.append(f"{found / true:.3f}, {estimated / scan.truth['scattered']:.2f}")
        print(f"| {voxel_mm} mm | " + " | ".join(cells) + " |", flush=True)


def nema_spheres():
    """Each one's center and diameter."""
    phantom = (ROOT / "data" / "phantoms" / "nema-iq.cfg").read_text()
    found = re.findall(r'name = "sphere";.*?center_mm = .(.*?)[])];.*?diameter_mm = (\d+)', phantom)
    return [([float(x) for x in center.split(",")], float(diameter)) for center, diameter in found]


def contrasts(image, spheres, background):
    """In percent, over each sphere's whole volume; and then the background."""
    positions = np.stack(image.positions_mm(), axis=-1)
    means = [
        image.values[np.linalg.norm(positions - center_mm, axis=-1) <= diameter_mm / 2].mean()
        for center_mm, diameter_mm in spheres
    ]
    return np.array([*(100 * (np.array(means) / background - 1) / 3), background])


def print_row(name, values):
    cells = [f"{value:.1f}" for value in values[:-1]]
    print(f"| {name} | {' | '.join(cells)} | {values[-1]:,.0f} |", flush=True)


def reconstruct_with_all_physics(petrel, events, *more):
    settings = grid((90, 70, 56), 4, (0, 0, -10)), *NEMA_RECON, corrections(petrel.folder / "0.h5")
    image = recon(petrel, events, *settings, *more).image
    return image, np.mean([means_within(image, 18, 40, (x, 0, -10)) for x in (-105, 105)])


def still_and_corrected(petrel, phantom, spheres, first_seed=1):
    """Two rows of contrasts, from scans that share their first half."""
    physics = {"events": 2.5e7, "scatter": True, "randoms_fraction": 0.3, "efficiency_spread": 0.3}
    rows = []
    for poses, motion in ((REST, REST), []), ((REST, AWAY), [MOTION]):
        events = scan_in_poses(petrel, "ge-discovery-mi", phantom, poses, first_seed, **physics)
        image, background = reconstruct_with_all_physics(petrel, events, *motion)
        rows.append(contrasts(image, spheres, background))
    return rows


def moved(petrel):
    spheres = nema_spheres()
    for scan in 1, 2, 3:
        still, corrected = still_and_corrected(petrel, "nema-iq", spheres, first_seed=2 * scan - 1)
        print_row(f"Scan {scan}, still", still)
        print_row(f"Scan {scan}, corrected", corrected)
        if scan == 1:
            image, background = reconstruct_with_all_physics(petrel, petrel.folder / "joined.h5")
            print_row("Scan 1, not corrected", contrasts(image, spheres, background))


def moved_small(petrel):
    """Many spheres of the smallest size in as much water, so that noise cannot hide a blur."""
    angles = np.radians(range(0, 360, 30))
    ring_mm = 57.2 * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    spheres = [([x, y, z], 10) for x, y in ring_mm.round(2).tolist() for z in (-30, 0, 30)]
    phantom = shapes(
        '{ type = "cylinder"; diameter_mm = 262; length_mm = 180; center_mm = [0, 0, -20];'
        " activity_bq_ml = 5300; mu_per_cm = 0.096; }",
        *(sphere(diameter_mm, center_mm, 4 * 5300, 0.096) for center_mm, diameter_mm in spheres),
    )
    still, corrected = (row[:-1] for row in still_and_corrected(petrel, phantom, spheres))
    deviation = np.std(corrected - still, ddof=1)
    print(
        f"{len(spheres)} spheres: {still.mean():.1f} still, {corrected.mean():.1f} corrected,"
        f" standard error {deviation / np.sqrt(len(spheres)):.1f};"
        f" one sphere's difference scatters by {deviation:.1f}"
    )


if __name__ == "__main__":
    tables = {
        function.__name__: function for function in (sparse, sparse_scatter, moved, moved_small)
    }
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or tables:
            tables[name](Petrel(Path(folder)))
