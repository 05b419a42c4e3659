"""Fitting a picture's words, and users' names, into the room that its axes have."""

from __future__ import annotations

import textwrap
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from costsweep._core.formatting import printable
from costsweep._core.imports import import_extra


def label_of(name: object) -> str:
    """Matplotlib would read dollars as mathematics, and hide a name that starts with _."""
    return _escaped(printable(name))


def fitted(labels: Sequence[str], width: int, lines: int) -> list[str]:
    """Each label in so many lines of so many letters. Those that differed still differ."""
    short = {x: _cut(x.replace(r"\$", "$"), width, lines) for x in labels}
    for label in _clashes(short):  # names that begin and end alike show where they part
        alike = max(_shared_start(label, x) for x in short if x != label)
        start = max(alike - width // 2, 0)
        rest = "…" * (start > 0) + label[start:].replace(r"\$", "$")
        short[label] = rest if len(rest) <= width else f"{rest[: width - 1]}…"
    for label in _clashes(short):
        short[label] += f" ({sorted(short).index(label) + 1})"
    return [_escaped(short[x]) for x in labels]


def _cut(text: str, width: int, lines: int) -> str:
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) > lines:
        tail = (width - 1) // 2
        wrapped[lines - 1 :] = [f"{wrapped[lines - 1][: width - 1 - tail]}…{text[-tail:]}"]
    return "\n".join(wrapped)


def _shared_start(a: str, b: str) -> int:
    differences = (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differences, min(len(a), len(b)))


def _clashes(short: dict[str, str]) -> list[str]:
    return [label for label, cut in short.items() if list(short.values()).count(cut) > 1]


def _escaped(text: str) -> str:
    text = text.replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARE = 0.4  # of the axes' height for the legend, and of their width for the rows' names
_FEWEST_MODELS = 5
_LETTERS = (60, 48, 40, 34, 28, 24, 20, 16, 12, 8)  # lengths of line to try
# A legend's columns and letters: it gives up columns before it cuts much of a name.
_SHAPES = [(n, 40) for n in (6, 5, 4, 3)] + [(2, x) for x in _LETTERS if x >= 24]
_SHAPES += [(1, x) for x in _LETTERS]
_SPACING = {"borderpad": 0, "columnspacing": 1, "labelspacing": 0.35, "handletextpad": 0.5}
_TITLE = 2.2  # font sizes between rows of axes, for a title that is set later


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
        width -= _name_rows(ax, rows, _SHARE * width, height / len(rows))
    _wrap(ax.xaxis.label, width)
    if keys or models:
        height -= _add_legend(ax, keys, models, width, _SHARE * height)
    for twin in twins:
        _wrap(twin.yaxis.label, height)
    _thin_ticks(ax, width)
    if not _engine_makes_room(ax):
        _shrink(ax, before, _extent(twins))
    if rows:
        _space_rows(ax, min(height, _size(ax)[1]) / len(rows))
    return ax


def _room(ax: Any) -> Any:
    """The axes' size in points, before an engine has made room for any picture on the figure."""
    box = ax.bbox
    if ax.get_subplotspec() and ax.get_in_layout():
        blank = import_extra("matplotlib.figure", "plot").Figure()
        box = ax.get_subplotspec().get_position(blank).transformed(ax.figure.transSubfigure)
    return box.size * 72 / ax.figure.dpi


def _size(artist: Any) -> Any:
    return artist.get_window_extent().size * 72 / artist.figure.dpi


def _name_rows(ax: Any, names: Sequence[object], width: float, pitch: float) -> float:
    """Returns the width that the names take."""
    ax.set(yticks=range(len(names)), ylim=(len(names) - 0.5, -0.5))
    lines = 2 if pitch > 4 * _space_rows(ax, pitch) else 1
    for letters in _LETTERS:
        labels = ax.set_yticklabels(fitted(list(map(label_of, names)), letters, lines))
        if (taken := max(_size(x)[0] for x in labels)) <= width:
            break
    return float(taken)


def _space_rows(ax: Any, pitch: float) -> float:
    """Returns the size of type at which the rows' names are clear of each other."""
    size = min(ax.get_yticklabels()[0].get_fontsize(), max(pitch / 1.3, 1))
    ax.tick_params(axis="y", labelsize=size)
    return float(size)


