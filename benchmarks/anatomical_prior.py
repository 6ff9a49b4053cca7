"""Prints its table in docs/accuracy.md, and draws its picture. Run it with PETREL_DEVICE=cuda."""

import itertools
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import h5py
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))

from helpers import ROOT, Petrel, read_image, sets, write_image

BRAIN = (ROOT / "data/phantoms/brain.cfg").read_text()
GRAY_BQ_ML, WHITE_BQ_ML = 24000, 6000
T1_BY_TISSUE = {"scalp": 90, "skull": 15, "fluid": 20, "gray": 65, "white": 100}
T1_NOISE = 3
LESION_MM = 10
LESIONS = [(32, 26, 1), (-32, 26, 1), (30, -38, 1), (-30, -36, 1)]  # all in white matter
MODELS = {"The scanner's": 'model.resolution="scanner"', "None": "model={}"}
PRIORS = {
    "Plain": "",
    "Unbalanced": 'anatomy="t1.h5"; balanced=false;',
    "Balanced": 'anatomy="t1.h5"; balanced=true;',
    "Symmetric": 'anatomy="t1.h5"; symmetric=true;',
}
BETAS = (0.04, 0.1, 0.4)
PICTURED_MODEL, PICTURED_BETA = "The scanner's", 0.1
PICTURED_PRIORS = {"Plain": "Plain prior", "Balanced": "Anatomical prior"}
NOISES = (3, 5, 8)
SCAN = """scanner = "ge-discovery-mi"; phantom = "pet.cfg"; events = "scan.h5";
simulation = { events = 4e7; attenuation = true; isotope = "F-18"; positron_range_mm = 0.6;
               non_collinearity = true; };
image = { size = [84, 108, 84]; voxel_mm = 2; units = "Bq/mL"; };
corrections = { isotope = "F-18"; };
algorithm = { iterations = 30; subsets = 16; };"""


def read_truth(path):
    """In Bq/mL."""
    truth = read_image(path)
    with h5py.File(path) as file:
        truth.values /= file["simulation"].attrs["decays_per_bq"] * truth.voxel_mm.prod() / 1000
    return truth


def paint_t1(petrel):
    """The phantom without lesions, in the contrasts of an MR image, on a grid of 1 mm."""
    shapes = re.sub(
        r'(name = "(\w+)".*?activity_bq_ml = )\d+',
        lambda match: f"{match[1]}{T1_BY_TISSUE[match[2]]}",
        BRAIN,
        flags=re.DOTALL,
    )
    (petrel.folder / "t1.cfg").write_text(shapes)
    fine = "phantom=t1.cfg", "simulation.events=1000", "image={size=[176,224,176]; voxel_mm=1;}"
    petrel("simulate", "scan.cfg", "-o", "fine.h5", *sets(*fine))
    values = read_truth(petrel.folder / "fine.activity.h5").values
    t1 = values + np.random.default_rng(1).normal(0, T1_NOISE, values.shape)
    write_image(petrel.folder / "t1.h5", t1, 1, units="")
    return t1


def simulate(petrel):
    """Gives the true image."""
    centers = ", ".join(str(list(center)) for center in LESIONS)
    lesions = f"""{{ type = "sphere"; diameter_mm = {LESION_MM}; centers_mm = ({centers});
                     activity_bq_ml = {GRAY_BQ_ML}; mu_per_cm = 0.099; }}"""
    (petrel.folder / "pet.cfg").write_text(f"{BRAIN.rpartition(');')[0]}, {lesions} );")
    petrel("simulate", "scan.cfg")
    return read_truth(petrel.folder / "scan.activity.h5")


def reconstruct(petrel, model, prior, beta):
    """The two halves of the scan, which differ in their noise alone."""
    with h5py.File(petrel.folder / "scan.h5") as file:
        frames = f"frames=2x{file['events'].attrs['duration_s'] / 2}"
    penalty = f"algorithm.prior={{beta={beta}; {PRIORS[prior]}}}"
    settings = sets(MODELS[model], penalty, frames, "corrections.attenuation=scan.mu.h5")
    output = petrel.folder / f"{prior} {beta}.h5"
    petrel("recon", "scan.cfg", "-o", output, *settings)
    return read_image(output).values


def measure(pair, truth):
    """In %: gray matter's noise, error and bias, and the share of the lesions' excess."""
    positions = np.stack(truth.positions_mm(), axis=-1)
    distance = np.min([np.linalg.norm(positions - center, axis=-1) for center in LESIONS], axis=0)
    lesion = distance < LESION_MM / 2
    gray = (truth.values > (GRAY_BQ_ML + WHITE_BQ_ML) / 2) & (distance > LESION_MM)
    errors = (pair[:, gray] - truth.values[gray]) / truth.values[gray].mean()
    noise = np.sqrt(np.mean((errors[0] - errors[1]) ** 2) / 2)
    excess = (pair[:, lesion].mean() - WHITE_BQ_ML) / (truth.values[lesion].mean() - WHITE_BQ_ML)
    return 100 * np.array([noise, np.sqrt(np.mean(errors**2)), errors.mean(), excess])


def at_noise(rows, noise):
    """Between the measured values of beta, by their logarithms."""
    logs = np.log([row[0] for row in rows[::-1]])
    return [np.interp(np.log(noise), logs, c, np.nan, np.nan) for c in np.transpose(rows[::-1])[1:]]


def print_row(*cells):
    print(
        "|",
        " | ".join(cell if isinstance(cell, str) else f"{cell:.1f}" for cell in cells),
        "|",
        flush=True,
    )


def draw(slices):
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, len(slices), figsize=(9, 3.1), layout="constrained")
    for panel, (title, values) in zip(panels, slices.items(), strict=True):
        panel.imshow(values, cmap="gray", vmin=0, vmax=1.2)
        panel.set_title(title, fontsize=10)
        panel.axis("off")
    figure.savefig(ROOT / "docs/images/anatomy.png", dpi=100)


def compare(petrel):
    """Gives the slices for the picture."""
    (petrel.folder / "scan.cfg").write_text(SCAN)
    t1 = paint_t1(petrel)
    truth = simulate(petrel)
    plane = len(truth.values) // 2
    slices = {
        "Activity": truth.values[plane] / GRAY_BQ_ML,
        "MR, without the lesions": t1[len(t1) // 2, 4:-4, 4:-4] / T1_BY_TISSUE["white"],
    }
    for model, prior in itertools.product(MODELS, PRIORS):
        with ThreadPoolExecutor() as pool:
            pairs = list(pool.map(partial(reconstruct, petrel, model, prior), BETAS))
        rows = [measure(pair, truth) for pair in pairs]
        for beta, row in zip(BETAS, rows, strict=True):
            print_row(model, prior, f"{beta}", *row)
        for noise in NOISES:
            print_row(model, prior, "interpolated", noise, *at_noise(rows, noise))
        if model == PICTURED_MODEL and prior in PICTURED_PRIORS:
            slices[PICTURED_PRIORS[prior]] = (
                pairs[BETAS.index(PICTURED_BETA)][0, plane] / GRAY_BQ_ML
            )
    return slices


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        draw(compare(Petrel(Path(folder))))
