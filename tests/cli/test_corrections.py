"""Attenuation, normalization, randoms and scatter together, on simulated scans of a cylinder."""

import re
from itertools import combinations

import h5py
import numpy as np
import pytest
from scipy import ndimage

from cylinder_scans import BQ_ML, EACH_OFF, UNEVEN, Cylinder, corrections, keep_rows
from helpers import BAD_DATA, BAD_SETTINGS, CANNOT_CREATE, DEVICE, Petrel, sets, write_image
from reference import relative_l2
from scans import grid, recon, recon_alike
from simulated import SCATTERED, TRUE, cylinder_scanner, shapes, simulate, sphere
from timed_scans import means_within, read_records

PER_RING, RINGS = 208, 18
TIMING = "tof_fwhm_ps = 300; window_ps = 2400;"
RING = (
    '{ type = "ring"; radius_mm = 130; sides = 26; crystals_per_side = 8; crystal_pitch_mm = 3.8; '
    f"rings = {RINGS}; ring_pitch_mm = 4; rotation_deg = 4.4; {TIMING} "
    "energy_window_kev = [400, 650]; energy_fwhm_percent = 12; }"
)
CYLINDER = Cylinder(120, 64, (10, -5, 0))
NO_TOF = "scanner.tof_fwhm_ps=0"
ONE_ROUND = "corrections.scatter_rounds=1"
NAMES = "attenuation", "normalization", "randoms", "scatter"


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """With attenuation, scatter, 30% of randoms and uneven crystals."""
    petrel = Petrel(tmp_path_factory.mktemp("full"))
    return simulate(petrel, RING, CYLINDER.phantom(), events=700_000, **UNEVEN)


def image_of(petrel, events, *settings, voxel_mm=4, subsets=2, updates=16, run=recon, **options):
    size = [round(side / voxel_mm) for side in (144, 144, 72)]
    algorithm = f"algorithm={{iterations={updates // subsets}; subsets={subsets};}}"
    image = grid(size, voxel_mm, CYLINDER.center_mm), "image.units=Bq/mL"
    return run(petrel, events, *image, algorithm, *settings, **options)


def assert_reads_right(result, percent, flat_percent=2.5, expected_percent=0):
    errors = CYLINDER.errors_percent(result.image)
    print({name: round(error, 1) for name, error in errors.items()})
    assert abs(errors["all"] - expected_percent) < percent
    for one, other in (("center", "edge"), ("middle", "ends"), ("left", "right")):
        assert errors[one] == pytest.approx(errors[other], abs=flat_percent)


def scatter_counts(petrel):
    with h5py.File(petrel.folder / "result.h5") as file:
        return file["frames/scatter"][0]


@pytest.mark.parametrize(
    ("voxel_mm", "subsets", "more"), [(2, 8, ()), (4, 1, ()), (4, 16, (NO_TOF,))]
)
def test_the_cylinder_reads_its_activity(petrel, full, voxel_mm, subsets, more):
    settings = corrections(full.path), *more
    result = image_of(petrel, full.path, *settings, voxel_mm=voxel_mm, subsets=subsets)
    # These tails read some 4% high, as the model puts too little in them, with a noise of 3.5%.
    # What the scatter gains, the trues lose.
    excess = scatter_counts(petrel) - full.truth["scattered"]
    assert abs(excess) < 0.1 * full.truth["scattered"]
    expected_percent = -100 * excess / np.sum(full["kind"] == TRUE)
    # With subsets, the image has the noise of the last one's events.
    assert_reads_right(result, 1.5, 2.5 if subsets == 1 else 4, expected_percent)
    assert "warning" not in result.stderr


@pytest.mark.host
@pytest.mark.parametrize("off", EACH_OFF)
def test_each_correction_is_needed(petrel, full, off):
    result = image_of(petrel, full.path, corrections(full.path, *off), ONE_ROUND, voxel_mm=8)
    assert abs(CYLINDER.errors_percent(result.image)["all"]) > 10
    assert ("that randoms are corrected" in result.stderr) == (off == ("randoms",))


