"""What normalize finds beyond efficiencies, on scans that NumPy makes with known flaws."""

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, BAD_SETTINGS, sets, write_events
from reference import cylinder_scan, ends_of, relative_l2
from scans import grid, recon

pytestmark = pytest.mark.host

RADIUS_MM, LENGTH_MM, SIDES, PLACES, RINGS = 100, 48, 16, 4, 4
PER_RING = SIDES * PLACES
CRYSTALS = RINGS * PER_RING
SCANNER = (
    f'scanner={{type="ring"; curved=true; radius_mm={RADIUS_MM}; sides={SIDES}; rings={RINGS};'
    f" crystals_per_side={PLACES}; ring_pitch_mm={LENGTH_MM / RINGS}; tof_fwhm_ps=200;}}"
)
GRID = grid((20, 20, 4), "[8, 8, 12]")
LYSO_PATH_MM = 12.1


def cylinder(count, radius_mm, x_mm=0, seed=3):
    random = np.random.default_rng(seed)
    flat = radius_mm * np.sqrt(random.random(count)) * np.exp(2j * np.pi * random.random(count))
    return np.column_stack([flat.real + x_mm, flat.imag, random.uniform(-24, 24, count)])


def crystals_at(points):
    turns = np.arctan2(points[:, 1], points[:, 0]) / (2 * np.pi)
    position = np.floor(turns * PER_RING + PLACES / 2).astype(int) % PER_RING
    ring = np.clip((points[:, 2] / LENGTH_MM + 0.5) * RINGS, 0, RINGS - 1).astype(int)
    return ring * PER_RING + position


def scan_of(decays, seed=1):
    columns = cylinder_scan(decays, RADIUS_MM, LENGTH_MM, 200, seed)
    first, second = map(crystals_at, ends_of(columns))
    return {"crystal1": first, "crystal2": second, "tof": columns["tof"]}


def normalize(petrel, columns, *options, radius_mm=75, x_mm=0):
    shape = f'type="cylinder"; diameter_mm={2 * radius_mm}; length_mm=48; center_mm=[{x_mm}, 0, 0];'
    source = sets(SCANNER, f"phantom={{shapes=({{{shape} activity_bq_ml=1;}});}}")
    events = write_events(petrel.folder / "source.h5", columns)
    process = petrel(
        "normalize", "--events", events, "-o", "norm.h5", "--relative", *source, *options
    )
    with h5py.File(petrel.folder / "norm.h5") as file:
        found = {"version": file.attrs["format_version"], **file["efficiency"].attrs}
        file.visititems(
            lambda name, item: found.update({name: item[()]} if hasattr(item, "shape") else {})
        )
    return found, process


