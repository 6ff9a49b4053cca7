"""The import scripts, on files that uproot and petsird write. Most are skipped without those."""

import h5py
import numpy as np
import pytest

from helpers import BAD_DATA, CANNOT_CREATE, NO_INPUT, ROOT, USAGE, write_events
from imported import (
    PER_RING,
    POSITIONS,
    RADIUS_MM,
    RINGS,
    assert_ends,
    assert_source_returns,
    axes_in_position,
    point_scan,
    read_events,
    recorded_axes,
    ring_crystals,
    script,
    vectors,
)
from reference import MM_PER_PS
from scans import cylinder, grid, recon

pytestmark = pytest.mark.host

CENTERS, OUTWARD = ring_crystals()


def write_root(path, position="globalPos{axis}{end}", time="time", per_s=1, **trees):
    """Each tree is crystal pairs and their t1 - t2 in ps."""
    with pytest.importorskip("uproot").recreate(path) as file:
        for name, (pairs, tof_ps) in trees.items():
            branches = {
                position.format(axis=axis, end=end + 1): np.float32(
                    CENTERS[np.array(pairs)[:, end], index]
                )
                for end in range(2)
                for index, axis in enumerate("XYZ")
            }
            time2 = np.full(len(pairs), 100.0)
            time1 = time2 + np.array(tof_ps) * 1e-12
            branches |= {time + "1": time1 * per_s, time + "2": time2 * per_s}
            tree = file.mktree(name, {key: values.dtype for key, values in branches.items()})
            tree.extend(branches)


def test_root_gives_prompts_and_delayed_events(petrel, tmp_path):
    pairs, tof = point_scan()
    write_root(tmp_path / "a:1.root", Coincidences=(pairs, tof), delay=([(1, 50)], [-5e5]))
    script(tmp_path, "root", "a:1.root", "-o", "out.h5", "--delayed-tree", "delay")
    events = read_events(tmp_path / "out.h5")
    assert_ends(events, *CENTERS[np.vstack([pairs, (1, 50)]).T])
    np.testing.assert_allclose(events["tof"], [*tof, 0], atol=0.05)
    assert list(np.flatnonzero(events["delayed"])) == [len(pairs)]
    assert_source_returns(petrel, "out.h5", cylinder(50, 32, "tof_fwhm_ps=60;"))


def test_root_joins_files_whose_one_tree_has_any_name(tmp_path):
    for crystal, name in enumerate("abc"):
        write_root(tmp_path / name, tree=([(crystal, 50)], [0]))
    script(tmp_path, "root", "a", "b", "--delayed", "c", "-o", "out.h5")
    events = read_events(tmp_path / "out.h5")
    assert_ends(events, CENTERS[:3], CENTERS[[50] * 3])
    assert list(events["delayed"]) == [0, 0, 1]


@pytest.mark.parametrize("position", ["PostPosition_{axis}{end}", "PostPosition{end}_{axis}"])
def test_root_of_gate_10(tmp_path, position):
    write_root(tmp_path / "a.root", position, "GlobalTime", 1e9, Coincidences=([(1, 50)], [-80]))
    script(tmp_path, "root", "a.root", "-o", "out.h5")
    events = read_events(tmp_path / "out.h5")
    assert_ends(events, CENTERS[[1]], CENTERS[[50]])
    assert (events["time"][0], events["tof"][0]) == pytest.approx((100, -80), abs=0.05)


def test_root_refuses(tmp_path):
    write_root(tmp_path / "in", one=point_scan(), two=([(1, 50)], [0]))
    assert "one, two" in script(tmp_path, "root", "in", "-o", "out.h5", code=USAGE)
    (tmp_path / "cut").write_bytes((tmp_path / "in").read_bytes()[:9000])
    assert "cut off" in script(tmp_path, "root", "cut", "--tree=one", "-o", "out.h5", code=BAD_DATA)


