"""What `petrel simulate` writes, and what it refuses."""

import resource
import signal

import h5py
import numpy as np
import pytest

from helpers import (
    BAD_SETTINGS,
    CANNOT_CREATE,
    CANNOT_WRITE,
    DEVICE,
    NO_DEVICE,
    write_events,
    write_image,
)
from simulated import (
    DELAYED,
    RANDOM,
    SMALL_RING,
    cylinder_scanner,
    point,
    read_scan,
    shapes,
    simulate,
    simulation_arguments,
    sphere,
    two_heads,
)

SCANNER = cylinder_scanner()
BALL = shapes(sphere(20))
SMALL_GRID = "image={ size = [8, 8, 8]; voxel_mm = 50; }"


@pytest.mark.parametrize(("prompts", "randoms"), [(1, 0), (7, 2), (32768, 9830), (100001, 30000)])
def test_writes_exactly_the_prompts_asked_for(petrel, prompts, randoms):
    scan = simulate(petrel, SCANNER, BALL, SMALL_GRID, events=prompts, randoms_fraction=0.3)
    assert np.sum(scan["delayed"] == 0) == prompts
    assert np.sum(scan["kind"] == RANDOM) == np.sum(scan["kind"] == DELAYED) == randoms
    counts = [scan.truth[name] for name in ("trues", "scattered", "randoms", "delayed")]
    assert list(np.bincount(scan["kind"], minlength=4)) == counts
    assert np.allclose(np.hypot(scan["x2"], scan["y2"]), 400)
    with h5py.File(scan.path) as file:
        assert file.attrs["format_version"] == 1
        assert file["events"].attrs["duration_s"] == scan.truth["duration_s"] > scan["time"][-1]


@pytest.mark.parametrize(
    ("scanner", "columns"),
    [("adac-forte", "x1 y1 z1 x2 y2 z2"), ("ge-discovery-mi", "crystal1 crystal2 tof")],
)
def test_the_columns_suit_the_scanner(petrel, scanner, columns):
    scan = simulate(petrel, scanner, BALL, SMALL_GRID, events=10)
    assert set(scan.columns) == {*columns.split(), "time", "delayed", "kind"}


@pytest.mark.parametrize("mode", [{"randoms_fraction": 0.2}, {"singles": "true"}])
def test_only_the_seed_changes_the_bytes(petrel, mode):
    physics = {"scatter": "true", "isotope": "F-18", "events": 5e3, **mode}
    arguments = simulation_arguments("ge-discovery-mi", "nema-iq", SMALL_GRID, **physics)
    petrel(*arguments, "--threads", 1)
    files, first = petrel.files(), read_scan(petrel.folder / "scan.h5")
    petrel(*arguments, "--threads", 3)
    assert petrel.files() == files
    petrel(*arguments, "--set", "simulation.seed=2")
    assert np.mean(read_scan(first.path)["crystal1"][:5000] == first["crystal1"][:5000]) < 0.01


THICK = 'crystal_depth_mm = 20; crystal_material = "LYSO";'
SMALL_HEADS = two_heads(300, 200, "crystals = [20, 20];")


DRIFT = "path = { times_s = (0, 0.001); shifts_mm = ([0, 0, 0], [5, 0, 0]); };"


@pytest.mark.parametrize(
    ("scanner", "path", "mode"),
    [
        (scanner, "", {"events": 1e5, "randoms_fraction": 0.2})
        for scanner in ("ge-discovery-mi", "adac-forte", SCANNER, SMALL_HEADS)
    ]
    + [(scanner[:-1] + THICK + "}", "", {"events": 1e5}) for scanner in (SCANNER, SMALL_HEADS)]
    + [
        (SMALL_RING[:-1] + THICK + "dead_time = { ns = 20; }; }", "", {"events": 1e5}),
        (SMALL_HEADS, DRIFT, {"singles": "true", "duration_s": 0.01}),
        ("siemens-mmr", DRIFT, {"events": 1e5, "duration_s": 0.002}),
    ],
)
def test_a_gpu_makes_the_events_that_the_cpu_makes(petrel, scanner, path, mode):
    if DEVICE == "cpu":
        pytest.skip("needs a GPU: set PETREL_DEVICE=cuda")
    spot = sphere(30, (20, 0, 0), 5e6, 0.03)
    phantom = shapes(sphere(150, activity=1000, mu=0.1), f"{spot[:-1]} {path} }}")
    physics = {"scatter": "true", "non_collinearity": "true", **mode}
    cpu = simulate(petrel, scanner, phantom, SMALL_GRID, **physics)
    petrel(*simulation_arguments(scanner, phantom, SMALL_GRID, **physics), "--device", DEVICE)
    gpu = read_scan(cpu.path)
    np.testing.assert_equal((gpu.columns, gpu.truth), (cpu.columns, cpu.truth))


def test_a_gpu_that_is_not_there_is_refused(petrel):
    petrel.refuses(NO_DEVICE, *simulation_arguments(SCANNER, BALL), "--device", "cuda:99")


