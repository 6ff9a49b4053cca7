"""Fixtures of the command-line tests."""

import pytest
from helpers import Petrel


@pytest.fixture
def petrel(tmp_path):
    """Runs the program in the test's own folder, tmp_path."""
    return Petrel(tmp_path)
