"""Fits a picture's words into the part of the figure that its axes were given."""

from __future__ import annotations

import itertools
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from costsweep._plot.labels import fitted, label_of, pixels, widths
from costsweep._plot.legend import draw_legend
from costsweep._support.imports import import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The most that a legend takes of the axes' height, and the rows' names of their width.
_LEGEND_SHARE, _NAMES_SHARE = 0.4, 0.4
_PAD, _TITLE = 3, 18  # points


def finish(
    ax: Axes,
    keys: Sequence[Any] | None = None,
    *,
    models: Sequence[Any] = (),
    rows: Sequence[object] = (),
) -> Axes:
    """Add a legend of ``keys`` and then ``models``, and name the ``rows``, top first.

    The keys are by default all else that has a label. Without a layout engine, the axes shrink to
    make room.
    """
    if keys is None:
        keys = [x for x in ax.get_legend_handles_labels()[0] if x not in models]
    family = [x for x in ax.figure.axes if x is ax or _is_twin(x, ax)] or [ax]
    names = _name_rows(ax, rows) if rows else 0
    room, height = _room(ax, family), _LEGEND_SHARE * ax.bbox.height
    # Each step changes what the others have to fit, and a few rounds settle it.
    for _ in range(5):
        # An engine has yet to take the names and the legend out of the axes.
        width, left = ax.bbox.width - (0 if room else names), ax.bbox.height
        _thin_ticks(ax)
        _wrap(ax.xaxis.label, width)
        if keys or models:
            legend = draw_legend(ax, keys, models, width, height)
            left -= 0 if room else legend.get_window_extent().height
        for member in family:
            _wrap(member.yaxis.label, left)
        if rows:
            _space_rows(ax, left / len(rows))
        if not (room and _shrink(ax, family, room)):
            break
    return ax


def _is_twin(other: Axes, ax: Axes) -> bool:
    return bool(other.get_position().bounds == ax.get_position().bounds)


def _name_rows(ax: Axes, names: Sequence[object]) -> float:
    """Returns the width that the names take."""
    labels, room = list(map(label_of, names)), _NAMES_SHARE * ax.bbox.width
    ax.set_yticks(range(len(names)), labels)
    ax.set_ylim(len(names) - 0.5, -0.5)
    _space_rows(ax, ax.bbox.height / len(names))
    size = pixels(ax, ax.get_yticklabels()[0].get_fontproperties().get_size())
    lines = 2 if (1 - _LEGEND_SHARE) * ax.bbox.height / len(names) > 3 * size else 1
    for letters in widths(room, size):
        ax.set_yticklabels(fitted(labels, letters, lines))
        if (width := max(x.get_window_extent().width for x in ax.get_yticklabels())) <= room:
            break
    return float(width)


def _space_rows(ax: Axes, pitch: float) -> None:
    labels = ax.get_yticklabels()
    tallest = 1.15 * max(x.get_window_extent().height for x in labels)
    if tallest > pitch > 0:
        size = labels[0].get_fontproperties().get_size()
        ax.tick_params(axis="y", labelsize=max(size * pitch / tallest, 1))


def _wrap(label: Any, room: float) -> None:
    """Break an axis's label into two lines, and then make it smaller, until it fits."""

    def length() -> float:
        extent = label.get_window_extent()
        return float(extent.height if label.get_rotation() else extent.width)

    if length() > room > 0:
        text = " ".join(label.get_text().split())
        tries = (textwrap.wrap(text, n, break_long_words=False) for n in itertools.count(1))
        label.set_text("\n".join(next(lines for lines in tries if len(lines) <= 2)))
    if length() > room > 0:
        label.set_fontsize(max(0.95 * label.get_fontsize() * room / length(), 1))


