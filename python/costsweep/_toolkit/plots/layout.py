"""Fitting a picture's words, and users' names, into the room that its axes have."""

from __future__ import annotations

import textwrap
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from costsweep._core.formatting import printable
from costsweep._core.imports import import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GREATEST_SHARE = 0.4  # of the axes' height for the legend, and of their width for the rows' names
_FEWEST_MODELS = 5  # that a legend names, however little room it has
_LINE_LENGTHS = (60, 48, 40, 34, 28, 24, 20, 16, 12, 8)  # to try in turn, in letters
# Pairs of columns and line length to try. A legend gives up columns before it cuts much of a name.
_LEGEND_SHAPES = [
    *((columns, 40) for columns in (6, 5, 4, 3)),
    *((2, length) for length in _LINE_LENGTHS if length >= 24),
    *((1, length) for length in _LINE_LENGTHS),
]
_SPACING = {"borderpad": 0, "columnspacing": 1, "labelspacing": 0.35, "handletextpad": 0.5}
_TITLE_ROOM = 2.2  # font sizes between rows of axes, for a title that is set later


def finish(
    ax: Axes,
    keys: Sequence[Any] | None = None,
    *,
    models: Sequence[Any] = (),
    rows: Sequence[object] = (),
) -> Axes:
    """Add a legend of ``keys`` and then ``models``, and name the ``rows``, top first.

    The keys are by default all else that has a label. With no layout engine, the subplots' margins
    move as under ``tight_layout``. Where that does not apply, the axes shrink instead.
    """
    if keys is None:
        keys = [x for x in ax.get_legend_handles_labels()[0] if x not in models]
    twins = [x for x in ax.figure.axes if x.bbox.bounds == ax.bbox.bounds] or [ax]
    before = _extent([ax])
    width, height = _room(ax)
    if rows:
        width -= _name_rows(ax, rows, _GREATEST_SHARE * width, height / len(rows))
    _fit_axis_label(ax.xaxis.label, width)
    if keys or models:
        height -= _add_legend(ax, keys, models, width, _GREATEST_SHARE * height)
    for twin in twins:
        _fit_axis_label(twin.yaxis.label, height)
    _thin_ticks(ax, width)
    if not _engine_makes_room(ax):
        _shrink(ax, before, _extent(twins))
    if rows:
        _space_rows(ax, min(height, _size(ax)[1]) / len(rows))
    return ax


def label_of(name: object) -> str:
    """Return a name as a label. Matplotlib would take $ for mathematics, and hide a leading _."""
    return _escaped(printable(name))


def fitted(labels: Sequence[str], width: int, lines: int) -> list[str]:
    """Shorten each label to ``lines`` of ``width`` letters. Labels that differed still differ."""
    short = {x: _shorten(x.replace(r"\$", "$"), width, lines) for x in labels}
    for label in _clashes(short):  # for names that begin and end alike, show where they differ
        alike = max(_shared_start(label, x) for x in short if x != label)
        start = max(alike - width // 2, 0)
        rest = "…" * (start > 0) + label[start:].replace(r"\$", "$")
        short[label] = rest if len(rest) <= width else f"{rest[: width - 1]}…"
    for label in _clashes(short):
        short[label] += f" ({sorted(short).index(label) + 1})"
    return [_escaped(short[x]) for x in labels]


def _shorten(text: str, width: int, lines: int) -> str:
    """Wrap text into so many lines, with an ellipsis in the last if it does not fit."""
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) > lines:
        tail = (width - 1) // 2
        wrapped[lines - 1 :] = [f"{wrapped[lines - 1][: width - 1 - tail]}…{text[-tail:]}"]
    return "\n".join(wrapped)


def _shared_start(a: str, b: str) -> int:
    differences = (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differences, min(len(a), len(b)))


def _clashes(short: dict[str, str]) -> list[str]:
    """Return the labels whose shortened text is the same as another's."""
    return [label for label, cut in short.items() if list(short.values()).count(cut) > 1]


def _escaped(text: str) -> str:
    text = text.replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def _room(ax: Any) -> Any:
    """Return the axes' size in points, before a layout engine has made room for any picture."""
    box = ax.bbox
    if ax.get_subplotspec() and ax.get_in_layout():
        blank = import_extra("matplotlib.figure", "plot").Figure()
        box = ax.get_subplotspec().get_position(blank).transformed(ax.figure.transSubfigure)
    return box.size * 72 / ax.figure.dpi


def _size(artist: Any) -> Any:
    """Return an artist's width and height in points."""
    return artist.get_window_extent().size * 72 / artist.figure.dpi


def _name_rows(ax: Any, names: Sequence[object], width: float, pitch: float) -> float:
    """Put the names on the y axis within this width, and return the width that they take."""
    ax.set(yticks=range(len(names)), ylim=(len(names) - 0.5, -0.5))
    lines = 2 if pitch > 4 * _space_rows(ax, pitch) else 1
    for letters in _LINE_LENGTHS:
        labels = ax.set_yticklabels(fitted(list(map(label_of, names)), letters, lines))
        if (taken := max(_size(x)[0] for x in labels)) <= width:
            break
    return float(taken)