def write_tree(path, **branches):
    """With one line for all rows."""
    rows = len(next(iter(branches.values())))
    branches |= {f"globalPos{axis}{end}": np.zeros(rows) for axis in "XYZ" for end in "12"}
    with pytest.importorskip("uproot").recreate(path) as file:
        file.mktree("tree", {name: values.dtype for name, values in branches.items()}).extend(
            branches
        )


STEADY_S = np.arange(100) / 10


def test_root_without_time2_has_no_tof(tmp_path):
    write_tree(tmp_path / "a", time1=STEADY_S)
    assert not script(tmp_path, "root", "a", "-o", "out.h5")
    events = read_events(tmp_path / "out.h5")
    assert "tof" not in events
    assert np.array_equal(events["time"], STEADY_S)
    write_tree(tmp_path / "b", time1=STEADY_S, time2=STEADY_S)
    assert "b differs" in script(tmp_path, "root", "a", "b", "-o", "both.h5", code=BAD_DATA)


def test_root_jobs_follow_or_repeat_each_other(tmp_path):
    for name, start_s in ("a", 3600), ("b", 3610), ("c", 3600):
        write_tree(tmp_path / name, time1=start_s + STEADY_S)
    assert "warning" not in script(tmp_path, "root", "b", "a", "-o", "out.h5")
    assert read_events(tmp_path / "out.h5")["start_s"] == 3600
    assert "corrections.calibration=0.5 " in script(tmp_path, "root", "a", "c", "-o", "out.h5")


@pytest.mark.parametrize(
    ("times", "more", "words"),
    [
        (np.float32(STEADY_S), {}, "lack the precision"),
        (STEADY_S + 2592000, {}, "lack the precision"),
        (STEADY_S, {"weight": STEADY_S}, "branch weight is not used"),
    ],
)
def test_root_warns_of_what_is_lost(tmp_path, times, more, words):
    write_tree(tmp_path / "a", time1=times, time2=times, **more)
    assert words in script(tmp_path, "root", "a", "-o", "out.h5")


def ring_of_modules(petsird, rings):
    """Each module is the crystals of those rings at one place around the axis."""
    corners = [
        petsird.Coordinate(c=np.float32([x, y, z]))
        for x in (-5, 5)
        for z in (-2, 2)
        for y in np.array([-1, 1]) * np.pi * RADIUS_MM / PER_RING
    ]

    def placed(angle, *shift):
        cos, sin = np.cos(angle), np.sin(angle)
        matrix = np.column_stack([[(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)], shift])
        return petsird.RigidTransformation(matrix=np.float32(matrix))

    elements = petsird.ReplicatedBoxSolidVolume(
        object=petsird.BoxSolidVolume(shape=petsird.BoxShape(corners=corners)),
        transforms=[placed(0, *CENTERS[ring * PER_RING]) for ring in rings],
    )
    return petsird.ReplicatedDetectorModule(
        object=petsird.DetectorModule(detecting_elements=elements),
        transforms=[placed(2 * np.pi * place / PER_RING, 0, 0, 0) for place in range(PER_RING)],
    )


