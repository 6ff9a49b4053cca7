"""Point sources among crystals, with and without depth, against photons tracked in NumPy."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from helpers import BAD_SETTINGS, sets, write_events
from reference import ball, source_near
from scans import grid, recon
from slabs import Slabs

DECAYS = 16_000
POINTS = np.array([[0, 0, 0], [9.3, 4.1, 3.3], [-13, -13, -4]])
RING = Slabs(sides=16, radius_mm=81, across=8, rings=20, pitch_mm=4)
HEADS = Slabs(sides=4, radius_mm=40, across=18, rings=16, pitch_mm=4)
DEEP = Slabs(sides=12, radius_mm=45, across=6, rings=16, pitch_mm=4, depth_mm=12)
LAYERED = Slabs(sides=12, radius_mm=45, across=6, rings=16, pitch_mm=4, depth_mm=12, layers=3)
FAR_POINTS = np.array([[8, 3, 2], [-15, -15, -4], [0, 30, 0]])


@cache
def scan(slabs, far=False):
    count, points = (3 * DECAYS, FAR_POINTS) if far else (DECAYS, POINTS)
    decays = np.concatenate([ball(count, point, 0.25) for point in points])
    return dict(zip(("hits", "numbers"), slabs.scan(decays), strict=True))


def described(petrel, slabs, form):
    if form == "table":
        return slabs.as_table(petrel.folder / "table.h5")
    return slabs.as_heads() if form == "heads" else slabs.as_ring()


@pytest.mark.parametrize(
    ("slabs", "form", "columns", "voxel_mm"),
    [
        (RING, "ring", "hits", 1),
        (RING, "ring", "numbers", 1.5),
        (RING, "ring", "hits", 2),
        (HEADS, "heads", "hits", 1.5),
        (RING, "table", "numbers", 2),
    ],
)
def test_points_keep_their_decays_among_fine_voxels(petrel, slabs, form, columns, voxel_mm):
    layout = grid([round(side_mm / voxel_mm) for side_mm in (36, 36, 18)], voxel_mm)
    result = recon(petrel, scan(slabs)[columns], described(petrel, slabs, form), layout)
    totals = [source_near(result.image, point, 5)[0] for point in POINTS]
    assert totals == pytest.approx([DECAYS] * 3, rel=0.05)
    assert "warning" not in result.stderr


def test_a_uniform_disc_in_one_ring_gets_no_pattern_from_spread_lines(petrel):
    slabs = Slabs(sides=24, radius_mm=123, across=8, rings=1, pitch_mm=4)
    first, second = np.triu_indices(24 * 8, 1)
    # A pair's counts are those of a uniform disc without noise: its chord times its solid angle.
    frames = slabs.frames()[np.arange(24 * 8) // 8]
    places = 123 * frames[:, 0] + (np.arange(24 * 8) % 8 - 3.5)[:, None] * 4 * frames[:, 1]
    line = places[second] - places[first]
    length = np.linalg.norm(line, axis=1)
    offset = np.cross(places[first], line)[:, 2] / length
    cosines = [np.abs(np.sum(line * frames[end, 0], axis=1)) / length for end in (first, second)]
    counts = np.sqrt(np.maximum(40**2 - offset**2, 0)) * np.prod(cosines, axis=0) / length**2
    events = {"crystal1": first, "crystal2": second, "weight": 1e3 * counts / counts.max()}
    settings = slabs.as_ring(), grid((72, 72, 1), "(1.25, 1.25, 4)"), "algorithm.iterations=15"
    image = recon(petrel, events, *settings).image
    inside = image.values[np.hypot(*image.positions_mm()[:2]) < 30]
    assert inside.std() < 0.03 * inside.mean()


def far_image(petrel, slabs, scanner, columns="numbers"):
    return recon(petrel, scan(slabs, True)[columns], scanner, grid((40, 40, 10), 2)).image


def shares_and_shifts_mm(image):
    totals, centers = zip(*(source_near(image, point, 8) for point in FAR_POINTS), strict=True)
    return np.array(totals) / (3 * DECAYS), np.linalg.norm(centers - FAR_POINTS, axis=1)


@pytest.mark.parametrize(
    ("slabs", "form", "columns"),
    [(DEEP, "ring", "numbers"), (DEEP, "table", "hits"), (LAYERED, "ring", "hits")],
)
def test_deep_crystals_give_each_point_its_decays_and_place(petrel, slabs, form, columns):
    image = far_image(petrel, slabs, described(petrel, slabs, form), columns)
    shares, shifts_mm = shares_and_shifts_mm(image)
    assert shares.mean() == pytest.approx(1, abs=0.05)
    assert shares == pytest.approx(shares.mean(), rel=0.025)
    assert shifts_mm.max() < 0.4


def test_the_same_events_mislead_a_ring_without_depth(petrel):
    shares, shifts_mm = shares_and_shifts_mm(
        far_image(petrel, DEEP, replace(DEEP, depth_mm=0).as_ring())
    )
    assert shares.max() < 0.6
    assert shifts_mm.max() > 2


def test_layers_sharpen_a_point_off_the_axis(petrel):
    def radial_sd_mm(slabs):
        image = far_image(petrel, slabs, slabs.as_ring())
        y_mm = image.positions_mm()[1]
        near = y_mm > 20
        return np.sqrt(np.cov(y_mm[near], aweights=image.values[near], bias=True))

    assert radial_sd_mm(LAYERED) < 0.85 * radial_sd_mm(DEEP)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (["crystal_depth_mm=20"], "go together"),
        (["crystal_material=LYSO"], "go together"),
        (["doi_layers=2"], "needs a scanner with crystals, and their crystal_depth_mm"),
        (["crystal_depth_mm=20", "crystal_material=glass"], "LYSO"),
    ],
)
def test_half_a_description_is_refused(petrel, keys, cause):
    write_events(petrel.folder / "events.h5", scan(RING)["numbers"])
    settings = sets(RING.as_ring(), grid((4, 4, 4), 8), *(f"scanner.{key}" for key in keys))
    assert cause in petrel.refuses(
        BAD_SETTINGS, "recon", "--events", "events.h5", "-o", "x.h5", *settings
    )


@pytest.mark.host
@pytest.mark.parametrize(
    "change", ["crystal_depth_mm=13", "crystal_material=BGO", "energy_window_kev=[300, 650]"]
)
def test_a_sensitivity_is_refused_for_other_crystals(petrel, change):
    settings = DEEP.as_ring(), "scanner.energy_window_kev=[425, 650]", grid((4, 4, 4), 8)
    recon(petrel, scan(DEEP, True)["numbers"], *settings)
    again = (
        "recon",
        "--events",
        "events.h5",
        "-o",
        "x.h5",
        *sets(*settings, "sensitivity=result.h5"),
    )
    petrel(*again)
    assert "scanner" in petrel.refuses(BAD_SETTINGS, *again, *sets(f"scanner.{change}"))
