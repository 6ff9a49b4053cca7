"""The forms that a table of poses can have."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import BAD_DATA, sets
from reference import ball, cylinder_scan, source_near
from scans import cylinder, grid, recon
from timed_scans import MOTION, write_scan

pytestmark = pytest.mark.host

OWN_MM, SHIFT_MM, ANGLES_DEG = (20, -12, 8), (5, -3, 2), (20, -35, 70)
TURN = Rotation.from_euler("xyz", ANGLES_DEG, degrees=True)
MATRIX = np.vstack([np.column_stack([TURN.as_matrix(), SHIFT_MM]), (0, 0, 0, 1)])
X, Y, Z, W = TURN.as_quat()
SCAN = cylinder(80, 100), grid((9, 9, 9), 4, OWN_MM), MOTION


def table(names, *values):
    row = ",".join(f"{value:.3f}" for value in np.hstack([0, *values]))
    return f"time,{names}\n{row}\n" if names else row


def entries(letter, rows, columns):
    return ",".join(f"{letter}{row}{column}" for row in rows for column in columns)


@pytest.fixture
def moved(tmp_path):
    scan = cylinder_scan(ball(4000, TURN.apply(OWN_MM) + SHIFT_MM, 2), 80, 100)
    write_scan(tmp_path / "scan.h5", scan | {"time": np.linspace(0, 10, len(scan["x1"]))})
    (tmp_path / "ours.cfg").write_text(SCAN[0])


def dry_run(petrel, text):
    (petrel.folder / "poses.csv").write_text(text)
    settings = sets("scanner=ours.cfg", "image.size=[9,9,9]", "image.voxel_mm=4", MOTION)
    return "recon", "--events", "scan.h5", "-o", "image.h5", "--dry-run", *settings


RADIANS = np.radians(ANGLES_DEG)
PETPREP = "trans_x,trans_y,trans_z,rot_x,rot_y,rot_z"
FORMS = {
    "scalar first": table("q0,qx,qy,qz,tx,ty,tz", W, X, Y, Z, SHIFT_MM),
    "scalar last, negated": table("x,y,z,qx,qy,qz,qw", SHIFT_MM, -TURN.as_quat()),
    "3 x 3 from 1": table(entries("R", "123", "123") + ",x,y,z", MATRIX[:3, :3].ravel(), SHIFT_MM),
    "4 x 4 from 0": table(entries("m", "0123", "0123"), MATRIX.ravel()),
    "4 x 4 from 1": table(entries("m_", "1234", "1234"), MATRIX.ravel()),
    "3 x 4 without a header": table("", MATRIX[:3].ravel()),
    "mrad": table("x,y,z,rx,ry,rz\ns,mm,mm,mm,mrad,mrad,mrad", SHIFT_MM, 1000 * RADIANS),
    "PETPrep": table(PETPREP, SHIFT_MM, RADIANS),
    "pandas' index": "," + table("x,y,z,rx,ry,rz", SHIFT_MM, ANGLES_DEG).replace("\n", "\n9,", 1),
    "its names with degrees": table(PETPREP, SHIFT_MM, ANGLES_DEG),
}


@pytest.mark.usefixtures("moved")
@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_each_form_brings_the_source_back(petrel, text):
    (petrel.folder / "poses.csv").write_text(text)
    total, center_mm = source_near(recon(petrel, "scan.h5", *SCAN).image, OWN_MM, 7)
    assert total == pytest.approx(4000, rel=0.06)
    assert center_mm == pytest.approx(OWN_MM, abs=0.25)


FAULTS = {
    "long quaternion": (table("qw,qx,qy,qz", 1, 0, 0, 1), "poses.csv:2: the quaternion is no"),
    "unclear order": (table("q1,q2,q3,q4", X, Y, Z, W), "what is q1, q2, q3, q4"),
    "four angles": (table("x,y,z,rx,ry,rz,n,rw", SHIFT_MM, X, Y, Z, 7, W), "is a quaternion"),
    "scaled": (table("", 1.02 * MATRIX[:3].ravel()), "scales or shears"),
    "mirrored": (table("", -MATRIX[:3].ravel()), "mirrors"),
    "transposed": (table("", MATRIX.T.ravel()), "transpose it"),
    "part of a matrix": (table("m00,m01", 1, 0), "all nine entries"),
    "letters": (table("x,y,z,a,b,c", SHIFT_MM, ANGLES_DEG), "what is a, b, c"),
    "unknown unit": (table("x,rz\ns,mm,gon", 1, 2), '"gon", below rz'),
}


@pytest.mark.usefixtures("moved")
@pytest.mark.parametrize(("text", "words"), FAULTS.values(), ids=FAULTS)
def test_what_is_no_pose_is_refused(petrel, text, words):
    assert words in petrel.refuses(BAD_DATA, *dry_run(petrel, text))


DOUBTS = {
    "PETPrep": (FORMS["PETPrep"], "taken as radians"),
    "a quarter turn": (table("x,rz", 12, np.pi / 2), "look like radians"),
    "a nod": (table("z,rx", 4, 0.04), "look like radians"),
    "a nod in degrees": (table("z,rx", 4, 2.3), None),
    "a stated unit": (table("z,rx (deg)", 4, 0.04), None),
    "more columns": (table("x,y,z,rx,ry,rz,qw,n", SHIFT_MM, ANGLES_DEG, 1, 7), "columns qw, n"),
}


@pytest.mark.usefixtures("moved")
@pytest.mark.parametrize(("text", "words"), DOUBTS.values(), ids=DOUBTS)
def test_doubts_are_told(petrel, text, words):
    stderr = petrel(*dry_run(petrel, text)).stderr
    assert words in stderr if words else "poses.csv" not in stderr
