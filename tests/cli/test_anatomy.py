"""algorithm.prior.anatomy: Bowsher's pairs, and the files that they come from."""

import itertools
import math
import os
from functools import cache

import h5py
import nibabel
import numpy as np
import pytest

from helpers import BAD_DATA, BAD_SETTINGS, DEVICE, sets, write_events, write_image
from reference import ball, cylinder_scan, ends_of, joseph_matrix, relative_l2
from scans import cylinder, grid, recon_alike

SCANNER = cylinder(60, 80, "tof_fwhm_ps=200;")
SHAPE, VOXEL_MM = (8, 10, 19), np.array([3, 3.5, 4])
ORIGIN_MM = -0.5 * (np.array(SHAPE[::-1]) - 1) * VOXEL_MM
GRID = grid(SHAPE[::-1], VOXEL_MM.tolist())
COLUMNS = cylinder_scan(ball(6000, (0, 0, 0), 15), 60, 80, 200)
STEPS = [step for step in itertools.product((-1, 0, 1), repeat=3) if any(step)]
FORMS = "symmetric=false;", "symmetric=true;", "balanced=true;"


def algorithm(anatomy, iterations=4, form=""):
    prior = f"beta=1; {form}" + (f'anatomy="{anatomy}";' if anatomy else "")
    return f"algorithm={{iterations={iterations}; prior={{{prior}}};}}"


def tissues():
    """Few values of either sign, so that many differences tie; a flat part; and a gap."""
    values = np.random.default_rng(1).integers(-4, 5, SHAPE).astype(float) * 250
    values[:, :4, :9] = -1000
    values[5:, 6:, 8:12] = np.nan
    return values


@pytest.fixture
def run(petrel):
    def reconstruct(*settings, events=COLUMNS, **options):
        return recon_alike(petrel, events, SCANNER, GRID, *settings, **options)

    write_image(petrel.folder / "mr.h5", tissues(), VOXEL_MM, units="HU")
    return reconstruct


def size(difference):
    """petrel finds a noise of less than a step in tissues(), and any such value ranks alike."""
    return max(abs(difference), 100)


def bowsher_pairs(anatomy, balanced):
    """Each voxel and a neighbor that it chooses, as flat indices, and their distance."""
    numbers = np.arange(anatomy.size).reshape(anatomy.shape)
    for j in np.ndindex(anatomy.shape):
        left = {}
        for step in STEPS:
            k = tuple(i + d for i, d in zip(j, step, strict=True))
            if all(0 <= i < count for i, count in zip(k, anatomy.shape, strict=True)):
                gaps = math.isnan(anatomy[j]) + math.isnan(anatomy[k])
                left[k, step] = (
                    (float(anatomy[k] - anatomy[j]), np.inf, 0)[gaps],
                    sum(map(abs, step)),
                )
        others, excess = sum(axes > 1 for _, axes in left.values()), 0
        while len(left) > others:
            ranks = {
                pair: (size(difference) + (size(excess + difference) if balanced else 0), axes)
                for pair, (difference, axes) in left.items()
            }
            least = min(ranks.values())
            for k, step in (pair for pair, rank in ranks.items() if rank == least):
                difference, _ = left.pop((k, step))
                excess += difference if math.isfinite(difference) else 0
                yield numbers[j], numbers[k], math.hypot(*step * VOXEL_MM[::-1])


@cache
def pairs_of_tissues(balanced):
    return [np.array(column) for column in zip(*bowsher_pairs(tissues(), balanced), strict=True)]


def penalty_gradient(x, s, form, gamma=2):
    """Of docs/anatomy.md, for a beta of 1."""
    j, k, h = pairs_of_tissues(form == "balanced=true;")
    weight = (1.5 / h) ** 2 * np.minimum(s[j], s[k])

    def slopes(own, other):
        a, b = x[own], x[other]
        spread = gamma * 3 / h * np.abs(a - b)
        slope = weight * (a - b) * (a + 3 * b + spread) / (a + b + spread) ** 2
        return np.bincount(own, slope, x.size)

    return (slopes(j, k) + slopes(k, j)) / 2 if form == "symmetric=true;" else slopes(j, k)


@pytest.mark.parametrize("form", FORMS)
def test_the_data_balance_the_pull_of_bowsher_s_pairs(run, form):
    result = run(algorithm("mr.h5", 120, form))
    assert "along the anatomy" in result.stdout
    x, s = result.image.values.astype(float).ravel(), result.sensitivity.astype(float).ravel()
    matrix = joseph_matrix(result.image, *ends_of(COLUMNS), COLUMNS["tof"], 200)
    likelihood_slope = matrix.T @ (1 / (matrix @ x)) - s

    def steepest(form):
        slope = (likelihood_slope - penalty_gradient(x, s, form)) / s
        return np.abs(slope[x > 0.01 * x.max()]).max()

    assert steepest(form) < 1e-3
    assert all(steepest(other) > 0.05 for other in FORMS if other != form)


def test_noise_in_the_anatomy_chooses_no_neighbors(petrel, run):
    """The background is masked, and the noise is bounded, so that every choice stays the same."""
    _, y, x = np.indices(SHAPE)
    clean = np.select([x < 2, (x < 11) & (y < 6)], [0, 60], 100)
    noise = np.random.default_rng(2).uniform(-1, 1, SHAPE) * (clean > 0)
    images = []
    for values in clean, clean + noise:
        write_image(petrel.folder / "t1.h5", values, VOXEL_MM, units="")
        images.append(run(algorithm("t1.h5")).image.values)
    assert np.array_equal(*images)