def pair_flaws(first, second):
    """By the distance from the axis, by the two places in their blocks, and by the rings."""
    radial = 1 - 0.4 * np.cos(np.pi * (first - second) / PER_RING) ** 2
    at_edge = [np.isin(crystal % PLACES, (0, PLACES - 1)) for crystal in (first, second)]
    axial = 1 - 0.1 * abs(first // PER_RING - second // PER_RING)
    return radial * np.where(at_edge[0] == at_edge[1], 1, 0.8) * axial


def thinned(columns, chances):
    kept = np.random.default_rng(7).random(len(chances)) < chances
    return {name: values[kept] for name, values in columns.items()}


@pytest.fixture(scope="module")
def ideal():
    return scan_of(cylinder(3_000_000, 75))


def test_an_ideal_ring_gets_efficiencies_alone(petrel, ideal):
    found, process = normalize(petrel, ideal)
    assert [name for name in found if "pair" in name or "time" in name] == []
    assert (found["version"], found["crystal_depth_mm"]) == (1, 0)
    assert "warning" not in process.stderr


def test_the_radial_block_and_axial_components(petrel, ideal):
    efficiencies = np.random.default_rng(4).uniform(0.8, 1, CRYSTALS)
    efficiencies *= np.resize([0.8, 1, 1, 0.8], CRYSTALS)  # as a depth would cause too

    def flawed(columns):
        pair = columns["crystal1"], columns["crystal2"]
        return thinned(columns, pair_flaws(*pair) * efficiencies[pair[0]] * efficiencies[pair[1]])

    found, _ = normalize(petrel, flawed(ideal))
    assert (found["version"], found["crystal_depth_mm"]) == (3, 0)
    first, second = np.indices((CRYSTALS, CRYSTALS))
    place = first % PLACES
    model = (
        found["pair_factors/transaxial"][place, (second - first + place) % PER_RING]
        * found["pair_factors/axial"][first // PER_RING, second // PER_RING]
        * np.outer(*[found["efficiency"] / efficiencies] * 2)
    )
    crossing = RADIUS_MM * abs(np.cos(np.pi * (first - second) / PER_RING)) < 60
    ratios = (model / pair_flaws(first, second))[crossing]
    assert ratios.std() / ratios.mean() < 1.2 * np.sqrt(2) * found["relative_noise"] < 0.05
    assert pair_flaws(first, second)[crossing].std() > 0.1

    once = (petrel.folder / "norm.h5").read_bytes()
    normalize(petrel, flawed(ideal), "--threads", 3)
    assert (petrel.folder / "norm.h5").read_bytes() == once

    # Another object, against what an ideal ring makes of it.
    other = scan_of(cylinder(1_000_000, 35, 30, seed=5), seed=6)
    settings = SCANNER, GRID, "algorithm={iterations=3; subsets=4;}"

    def outer_over_inner(columns, *more):
        image = recon(petrel, columns, *settings, *more).image.values
        return image[:, :, 14:].sum() / image[:, :, :14].sum()

    truth = outer_over_inner(other)
    normalized = flawed(other), "corrections.normalization=norm.h5"
    assert outer_over_inner(*normalized) == pytest.approx(truth, rel=0.015)
    assert "pair_factors/axial" not in normalize(petrel, flawed(ideal), "--efficiencies-only")[0]
    assert outer_over_inner(*normalized) < 0.97 * truth


def test_time_offsets_are_found_and_applied(petrel):
    random = np.random.default_rng(8)
    offsets_ps = random.normal(0, 100, CRYSTALS) + 150 * (np.arange(CRYSTALS) % PER_RING < 20)
    offsets_ps -= offsets_ps.mean()

    def late(columns):
        shift_ps = offsets_ps[columns["crystal1"]] - offsets_ps[columns["crystal2"]]
        return columns | {"tof": columns["tof"] + shift_ps}

    true = late(scan_of(cylinder(1_500_000, 40, 15)))
    count = len(true["tof"]) // 10
    accidental = {
        "crystal1": random.integers(CRYSTALS, size=2 * count),
        "crystal2": random.integers(CRYSTALS, size=2 * count),
        "tof": random.uniform(-1000, 1000, 2 * count),
    }
    columns = {name: np.append(true[name], accidental[name]) for name in true}
    columns["delayed"] = np.arange(len(columns["tof"])) >= len(true["tof"]) + count
    found, process = normalize(petrel, columns, radius_mm=40, x_mm=15)
    assert np.std(found["time_offset"] - offsets_ps) < 12
    assert "time offsets spread 1" in process.stdout

    with h5py.File(petrel.folder / "times.h5", "w") as file:
        file["efficiency"], file["time_offset"] = np.ones(CRYSTALS), found["time_offset"]
    other = scan_of(cylinder(100_000, 10, -30))
    settings = SCANNER, GRID, "algorithm={iterations=1; subsets=1;}"
    truth = recon(petrel, other, *settings).image.values
    assert relative_l2(recon(petrel, late(other), *settings).image.values, truth) > 0.2
    corrected = recon(petrel, late(other), *settings, "corrections.normalization=times.h5")
    assert relative_l2(corrected.image.values, truth) < 0.01

    with h5py.File(petrel.folder / "times.h5", "r+") as file:
        file["time_offset"].attrs["units"] = "ns"
    assert "must be ps" in petrel.refuses(BAD_DATA, "info", "times.h5")


def test_the_depth_follows_from_the_sources_size(petrel):
    """Each photon goes on into a shell of LYSO 20 mm thick, and counts where it stops."""
    random = np.random.default_rng(9)
    first, second = ends_of(cylinder_scan(cylinder(3_000_000, 75), RADIUS_MM, LENGTH_MM))
    along = (second - first) / np.linalg.norm(second - first, axis=1, keepdims=True)
    paths_mm = random.exponential(LYSO_PATH_MM, (2, len(along), 1))
    stops = np.array([first - paths_mm[0] * along, second + paths_mm[1] * along])
    inside = (np.hypot(stops[..., 0], stops[..., 1]) < RADIUS_MM + 20) & (abs(stops[..., 2]) < 24)
    crystals = [crystals_at(points[inside.all(axis=0)]) for points in stops]
    columns = {"crystal1": crystals[0], "crystal2": crystals[1]}
    found, process = normalize(petrel, columns)
    # Less than 20, since in real crystals scatter carries the energy farther than these photons go.
    assert 10 <= found["crystal_depth_mm"] <= 20
    assert "mm of LYSO" in process.stdout

    settings = GRID, "corrections.normalization=norm.h5", "algorithm={iterations=3; subsets=4;}"
    image = recon(petrel, columns, SCANNER, *settings).image
    radii_mm = np.hypot(*(np.indices((20, 20)) - 9.5)) * 8
    inner, outer = (image.values[:, abs(radii_mm - middle) < 12].mean() for middle in (12, 48))
    assert outer == pytest.approx(inner, rel=0.03)

    other = SCANNER.replace("}", 'crystal_depth_mm=5; crystal_material="BGO";}')
    arguments = "recon", "--events", "source.h5", "-o", "a.h5", *sets(other, *settings)
    assert "it holds for crystal_depth_mm" in petrel.refuses(BAD_SETTINGS, *arguments)
