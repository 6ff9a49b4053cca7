"""The manual's links, tables and examples, against the program."""

import os
import re
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

from helpers import PROGRAM, ROOT, Petrel

pytestmark = pytest.mark.host

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)

# Commands that are not run, and why. The MATLAB example is not run either.
NOT_RUN = {
    r"^((PETREL_BUILD=\S+ )?\./run\.sh|sudo|conda|source) ": "it builds or installs petrel",
    r"^petrel .*\b(CONFIG|FILE|IMAGE|LIBRARY|NAME)\b": "it is a synopsis",
    r"^petrel-import-": "it needs more packages; test_import_scripts.py runs it",
    r"\bmmr[._]": "it needs the mMR's files; test_siemens_normalization.py runs it",
    r"^petrel nema .*--": "it takes minutes on a CPU, or needs a scan; test_nema.py runs it",
    r"\bhead\.cfg": "it needs the scan of a head; test_found_motion.py runs it",
    r"^mpirun ": "it needs four cores and MPI; test_ranks.py runs it",
    r"^(compute-sanitizer|sbatch) |--peer |--device cuda": "it needs a GPU, Slurm or the peer",
    r"benchmarks/\w+\.py": "it is a long measurement",
}

# Stands for petrel in the examples, and makes their scanners, grids and scans small.
SMALL_PETREL = f"""#!/bin/sh
scanner="--set scanner.crystals_per_side=2 --set scanner.crystal_pitch_mm=32
         --set scanner.rings=5 --set scanner.ring_pitch_mm=40"
grid="--set image.size=[16,16,10] --set image.voxel_mm=20"
case $1 in
simulate) small="$scanner $grid --set simulation.events=20000" ;;
normalize) small=$scanner ;;
recon) small="$scanner $grid --set algorithm.iterations=1 --set corrections.scatter_rounds=1" ;;
bench) small="--workload clinical --events 2000" ;;
esac
set -f
exec "{PROGRAM}" "$@" $small
"""


def text_of(page):
    return PAGES[page].read_text()


def blocks(page, *languages):
    return [text for language, text in FENCED.findall(text_of(page)) if language in languages]


def commands(page):
    """Those that can be run, of its blocks and then of its text."""
    if page == "tutorial.md":
        return []  # they need more packages, and test_tutorial.py runs them
    found = [text for text in blocks(page, "") if re.search(r"(?m)(^|\| )petrel ", text)]
    lines = "".join(found + blocks(page, "sh")).replace("\\\n", "").splitlines()
    lines += re.findall(r"`(petrel [a-z]+ [^`]+)`", text_of(page))
    starts = [line for line in lines if re.match(r"[^\s#]", line)]
    return [line for line in starts if not any(re.search(pattern, line) for pattern in NOT_RUN)]


def settings(page):
    return [text for text in blocks(page, "") if re.match(r"\w+ = .*;\n\Z", text, re.DOTALL)]


