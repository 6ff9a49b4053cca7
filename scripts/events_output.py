"""What the import scripts share: petrel's events file, its messages and its exit codes."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

PROGRAM = Path(sys.argv[0]).name
FORMAT_VERSION = 1
CHUNK_ROWS = 1 << 15
UNITS = {"tof": "ps", "time": "s"} | {axis + end: "mm" for axis in "xyz" for end in "12"}

Item = TypeVar("Item")


def remark(text: str) -> None:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    print(f"{PROGRAM}: {printable}", file=sys.stderr)


def fail(code: int, message: str) -> NoReturn:
    remark(f"error: {message}")
    sys.exit(code)


@contextmanager
def needing_packages() -> Iterator[None]:
    """Around import statements."""
    try:
        yield
    except ImportError as cause:
        fail(os.EX_UNAVAILABLE, f"{cause}; run: pip install h5py uproot petsird")


with needing_packages():
    import h5py
    import numpy as np

if TYPE_CHECKING:
    Array = np.typing.NDArray[Any]
    Columns = Mapping[str, Array]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        fail(os.EX_USAGE, f"{message}; see --help")


def check_input(path: Path, output: Path) -> None:
    if not path.is_file() or not os.access(path, os.R_OK):
        fail(os.EX_NOINPUT, f"cannot read {path}")
    if output.exists() and output.samefile(path):
        fail(os.EX_USAGE, f"the output would replace the input {path}")


def guarded(path: Path, items: Iterable[Item]) -> Iterator[Item]:
    """Blames `path` for whatever reading it raises: on damage, the libraries raise all kinds."""
    try:
        yield from items
    except Exception as cause:
        fail(
            os.EX_DATAERR,
            f"{path} is cut off, damaged or of another kind or version"
            f" ({type(cause).__name__}: {str(cause)[:200]})",
        )


@contextmanager
def staged(path: Path) -> Iterator[h5py.File]:
    """An HDF5 file that appears whole or not at all."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if path.exists() and not path.is_file():
        fail(os.EX_CANTCREAT, f"cannot create {path}: it is not a regular file")
    temporary = path.parent / f".{path.name}.{os.getpid()}.tmp"
    try:
        temporary.touch()
    except OSError as cause:
        fail(os.EX_CANTCREAT, f"cannot create {path}: {cause.strerror}")
    try:
        with h5py.File(temporary, "w") as file:
            file.attrs["format_version"] = FORMAT_VERSION
            yield file
        with temporary.open("rb") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    except (OSError, RuntimeError) as cause:
        fail(os.EX_IOERR, f"cannot write {path}: {cause}")
    finally:
        temporary.unlink(missing_ok=True)


def write_events(file: h5py.File, blocks: Iterable[Columns]) -> str:
    """Writes /events, and says what it holds. Every block has the same columns."""
    events = file.create_group("events")
    total = delayed = 0
    for block in blocks:
        count = len(block["x1"])
        for name, values in block.items():
            if name not in events:
                events.create_dataset(
                    name, (0,), values.dtype, maxshape=(None,), chunks=(CHUNK_ROWS,)
                )
                if name in UNITS:
                    events[name].attrs["units"] = UNITS[name]
            events[name].resize((total + count,))
            events[name][total:] = values
        total += count
        delayed += int(np.count_nonzero(block["delayed"]))
    if total == 0:
        fail(os.EX_DATAERR, "the input holds no coincidences")
    return f"{total - delayed} prompts and {delayed} delayed events"
