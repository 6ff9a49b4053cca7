"""From decays to figures: simulate, recon and validate together."""

import numpy as np
import pytest

from helpers import BAD_DATA, sets
from phantom_images import Pose, column, validate
from scans import grid, recon
from simulated import cylinder_scanner, shapes, simulate, sphere
from trade_off import TradeOff, iterations, measure

pytestmark = pytest.mark.host

# A short scanner spends its events on the slices that are measured.
SETTINGS = """
events = "scan.h5";
scanner = { type = "ring"; radius_mm = 230; sides = 24; crystals_per_side = 10;
            crystal_pitch_mm = 6; rings = 12; ring_pitch_mm = 6; tof_fwhm_ps = 300; };
phantom = "nema-iq";
simulation = { events = 3e5; };
image = { size = [64, 64, 15]; voxel_mm = 5; };
algorithm = { iterations = 4; subsets = 3; };
"""


def test_pose_and_contrast_survive_a_noisy_reconstruction(petrel, tmp_path):
    (tmp_path / "scan.cfg").write_text(SETTINGS)
    placed = sets("simulation.rotation_deg=[0, 180, 40]", "simulation.shift_mm=[6, 4, -3]")
    petrel("simulate", "scan.cfg", *placed)
    petrel("recon", "scan.cfg", "-o", "image.h5")
    figures = validate(petrel, "--phantom", "nema-iq", "--truth", "scan.activity.h5")
    # Half a turn about y mirrors x and z, and so short an image cannot show the latter.
    Pose((6, 4, -3), 40, mirrored=True).assert_found(figures["pose"], mm=1, degrees=1.5)
    assert np.all(abs(column(figures["spheres"], "contrast_percent")[-2:] - 85) < 12)
    assert abs(figures["truth"]["bias_percent"]) < 3


@pytest.mark.parametrize("units", ["decays", "Bq/mL"])
def test_a_simulated_truth_holds_beyond_its_tight_grid_and_in_either_unit(petrel, units):
    phantom = shapes(sphere(3, (1, -2, 7.5)))
    scan = simulate(
        petrel, cylinder_scanner(60, 60), phantom, events=1e5, isotope="C-11", duration_s=900
    )
    settings = f'image.units="{units}"', "image.post_filter_fwhm_mm=6", "corrections.isotope=C-11"
    recon(petrel, scan.path, grid((12, 12, 12), 3, (0, 0, 6)), *settings)
    figures = validate(petrel, "--truth", "scan.activity.h5", image="result.h5")
    assert abs(figures["truth"]["bias_percent"]) < 2


def test_frames_meet_a_simulated_truth_in_bq_ml_only(petrel):
    scan = simulate(
        petrel, cylinder_scanner(150, 300), "uniform-cylinder", events=4e5, duration_s=10
    )
    settings = grid((28, 28, 26), 8), "frames=2x5", "algorithm={iterations=2; subsets=8;}"
    options = "--phantom", "uniform-cylinder", "--truth", "scan.activity.h5", "--frame", 1
    recon(petrel, scan.path, *settings)
    assert "the whole scan" in petrel.refuses(BAD_DATA, "validate", "result.h5", *options)
    recon(petrel, scan.path, *settings, 'image.units="Bq/mL"')
    figures = validate(petrel, *options, image="result.h5")
    assert abs(figures["truth"]["bias_percent"]) < 2
    assert abs(figures["bias_percent"]) < 2


def test_a_simulated_truth_that_is_cut_says_nothing_of_the_rest(petrel):
    phantom = shapes(sphere(3, (0, 0, 9)), sphere(3, (0, 0, -9)))
    scan = simulate(
        petrel, cylinder_scanner(60, 60), phantom, grid((8, 8, 6), 3, (0, 0, 9)), events=1e5
    )
    recon(petrel, scan.path, grid((8, 8, 12), 3))
    figures = validate(petrel, "--truth", "scan.activity.h5", image="result.h5")
    assert abs(figures["truth"]["bias_percent"]) < 2
    assert "is left out" in figures["notes"][0]


def test_tof_gives_more_contrast_at_equal_noise(petrel, tmp_path):
    (tmp_path / "scan.cfg").write_text(SETTINGS)
    petrel("simulate", "scan.cfg")
    tof, plain = (
        TradeOff.of_iterations(petrel),
        TradeOff.of_iterations(petrel, "scanner.tof_fwhm_ps=0"),
    )
    noise = tof.variability[0]
    assert np.mean(tof.contrast_at(noise) - plain.contrast_at(noise)) > 5


def test_the_prior_gives_more_contrast_than_a_filter_at_equal_noise(petrel, tmp_path):
    (tmp_path / "scan.cfg").write_text(SETTINGS)
    petrel("simulate", "scan.cfg")
    penalized = iterations(petrel, "algorithm.prior.beta=1.5", "algorithm.iterations=15")[-1]
    contrast, noise = measure(petrel, penalized)
    for image in iterations(petrel)[1::2]:
        filtered = TradeOff.of_filters(petrel, image, (0, 5, 7, 9, 12, 16)).contrast_at(noise)
        assert np.mean(contrast - filtered) > 3
