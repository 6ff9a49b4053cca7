"""The same bytes whatever the threads or the memory, and the same picture on either device."""

import os
import re
import subprocess
import sys

import h5py
import numpy as np
import pytest

from helpers import BAD_SETTINGS, CANNOT_CREATE, DEVICE, NO_MEMORY, command_line, sets, write_events
from reference import ball, cylinder_scan, relative_l2
from scans import cylinder, grid, recon

SCANNER = cylinder(150, 160, "tof_fwhm_ps=250;")
GRID = grid((53, 47, 35), "(3.5, 4, 4.5)", (3, -2, 1))
MODELS = ["{}", "{psf_fwhm_mm=6;}", '{projector="tube";}', '{projector="tube"; psf_fwhm_mm=6;}']


@pytest.fixture(scope="module", params=["tof", "no-tof"])
def events(request, tmp_path_factory):
    """A warm ball with a hot one inside."""
    decays = np.concatenate([ball(150_000, (0, 0, 0), 65), ball(20_000, (20, 10, -5), 8)])
    decays = decays[np.random.default_rng(1).permutation(len(decays))]
    columns = cylinder_scan(decays, 150, 160, 250 if request.param == "tof" else 0)
    return write_events(tmp_path_factory.mktemp("scan") / "events.h5", columns)


def test_same_bytes_for_any_threads_and_memory(petrel, shared, events):
    settings = SCANNER, GRID, "model.psf_fwhm_mm=6", "algorithm={iterations=2; subsets=3;}"
    first = shared(petrel, events, *settings, options=["--threads", "1"])
    for options in (["--threads", "5"], ["--memory", "1M"]):
        again = shared(petrel, events, *settings, key=options, options=options)
        assert again.image.values.tobytes() == first.image.values.tobytes()
        assert again.sensitivity.tobytes() == first.sensitivity.tobytes()
        assert np.array_equal(again.history["log_likelihood"], first.history["log_likelihood"])
    assert re.search(r"streamed in every iteration, with [1-9].* in a scratch file", again.stderr)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("subsets", [1, 4])
def test_cpu_and_gpu_agree(petrel, events, model, subsets):
    if DEVICE == "cpu":
        pytest.skip("needs a GPU: set PETREL_DEVICE=cuda")
    settings = SCANNER, GRID, f"model={model}", f"algorithm={{iterations=10; subsets={subsets};}}"
    cpu = recon(petrel, events, *settings, options=["--device", "cpu"])
    gpus = [recon(petrel, events, *settings) for _ in range(2)]
    assert gpus[0].image.values.tobytes() == gpus[1].image.values.tobytes()
    print(f"CPU and GPU differ by {relative_l2(gpus[0].image.values, cpu.image.values):.1e}")
    assert relative_l2(gpus[0].sensitivity, cpu.sensitivity) < 1e-5
    assert relative_l2(gpus[0].image.values, cpu.image.values) < 1e-4
    assert np.abs(gpus[0].image.values - cpu.image.values).max() < 1e-4 * cpu.image.values.max()


def few_events():
    return cylinder_scan(ball(100, (0, 0, 0), 20), 150, 160)


def test_rows_past_two_to_the_32(petrel):
    columns = {name: values[:10] for name, values in few_events().items()}
    with h5py.File(petrel.folder / "long.h5", "w") as file:
        for name, values in columns.items():
            file.create_dataset(f"events/{name}", (2**32 + 10,), "f4", chunks=(2**16,))[-10:] = (
                values
            )
    settings = SCANNER, grid((4, 4, 4), 30), "algorithm={subsets=3; min_subset_events=1;}"
    last = recon(petrel, petrel.folder / "long.h5", *settings, "rows=[4294967296.0, 4294967306.0]")
    # 2^32 is 1 modulo 3, so the same subsets start at row 1 of a short file.
    shifted = {name: np.concatenate([values[:1], values]) for name, values in columns.items()}
    short = recon(petrel, shifted, *settings, "rows=[1, 11]")
    assert last.expected_counts() == pytest.approx(10, rel=1e-5)
    assert last.image.values.tobytes() == short.image.values.tobytes()


def arguments_for(petrel, columns, *settings):
    write_events(petrel.folder / "events.h5", columns)
    return ["recon", "--events", "events.h5", "-o", "result.h5", *sets(SCANNER, *settings)]


def test_a_job_that_cannot_fit_says_what_it_needs(petrel):
    arguments = arguments_for(petrel, few_events(), grid((4096,) * 3, 0.1))
    message = petrel.refuses(NO_MEMORY, *arguments, device=DEVICE)
    assert re.search(r"needs [\d.]+ TiB .*\(\d{13} bytes\)", message)
    arguments = arguments_for(petrel, few_events(), GRID)
    assert "at least 1.0 MiB" in petrel.refuses(NO_MEMORY, *arguments, "--memory", "4K")


def test_a_missing_scratch_folder_is_named(petrel):
    columns = {name: np.tile(values, 1000) for name, values in few_events().items()}
    arguments = arguments_for(petrel, columns, GRID, "scratch=nowhere")
    assert "nowhere" in petrel.refuses(CANNOT_CREATE, *arguments, "--memory", "1M")


def test_too_little_scratch_space_is_found_at_the_start(petrel):
    arguments = arguments_for(petrel, few_events(), GRID, "scratch=.")
    with h5py.File(petrel.folder / "events.h5", "w") as file:
        for name, values in few_events().items():
            file.create_dataset(
                f"events/{name}", (2**50,), "f4", chunks=(2**16,), fillvalue=values[0]
            )
    assert "need about 32.0 PiB of scratch space" in petrel.refuses(NO_MEMORY, *arguments)


def test_a_tube_must_suit_the_voxels(petrel):
    arguments = arguments_for(
        petrel, few_events(), grid((9, 9, 9), "[4, 4, 1]"), "model.projector=tube"
    )
    assert "too flat for the tube" in petrel.refuses(BAD_SETTINGS, *arguments)
    model = 'model={projector="tube"; tube_fwhm_mm=1;}'
    arguments = arguments_for(petrel, few_events(), GRID, model)
    assert "at least 2.7" in petrel.refuses(BAD_SETTINGS, *arguments)


def peak_memory_bytes(petrel, arguments):
    """From a small parent, since a child's figure starts at that of the process that forked it."""
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        " print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, *command_line(*arguments, "--quiet")]
    no_quarantine = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=0"}
    return 1024 * int(subprocess.check_output(command, cwd=petrel.folder, env=no_quarantine))


def test_ten_times_the_events_take_no_more_memory(petrel):
    peaks = []
    for copies in (5_000, 50_000):
        columns = {name: np.tile(values[:30], copies) for name, values in few_events().items()}
        arguments = arguments_for(petrel, columns, grid((8, 8, 8), 10), "algorithm.iterations=1")
        peaks.append(peak_memory_bytes(petrel, [*arguments, "--memory", "4M"]))
    # The larger scan's rays alone take 48 MB.
    assert peaks[1] - peaks[0] < 8e6
