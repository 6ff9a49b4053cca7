"""PETSIRD's efficiencies and dead time, against the petsird package's own reading of them."""

import itertools

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, read_image, sets
from imported import script
from reference import joseph_matrix, relative_l2
from scans import grid, recon

pytestmark = pytest.mark.host

petsird = pytest.importorskip("petsird")
efficiency_of = pytest.importorskip("petsird.helpers").get_detection_efficiency

# Two rings of modules, each of a type of its own.
MODULES, PLACES, ENERGIES = (8, 6), (3, 2), (2, 1)
TYPE_PAIRS = [(0, 0)], [(1, 0), (1, 1)]
VOXEL_MM = 16
GRID = grid((6, 6, 2), VOXEL_MM)
# The type, module and place of each crystal.
CRYSTALS = [(kind, *rest) for kind in (0, 1) for rest in np.ndindex(MODULES[kind], PLACES[kind])]
PAIRS = [(high, low) for high in range(len(CRYSTALS)) for low in range(high)]


def by_type_pair(make):
    return [[make(*pair) for pair in row] for row in TYPE_PAIRS]


def by_module_pair(first, second, make):
    lengths = [high + 1 if first == second else MODULES[second] for high in range(MODULES[first])]
    return [[make(high, low) for low in range(length)] for high, length in enumerate(lengths)]


def placement(angle, *shift):
    cos, sin = np.cos(angle), np.sin(angle)
    return np.column_stack([[(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)], shift])


def element_placement(kind, place):
    return placement(0, 100, 4 * place - 4, 8 * kind - 4)


def module_placement(kind, module):
    return placement(2 * np.pi * (module + kind / 3) / MODULES[kind], 0, 0, 0)


def centers(crystals):
    return np.array(
        [
            module_placement(kind, module)[:, :3] @ element_placement(kind, place)[:, 3]
            for kind, module, place in (CRYSTALS[crystal] for crystal in crystals)
        ]
    )


def geometry(kind):
    def transforms(place, count):
        return [
            petsird.RigidTransformation(matrix=np.float32(place(kind, i))) for i in range(count)
        ]

    corners = [
        petsird.Coordinate(c=np.float32(c)) for c in itertools.product((-5, 5), *[(-2, 2)] * 2)
    ]
    elements = petsird.ReplicatedBoxSolidVolume(
        object=petsird.BoxSolidVolume(shape=petsird.BoxShape(corners=corners)),
        transforms=transforms(element_placement, PLACES[kind]),
    )
    return petsird.ReplicatedDetectorModule(
        object=petsird.DetectorModule(detecting_elements=elements),
        transforms=transforms(module_placement, MODULES[kind]),
    )


def make_scanner(calibration=3e-4, spread=0.5):
    random = np.random.default_rng(1)
    bins = np.multiply(PLACES, ENERGIES)

    def lookup(first, second):
        return by_module_pair(
            first, second, lambda high, low: -1 if high == low else int(random.integers(-1, 3))
        )

    def groups(first, second):
        tables = random.uniform(1 - spread, 1 + spread, (3, bins[first], bins[second]))
        return [
            petsird.ModulePairEfficiencies(values=table.tolist(), sgid=sgid)
            for sgid, table in enumerate(tables)
        ]

    of_bins = [
        random.uniform(1, 2, (MODULES[kind], PLACES[kind], 1))
        * random.uniform(1, 2, (PLACES[kind], ENERGIES[kind]))
        for kind in (0, 1)
    ]
    return petsird.ScannerInformation(
        scanner_geometry=petsird.ScannerGeometry(replicated_modules=[geometry(0), geometry(1)]),
        tof_bin_edges=by_type_pair(lambda *_: petsird.BinEdges(edges=np.float32([-200, 200]))),
        tof_resolution=by_type_pair(lambda *_: 1000),
        event_energy_bin_edges=[
            petsird.BinEdges(edges=np.linspace(430, 650, count + 1, dtype="f4"))
            for count in ENERGIES
        ],
        energy_resolution_at_511=[0.11] * 2,
        detection_efficiencies=petsird.DetectionEfficiencies(
            calibration_factor=calibration,
            detection_bin_efficiencies=[values.ravel().tolist() for values in of_bins],
            module_pair_sgidlut=by_type_pair(lookup),
            module_pair_efficiencies_vectors=by_type_pair(groups),
        ),
    )