def run(words, folder, program_folder):
    environment = os.environ | {"PATH": f"{program_folder}:{os.environ['PATH']}"}
    process = subprocess.run(
        words, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, f"{words[-1]}\n{process.stderr}"
    return process.stdout


def shell(command, folder):
    return run(["bash", "-e", "-o", "pipefail", "-c", command], folder, folder / "bin")


def write_text_events(folder):
    header = "t1,x1,y1,z1,t2,x2,y2,z2"
    rows = np.array([[time, -380, 5, 0, time + 1e-10, 380, -5, 9] for time in (0.5, 1.5)])
    np.savetxt(folder / "events.csv", rows, delimiter=",", header=header, comments="")
    np.savetxt(folder / "gate.dat", rows)
    gate = np.zeros((len(rows), 46))
    gate[:, [6, 8, 9, 10, 29, 31, 32, 33]] = rows
    for name in "run_Coincidences.dat", "run_Coincidences_1.dat":
        np.savetxt(folder / name, gate)


def write_ring_tables(folder):
    rows = np.array([[0, 1, 2, 270, 13, 500]] * 9)
    header = "ring1 place1 ring2 place2 tof_bin time"
    np.savetxt(folder / "list.csv", rows, header=header, comments="")
    with h5py.File(folder / "list.h5", "w") as own, h5py.File(folder / "LIST0000.BLF", "w") as ge:
        own["lm/prompts"], ge["MiceList/TofCoinc"] = rows, rows[:, :5]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder with the files that the examples name."""
    folder = tmp_path_factory.mktemp("manual")
    for name in "bin", "scans", "images":
        (folder / name).mkdir()
    (folder / "bin/petrel").write_text(SMALL_PETREL)
    (folder / "bin/petrel").chmod(0o755)
    (folder / "scan.cfg").write_text(settings("settings.md")[0])
    (folder / "poses.csv").write_text(blocks("motion.md", "csv")[0])
    write_text_events(folder)
    write_ring_tables(folder)
    shell(
        """petrel simulate scan.cfg --set phantom=uniform-cylinder --set simulation.scatter=true \
               --set simulation.randoms_fraction=0.2 --set simulation.attenuation_output=mu.h5
           for copy in cylinder.h5 scans/a.h5 scans/b.h5; do cp scan.h5 $copy; done""",
        folder,
    )
    Petrel(folder)(
        *("simulate", "scan.cfg", "-o", "nema.h5", "--set", "phantom=nema-iq"),
        *("--set", 'simulation={events=10; activity_output="image.h5";}'),
        *("--set", "image={size=[80, 64, 15]; voxel_mm=4;}"),
    )
    return folder


@pytest.fixture
def folder(inputs, tmp_path):
    return shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_run(folder, page):
    if page == "import.md":
        (folder / "scan.h5").unlink()  # a simulation, which an import does not replace
    for command in commands(page):
        shell(command, folder)


@pytest.mark.parametrize("page", [page for page in PAGES if settings(page)])
def test_the_settings_are_accepted(folder, page):
    readers = {
        "analysis": "simulate scan.cfg --set phantom=example.cfg",
        "simulation": "simulate example.cfg -o moving.h5 --set scanner=ge-discovery-mi",
        "spheres": "validate image.h5 --phantom nema-iq --shift 0,0,0 --limits example.cfg",
    }
    for example in settings(page):
        (folder / "example.cfg").write_text(example)
        shell("petrel " + readers.get(example.split()[0], "info example.cfg"), folder)


def test_the_frames_and_poses_are_accepted(folder):
    (folder / "example.cfg").write_text(settings("frames.md")[0])
    moved = "--set corrections.motion=poses.csv"
    plan = shell(f"petrel recon example.cfg --events scan.h5 {moved} --dry-run", folder)
    assert re.search(r"^frames +18$", plan, re.MULTILINE)
    assert "on: decay, motion" in plan


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_examples_print_what_they_say(tmp_path, page):
    for example in blocks(page, "python"):
        printed = run([sys.executable, "-c", example], tmp_path, PROGRAM.parent)
        assert example.endswith(f"# {printed}")


def anchors(path):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", path.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_the_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = PAGES[page].parent / (target or page)
        assert path.exists()
        assert not anchor or anchor in anchors(path)


@pytest.mark.parametrize("script", ["frame_results.py", "validation_results.py"])
def test_the_measurements_find_the_modules_that_they_share_with_the_tests(tmp_path, script):
    load = f"import runpy; runpy.run_path({str(ROOT / 'benchmarks' / script)!r})"
    run(["env", "-u", "PYTHONPATH", sys.executable, "-c", load], tmp_path, PROGRAM.parent)


@pytest.mark.parametrize("page", PAGES)
def test_the_named_source_files_exist(page):
    folders = "app|benchmarks|core|cpu|cuda|data|examples|include|io|python|scripts|tests"
    for name in re.findall(rf"[` ]((?:{folders})/[\w./-]*[\w/])", text_of(page)):
        assert (ROOT / name).exists()


def test_the_index_lists_every_page():
    unlisted = {page for page in PAGES if f"({page})" not in text_of("index.md")}
    assert unlisted == {"README.md", "index.md"}


def test_every_command_and_option_is_documented(petrel):
    manual = "".join(map(text_of, PAGES))
    names = re.findall(r"^  (\w+) ", petrel("--help").stdout, re.MULTILINE)
    assert "recon" in names
    assert re.findall(r"^\| `(\w+)` \|", text_of("commands.md"), re.MULTILINE) == names
    for name in names:
        options = re.findall(r"^  .{3} (--[\w-]+)", petrel(name, "--help").stdout, re.MULTILINE)
        assert "--help" in options
        assert [option for option in options if not re.search(rf"{option}\b", manual)] == []


def helped_keys(petrel, command):
    listing = petrel(command, "--help").stdout.split("--set:\n")[1].split("\n\n")[0]
    return dict(line.split(maxsplit=1) for line in listing.splitlines())


def test_the_settings_page_has_every_key_with_its_default(petrel):
    helped = helped_keys(petrel, "recon")
    rows = re.findall(r"^\| `([\w.]+)` \| (.*?) \|", text_of("settings.md"), re.MULTILINE)
    documented = dict(rows)
    assert list(documented) == list(helped)
    defaults = {
        key: number or choice
        for key, text in helped.items()
        for number, choice in re.findall(r'\(default ([^)]+)\)|("\w+") \(default\)', text)
    }
    assert {"algorithm.iterations", "image.units"} <= set(defaults)  # a number and a choice
    assert {key: documented[key] for key in defaults} == defaults


def test_the_simulation_page_has_every_key(petrel):
    table = text_of("simulation.md").split("| Key in `simulation`")[1].split("\n\n")[0]
    documented = re.findall(r"`(\w+)`", "".join(re.findall(r"^\| [^|]*", table, re.MULTILINE)))
    helped = [key for key in helped_keys(petrel, "simulate") if key.startswith("simulation.")]
    assert {f"simulation.{key}" for key in documented} == set(helped)
