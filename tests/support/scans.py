"""Reconstructions from arrays, for the tests of physics."""

import shutil
import zlib
from dataclasses import dataclass

import h5py
import numpy as np

from helpers import Image, read_image, sets, write_events


def cylinder(radius_mm, length_mm, more=""):
    return f'scanner={{type="cylinder"; radius_mm={radius_mm}; length_mm={length_mm}; {more}}}'


def two_heads(y_mm, size_mm, more=""):
    heads = ", ".join(
        f"{{center_mm=(0, {side * y_mm}, 0); normal=[0, {-side}, 0]; up=[0, 0, 1];"
        f" size_mm={tuple(size_mm)}; {more}}}"
        for side in (-1, 1)
    )
    return f'scanner={{type="heads"; heads=({heads});}}'


def grid(size, voxel_mm, center_mm=(0, 0, 0)):
    return f"image={{size={tuple(size)}; voxel_mm={voxel_mm}; center_mm={tuple(center_mm)};}}"


@dataclass
class Result:
    image: Image
    sensitivity: np.ndarray
    history: dict
    stdout: str
    stderr: str

    def expected_counts(self):
        return np.sum(self.sensitivity.astype(float) * self.image.values)


def recon(petrel, events, *settings, options=(), **run_options):
    """`events` is a file or its columns."""
    if isinstance(events, dict):
        events = write_events(petrel.folder / "events.h5", events)
    output = petrel.folder / "result.h5"
    arguments = ["--events", events, "-o", output, *sets(*settings), *options]
    process = petrel("recon", *arguments, **run_options)
    with h5py.File(output, "r") as file:
        history = {name: values[()] for name, values in file["history"].items()}
        sensitivity = file["sensitivity"][()]
    return Result(read_image(output), sensitivity, history, process.stdout, process.stderr)


def recon_alike(petrel, events, *settings, folder=None, key=None, **options):
    """The sensitivity is most of a small scan's time, so runs with one key share the first one's.

    It is kept in `folder`, which is by default the test's own.
    """
    kept = (folder or petrel.folder) / f"sensitivity-{zlib.crc32(repr(key).encode())}.h5"
    if kept.exists():
        return recon(petrel, events, *settings, f"sensitivity={kept}", **options)
    result = recon(petrel, events, *settings, **options)
    shutil.copy(petrel.folder / "result.h5", kept)
    return result
