"""The source keeps the rules of docs/architecture.md."""

import re

import pytest

from helpers import ROOT

PAGE = (ROOT / "docs/architecture.md").read_text()
ARROWS = {"core": []} | {
    room: others.split(", ")
    for room, others in re.findall(r"^(\w+)/ .*-> (.*)", PAGE, re.MULTILINE)
}


def found(room, pattern):
    """Maps each match in the C and CUDA files below a folder to a file that has it."""
    paths = [
        path for path in (ROOT / room).rglob("*") if path.suffix in {".c", ".h", ".cu", ".cuh"}
    ]
    assert paths
    return {match: path for path in paths for match in re.findall(pattern, path.read_text())}


@pytest.mark.parametrize("room", ["app", "io", "cuda", "core"])
def test_the_includes_follow_the_arrows(room):
    assert set(found(room, r'#include "(\w+)/')) == {room, *ARROWS[room]}


def test_the_core_includes_no_library():
    assert found("core", r"(?i)#include <(hdf5|h5|libconfig|mpi|cu|jansson|png|nifti|xxhash)") == {}


@pytest.mark.parametrize("room", ["io", "cuda", "core"])
def test_only_the_app_prints_or_exits(room):
    assert found(room, r"\b(?:printf|puts|putchar|perror|_?exit)\(|\bstd(?:out|err)\b") == {}


def test_the_simulator_reaches_no_projection_code():
    reached = set(found("core/simulation", r'#include "(.*)"'))
    pending = list(reached)
    while pending:
        included = set(re.findall(r'#include "(.*)"', (ROOT / pending.pop()).read_text()))
        pending += included - reached
        reached |= included
    names = {header.split("/")[-1] for header in reached}
    assert "scanner.h" in names
    assert not names & {"ray.h", "crystal_pair.h"}


def test_the_page_names_files_that_exist():
    rooms = "app", "core", "cuda", "io"
    paths = [str(path) for room in rooms for path in (ROOT / room).rglob("*")]
    for name in re.findall(r"`([\w/]+\.(?:c|h|cu|cuh))`", PAGE):
        assert any(path.endswith(f"/{name}") for path in paths), name
