"""Draws docs/speed.png from the first table of docs/performance.md."""

import itertools
from pathlib import Path

from matplotlib.figure import Figure

import costsweep as cs

DOCS = Path(__file__).parents[1] / "docs"


def first_table():
    lines = (DOCS / "performance.md").read_text("utf-8").splitlines()
    table = next(
        list(x) for is_row, x in itertools.groupby(lines, lambda x: x[:1] == "|") if is_row
    )
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table)
    return {row[0].replace("`", ""): float(row[header.index("10⁷ rows")]) for row in rows}


if __name__ == "__main__":
    sorts = first_table()
    names = [f"costsweep {name}" if hasattr(cs, name) else name for name in sorts]
    figure = Figure(figsize=(7, 3.2), dpi=130, layout="constrained")
    axes = figure.subplots()
    colors = ["#0072b2" if hasattr(cs, name) else "#a6a6a6" for name in sorts]
    axes.bar_label(axes.barh(names, list(sorts.values()), color=colors), padding=3)
    axes.invert_yaxis()
    axes.set_xlabel("Time on ten million rows, in multiples of np.sort")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "speed.png")