def test_attenuation_alone(petrel, full):
    trues = keep_rows(full, petrel.folder / "trues.h5", full["kind"] == TRUE)
    assert_reads_right(image_of(petrel, trues, corrections(trues, "randoms", "scatter")), 1)


def test_scatter_that_is_not_in_the_data_is_not_subtracted(petrel, full):
    clean = keep_rows(full, petrel.folder / "clean.h5", full["kind"] != SCATTERED)
    assert_reads_right(image_of(petrel, clean, corrections(clean), ONE_ROUND), 2.5)


def test_a_map_that_leaves_no_tails_is_warned_of(petrel, full):
    write_image(petrel.folder / "wide.h5", np.full((9, 40, 40), 0.05), 10, units="1/cm")
    settings = corrections(full.path), "corrections.attenuation=wide.h5", "rows=[0, 20000]"
    result = image_of(petrel, full.path, *settings, ONE_ROUND, voxel_mm=8)
    assert "scatter cannot be scaled" in result.stderr


def test_negative_voxels_take_the_scatter_out_of_sparse_frames(petrel, full):
    """About 3,500 prompts each, against their own true events."""
    trues = keep_rows(full, petrel.folder / "trues.h5", full["kind"] == TRUE)
    frames = f"frames=6x{full.truth['duration_s'] / 200}"

    def level(events, *settings):
        result = image_of(petrel, events, frames, *settings, subsets=1, run=recon_alike)
        return means_within(result.image, 48, 26, CYLINDER.center_mm).mean(), result.stderr

    true, _ = level(trues, corrections(trues, "randoms", "scatter"))
    settings = corrections(full.path), "corrections.scatter_rounds=2"
    plain, advice = level(full.path, *settings)
    signed, silence = level(full.path, *settings, "algorithm.negative_voxels=true")
    print(plain / true, signed / true)
    assert plain > 1.07 * true
    assert signed == pytest.approx(true, rel=0.04)
    assert "negative_voxels = true" in advice
    assert "warning" not in silence


def test_too_few_events_for_each_voxel_are_warned_of(petrel, full):
    result = image_of(petrel, full.path, corrections(full.path), "rows=[0, 4000]", ONE_ROUND)
    projected = read_records(petrel.folder / "result.h5")["projected"][0]
    voxels = np.pi / 4 * CYLINDER.diameter_mm**2 * CYLINDER.length_mm / 4**3
    stated = re.search(r"with (\S+) events for each voxel of the body", result.stderr)
    assert float(stated[1]) == pytest.approx(projected / voxels, rel=0.15)


def test_a_source_beside_the_map_is_not_taken_for_scatter(petrel):
    body = Cylinder(80, 60, (-25, 0, 0))
    phantom = shapes(body.shape(), sphere(20, (65, 0, 0), 5 * BQ_ML))
    scanner = cylinder_scanner(130, 72, "energy_window_kev = [400, 650];")
    scan = simulate(petrel, scanner, phantom, events=150_000, scatter="true")
    result = image_of(petrel, scan.path, corrections(scan.path, "randoms"), "image.size=[42,30,18]")
    assert abs(body.errors_percent(result.image)["all"]) < 2.5
    assert "where corrections.attenuation has no matter" in result.stderr


@pytest.fixture(scope="module")
def half_randoms(tmp_path_factory):
    petrel = Petrel(tmp_path_factory.mktemp("randoms"))
    scanner = cylinder_scanner(130, 72, TIMING)
    return simulate(petrel, scanner, CYLINDER.phantom(), events=600_000, randoms_fraction=0.5)


@pytest.mark.parametrize("more", [(), (NO_TOF,), ("scanner.window_ps=0",)])
def test_randoms_alone(petrel, shared, half_randoms, more):
    result = image_of(petrel, half_randoms.path, "corrections.randoms=delayed", *more, run=shared)
    assert_reads_right(result, 1.5)


