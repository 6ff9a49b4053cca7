"""Draws docs/images/speed.png from the table of passes in docs/performance.md."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

DOCS = Path(__file__).resolve().parents[1] / "docs"
SERIES = {"Peer": "#9aa3ad", "Peer, sorted": "#5b6672", "petrel": "#d9480f"}

parts = (DOCS / "performance.md").read_text().split("\n\n")
table = next(part for part in parts if part.startswith("| Workload | petrel"))
names, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
rows = [dict(zip(names, row, strict=True)) for row in rows]
rows = [row for row in rows if row["Peer"]]

figure, axes = plt.subplots(figsize=(8, 3.6), layout="constrained")
for place, (name, color) in enumerate(SERIES.items()):
    times = [float(row[name]) for row in rows]
    bars = axes.barh(
        np.arange(len(rows)) + 0.28 * (place - 1), times, 0.26, color=color, label=name
    )
    axes.bar_label(bars, [row[name] for row in rows], padding=3, fontsize=8)
axes.set_yticks(range(len(rows)), [row["Workload"].strip("`") for row in rows])
axes.invert_yaxis()
axes.set_xlabel("ms for one pass over the events")
axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False, loc="upper right")
figure.savefig(DOCS / "images" / "speed.png", dpi=110)
