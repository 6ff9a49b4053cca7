#!/usr/bin/env python3
"""Makes a petrel events file from the coincidences in GATE's ROOT output."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from events_output import Parser, check_input, fail, guarded, needing_packages, staged, write_events

with needing_packages():
    import numpy as np
    import uproot

if TYPE_CHECKING:
    from events_output import Columns

BLOCK_ROWS = 1 << 19


@dataclass
class Naming:
    """What one version of GATE calls a coincidence's branches."""

    position: str
    time: str
    ps_per_time_unit: float

    def positions(self) -> dict[str, str]:
        return {
            axis + end: self.position.format(axis=axis.upper(), end=end)
            for end in "12"
            for axis in "xyz"
        }

    def branches(self) -> list[str]:
        return [*self.positions().values(), self.time + "1", self.time + "2"]


# GATE up to version 9, and the two coincidence sorters of version 10.
NAMINGS = [
    Naming("globalPos{axis}{end}", "time", 1e12),
    Naming("PostPosition_{axis}{end}", "GlobalTime", 1e3),
    Naming("PostPosition{end}_{axis}", "GlobalTime", 1e3),
]


def fitting_namings(tree: uproot.TTree) -> list[Naming]:
    return [naming for naming in NAMINGS if set(naming.branches()) <= set(tree.keys())]


def find_tree(file: uproot.ReadOnlyDirectory, path: Path, name: str | None) -> uproot.TTree:
    """Without a name: the tree Coincidences, or else the only one that has coincidences."""
    trees = file.keys(cycle=False, filter_classname=["TTree", "ROOT::RNTuple"])
    usable = [tree for tree in trees if fitting_namings(file[tree])]
    if not usable:
        fail(
            os.EX_DATAERR,
            f"{path} has no tree with the branches {', '.join(NAMINGS[0].branches())}"
            f" or {', '.join(NAMINGS[1].branches())};"
            f" its trees are: {', '.join(trees) or 'none'}",
        )
    name = name or (usable[0] if len(usable) == 1 else "Coincidences")
    if name not in usable:
        fail(
            os.EX_USAGE,
            f"{path} has coincidences in {', '.join(usable)}, not in {name};"
            " choose with --tree and --delayed-tree",
        )
    return file[name]


def read_blocks(path: Path, tree_name: str | None, delayed: bool) -> Iterator[Columns]:
    # An open file, since uproot would take a name with a colon for an object's or a URL.
    with path.open("rb") as stream, uproot.open(stream, array_cache=None) as file:
        tree = find_tree(file, path, tree_name)
        naming = fitting_namings(tree)[0]
        for block in tree.iterate(naming.branches(), step_size=BLOCK_ROWS, library="np"):
            time1, time2 = (block[naming.time + end].astype(np.float64) for end in "12")
            # The times of a delayed pair differ by the delay, which says nothing of its place.
            tof_ps = np.zeros_like(time1) if delayed else (time1 - time2) * naming.ps_per_time_unit
            points = {name: block[branch] for name, branch in naming.positions().items()}
            yield {name: values.astype(np.float32) for name, values in points.items()} | {
                "tof": tof_ps.astype(np.float32),
                "time": time1 * (naming.ps_per_time_unit / 1e12),
                "delayed": np.full(len(time1), delayed, np.uint8),
            }


def main() -> None:
    parser = Parser(description=__doc__, epilog="Example: %(prog)s gate.root -o scan.h5")
    parser.add_argument("inputs", metavar="INPUT", type=Path, nargs="+", help="read in order")
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, required=True)
    parser.add_argument("--tree", metavar="NAME", help="of the prompts (default: Coincidences)")
    parser.add_argument(
        "--delayed", metavar="FILE", type=Path, nargs="+", default=[], help="of delayed events"
    )
    parser.add_argument(
        "--delayed-tree", metavar="NAME", help="of delayed events, in those files or the inputs"
    )
    options = parser.parse_args()

    delayed_files = options.delayed or (options.inputs if options.delayed_tree else [])
    sources = [(path, options.tree, False) for path in options.inputs]
    sources += [(path, options.delayed_tree, True) for path in delayed_files]
    for path, _, _ in sources:
        check_input(path, options.output)
    blocks = (block for source in sources for block in guarded(source[0], read_blocks(*source)))
    with staged(options.output) as file:
        file.attrs["imported_from"] = "root"
        summary = write_events(file, blocks)
    print(f"{options.output}: {summary}")


if __name__ == "__main__":
    main()
