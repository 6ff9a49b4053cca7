"""Fixtures of the command-line tests, their device, and what becomes of those that are skipped."""

import collections
import functools
import os

import pytest

from helpers import REQUIRES_GPU, Petrel, write_events
from scans import recon_alike
from small_scan import SETTINGS, scan_columns


@pytest.fixture
def petrel(tmp_path):
    """Runs the program in the test's own folder, tmp_path."""
    return Petrel(tmp_path)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """recon_alike, with sensitivities that the tests of a file share."""
    return functools.partial(recon_alike, folder=tmp_path_factory.mktemp("sensitivities"))


@pytest.fixture
def scan(tmp_path):
    """Writes scan.h5, scan.cfg and an earlier image.h5, and gives the columns."""
    columns = scan_columns()
    write_events(tmp_path / "scan.h5", columns)
    (tmp_path / "scan.cfg").write_text(SETTINGS)
    (tmp_path / "image.h5").write_text("an earlier output")
    return columns


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item):
    """Keeps a test that is marked `host` off the GPU, with its fixtures."""
    with pytest.MonkeyPatch.context() as patch:
        if item.get_closest_marker("host"):
            patch.setenv("PETREL_DEVICE", "cpu")
            patch.setenv("CUDA_VISIBLE_DEVICES", "")
        yield


def skip_reason(report):
    return report.longrepr[2].removeprefix("Skipped: ")


def fail_skips_for_a_gpu(report):
    """A skip for want of a GPU, or of a package for one, has "GPU" in its reason."""
    is_skipped = report.skipped and not hasattr(report, "wasxfail")
    if REQUIRES_GPU and is_skipped and "GPU" in skip_reason(report):
        report.outcome = "failed"
        report.longrepr = f"PETREL_REQUIRE_GPU forbids this skip: {skip_reason(report)}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    fail_skips_for_a_gpu((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_skips_for_a_gpu((yield).get_result())


def pytest_terminal_summary(terminalreporter):
    """Adds to the list that CTest prints at its end."""
    if path := os.environ.get("PETREL_SKIPS"):
        reports = terminalreporter.stats.get("skipped", [])
        counts = collections.Counter((report.fspath, skip_reason(report)) for report in reports)
        with open(path, "a") as skips:
            for (file, reason), count in counts.items():
                skips.write(f"Skipped {count} in {file}: {reason}\n")