def test_a_flat_anatomy_gives_the_plain_prior(petrel, run):
    write_image(petrel.folder / "flat.h5", np.full((9, 9, 9), 7.3), 11.1, units="")
    flat = run(algorithm("flat.h5", 60))
    assert "finds no tissues" in flat.stderr
    assert relative_l2(flat.image.values, run(algorithm(None, 60)).image.values) < 1e-4


def save_nifti(path, values, origin_mm, steps_mm):
    """`values` are [k][j][i], and the columns of `steps_mm` are the steps of i, j and k in LPS."""
    affine = np.eye(4)
    affine[:3] = np.diag([-1, -1, 1]) @ np.column_stack([steps_mm, origin_mm])
    nibabel.Nifti1Image(np.float32(values).T, affine).to_filename(path)


def test_format_axes_units_and_finer_voxels_make_no_difference(petrel, run):
    expected = run(algorithm("mr.h5")).image.values
    finer = np.kron(7 - tissues() / 4, np.ones((2, 4, 1)))
    steps_mm = VOXEL_MM / (1, 4, 2)
    save_nifti(
        petrel.folder / "sagittal.nii.gz",
        finer.transpose(2, 0, 1)[::-1],
        (ORIGIN_MM - (VOXEL_MM - steps_mm) / 2) * (-1, 1, 1),
        np.diag(steps_mm)[:, [1, 2, 0]] * (1, 1, -1),
    )
    assert np.array_equal(run(algorithm("sagittal.nii.gz")).image.values, expected)

    # The patient's left, back and head are these events' -y, x and z.
    turned = write_events(petrel.folder / "turned.h5", COLUMNS)
    with h5py.File(turned, "r+") as file:
        file["events"].attrs["patient_axes"] = "PRS"
    to_lps = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
    save_nifti(petrel.folder / "mr.nii", tissues(), to_lps @ ORIGIN_MM, to_lps * VOXEL_MM)
    (petrel.folder / "result.h5").unlink()
    assert np.array_equal(run(algorithm("mr.nii"), events=turned).image.values, expected)


def test_an_oblique_image_is_read_where_it_lies(petrel, run):
    """Its lattice is turned and sheared, and has a point at each center of the grid."""
    in_voxels = np.array([[0.5, -0.5, 1], [0.5, 0.5, 0], [0, 0, 1]])
    indices = np.linalg.inv(in_voxels) @ np.indices(SHAPE)[::-1].reshape(3, -1)
    first = indices.min(axis=1)
    i, j, k = np.rint(indices - first[:, None]).astype(int)
    stored = np.full((k.max() + 1, j.max() + 1, i.max() + 1), 5000.0)
    stored[k, j, i] = tissues().ravel()
    steps_mm = VOXEL_MM[:, None] * in_voxels
    save_nifti(petrel.folder / "tilted.nii", stored, ORIGIN_MM + steps_mm @ first, steps_mm)
    expected = run(algorithm("mr.h5")).image.values
    assert np.array_equal(run(algorithm("tilted.nii")).image.values, expected)


def test_what_the_image_leaves_out_is_a_gap(petrel, run):
    gapped = tissues()
    gapped[4:] = np.inf
    write_image(petrel.folder / "gapped.h5", gapped, VOXEL_MM)
    write_image(petrel.folder / "short.h5", tissues()[:4], VOXEL_MM, ORIGIN_MM)
    short = run(algorithm("short.h5"))
    assert "leaves out 50% of the grid" in short.stderr
    assert np.array_equal(short.image.values, run(algorithm("gapped.h5")).image.values)


def test_same_bytes_for_any_threads_memory_and_vectors(run):
    first = run(algorithm("mr.h5")).image.values
    for options, vectors in ((["--threads", "3"], "avx2"), (["--memory", "1M"], "portable")):
        environment = os.environ | {"PETREL_VECTORS": vectors}
        again = run(algorithm("mr.h5"), options=options, env=environment)
        assert np.array_equal(again.image.values, first)


def test_cpu_and_gpu_agree(run):
    if DEVICE == "cpu":
        pytest.skip("needs a GPU: set PETREL_DEVICE=cuda")
    cpu = run(algorithm("mr.h5", 10), options=["--device", "cpu"])
    assert relative_l2(run(algorithm("mr.h5", 10)).image.values, cpu.image.values) < 1e-4


def test_an_image_that_cannot_serve_is_refused(petrel):
    write_events(petrel.folder / "events.h5", COLUMNS)
    write_image(petrel.folder / "far.h5", tissues(), VOXEL_MM, ORIGIN_MM + 200)
    write_image(petrel.folder / "series.h5", [tissues(), tissues()], VOXEL_MM)
    flattened = nibabel.Nifti1Image(np.float32(tissues()), None)
    flattened.header.set_sform([[1, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], 1)
    flattened.to_filename(petrel.folder / "flattened.nii")

    def refusal(code, anatomy, output="x.h5"):
        settings = sets(SCANNER, GRID, algorithm(anatomy))
        return petrel.refuses(code, "recon", "--events", "events.h5", "-o", output, *settings)

    assert "no value within the grid" in refusal(BAD_DATA, "far.h5")
    assert "2 frames" in refusal(BAD_DATA, "series.h5")
    assert "no usable voxel size" in refusal(BAD_DATA, "flattened.nii")
    assert "far.h5" in refusal(BAD_SETTINGS, "far.h5", output="far.h5")
