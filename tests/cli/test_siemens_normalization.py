"""The Biograph mMR's own normalization, from a file with random tables and few live crystals."""

import re
import shlex

import h5py
import numpy as np
import pytest

from helpers import (
    BAD_DATA,
    BAD_SETTINGS,
    NO_INPUT,
    ROOT,
    point_columns,
    sets,
    write_events,
    write_image,
)
from reference import joseph_matrix, relative_l2
from scans import grid, recon

pytestmark = pytest.mark.host

SHAPES = (127, 344), (344, 9), (64, 504), (837,)
HEADER = """!INTERFILE:=
!originating system:=2008
!name of data file:=D:\\norm\\norm.n
!PET data type:=normalization
%normalization component [1]:=geometric effects
%normalization component [4]:=axial effects
data offset in bytes [1]:=0
data offset in bytes [2]:=174752
data offset in bytes [3]:=187136
data offset in bytes [4]:=316160
%axial compression:=11
"""
SETTINGS = "scanner=siemens-mmr", "corrections.normalization=norm.n.hdr", grid((30, 30, 14), 20)


def random_tables():
    random = np.random.default_rng(5)
    tables = [random.uniform(0.5, 2, shape) for shape in SHAPES]
    tables[2] *= random.random(SHAPES[2]) < 0.01
    tables[2][:, 8::9] = 1  # the gaps, which real files do not mark
    return tables


def write_norm(folder, tables, header=HEADER):
    (folder / "norm.n.hdr").write_text(header)
    (folder / "norm.n").write_bytes(b"".join(table.astype("<f4").tobytes() for table in tables))


