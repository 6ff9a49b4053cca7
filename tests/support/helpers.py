"""Running the program, writing its inputs and reading its outputs."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("PETREL", ROOT / "build" / "petrel")).resolve()
REQUIRES_GPU = bool(os.environ.get("PETREL_REQUIRE_GPU"))
DEVICE = os.environ.get("PETREL_DEVICE", "cuda" if REQUIRES_GPU else "cpu")
NO_LEAK_CHECK = {"LSAN_OPTIONS": "detect_leaks=0"}

USAGE, BAD_DATA, NO_INPUT, NO_DEVICE = 64, 65, 66, 69
NO_MEMORY, CANNOT_CREATE, CANNOT_WRITE, BAD_SETTINGS = 71, 73, 74, 78


def command_line(*arguments, device=None):
    """Adds a device unless the arguments name one.

    A GPU takes long to open, and processes must take turns at that. So a test's scans are simulated
    on the CPU, which test_simulate.py shows to make the same events.
    """
    words = [str(argument) for argument in arguments]
    if words[:1] == ["simulate"] and "PYTEST_CURRENT_TEST" in os.environ:
        device = "cpu"
    if words[:1] in (["recon"], ["simulate"], ["motion"], ["nema"]) and "--device" not in words:
        words[1:1] = ["--device", device or os.environ.get("PETREL_DEVICE", DEVICE)]
    return [str(PROGRAM), *words]


def sets(*assignments):
    """sets("a=1", "b=2") is --set a=1 --set b=2."""
    return [word for assignment in assignments for word in ("--set", assignment)]


class Petrel:
    """The program, with a working directory."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, code=0, device=None, **options):
        """Runs it, asserts the exit code and returns the finished process."""
        options.setdefault("cwd", self.folder)
        words = command_line(*arguments, device=device)
        process = subprocess.run(words, capture_output=True, text=True, check=False, **options)
        assert process.returncode == code, process.stdout + process.stderr
        return process

    def refuses(self, code, *arguments, device="cpu", **options):
        """Asserts one error message and no file added or changed, and returns the message."""
        before = self.files()
        stderr = self(*arguments, code=code, device=device, **options).stderr
        assert stderr.count("petrel: error: ") == 1, stderr
        assert "HDF5-DIAG" not in stderr
        assert self.files() == before
        return stderr[stderr.index("petrel: error: ") :]

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}


def point_columns(end1, end2, **more):
    """The columns of an events file, from two arrays of shape (N, 3) and further columns."""
    columns = {
        f"{axis}{number}": np.asarray(end, np.float32).reshape(-1, 3)[:, index]
        for number, end in ((1, end1), (2, end2))
        for index, axis in enumerate("xyz")
    }
    return columns | more


def write_events(path, columns, **dataset_options):
    with h5py.File(path, "w") as file:
        group = file.create_group("events")
        for name, values in columns.items():
            group.create_dataset(name, data=values, **dataset_options)
    return path


@dataclass
class Image:
    values: np.ndarray  # [z][y][x]
    voxel_mm: np.ndarray  # x, y, z
    origin_mm: np.ndarray

    def positions_mm(self):
        """The x, y and z of the voxel centers, each of the image's shape."""
        indices = np.indices(self.values.shape)[::-1]
        return [self.origin_mm[axis] + self.voxel_mm[axis] * indices[axis] for axis in range(3)]


def read_image(path, dataset="image"):
    with h5py.File(path, "r") as file:
        image = file[dataset]
        return Image(image[()], image.attrs["voxel_mm"], image.attrs["origin_mm"])


def write_image(path, values, voxel_mm, origin_mm=None, units="decays"):
    """Writes a bare image file, centered on the origin unless origin_mm is given."""
    values = np.asarray(values, np.float32)
    voxel_mm = np.ones(3) * voxel_mm
    if origin_mm is None:
        origin_mm = -0.5 * (np.array(values.shape[:-4:-1]) - 1) * voxel_mm
    with h5py.File(path, "w") as file:
        image = file.create_dataset("image", data=values)
        image.attrs.update(voxel_mm=voxel_mm, origin_mm=origin_mm, units=units)
    return path
