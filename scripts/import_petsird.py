#!/usr/bin/env python3
"""Makes a petrel events file, with its scanner, from a binary PETSIRD file."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from events_output import (
    Parser,
    check_input,
    guarded,
    needing_packages,
    remark,
    staged,
    write_events,
)

with needing_packages():
    import numpy as np
    import petsird

    import petsird_scanner

if TYPE_CHECKING:
    from events_output import Array, Columns

BLOCK_ROWS = 1 << 16
PENDING = np.dtype(
    [
        ("types", np.int64, 2),
        ("bins", np.int64, 2),
        ("tof_bin", np.int64),
        ("time_s", np.float64),
        ("delayed", np.uint8),
    ]
)


class Scan:
    """The attributes are known once `blocks` has run out."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.crystals = np.empty(0, petsird_scanner.CRYSTAL)
        self.settings = ""
        self.duration_s = 0.0
        self.moves = False

    def blocks(self) -> Iterator[Columns]:
        with self.path.open("rb") as stream:
            reader = petsird.BinaryPETSIRDReader(stream)
            scanner = reader.read_header().scanner
            tables = petsird_scanner.crystal_tables(scanner)
            self.crystals = np.concatenate(tables)
            self.settings = petsird_scanner.settings_text(scanner)
            for rows in self.gather(reader, len(tables)):
                yield self.convert(rows, scanner, [len(table) for table in tables])

    def gather(self, reader: petsird.BinaryPETSIRDReader, type_count: int) -> Iterator[Array]:
        """A time block may hold only a few events, so several are joined."""
        rows: list[tuple[object, ...]] = []
        for block in reader.read_time_blocks():
            self.moves |= isinstance(
                block.value, petsird.BedMovementTimeBlock | petsird.GantryMovementTimeBlock
            )
            if not isinstance(block.value, petsird.EventTimeBlock):
                continue
            interval = block.value.time_interval
            time_s = (int(interval.start) + int(interval.stop)) / 2000
            self.duration_s = max(self.duration_s, int(interval.stop) / 1000)
            for delayed, lists in enumerate(
                [block.value.prompt_events, block.value.delayed_events]
            ):
                rows += [
                    ((first, second), event.detection_bins, event.tof_idx, time_s, delayed)
                    for first, by_second in enumerate(lists[:type_count])
                    for second, events in enumerate(by_second[: first + 1])
                    for event in events
                ]
            if len(rows) >= BLOCK_ROWS:
                yield np.array(rows, PENDING)
                rows = []
        if rows:
            yield np.array(rows, PENDING)

    def convert(
        self, rows: Array, scanner: petsird.ScannerInformation, counts: list[int]
    ) -> Columns:
        energies = np.array([bins.number_of_bins() for bins in scanner.event_energy_bin_edges])
        within_type = rows["bins"] // energies[rows["types"]]
        if np.any(within_type >= np.array(counts)[rows["types"]]):
            raise ValueError("an event's detection bin is not in the scanner")
        numbers = within_type + np.cumsum([0, *counts])[rows["types"]]

        columns = {"time": rows["time_s"], "delayed": rows["delayed"]}
        for end, crystals in zip("12", numbers.T, strict=True):
            columns["crystal" + end] = crystals.astype(np.uint32)
            columns |= {axis + end: self.crystals[axis][crystals] for axis in "xyz"}
        if petsird_scanner.tof_fwhm_ps(scanner) > 0:
            columns["tof"] = np.zeros(len(rows), np.float32)
            for pair in petsird_scanner.type_pairs(scanner):
                edges = petsird_scanner.tof_edges_ps(scanner, *pair)
                chosen = np.all(rows["types"] == pair, axis=1)
                columns["tof"][chosen] = ((edges[:-1] + edges[1:]) / 2)[rows["tof_bin"][chosen]]
        return columns


def main() -> None:
    parser = Parser(description=__doc__, epilog="Example: %(prog)s scan.petsird -o scan.h5")
    parser.add_argument("input", metavar="INPUT", type=Path)
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, required=True)
    options = parser.parse_args()

    check_input(options.input, options.output)
    scan = Scan(options.input)
    with staged(options.output) as file:
        file.attrs["imported_from"] = "petsird"
        summary = write_events(file, guarded(options.input, scan.blocks()))
        file["crystals"] = scan.crystals
        file["scanner"] = scan.settings
        file["events"].attrs["duration_s"] = scan.duration_s
        summary += ", with TOF" if "tof" in file["events"] else ", without TOF"
    remark("the efficiencies of pairs of modules and the calibration factor are not carried over")
    if scan.moves:
        remark("warning: the bed's and the gantry's movements are not applied")
    print(f"{options.output}: {summary}")


if __name__ == "__main__":
    main()
