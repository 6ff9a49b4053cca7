"""Fixtures of the command-line tests."""

import pytest

from helpers import Petrel, write_events
from small_scan import SETTINGS, scan_columns


@pytest.fixture
def petrel(tmp_path):
    """Runs the program in the test's own folder, tmp_path."""
    return Petrel(tmp_path)


@pytest.fixture
def scan(tmp_path):
    """Writes scan.h5, scan.cfg and an earlier image.h5, and gives the columns."""
    columns = scan_columns()
    write_events(tmp_path / "scan.h5", columns)
    (tmp_path / "scan.cfg").write_text(SETTINGS)
    (tmp_path / "image.h5").write_text("an earlier output")
    return columns