def bins_of(crystal):
    kind, module, place = CRYSTALS[crystal]
    return [(module * PLACES[kind] + place) * ENERGIES[kind] + e for e in range(ENERGIES[kind])]


def pair_efficiencies(scanner, alive=None):
    """Of PAIRS, summed over the energies."""
    sums = np.zeros(len(PAIRS))
    for index, pair in enumerate(PAIRS):
        kinds, modules, _ = zip(*(CRYSTALS[crystal] for crystal in pair), strict=True)
        for bins in itertools.product(*map(bins_of, pair)):
            value = efficiency_of(scanner, kinds, *bins)
            if alive:
                singles = alive.singles_alive_time_fractions
                value *= singles[kinds[0]][bins[0]] * singles[kinds[1]][bins[1]]
                table = alive.module_pair_alive_time_fractions[kinds[0]][kinds[1]][0]
                value *= table[modules[0]][modules[1]]
            sums[index] += value
    return sums


def alive_fractions(level, seed):
    """The modules vary with `seed`. The pattern of the bins and of the pairs stays."""
    lasting, random = np.random.default_rng(2), np.random.default_rng(seed)
    singles = [
        np.repeat(level * random.uniform(0.7, 1, MODULES[kind]), PLACES[kind] * ENERGIES[kind])
        for kind in (0, 1)
    ]

    def pairs(first, second):
        table = np.empty(1, object)
        table[0] = by_module_pair(first, second, lambda *_: level * lasting.uniform(0.6, 1))
        return table

    return petsird.AliveTimeFractions(
        singles_alive_time_fractions=[
            np.float32(values * np.repeat(lasting.uniform(0.6, 1, len(values) // count), count))
            for values, count in zip(singles, ENERGIES, strict=True)
        ],
        module_pair_alive_time_fractions=by_type_pair(pairs),
    )


def write_scan(path, scanner, pairs, alive=(None,)):
    """From 60 s on, a second for each of `alive`, with one event on each of the pairs."""

    def events(*kinds):
        return [
            petsird.CoincidenceEvent(detection_bins=[bins_of(end)[0] for end in pair], tof_idx=0)
            for pair in np.array(PAIRS)[pairs].tolist()
            if tuple(CRYSTALS[end][0] for end in pair) == kinds
        ]

    blocks = []
    for second, fractions in enumerate(alive, 60):
        interval = petsird.TimeInterval(start=1000 * second, stop=1000 * second + 1000)
        block = petsird.EventTimeBlock(time_interval=interval, prompt_events=by_type_pair(events))
        blocks.append(petsird.TimeBlock.EventTimeBlock(block))
        if fractions:
            block = petsird.DeadTimeTimeBlock(
                time_interval=interval, alive_time_fractions=fractions
            )
            blocks.append(petsird.TimeBlock.DeadTimeTimeBlock(block))
    with petsird.BinaryPETSIRDWriter(str(path)) as writer:
        writer.write_header(petsird.Header(scanner=scanner))
        writer.write_time_blocks(blocks)


def lines_through(image):
    """Line integrals of the annihilations per mm^3, from an image of the decays in each voxel."""
    return joseph_matrix(image, *map(centers, zip(*PAIRS, strict=True))) / VOXEL_MM**3


def imported(petrel, scanner, *options, alive=(None,)):
    write_scan(petrel.folder / "in", scanner, pair_efficiencies(scanner) > 0, alive)
    return script(petrel.folder, "petsird", "in", "-o", "scan.h5", *options)


def test_the_sensitivity_is_the_back_projection_of_the_efficiencies(petrel):
    scanner = make_scanner()
    efficiencies = pair_efficiencies(scanner)
    write_scan(petrel.folder / "in", scanner, np.s_[:])
    assert "annihilations per mm^3" in script(petrel.folder, "petsird", "in", "-o", "scan.h5")
    result = recon(petrel, "scan.h5", GRID, "image.units=Bq/mL")
    assert "not corrected for attenuation, randoms" in result.stderr
    assert "not calibrated" not in result.stderr
    expected = lines_through(result.image).T @ efficiencies
    assert relative_l2(result.sensitivity.ravel(), expected) < 5e-3
    assert f"skipped {np.sum(efficiencies == 0)} rows" in result.stderr


def test_tables_of_ones_leave_the_solid_angle(petrel):
    def sensitivity(scanner, *options):
        imported(petrel, scanner, *options)
        return recon(petrel, "scan.h5", GRID).sensitivity

    ones = sensitivity(make_scanner(1, 0))
    assert sensitivity(make_scanner(3e-4, 0.01), "--keep-solid-angle") == pytest.approx(ones, 0.01)
    everywhere = make_scanner(1, 0)
    everywhere.detection_efficiencies.module_pair_sgidlut = []
    everywhere.detection_efficiencies.module_pair_efficiencies_vectors = []
    write_scan(petrel.folder / "in", everywhere, np.s_[:])
    assert not script(petrel.folder, "petsird", "in", "-o", "scan.h5")
    assert 0.55 < ones.sum() / recon(petrel, "scan.h5", GRID).sensitivity.sum() < 0.85
    with h5py.File(petrel.folder / "scan.h5") as file:
        assert file.attrs["format_version"] == 1


def test_each_frame_expects_its_events_with_its_dead_time(petrel):
    scanner, alive = make_scanner(), [alive_fractions(0.7, 3), alive_fractions(0.95, 4)]
    assert "warning" not in imported(petrel, scanner, alive=alive)
    settings = GRID, "frames=([0, 1], [1, 2])", "algorithm={iterations=1; subsets=1;}"
    result = recon(petrel, "scan.h5", *settings)
    assert "on: normalization, dead_time" in result.stdout
    image = read_image(petrel.folder / "result.h5")
    frames, image.values = image.values, image.values[0]
    lines = lines_through(image)
    count = np.sum((pair_efficiencies(scanner) > 0) & (lines.sum(axis=1).A1 > 0))
    for values, fractions in zip(frames, alive, strict=True):
        expected = pair_efficiencies(scanner, fractions) @ (lines @ values.ravel())
        assert expected == pytest.approx(count, rel=0.01)

    without = recon(petrel, "scan.h5", *settings, "corrections.dead_time=none")
    assert without.image.values[0].sum() < 0.3 * frames[0].sum()
    with h5py.File(petrel.folder / "result.h5") as file:
        assert b'dead_time = "none"' in file["settings"][()]
    elsewhere = "recon", "--events", "scan.h5", "-o", "a.h5", *sets(GRID, "scanner=siemens-mmr")
    assert "the live fractions in scan.h5" in petrel.refuses(BAD_DATA, *elsewhere)


def test_what_is_warned_of_or_refused(petrel):
    scanner, alive = make_scanner(), [alive_fractions(0.9, 3), alive_fractions(0.9, 4), None]
    alive[1].singles_alive_time_fractions[1][::2] /= 2
    stderr = imported(petrel, scanner, alive=alive)
    assert "for only 2 of the scan's 3 s" in stderr
    assert "swing by" in stderr

    def refusal():
        write_scan(petrel.folder / "in", scanner, np.s_[-1:], alive)
        return script(petrel.folder, "petsird", "in", "-o", "bad.h5", code=BAD_DATA)

    alive[0].singles_alive_time_fractions[0][0] = 95
    assert "alive-time fractions go from" in refusal()
    scanner.detection_efficiencies.module_pair_sgidlut[1][0][2][2] = 3
    assert "symmetry group 3 has no efficiencies" in refusal()
