"""The manual's tables and examples, against the program."""

import os
import re
import subprocess
import sys

import pytest

from helpers import PROGRAM, ROOT


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(name, language=""):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page(name), re.MULTILINE | re.DOTALL)
    return [text for marked, text in fenced if marked == language]


def test_the_settings_page_has_every_key_with_its_default(petrel):
    listing = petrel("recon", "--help").stdout.split("--set:\n")[1].split("\n\n")[0]
    helped = dict(line.split(maxsplit=1) for line in listing.splitlines())
    documented = dict(re.findall(r"^\| `([\w.]+)` \| (.*?) \|", page("settings.md"), re.MULTILINE))
    assert list(documented) == list(helped)
    for key, text in helped.items():
        for number, choice in re.findall(r'\(default ([^)]+)\)|("\w+") \(default\)', text):
            assert documented[key] == (number or choice)


@pytest.mark.parametrize("name", ["settings.md", "scanners.md"])
def test_the_first_example_is_accepted(petrel, tmp_path, name):
    (tmp_path / "example.cfg").write_text(blocks(name)[0])
    assert "scanner = {" in petrel("info", "example.cfg").stdout


def test_the_h5py_example_prints_what_it_says(tmp_path):
    (example,) = blocks("files.md", "python")
    environment = os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    printed = subprocess.check_output(
        [sys.executable, "-c", example], cwd=tmp_path, env=environment, text=True
    )
    assert example.endswith(f"# {printed}")