def test_paths_are_relative_to_the_settings_file(petrel):
    folder = petrel.folder / "study"
    folder.mkdir()
    (folder / "ball.cfg").write_text(f"shapes = ( {sphere(20)} );")
    (folder / "scan.cfg").write_text(
        f"""events = "scan.h5"; output = "image.h5"; scanner = {SCANNER}; phantom = "ball.cfg";
        simulation = {{ events = 10; activity_output = "true.h5"; attenuation_output = "map.h5"; }};
        """
    )
    petrel("simulate", "study/scan.cfg")
    assert {path.name for path in folder.glob("*.h5")} == {"scan.h5", "true.h5", "map.h5"}


def test_windows_that_the_scanner_lacks_are_chosen_and_stored(petrel):
    scanner = cylinder_scanner(more="tof_fwhm_ps = 300;")
    physics = {"scatter": "true", "randoms_fraction": 0.5, "events": 100}
    stderr = petrel(*simulation_arguments(scanner, BALL, SMALL_GRID, **physics)).stderr
    assert "no window_ps; using 6200" in stderr
    assert "no energy_window_kev; using [425, 650]" in stderr
    assert "the phantom has no attenuation" in stderr
    with h5py.File(petrel.folder / "scan.h5") as file:
        stored = file["scanner"].asstr()[()]
    assert "window_ps = 6200" in stored
    assert "energy_window_kev = [425" in stored


def test_warns_of_a_phantom_wider_than_the_bore(petrel):
    arguments = simulation_arguments("small-animal", "uniform-cylinder", SMALL_GRID, events=10)
    assert "reaches 100 mm from the axis" in petrel(*arguments).stderr


@pytest.mark.parametrize("name", ["scan.h5", "scan.activity.h5", "scan.mu.h5"])
@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_text("notes"),
        lambda path: write_events(path, {"crystal1": [1], "crystal2": [2]}),
        lambda path: write_image(path, np.ones((2, 2, 2)), 1),
    ],
)
def test_never_replaces_a_file_that_is_not_a_simulation(petrel, name, write):
    write(petrel.folder / name)
    message = petrel.refuses(CANNOT_CREATE, *simulation_arguments(SCANNER, BALL))
    assert f"{name} exists and is not a simulation" in message


def test_never_replaces_an_image_of_its_phantom(petrel):
    simulate(petrel, SCANNER, BALL, SMALL_GRID, events=10)
    again = simulation_arguments(SCANNER, "scan.activity.h5", events=10)
    assert "would replace an image of the phantom" in petrel.refuses(BAD_SETTINGS, *again)


def test_a_full_disk_leaves_the_earlier_simulation(petrel):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))

    simulate(petrel, SCANNER, BALL, SMALL_GRID, events=10)
    arguments = simulation_arguments(SCANNER, BALL, SMALL_GRID, events=1e12)
    message = petrel.refuses(CANNOT_WRITE, *arguments, preexec_fn=limit_file_size)
    assert "scan.h5: File too large" in message


@pytest.mark.parametrize(
    ("assignment", "words"),
    [
        ("simulation.shift_mm=[0, 0, 500]", "cannot see the phantom"),
        (f"phantom={shapes(point((450, 0, 0)))}", "x = 449.995 to 450.005"),
        (f"phantom={shapes(sphere(10), sphere(20, activity=0))}", "list the outer shapes first"),
        (f"phantom={shapes(sphere(300, mu=3))}", "cannot see the phantom"),
        ('simulation={ events = 1e12; isotope = "O-15"; }', "O-15 decays away"),
        (f"phantom={shapes(sphere(9e4, mu=0.1))}", "too much to follow photons through"),
        (f"phantom={shapes(sphere(1, activity=1e-50))}", "raise its activity"),
        ("simulation.isotope=F19", "F-18"),
        ("simulation.events=0", "simulation.events"),
        ("simulation.randoms_fraction=1", "from 0 to 0.99"),
        ("simulation.efficiency_spread=0.2", "needs a scanner with crystals"),
        ("simulation.ratio=8", "a ratio needs a phantom like nema-iq"),
        ("simulation.activity_output=./scan.h5", "both name"),
        ("scanner.energy_window_kev=[100, 200]", "loses most unscattered photons"),
        ("scanner.dead_time={ ns = 400; }", "the scanner is one block"),
        ("image={ voxel_mm = 2; }", "image.size is missing"),
    ],
)
def test_refuses_what_cannot_be_simulated(petrel, assignment, words):
    arguments = simulation_arguments(SCANNER, BALL, SMALL_GRID, assignment, scatter="true")
    assert words in petrel.refuses(BAD_SETTINGS, *arguments)


def test_says_what_is_missing(petrel):
    given = []
    for key, value in (("scanner", "adac-forte"), ("phantom", "points"), ("events", "scan.h5")):
        assert f"{key} is missing" in petrel.refuses(BAD_SETTINGS, "simulate", *given)
        given += ["--set", f"{key}={value}"]