def test_the_window_is_not_misread_from_odd_delayed_times(petrel, shared, half_randoms):
    events = keep_rows(half_randoms, petrel.folder / "odd.h5", np.s_[:])
    settings = "corrections.randoms=delayed", "scanner.window_ps=0"
    delayed = half_randoms["delayed"] == 1
    with h5py.File(events, "r+") as file:
        file["events/tof"][:] = half_randoms["tof"] + 20000 * delayed
    assert_reads_right(image_of(petrel, events, *settings, run=shared), 1.5)
    with h5py.File(events, "r+") as file:
        file["events/tof"][:] = half_randoms["tof"]
        file["events/tof"][np.argmax(delayed)] = 32767
    job = "--events", events, "-o", "image.h5", *sets(grid((4, 4, 4), 16), *settings)
    assert "give the scanner window_ps" in petrel.refuses(BAD_SETTINGS, "recon", *job)


@pytest.mark.parametrize("more", [(), (NO_TOF,)])
def test_no_bright_rim_on_a_grid_beyond_the_scanner(petrel, shared, half_randoms, more):
    kinds = half_randoms["kind"]
    three_in_ten = (kinds == TRUE) | (np.random.default_rng(1).random(len(kinds)) < 3 / 7)
    events = keep_rows(half_randoms, petrel.folder / "fewer.h5", three_in_ten)
    settings = "corrections.randoms=delayed", "image.size=[75, 75, 24]", *more
    image = image_of(
        petrel, events, *settings, subsets=8, updates=200, run=shared, key="wide"
    ).image
    x, y, z = image.positions_mm()
    assert np.isfinite(image.values).all()
    assert not image.values[(np.hypot(x, y) > 140) | (abs(z) > 42)].any()
    smoothed = ndimage.gaussian_filter(image.values, 6 / 4 / 2.355)
    assert smoothed[CYLINDER.places(image)[1] > 1.2].max() < BQ_ML


