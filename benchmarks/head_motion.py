"""Prints docs/accuracy.md's figures on petrel motion. The scans stay in FOLDER.

python3 benchmarks/head_motion.py FOLDER
"""

import sys
from pathlib import Path

import h5py
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))

import drawn_bodies as drawn
from helpers import Petrel, read_image, sets, write_events
from job_scans import as_points

SECONDS = 20
TIME = np.arange(SECONDS)
IMAGE = "image={size=[96,96,80]; voxel_mm=2.78;}"
ACTIVITY = "still.activity.h5"
STILL_SCAN = (
    "scanner=ge-discovery-mi",
    "phantom=brain",
    f"simulation={{events=4e6; duration_s={SECONDS}; scatter=true; randoms_fraction=0.3;"
    " efficiency_spread=0.2;}",
)


def steps(**poses):
    """From each time on, given as t4=, a pose."""
    rows = np.zeros((SECONDS, 6))
    for name, pose in poses.items():
        rows[int(name[1:]) :] = pose
    return rows


STEPS = steps(t4=[6, -4, 5, 3, -2, 6], t9=[-15, 10, -8, -8, 10, -12], t17=[2, 1, 3, 1, 1, 1])
DRIFT = np.outer(TIME / SECONDS, [8, -5, 6, 4, -3, 5])
MOTIONS = {
    "Still": steps(),
    "A step of 1 mm": steps(t10=[0, 0, 1, 0, 0, 0]),
    "Steps": STEPS,
    "Drift": DRIFT,
    "Swaying": np.sin(np.outer(TIME, [0.5, 0.3, 0.7, 0.4, 0.6, 0.35])) * [3, 2, 2, 2, 1.5, 2],
    "Jumps": steps(t6=[25, -20, 15, 15, -15, 25], t13=[-10, 5, -10, 0, 15, -10]),
    "Away from the map": steps(t0=[4, -3, 2, 3, -4, 5], t10=[-2, 1, 3, -1, 2, 0]),
}


def print_row(petrel, name, truth, scanner, attenuation):
    cells = []
    for tof in (), ("scanner.tof_fwhm_ps=0",):
        settings = sets(scanner, IMAGE, f"corrections.attenuation={attenuation}", *tof)
        petrel("motion", "--events", "moved.h5", "-o", "poses.csv", *settings)
        errors_mm = drawn.Poses.read(petrel.folder / "poses.csv").errors_mm(truth)
        cells.append(f"{np.sqrt(np.mean(errors_mm**2)):.2f} ({errors_mm.max():.2f})")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def contrast(petrel, *settings):
    """The mean of the voxels that are nearly all gray matter, over that of the white ones."""
    quick = "algorithm={iterations=4; subsets=8;}", "corrections.attenuation=still.mu.h5"
    petrel("recon", "--events", "still.h5", "-o", "image.h5", *sets(IMAGE, *quick, *settings))
    image, truth = (read_image(petrel.folder / name).values for name in ("image.h5", ACTIVITY))
    shares = truth / truth.max()
    return image[shares > 0.9].mean() / image[abs(shares - 0.25) < 0.01].mean()


def print_still_contrasts(petrel):
    petrel("motion", "--events", "still.h5", "-o", "poses.csv", *sets(IMAGE))
    plain, corrected = contrast(petrel), contrast(petrel, "corrections.motion=poses.csv")
    print(f"Gray over white in the still scan: {plain:.4f}, and corrected {corrected:.4f}")


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    petrel = Petrel(folder)
    if not (folder / "still.h5").exists():
        petrel("simulate", "-o", "still.h5", *sets(IMAGE, *STILL_SCAN))
    with h5py.File(folder / "still.h5") as file:
        events = {name: column[:] for name, column in file["events"].items()}
    points = as_points(events)
    ends_mm = [np.transpose([points[axis + end] for axis in "xyz"]) for end in "12"]
    others = {name: events[name] for name in ("time", "tof", "delayed")}
    for name, rows in MOTIONS.items():
        truth = drawn.Poses(rows)
        lines = drawn.move_lines(ends_mm, events["time"].astype(int), truth)
        write_events(folder / "moved.h5", lines | others)
        print_row(petrel, name, truth, 'scanner={base="ge-discovery-mi";}', "still.mu.h5")

    truth = drawn.Poses(STEPS + DRIFT)
    drawn.write_map(folder / "head.h5", drawn.ellipsoid(drawn.HEAD_MM))
    for name, tracer in ("A spreading tracer", drawn.spreading_tracer), ("A bolus", drawn.bolus):
        events = drawn.draw_seconds(tracer(SECONDS), [100_000] * SECONDS, truth)
        write_events(folder / "moved.h5", events)
        print_row(petrel, name, truth, f"scanner={drawn.SCANNER}", "head.h5")
    for name in "Steps", "Away from the map":
        truth = drawn.Poses(MOTIONS[name])
        events = drawn.draw_seconds([drawn.tilted_brain()] * SECONDS, [100_000] * SECONDS, truth)
        write_events(folder / "moved.h5", events)
        print_row(petrel, f"{name}, a faint scalp", truth, f"scanner={drawn.SCANNER}", "head.h5")
    print_still_contrasts(petrel)


if __name__ == "__main__":
    main()