def _space_rows(ax: Any, pitch: float) -> float:
    """Shrink the rows' names until they are clear of each other, and return their font size."""
    size = min(ax.get_yticklabels()[0].get_fontsize(), max(pitch / 1.3, 1))
    ax.tick_params(axis="y", labelsize=size)
    return float(size)


def _add_legend(
    ax: Any, keys: Sequence[Any], models: Sequence[Any], width: float, height: float
) -> float:
    """Put a legend under the axes, where it hides no data, and return its height.

    The labels of ``keys`` may hold numbers, and are never cut. Models' names may be, and those
    that do not fit are counted.
    """
    usual = import_extra("matplotlib", "plot").rcParams["font.size"]
    pitch = height / (len(keys) + len(models))
    size = np.clip(min(pitch / 1.5, width / 25), 0.58 * usual, 0.83 * usual)
    below = ax.xaxis.get_tightbbox() or ax.bbox
    drop = max(ax.bbox.y0 - below.y0, 0) * 72 / ax.figure.dpi
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": drop / size + 0.4}
    for columns, letters in _LEGEND_SHAPES:
        kept = max(columns * int(height / size / 1.35) - len(keys) - 1, _FEWEST_MODELS)
        named = models if len(models) <= kept + 1 else models[:kept]
        handles, texts = [*keys, *named], [_wrap_words(x.get_label(), letters) for x in keys]
        texts += fitted([x.get_label() for x in named], letters, 2 if pitch > size else 1)
        if rest := len(models) - len(named):
            handles.append(import_extra("matplotlib.lines", "plot").Line2D([], [], linestyle=""))
            texts.append(f"and {rest} more")
        legend = ax.legend(
            handles, texts, ncols=columns, fontsize=size, frameon=False, **place, **_SPACING
        )
        if _size(legend)[0] <= width:
            break
    return float(_size(legend)[1])


def _wrap_words(text: str, letters: int) -> str:
    return textwrap.fill(text, letters, break_long_words=False, break_on_hyphens=False)


def _fit_axis_label(label: Any, room: float) -> None:
    """Break an axis's label near its middle, and then make it smaller, until it fits."""
    if max(_size(label)) > room > 0:
        label.set_text(_wrap_words(label.get_text(), len(label.get_text()) // 2 + 6))
        label.set_fontsize(max(label.get_fontsize() * min(room / max(_size(label)), 1), 1))


def _thin_ticks(ax: Axes, width: float) -> None:
    """Use fewer ticks on a linear x axis if their labels would overlap."""
    labels = ax.get_xticklabels()
    most = int(width / max((_size(x)[0] + 3 for x in labels), default=1))
    if most < len(labels) - 1 and ax.get_xscale() == "linear":
        ticker = import_extra("matplotlib.ticker", "plot")
        ax.xaxis.set_major_locator(ticker.MaxNLocator(max(most - 1, 1), steps=[1, 2, 5, 10]))


def _engine_makes_room(ax: Any) -> bool:
    """Return whether a layout engine makes room for the axes' words.

    A figure with no engine is laid out here, within the margins that it had. That uses the tight
    engine, whose margins outlast a later colorbar or ``tight_layout``. The constrained engine's
    would not.
    """
    engines, figure = import_extra("matplotlib.layout_engine", "plot"), ax.get_figure(root=True)
    managing = engines.ConstrainedLayoutEngine, engines.TightLayoutEngine
    if isinstance(figure.get_layout_engine(), managing):
        return bool(ax.get_subplotspec() and ax.get_in_layout())
    if figure.subfigs or not all(x.get_in_layout() for x in figure.axes):
        return False
    margins = figure.subplotpars
    old = np.array([margins.left, margins.bottom, margins.right, margins.top])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*tight.layout")  # the engine warns if it cannot cope
        try:
            engines.TightLayoutEngine(h_pad=_TITLE_ROOM).execute(figure)
            # The gaps are shares of the axes' size, so lay out again within any wider margins.
            spare = old - [margins.left, margins.bottom, margins.right, margins.top]
            rect = np.add([0, 0, 1, 1], spare).clip(0, 1)
            engines.TightLayoutEngine(h_pad=_TITLE_ROOM, rect=rect).execute(figure)
            figure.subplots_adjust(right=min(margins.right, old[2]), top=min(margins.top, old[3]))
        except (UserWarning, ValueError):  # ValueError if the margins would cross
            return False
    return True


def _extent(twins: Sequence[Any]) -> Any:
    """Return the box around some axes and their words."""
    boxes = [x.get_tightbbox(for_layout_only=True) or x.bbox for x in twins]
    return boxes[0].union(boxes)


def _shrink(ax: Any, before: Any, after: Any) -> None:
    """Shrink axes that no engine will move, to keep their words in the figure and in ``before``."""
    room = before.intersection(before, ax.figure.bbox.padded(-2)) or before
    box, in_layout = ax.bbox.frozen(), ax.get_in_layout()
    box.p0 = box.p0 + (room.p0 - after.p0).clip(min=0)
    box.x1 -= max(after.x1 - room.x1, 0)
    if min(box.size) > 0:
        ax.set_position(box.transformed(ax.figure.transSubfigure.inverted()))
        ax.set_in_layout(in_layout)  # set_position would hide them from a later engine
