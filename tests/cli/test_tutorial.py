"""docs/tutorial.md, as it is written. It is skipped without pydicom."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

from clinic import read_series, suv_per_bq_ml
from helpers import PROGRAM, ROOT

pytestmark = pytest.mark.host


def test_the_tutorial_ends_in_the_true_suv(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text()
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    (tmp_path / "study.cfg").write_text(dict(blocks)[""])
    variables = {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", "PETREL_PYTHON": sys.executable}
    commands = [text.split() for language, text in blocks if language == "sh"]
    printed = []
    for words in [sys.executable, ROOT / "examples/tutorial_scan.py"], *commands:
        process = subprocess.run(
            words,
            cwd=tmp_path,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        assert process.returncode == 0, process.stderr
        assert "warning" not in process.stderr
        printed += process.stdout.splitlines()
    assert [line for line in dict(blocks)["text"].splitlines() if line not in printed] == []

    files, values, points = read_series(tmp_path / "pet")
    suv = values * suv_per_bq_ml(files[0])
    for place_mm, radius_mm, true in ([65, -170, 850], 12, 6), ([0, -200, 850], 30, 1):
        within = np.linalg.norm(points - place_mm, axis=-1) < radius_mm
        assert suv[within].mean() == pytest.approx(true, rel=0.08)