def in_dead_block(crystals):
    return (crystals % PER_RING < 8) & (crystals // PER_RING < 9)


def with_dead_block(full, path, strays=0):
    lost = in_dead_block(full["crystal1"]) | in_dead_block(full["crystal2"])
    lost[np.flatnonzero(lost & (full["kind"] == TRUE))[:strays]] = False
    return keep_rows(full, path, ~lost)


def test_a_dead_block(petrel, full):
    events = with_dead_block(full, petrel.folder / "dead.h5", strays=10)
    with h5py.File(petrel.folder / "norm.h5", "w") as file:
        dead = in_dead_block(np.arange(PER_RING * RINGS))
        file["efficiency"] = np.where(dead, 0, full.truth["efficiencies"])
    result = image_of(petrel, events, corrections(events, normalization="norm.h5"))
    assert_reads_right(result, 2)
    with h5py.File(petrel.folder / "result.h5") as file:
        assert file["event_counts"].attrs["undetectable"] == 10
    assert "skipped 10 rows" in result.stderr


def normalize_arguments(events, *more):
    source = sets(f"phantom={CYLINDER.phantom()}")
    return "normalize", "--events", events, "-o", "norm.h5", *source, *more


def normalize(petrel, events, *more):
    process = petrel(*normalize_arguments(events, *more))
    with h5py.File(petrel.folder / "norm.h5") as file:
        assert file.attrs["format_version"] == 1
        return file["efficiency"][()], file["efficiency"].attrs["relative_noise"], process


def test_normalize_finds_the_efficiencies_and_the_dead(petrel, full):
    events = with_dead_block(full, petrel.folder / "dead.h5")
    found, noise, process = normalize(petrel, events)
    dead = in_dead_block(np.arange(len(found)))
    assert np.array_equal(found == 0, dead)
    assert "72 are dead" in process.stdout
    ratios = np.ma.array(found / full.truth["efficiencies"], mask=dead).reshape(RINGS, PER_RING)
    assert ratios.mean() == pytest.approx(1, abs=0.01)
    assert ratios.std() == pytest.approx(noise, rel=0.1)
    assert abs(ratios.mean(axis=1) - 1).max() < 0.03
    result = image_of(petrel, events, corrections(events, normalization="norm.h5"))
    assert_reads_right(result, 2)


def test_normalize_with_another_or_an_unknown_activity(petrel):
    scanner = RING.replace(f"rings = {RINGS}", "rings = 4")
    scan = simulate(petrel, scanner, CYLINDER.phantom(), events=30_000, isotope="O-15")
    in_air = scan.path, "--no-attenuation", "--set", "corrections.isotope=O-15"
    stated = normalize(petrel, *in_air)[0]
    assert stated.mean() == pytest.approx(1, abs=0.02)
    quarter_mbq = scan.truth["activity_bq"] / 4e6
    assert normalize(petrel, *in_air, "--activity", quarter_mbq)[0] == pytest.approx(
        2 * stated, 3e-3
    )
    relative, _, process = normalize(petrel, *in_air, "--relative", "--threads", 3)
    assert relative == pytest.approx(stated / stated.mean(), 1e-4)
    assert "counting noise; a longer scan" in process.stderr
    in_matter = petrel(*normalize_arguments(scan.path))
    assert "check the source's activity and its matter" in in_matter.stderr


def test_normalize_takes_the_settings_of_a_simulation_with_a_duration(petrel):
    scanner = RING.replace(f"rings = {RINGS}", "rings = 4")
    scan = simulate(petrel, scanner, CYLINDER.phantom(), events=30_000, duration_s=100)
    found = normalize(petrel, scan.path, "--no-attenuation", *sets("simulation.duration_s=100"))[0]
    assert found.mean() == pytest.approx(1, abs=0.02)


def test_normalize_warns_of_a_source_that_leaves_no_tails(petrel):
    scanner, wide = RING.replace(f"rings = {RINGS}", "rings = 4"), Cylinder(210, 20).phantom()
    scan = simulate(petrel, scanner, wide, events=30_000, scatter="true")
    assert "cannot be scaled" in normalize(petrel, scan.path, *sets(f"phantom={wide}"))[2].stderr


def test_what_normalize_refuses(petrel, full, half_randoms):
    few = keep_rows(full, petrel.folder / "few.h5", np.s_[:2000])
    assert "gives each crystal only" in petrel.refuses(BAD_DATA, *normalize_arguments(few))
    assert "continuous" in petrel.refuses(BAD_SETTINGS, *normalize_arguments(half_randoms.path))
    message = petrel.refuses(CANNOT_CREATE, *normalize_arguments(few, "-o", few))
    assert "is not a normalization" in message


@pytest.mark.host
def test_a_sensitivity_of_the_unturned_ring_is_refused(petrel, full):
    settings = "--events", full.path, *sets(grid((4, 4, 4), 16), "rows=[0, 100]")
    petrel("recon", *settings, "-o", "unturned.h5", *sets("scanner.rotation_deg=0"))
    reuse = "-o", "image.h5", *sets("sensitivity=unturned.h5")
    assert "another scanner" in petrel.refuses(BAD_SETTINGS, "recon", *settings, *reuse)


@pytest.fixture(scope="module")
def coarse(tmp_path_factory):
    """As `full`, with crystals twice as wide and so a sixteenth of the pairs."""
    wide = "crystals_per_side=4", "crystal_pitch_mm=7.6", "rings=9", "ring_pitch_mm=8"
    scan = RING, CYLINDER.phantom(), *(f"scanner.{setting}" for setting in wide)
    return simulate(Petrel(tmp_path_factory.mktemp("coarse")), *scan, events=40_000, **UNEVEN)


def choices_of_off():
    every = (off for count in range(5) for off in combinations(NAMES, count))
    return [off for off in every if "scatter" in off or "attenuation" not in off]


@pytest.mark.parametrize("off", choices_of_off(), ids=lambda off: "-".join(off) or "none")
def test_any_corrections_repeat_and_agree_between_devices(petrel, coarse, off):
    settings = corrections(coarse.path, *off), ONE_ROUND if off else "corrections.scatter_rounds=2"

    def values(*options):
        quick = {"voxel_mm": 8, "subsets": 1, "updates": 10}
        return image_of(petrel, coarse.path, *settings, **quick, options=options).image.values

    first = values()
    assert values("--threads", 3, "--memory", "1M").tobytes() == first.tobytes()
    if DEVICE != "cpu":
        assert off or all(values().tobytes() == first.tobytes() for _ in range(3))
        cpu = values("--device", "cpu")
        assert relative_l2(first, cpu) < 1e-4
        assert np.abs(first - cpu).max() < 1e-4 * cpu.max()
