"""Prints docs/accuracy.md's figures on frames. Arguments: the functions named at the end."""

import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))

from bed_scans import WholeBody
from cylinder_scans import PHYSICS, UNEVEN, Cylinder, Rods, corrections, keep_rows
from helpers import ROOT, Petrel, point_columns, read_image, sets, write_image
from scans import cylinder, grid, recon
from simulated import TRUE, cylinder_scanner, shapes, simulate, sphere
from timed_scans import MOTION, join, means_within, scan_in_poses, write_poses, write_scan

BQ_ML = 'image.units="Bq/mL"'
NEMA_RECON = "scanner=ge-discovery-mi", BQ_ML, "algorithm={iterations=3; subsets=16;}"
REPLICATES = 200
REST, AWAY = ((0, 0, 0), (0, 0, 0)), ((12, 0, 16), (6, 0, 8))


def print_sparse_rows(petrel, name, rods, scanner, image, frame_prompts, **simulation):
    """One scan is cut ever finer, so that the rows share their noise."""
    scan = simulate(petrel, scanner, rods.phantom(), scatter=True, **simulation)
    trues = keep_rows(scan, petrel.folder / "trues.h5", scan["kind"] == TRUE)
    on = corrections(scan.path, *([] if simulation["randoms_fraction"] else ["randoms"]))
    for prompts in frame_prompts:
        count = round(simulation["events"] / prompts)
        frames = f"frames={count}x{scan.truth['duration_s'] / count}"
        settings = image, BQ_ML, "algorithm.iterations=24", frames
        results = [
            recon(petrel, trues, *settings, corrections(trues, "randoms", "scatter")),
            recon(petrel, scan.path, *settings, on),
            recon(petrel, scan.path, *settings, on, "algorithm.negative_voxels=true"),
        ]
        cells = ["{:.3f}, {:.2f}, {:.2f}".format(*rods.levels(result.image)) for result in results]
        totals = [result.expected_counts() / results[0].expected_counts() for result in results]
        cells.append("{:.2f}, {:.2f}".format(*totals[1:]))
        print(f"| {name} | {prompts:,} | {' | '.join(cells)} |", flush=True)


def sparse_small(petrel):
    rods, image = Rods(120, 80), grid((40, 40, 24), 4)
    for name, tof, randoms in ("Scatter", 300, 0), ("Randoms too", 300, 0.3), ("No TOF", 0, 0.3):
        timing = f"tof_fwhm_ps = {tof};" if tof else ""
        scanner = cylinder_scanner(150, 96, f"window_ps = 2500; {timing}")
        simulation = {"events": 2e5, "randoms_fraction": randoms}
        print_sparse_rows(petrel, name, rods, scanner, image, [200_000, 2_000], **simulation)


def sparse_clinical(petrel):
    setup = "Discovery MI", Rods(200, 180), "ge-discovery-mi", grid((80, 80, 50), 4)
    physics = {"events": 2e6, "randoms_fraction": 0.3, "efficiency_spread": 0.3}
    print_sparse_rows(petrel, *setup, [2_000_000, 200_000, 20_000], **physics)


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
    physics = UNEVEN | {"events": 2.5e7}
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