def write_petsird(path, pairs, tof_ps, exam=None):
    """Two types of module, for the two halves of the length, with two energy bins. Returns the
    pairs and time differences in the order stored; the last prompt is also a delayed event."""
    petsird = pytest.importorskip("petsird")
    half = RINGS // 2
    edges = petsird.BinEdges(edges=np.linspace(-100, 100, 101, dtype=np.float32))
    modules = [ring_of_modules(petsird, range(first, first + half)) for first in (0, half)]
    scanner = petsird.ScannerInformation(
        scanner_geometry=petsird.ScannerGeometry(replicated_modules=modules),
        tof_bin_edges=[[edges], [edges, edges]],
        tof_resolution=[[9], [9, 9]],
        event_energy_bin_edges=[petsird.BinEdges(edges=np.float32([430, 500, 650]))] * 2,
        energy_resolution_at_511=[0.11] * 2,
    )
    efficiencies = [40.0] * (2 * half * PER_RING)
    scanner.detection_efficiencies.detection_bin_efficiencies = [
        [30.0, 10.0, *efficiencies[2:]],
        efficiencies,
    ]

    lists, stored = [[[]], [[], []]], [[[]], [[], []]]
    for pair, tof in zip(pairs, tof_ps, strict=True):
        ends = [(c // PER_RING // half, c % PER_RING * half + c // PER_RING % half) for c in pair]
        order = 1 if ends[0] >= ends[1] else -1
        (type1, element1), (type2, element2) = ends[::order]
        lists[type1][type2].append(
            petsird.CoincidenceEvent(
                detection_bins=[int(2 * element1 + 1), int(2 * element2)],
                tof_idx=int((order * tof * MM_PER_PS + 100) // 2),
            )
        )
        stored[type1][type2].append((*pair[::order], order * tof))
    block = petsird.EventTimeBlock(
        time_interval=petsird.TimeInterval(start=2000, stop=2010),
        prompt_events=lists,
        delayed_events=[[[]], [[], lists[1][1][-1:]]],
    )
    with petsird.BinaryPETSIRDWriter(str(path)) as writer:
        writer.write_header(petsird.Header(scanner=scanner, exam=exam))
        writer.write_time_blocks([petsird.TimeBlock.EventTimeBlock(block)])
    rows = np.array([*stored[0][0], *stored[1][0], *stored[1][1], stored[1][1][-1]])
    return rows[:, :2].astype(int), rows[:, 2]


def test_petsird_reconstructs_with_its_scanner(petrel, tmp_path):
    pairs, tof = write_petsird(tmp_path / "in", *point_scan())
    script(tmp_path, "petsird", "in", "-o", "out.h5")
    events = read_events(tmp_path / "out.h5")
    assert_ends(events, *CENTERS[pairs.T])
    np.testing.assert_allclose(events["tof"], tof, atol=1.001 / MM_PER_PS)
    assert list(np.flatnonzero(events["delayed"])) == [len(pairs) - 1]
    assert (set(events["time"]), events["start_s"]) == ({2.005}, 2)
    assert events["duration_s"] == pytest.approx(0.01)

    crystals = events["crystals"]
    assert np.array_equal(crystals["x"][events["crystal2"]], events["x2"])
    radial = np.sum(vectors(crystals, "n") * vectors(crystals), axis=1)
    assert abs(radial) == pytest.approx(RADIUS_MM, rel=1e-5)
    assert list(crystals["efficiency"][:2]) == [0.5, 1]
    assert b"tof_fwhm_ps = 60.7" in events["scanner"]
    assert_source_returns(petrel, "out.h5")


def test_petsird_refuses(tmp_path):
    write_petsird(tmp_path / "in", [(400, 450)], [0])
    (tmp_path / "cut").write_bytes((tmp_path / "in").read_bytes()[:-3])
    for source, output, code, words in [
        ("cut", "out.h5", BAD_DATA, "cut off"),
        ("none", "out.h5", NO_INPUT, "cannot read none"),
        ("in", "in", USAGE, "would replace"),
        ("in", "none/out.h5", CANNOT_CREATE, "cannot create"),
    ]:
        assert words in script(tmp_path, "petsird", source, "-o", output, code=code)


@pytest.mark.parametrize(
    ("entry", "posture", "axes", "warned"),
    [
        ("102541007", "1240000", "LAI", False),
        ("head-first", "Supine", "LPS", False),
        ("102540008", "standing", None, True),
    ],
)
def test_petsird_records_the_patients_axes(tmp_path, entry, posture, axes, warned):
    exam = pytest.importorskip("petsird").ExamInformation()
    exam.patient_orientation.patient_gantry_relationship_code_sequence.code_value = entry
    exam.patient_orientation.patient_orientation_modifier_code_sequence.code_meaning = posture
    write_petsird(tmp_path / "in", [(400, 450)], [0], exam)
    assert ("give --position" in script(tmp_path, "petsird", "in", "-o", "out.h5")) == warned
    assert recorded_axes(tmp_path / "out.h5") == (axes, 2 if axes == "LAI" else 1)


def test_petsird_gives_the_study_but_not_the_patient(petrel, tmp_path):
    petsird = pytest.importorskip("petsird")
    tracer = petsird.DICOMRadiopharmaceuticalInformation(radionuclide_total_dose=185.3)
    tracer.radiopharmaceutical_start_date_time = petsird.DateTime.parse("2026-01-05T23:30:00")
    tracer.radiopharmaceutical_code_sequence.code_meaning = "Fluorodeoxyglucose F^18^"
    tracer.radionuclide_code_sequence.code_meaning = "^18^Fluorine"
    exam = petsird.ExamInformation(radiopharmaceuticals=[tracer])
    exam.start_of_acquisition = petsird.DateTime.parse("2026-01-06T00:29:00")
    exam.patient.patient_id, exam.patient.patients_weight = "MRN774411", 70
    write_petsird(tmp_path / "in", [(400, 450)], [0], exam)
    clock = "--start", "-60", "--duration", "200"
    script(tmp_path, "petsird", "in", "-o", "out.h5", "--position", "HFS", *clock)
    assert b"MRN774411" not in (tmp_path / "out.h5").read_bytes()
    recon(petrel, "out.h5", grid((9, 9, 9), 10), "image.units=SUV")
    with h5py.File(tmp_path / "result.h5") as file:
        study = dict(file["study"].attrs)
    left = 2 ** (-58 * 60 / 6586.2)
    assert study["suv_per_bq_ml"] == pytest.approx(70e3 / (185.3e6 * left), rel=1e-3)
    assert (study["isotope"], study["position"]) == ("F-18", "HFS")


def sample(version):
    """Written by that release of petsird: two modules of two crystals, with two energy bins and
    three TOF bins of 40 mm, and four events in two blocks from 60 to 61 s."""
    return ROOT / "tests" / "samples" / "petsird" / f"{version}.petsird"


@pytest.mark.parametrize("version", ["0.2", "0.4", "0.5", "0.7", "0.9"])
def test_petsird_of_earlier_versions(tmp_path, version):
    assert not script(tmp_path, "petsird", sample(version), "-o", "out.h5")
    events = read_events(tmp_path / "out.h5")
    centers = np.array([(x, 0, z) for x in (-100, 100) for z in (-2, 2)])
    assert_ends(events, centers[[2, 3, 3, 2]], centers[[0, 1, 0, 1]])
    assert events["tof"] * MM_PER_PS == pytest.approx([-40, 40, 0, 0])
    assert (list(events["time"]), list(events["delayed"])) == (
        [60.25] * 2 + [60.75] * 2,
        [0, 0, 0, 1],
    )
    assert (events["start_s"], events["duration_s"]) == (60, 1)
    assert list(events["crystals"]["efficiency"]) == [1, 1, 1, 0.5]


@pytest.mark.parametrize("position", POSITIONS)
def test_a_position_gives_the_axes(tmp_path, position):
    script(tmp_path, "petsird", sample("0.9"), "-o", "out.h5", "--position", position)
    assert recorded_axes(tmp_path / "out.h5")[0] == axes_in_position(position)


def test_only_an_earlier_import_is_replaced(tmp_path):
    (tmp_path / "raw.l").write_bytes(bytes(range(256)))
    write_events(tmp_path / "measured.h5", {"crystal1": [0], "crystal2": [1]})
    for name in "raw.l", "measured.h5":
        before = (tmp_path / name).read_bytes()
        assert name in script(tmp_path, "petsird", sample("0.9"), "-o", name, code=CANNOT_CREATE)
        assert (tmp_path / name).read_bytes() == before
    assert "an HDF5 file" in script(tmp_path, "petsird", "measured.h5", "-o", "a", code=BAD_DATA)
    for axes in "RAS", "LPI":
        script(tmp_path, "petsird", sample("0.9"), "-o", "out.h5", "--axes", axes)
    assert recorded_axes(tmp_path / "out.h5") == ("LPI", 2)
