"""The NEMA phantom on the Discovery MI with TOF: each correction is needed to measure it right."""

import pytest

from cylinder_scans import BQ_ML, EACH_OFF, UNEVEN, corrections
from helpers import Petrel
from phantom_images import validate
from scans import grid, recon
from simulated import simulate

# With crystals twice as wide, there is a thirteenth of the pairs to sum.
SCANNER = (
    '{base="ge-discovery-mi"; crystals_per_side=8; crystal_pitch_mm=8.0625; rings=20;'
    " rings_per_block=5; ring_pitch_mm=9.568;}"
)
MOST_LUNG_PERCENT = 7
MOST_ERROR_PERCENT = 3


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    petrel = Petrel(tmp_path_factory.mktemp("nema"))
    return simulate(petrel, SCANNER, "nema-iq", events=1.5e6, **UNEVEN)


def lung_and_background_error(petrel, scan, *settings):
    """Both in percent."""
    image = grid((42, 35, 25), 8), "image.units=Bq/mL"
    recon(petrel, scan.path, *image, *settings)
    figures = validate(petrel, "--phantom", "nema-iq", "--shift", "0,0,0", image="result.h5")
    background = figures["spheres"][-1]["background_mean"]
    return abs(figures["lung_residual_percent"]), abs(100 * (background / BQ_ML - 1))


def test_the_lung_is_cold_and_the_background_right(petrel, scan):
    # With this few events, noise fills the lung unless voxels can be negative.
    algorithm = "algorithm={iterations=4; subsets=8; negative_voxels=true;}"
    lung, error = lung_and_background_error(petrel, scan, algorithm, corrections(scan.path))
    assert lung < MOST_LUNG_PERCENT
    assert error < MOST_ERROR_PERCENT


@pytest.mark.host
@pytest.mark.parametrize("off", EACH_OFF)
def test_each_correction_is_needed(petrel, scan, off):
    quick = "algorithm={iterations=1; subsets=12;}", "corrections.scatter_rounds=1"
    _, error = lung_and_background_error(petrel, scan, corrections(scan.path, *off), *quick)
    assert error > 5 * MOST_ERROR_PERCENT