def hardware(petrel, prompts=2e7):
    """A cylinder moves by 15 mm past two bars and a plate, with attenuation and scatter."""
    body = "diameter_mm = 120; length_mm = 80; activity_bq_ml = 5300; mu_per_cm = 0.096;"
    boxes = [((0, -80), (150, 8), 0.16), ((-30, 82), (24, 20), 0.9), ((92, 10), (20, 24), 0.9)]
    fixed = [
        f'{{ type = "box"; center_mm = [{x}, {y}, 0]; size_mm = [{wide}, {high}, 120];'
        f" mu_per_cm = {mu}; }}"
        for (x, y), (wide, high), mu in boxes
    ]
    bodies = [f'{{ type = "cylinder"; center_mm = [{x}, 0, 0]; {body} }}' for x in (0, 15)]
    scanner = cylinder_scanner(150, 96, "window_ps = 2500; tof_fwhm_ps = 300;")
    scans, clock_s = [], [0]
    for seed, own in enumerate(bodies):
        physics = PHYSICS | {"events": prompts / 2, "seed": seed + 1}
        scan = simulate(petrel, scanner, shapes(own, *fixed), output=f"{seed}.h5", **physics)
        scans.append(scan.columns | {"time": scan["time"] + clock_s[-1]})
        clock_s.append(clock_s[-1] + scan.truth["duration_s"])
    events = write_scan(petrel.folder / "joined.h5", join(scans), duration_s=clock_s[-1])
    write_poses(petrel.folder, [[0] * 7, [clock_s[1], 15, 0, 0, 0, 0, 0]])
    both = read_image(petrel.folder / "0.mu.h5")
    is_body = np.hypot(*both.positions_mm()[:2]) < 68
    for name, part in ("body", is_body), ("fixed", ~is_body):
        path = petrel.folder / f"{name}.h5"
        write_image(path, part * both.values, both.voxel_mm, both.origin_mm, "1/cm")
    on = 'corrections={randoms="delayed"; scatter="simulate";}'
    settings = f"scanner={scanner}", grid((40, 40, 24), 4), BQ_ML, on, MOTION
    places_mm = [(0, 0, 0), (-36, 0, 0), (36, 0, 0), (0, -36, 0), (0, 36, 0)]
    for name, maps in {
        "`hardware`": ("corrections.attenuation=body.h5", "corrections.hardware=fixed.h5"),
        "`attenuation`": ('corrections.attenuation=("body.h5", "fixed.h5")',),
    }.items():
        image = recon(
            petrel, events, *settings, *maps, "algorithm={iterations=3; subsets=8;}"
        ).image
        errors = [means_within(image, 17, 30, at_mm) / 5300 - 1 for at_mm in places_mm]
        print(f"| {name} | {' | '.join(f'{100 * error:+.1f}%' for error in errors)} |", flush=True)


def pose_noise(petrel):
    """Steps of whole voxels along z, so that each pose's sensitivity is the still one, shifted."""
    ring = 'type="ring"; radius_mm=50; sides=40; crystals_per_side=2; rings=12; ring_pitch_mm=4;'
    line = point_columns([0, -50, 0], [0, 50, 0], time=[0.0])
    events = write_scan(petrel.folder / "line.h5", line, duration_s=100)
    for name, scanner in ("Ring", f"scanner={{{ring}}}"), ("Cylinder", cylinder(50, 48)):
        settings = scanner, grid((12, 12, 140), 4), "algorithm.iterations=1"
        still = recon(petrel, events, *settings).sensitivity
        cells = []
        for durations_s in np.full(50, 2), np.array([9.9] * 10 + [0.025] * 40):
            starts_s = np.cumsum(durations_s) - durations_s
            write_poses(petrel.folder, [[t, 0, 0, 4 * i, 0, 0, 0] for i, t in enumerate(starts_s)])
            shifted = [np.roll(still, -step, axis=0) for step in range(50)]
            exact = np.average(shifted, axis=0, weights=durations_s)
            ratio = recon(petrel, events, *settings, MOTION).sensitivity[22:48] / exact[22:48]
            cells.append(f"{100 * np.sqrt(np.mean((ratio - 1) ** 2)):.1f}%")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def beds(petrel, organ_ratios=(5, 30)):
    """The field runs from -240 to 240 mm. The organ is just beyond that of the middle bed."""
    scanner = cylinder_scanner(380, 200, "tof_fwhm_ps = 380; window_ps = 4900;")
    more = "corrections.scatter=simulate", "algorithm={iterations=8; subsets=6;}"
    edges_mm = [-224, -192, -100, -40, 40, 100, 192, 224]
    for ratio in organ_ratios:
        whole = WholeBody(scanner, Cylinder(200, 600), (20, 0, -130), 50, (-140, 0, 140), 8, ratio)
        paths = whole.simulate(petrel, 1e6, scatter=True)
        petrel("recon", "-o", "body.h5", *sets(*whole.settings(paths), *more))
        levels = whole.levels(read_image(petrel.folder / "body.h5"), edges_mm)
        cells = " | ".join(f"{100 * (level - 1):+.1f}%" for level in levels)
        print(f"| {ratio} times | {cells} |", flush=True)