def _thin_ticks(ax: Axes) -> None:
    for most in (6, 4, 3, 2, 1):
        boxes = [x.get_window_extent().padded(pixels(ax, 1)) for x in ax.get_xticklabels()]
        if not any(a.overlaps(b) for a, b in itertools.pairwise(boxes)):
            return
        ticker = import_extra("matplotlib.ticker", "plot")
        if ax.get_xscale() == "log":
            ax.xaxis.set_major_locator(ticker.LogLocator(numticks=most + 1))
        else:
            ax.xaxis.set_major_locator(ticker.MaxNLocator(most, steps=[1, 2, 5, 10]))


def _extent(family: Sequence[Axes]) -> Any:
    boxes = [box for x in family if (box := x.get_tightbbox(bbox_extra_artists=[]))]
    boxes += [legend.get_window_extent() for x in family if (legend := x.get_legend())]
    return import_extra("matplotlib.transforms", "plot").Bbox.union(boxes or [family[0].bbox])


def _cell(ax: Axes) -> Any:
    """The axes' place in the user's grid, if it has one."""
    spec = ax.get_subplotspec()
    return spec and getattr(spec.get_gridspec(), "costsweep_cell", spec)


def _room(ax: Axes, family: Sequence[Axes]) -> tuple[float, float, float] | None:
    """How far left, down and right the picture may reach. None if a layout engine sees to it."""
    engines, spec = import_extra("matplotlib.layout_engine", "plot"), _cell(ax)
    figure: Any = ax.figure
    managing = engines.ConstrainedLayoutEngine, engines.TightLayoutEngine
    if spec and isinstance(figure.get_figure(root=True).get_layout_engine(), managing):
        return None
    left, bottom, right, title = 0.0, 0.0, 1.0, 0.0
    if spec:  # the gaps to the left and below are this cell's, but for a title
        _, tops, _, rights = spec.get_gridspec().get_grid_positions(figure)
        if not spec.is_first_col():
            left = rights[spec.colspan.start - 1]
        if not spec.is_last_col():
            right = rights[spec.colspan.stop - 1]
        if not spec.is_last_row():
            bottom, title = tops[spec.rowspan.stop], pixels(ax, _TITLE)
    (left, bottom), (right, _) = figure.transSubfigure.transform([(left, bottom), (right, 1)])
    pad = pixels(ax, _PAD)
    # The extent has any earlier picture's legend, so that the axes do not shrink twice.
    return left + pad, max(bottom + max(title, pad), _extent(family).y0), right - pad / 3


def _shrink(ax: Axes, family: Sequence[Axes], room: tuple[float, float, float]) -> bool:
    """Whether the axes had to shrink to bring the picture into the room."""
    extent, box = _extent(family), ax.bbox.frozen()
    left, bottom, right = room
    over = [max(x, 0) for x in (left - extent.x0, bottom - extent.y0, extent.x1 - right)]
    x0, y0, x1 = box.x0 + over[0], box.y0 + over[1], box.x1 - over[2]
    if max(over) < 0.5 or x0 >= x1 or y0 >= box.y1:
        return False
    figure: Any = ax.figure
    smaller = import_extra("matplotlib.transforms", "plot").Bbox([[x0, y0], [x1, box.y1]])
    _move(ax, family, smaller.transformed(figure.transSubfigure.inverted()))
    return True


def _move(ax: Axes, family: Sequence[Axes], box: Any) -> None:
    """By dividing its cell, as a colorbar does, which outlasts a later ``tight_layout``."""
    spec: Any = ax.get_subplotspec()
    if not (spec and np.allclose(spec.get_position(ax.figure), ax.get_position(original=True))):
        ax.set_position(box)  # the user placed it
        return
    cell = _cell(ax)
    whole = cell.get_position(ax.figure)
    across = np.diff([whole.x0, box.x0, box.x1, whole.x1]).clip(min=1e-6)
    down = np.diff([-box.y1, -box.y0, -whole.y0]).clip(min=1e-6)
    grid = cell.subgridspec(2, 3, width_ratios=across, height_ratios=down, wspace=0, hspace=0)
    grid.costsweep_cell = cell
    for member in family:
        member.set_subplotspec(grid[0, 1])
