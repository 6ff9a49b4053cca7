"""How events are dealt into subsets, and how many subsets they can fill."""

import re

import numpy as np
import pytest

from blob import COARSE, SMALL, SMALL_WITH_TOF, blob_scan
from helpers import sets
from reference import ball, cylinder_scan
from scans import grid, recon, recon_alike

ANY_SUBSETS = "algorithm.min_subset_events=1"


def test_unequal_subsets_use_every_event(petrel):
    settings = SMALL, grid((5, 5, 5), 12), "algorithm.subsets=7", ANY_SUBSETS
    result = recon(petrel, blob_scan(1003), *settings)
    assert "7 subsets" in result.stdout
    assert result.expected_counts() == pytest.approx(1003, rel=1e-5)


def test_subsets_are_interleaved_in_time(petrel):
    decays = np.concatenate([ball(50_000, (x_mm, 0, 0), 10) for x_mm in (-18, 18)])
    settings = SMALL, grid((16, 12, 12), 4), "algorithm={iterations=3; subsets=8;}"
    values = recon(petrel, cylinder_scan(decays, 60, 80), *settings).image.values
    assert values[..., :8].sum() / values[..., 8:].sum() == pytest.approx(1, abs=0.03)


def test_sparse_subsets_give_way_to_iterations(petrel):
    result = recon(petrel, blob_scan(500), SMALL, COARSE, "algorithm={iterations=2; subsets=34;}")
    assert "using 1 subset and 68 iterations" in result.stderr
    assert len(result.history["log_likelihood"]) == 68
    assert result.expected_counts() == pytest.approx(500, rel=1e-5)


def test_only_usable_prompts_fill_subsets(petrel):
    columns = blob_scan(4000) | {"delayed": np.arange(4000) >= 1000}
    algorithm = "algorithm={iterations=1; subsets=8; min_subset_events=400;}"
    result = recon(petrel, columns, SMALL, COARSE, algorithm)
    assert "using 2 subsets and 4 iterations" in result.stderr
    assert result.expected_counts() == pytest.approx(1000, rel=1e-5)


def test_a_subset_without_events_is_skipped(petrel):
    prompts = blob_scan(2000)
    doubled = {name: np.repeat(values, 2) for name, values in prompts.items()}
    doubled["delayed"] = np.arange(4000) % 2
    with_gaps = recon(petrel, doubled, SMALL, COARSE, "algorithm.subsets=4", ANY_SUBSETS)
    without = recon(petrel, prompts, SMALL, COARSE, "algorithm.subsets=2", ANY_SUBSETS)
    assert with_gaps.image.values.tobytes() == without.image.values.tobytes()


def test_events_lost_to_sparse_subsets_get_a_warning(petrel):
    settings = SMALL_WITH_TOF, grid((40, 40, 40), 1.5), ANY_SUBSETS, "algorithm.iterations=2"
    columns = blob_scan(2000, 120)
    sparse = recon_alike(petrel, columns, *settings, "algorithm.subsets=8")
    assert "cross only voxels that are zero" in sparse.stderr
    assert sparse.expected_counts() < 0.99 * 2000
    assert "warning" not in recon_alike(petrel, columns, *settings).stderr


def with_randoms(trues):
    """Half as many randoms as true events, and as many delayed events."""
    random, count = np.random.default_rng(3), len(trues["tof"])
    picks = dict(zip("12", random.integers(count, size=(2, count)), strict=True))
    extra = {name: trues[name][picks[name[1]]] for name in trues if name != "tof"}
    extra["tof"] = random.uniform(-500, 500, count)
    columns = {name: np.r_[trues[name], extra[name]] for name in trues}
    columns["delayed"] = np.r_[np.zeros(count), np.arange(count) % 2]
    order = random.permutation(2 * count)
    return {name: values[order] for name, values in columns.items()}


def test_subsets_are_as_many_as_keep_the_level_and_a_dry_run_says_so(petrel):
    columns = with_randoms(cylinder_scan(ball(60_000, (0, 0, 0), 38), 60, 80, 120))
    settings = SMALL_WITH_TOF, grid((56, 56, 56), 1.4), "corrections.randoms=delayed"
    settings += ("scanner.window_ps=1000",)
    asked = "algorithm={iterations=2; subsets=8;}"
    mlem = recon_alike(petrel, columns, *settings, "algorithm.iterations=16").expected_counts()
    forced = recon_alike(petrel, columns, *settings, asked, ANY_SUBSETS)
    assert forced.expected_counts() < 0.95 * mlem

    usual = recon_alike(petrel, columns, *settings, asked)
    assert usual.expected_counts() == pytest.approx(mlem, rel=0.02)
    plan = re.search(r"using \d+ subsets? and \d+ iterations", usual.stderr)[0]
    dry = petrel(
        "recon", "--events", "events.h5", "-o", "x.h5", *sets(*settings, asked), "--dry-run"
    )
    assert plan in dry.stderr


def test_rows_whose_order_beats_with_the_subsets_get_a_warning(petrel):
    left, right = (cylinder_scan(ball(24_000, (x_mm, 0, 0), 10), 60, 80) for x_mm in (-18, 18))
    columns = {name: np.c_[left[name][:10_000], right[name][:10_000]].ravel() for name in left}
    settings = SMALL, COARSE, "algorithm.iterations=1"
    assert "unlike each other" in recon(petrel, columns, *settings, "algorithm.subsets=2").stderr
    assert "warning" not in recon(petrel, columns, *settings, "algorithm.subsets=3").stderr