def label_blocks(image, body, path):
    """Cubes of three voxels a side, as far as they lie in the body. Returns its voxels."""
    _, radius, length = body.places(replace(image, values=image.values[0]))
    inside = (radius < 0.9) & (length < 0.9)
    z, y, x = np.indices(inside.shape) // 3
    write_image(path, inside * (1 + x + 100 * y + 10_000 * z), image.voxel_mm, units="")
    return inside


def print_error_bars(petrel, scan, body, voxel_mm, filter_mm, scatter):
    """The independent scans are the frames of one long simulation."""
    each_s = scan.truth["duration_s"] / REPLICATES
    size = [2 * round(length_mm / 2 / voxel_mm) for length_mm in (144, 144, 96)]
    updates = "algorithm={iterations=3; subsets=4;}"
    off = [] if scatter else ["scatter"]
    draws = [(1, "false"), (1, "true")] + ([] if scatter else [(0.25, "false")])
    smoothing = f"image.post_filter_fwhm_mm={filter_mm}"
    settings = grid(size, voxel_mm), smoothing, BQ_ML, updates, corrections(scan.path, *off)
    first = recon(petrel, scan.path, *settings, f"frames=1x{each_s}")
    inside = label_blocks(first.image, body, petrel.folder / "labels.h5")

    def run(frames, names, *more):
        recon(petrel, scan.path, *settings, "regions.labels=labels.h5", f"frames={frames}", *more)
        with h5py.File(petrel.folder / "result.h5") as file:
            return file[names[0]][()][:, inside], file[names[1]][()]

    scans = run(f"{REPLICATES}x{each_s}", ("image", "regions/mean"))
    noise = np.median(scans[0].std(axis=0, ddof=1) / scans[0].mean(axis=0))
    for dose, pool in draws:
        replicates = f"replicates={{count={REPLICATES}; dose={dose}; pool={pool};}}"
        found = run(f"1x{each_s / dose}", ("replicates/deviation", "regions/deviation"), replicates)
        ratios = [own[0] / true.std(axis=0, ddof=1) for own, true in zip(found, scans, strict=True)]
        voxels, regions = (
            "{:.2f} ({:.2f} to {:.2f})".format(*np.percentile(x, [50, 10, 90])) for x in ratios
        )
        case = f"{voxel_mm} mm | {filter_mm} mm | {noise:.0%} | {dose} | {pool}"
        rms = np.sqrt(np.mean(ratios[0] ** 2))
        print(f"| {case} | {voxels} | {rms:.2f} | {regions} |", flush=True)


def error_bars(petrel, voxels_and_filters_mm=((10, 0), (6, 0), (6, 6), (6, 12)), scatter=False):
    rods = Rods(120, 80)
    scanner = cylinder_scanner(150, 96, "window_ps = 2500; tof_fwhm_ps = 300;")
    physics = PHYSICS if scatter else {"attenuation": "true", "randoms_fraction": 0.3}
    scan = simulate(petrel, scanner, rods.phantom(), events=REPLICATES * 2e4, **physics)
    for sizes_mm in voxels_and_filters_mm:
        print_error_bars(petrel, scan, rods.body, *sizes_mm, scatter)


def error_bars_with_scatter(petrel):
    error_bars(petrel, ((10, 0), (6, 0)), scatter=True)


if __name__ == "__main__":
    tables = {
        function.__name__: function
        for function in (
            sparse_small,
            sparse_clinical,
            moved,
            moved_small,
            hardware,
            pose_noise,
            beds,
            error_bars,
            error_bars_with_scatter,
        )
    }
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or tables:
            tables[name](Petrel(Path(folder)))