def _add_legend(
    ax: Any, keys: Sequence[Any], models: Sequence[Any], width: float, height: float
) -> float:
    """Put it under the axes, where it hides no data, and return its height.

    The labels of ``keys`` may hold numbers, and are never cut. Models' names may be, and those
    that do not fit are counted.
    """
    usual = import_extra("matplotlib", "plot").rcParams["font.size"]
    pitch = height / (len(keys) + len(models))
    size = np.clip(min(pitch / 1.5, width / 25), 0.58 * usual, 0.83 * usual)
    below = ax.xaxis.get_tightbbox() or ax.bbox
    drop = max(ax.bbox.y0 - below.y0, 0) * 72 / ax.figure.dpi
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": drop / size + 0.4}
    for columns, letters in _SHAPES:
        kept = max(columns * int(height / size / 1.35) - len(keys) - 1, _FEWEST_MODELS)
        named = models if len(models) <= kept + 1 else models[:kept]
        handles, texts = [*keys, *named], [_folded(x.get_label(), letters) for x in keys]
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


def _folded(text: str, letters: int) -> str:
    return textwrap.fill(text, letters, break_long_words=False, break_on_hyphens=False)


def _wrap(label: Any, room: float) -> None:
    """Break an axis's label near its middle, and then make it smaller, until it fits."""
    if max(_size(label)) > room > 0:
        label.set_text(_folded(label.get_text(), len(label.get_text()) // 2 + 6))
        label.set_fontsize(max(label.get_fontsize() * min(room / max(_size(label)), 1), 1))


def _thin_ticks(ax: Axes, width: float) -> None:
    labels = ax.get_xticklabels()
    most = int(width / max((_size(x)[0] + 3 for x in labels), default=1))
    if most < len(labels) - 1 and ax.get_xscale() == "linear":
        ticker = import_extra("matplotlib.ticker", "plot")
        ax.xaxis.set_major_locator(ticker.MaxNLocator(max(most - 1, 1), steps=[1, 2, 5, 10]))


def _engine_makes_room(ax: Any) -> bool:
    """A figure with no engine is laid out now, within the margins that it had.

    The tight engine's margins outlast a later colorbar or ``tight_layout``. The constrained
    engine's would not.
    """
    engines, figure = import_extra("matplotlib.layout_engine", "plot"), ax.get_figure(root=True)
    managing = engines.ConstrainedLayoutEngine, engines.TightLayoutEngine
    if isinstance(figure.get_layout_engine(), managing):
        return bool(ax.get_subplotspec() and ax.get_in_layout())
    if figure.subfigs or not all(x.get_in_layout() for x in figure.axes):
        return False
    pars = figure.subplotpars
    old = np.array([pars.left, pars.bottom, pars.right, pars.top])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*tight.layout")  # how it declines a figure
        try:
            engines.TightLayoutEngine(h_pad=_TITLE).execute(figure)
            # The gaps are shares of the axes' size, so lay out again within any wider margins.
            spare = old - [pars.left, pars.bottom, pars.right, pars.top]
            rect = np.add([0, 0, 1, 1], spare).clip(0, 1)
            engines.TightLayoutEngine(h_pad=_TITLE, rect=rect).execute(figure)
            figure.subplots_adjust(right=min(pars.right, old[2]), top=min(pars.top, old[3]))
        except (UserWarning, ValueError):  # the latter if the margins would cross
            return False
    return True


def _extent(twins: Sequence[Any]) -> Any:
    boxes = [x.get_tightbbox(for_layout_only=True) or x.bbox for x in twins]
    return boxes[0].union(boxes)


def _shrink(ax: Any, before: Any, after: Any) -> None:
    """Axes that no engine will move keep their words within the figure and their old extent."""
    room = before.intersection(before, ax.figure.bbox.padded(-2)) or before
    box, in_layout = ax.bbox.frozen(), ax.get_in_layout()
    box.p0 = box.p0 + (room.p0 - after.p0).clip(min=0)
    box.x1 -= max(after.x1 - room.x1, 0)
    if min(box.size) > 0:
        ax.set_position(box.transformed(ax.figure.transSubfigure.inverted()))
        ax.set_in_layout(in_layout)  # set_position would hide them from a later engine