def positions_of(view, radial_bin):
    step = radial_bin - 172
    return (view + step // 2) % 504, (view - (step + 1) // 2 + 252) % 504


def span_11_planes():
    """By the rings of the two ends; -1 beyond the last segment."""
    planes, start = np.full((64, 64), -1), 0
    first, second = np.indices(planes.shape)
    for segment in 0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5:
        inside = abs(second - first - 11 * segment) <= 5
        sums = (first + second)[inside]
        planes[inside] = start + sums - sums.min()
        start = planes.max() + 1
    return planes


def bin_efficiencies(tables, ring1, ring2, view, radial_bin):
    """As STIR has them."""
    geometric, interference, stored, axial = tables
    crystals = np.roll(stored, 1, axis=1) * (np.arange(504) % 9 > 0)
    position1, position2 = positions_of(view, radial_bin)
    plane = span_11_planes()[ring1, ring2]
    return (
        (plane >= 0)
        * crystals[ring1, position1]
        * crystals[ring2, position2]
        * geometric[ring1 + ring2, radial_bin]
        * interference[radial_bin, view % 9]
        / axial[plane]
    )


def live_bins(tables):
    """The two ends of each, its crystals' numbers and its efficiency."""
    bin_of = np.full((504, 504), -1)
    bin_of[positions_of(*np.indices((252, 344)))] = np.arange(252 * 344).reshape(252, 344)
    rings, positions = np.nonzero(np.roll(tables[2], 1, axis=1) * (np.arange(504) % 9))
    pairs = np.array(np.nonzero(bin_of[np.ix_(positions, positions)] >= 0))
    rings, positions = rings[pairs], positions[pairs]
    angle = 2 * np.pi * positions / 504
    ends = np.stack([335 * np.sin(angle), -335 * np.cos(angle), (rings - 31.5) * 4.0625], axis=-1)
    efficiencies = bin_efficiencies(tables, *rings, *np.divmod(bin_of[tuple(positions)], 344))
    return ends, 448 * rings + positions - positions // 9 - 1, efficiencies


@pytest.fixture
def events(petrel):
    """As points alone, which is how the first release imported them."""
    write_norm(petrel.folder, random_tables())
    ends, _, efficiencies = live_bins(random_tables())
    chosen = ends[:, efficiencies > 0][:, ::20]
    return write_events(petrel.folder / "points.h5", point_columns(*chosen))


def test_the_sensitivity_is_the_back_projection_of_the_bins(petrel, events):
    result = recon(petrel, events, *SETTINGS)
    ends, crystals, efficiencies = live_bins(random_tables())
    central_weight_mm2 = (4.176324 * 4.0625 / 670) ** 2
    weights = efficiencies * central_weight_mm2 / (2 * np.pi * 20**3)
    expected = joseph_matrix(result.image, *ends).T @ weights
    assert relative_l2(result.sensitivity.ravel(), expected) < 2e-3
    assert "skipped" not in result.stderr

    numbers = crystals[:, efficiencies > 0][:, ::20]
    numbered = recon(petrel, {"crystal1": numbers[0], "crystal2": numbers[1]}, *SETTINGS)
    assert relative_l2(numbered.image.values, result.image.values) < 2e-3


def test_the_factors_hold_the_crystals_depth_already(petrel, events):
    flat = recon(petrel, events, *SETTINGS).sensitivity
    deep = '{base="siemens-mmr"; radius_mm=328; crystal_pitch_mm=4.089; crystal_depth_mm=20;'
    with_depth = recon(petrel, events, *SETTINGS, f'scanner={deep} crystal_material="LSO";}}')
    assert with_depth.sensitivity.sum() == pytest.approx(flat.sum(), rel=0.005)


def test_other_tables_under_the_same_header_are_noticed(petrel, events):
    arguments = "recon", "--events", events, *sets(*SETTINGS)
    petrel(*arguments, "-o", "first.h5")
    tables = random_tables()
    tables[1][100, 3] *= 2
    write_norm(petrel.folder, tables)
    reuse = *arguments, "-o", "second.h5", *sets("sensitivity=first.h5")
    assert "another correction" in petrel.refuses(BAD_SETTINGS, *reuse)
    petrel(*arguments, "-o", "second.h5")
    with (
        h5py.File(petrel.folder / "first.h5") as one,
        h5py.File(petrel.folder / "second.h5") as two,
    ):
        changed = [
            key for key, hash in one["inputs"].attrs.items() if two["inputs"].attrs[key] != hash
        ]
    assert changed == ["normalization_linked"]


def test_the_manuals_example(petrel):
    tables = random_tables()
    write_norm(petrel.folder, tables)
    (petrel.folder / "norm.n.hdr").rename(petrel.folder / "mmr.n.hdr")
    ring, view, radial_bin = np.nonzero(
        bin_efficiencies(tables, *[np.arange(64)[:, None, None]] * 2, *np.indices((252, 344)))
    )
    addresses = (ring * 252 + view) * 344 + radial_bin
    words = [4 << 29, *addresses | 1 << 30, *addresses[::9], 4 << 29 | 999]
    np.array(words, "<u4").tofile(petrel.folder / "mmr.l")
    (petrel.folder / "mmr.l.hdr").write_text(
        "!INTERFILE:=\noriginating system:=2008\nname of data file:=mmr.l\n"
    )
    write_image(petrel.folder / "mu.h5", np.full((2, 2, 2), 0.096), 50, units="1/cm")
    petrel("export", "mu.h5", "mmr_mu.nii.gz")

    manual = (ROOT / "docs" / "tutorial-mmr.md").read_text().replace("\\\n", "")
    small = sets("image.size=[16, 16, 8]", "image.voxel_mm=30", "corrections.scatter_rounds=1")
    said = ""
    for line in re.findall(r"^petrel (.*\bmmr[._].*)", manual, re.MULTILINE):
        process = petrel(*shlex.split(line), *(small if line.startswith("recon") else []))
        said += process.stdout + process.stderr
    assert "on: attenuation, normalization, randoms, scatter" in said
    assert "not calibrated" in said
    assert "skipped" not in said
    assert (petrel.folder / "mmr_image.nii.gz").exists()


def test_what_is_refused(petrel, events):
    def refusal(code, *more):
        return petrel.refuses(
            code, "recon", "--events", events, "-o", "a.h5", *sets(*SETTINGS, *more)
        )

    assert "64 rings of 448 crystals, in place" in petrel("info", "norm.n.hdr").stdout
    assert '"siemens-mmr"' in refusal(BAD_SETTINGS, "scanner=ge-discovery-mi")
    assert "name its header" in refusal(BAD_DATA, "corrections.normalization=norm.n")
    tables = random_tables()
    for old, new, code, words in [
        ("2008", "1104", BAD_DATA, '"originating system" is "1104"'),
        (":=normalization", ":=emission", BAD_DATA, '"emission"'),
        ("187136", "180000", BAD_DATA, "crystal interference end only at byte 187136"),
        ("316160", "316164", BAD_DATA, "cut off before the end of its axial effects"),
        ("norm.n", "gone.n", NO_INPUT, "gone.n"),
    ]:
        write_norm(petrel.folder, tables, HEADER.replace(old, new))
        assert words in refusal(code)
    tables[3][7] = 0
    write_norm(petrel.folder, tables)
    assert "value 7 of its axial effects is 0" in refusal(BAD_DATA)
