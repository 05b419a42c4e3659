"""A legend under the axes, where it hides no data."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from costsweep._plot.labels import fitted, pixels, widths
from costsweep._support.imports import import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GAP = 3  # points under the axis's label
_FEWEST_MODELS = 5


class _Form(NamedTuple):
    size: str
    lines: int  # for a model's name
    columns: int  # at least


_FORMS = (
    _Form("small", 2, 1),
    _Form("x-small", 2, 1),
    _Form("x-small", 1, 2),
    _Form("xx-small", 1, 2),
)


def draw_legend(
    ax: Axes, keys: Sequence[Any], models: Sequence[Any], width: float, height: float
) -> Any:
    """In the largest type that fits so many pixels.

    The labels of ``keys`` may hold numbers, and are never cut. Models' names may be, and if that
    is not enough the last are only counted.
    """
    for form in _FORMS:
        legend = _in_form(ax, keys, models, [], form, width)
        if legend.get_window_extent().height <= height:
            return legend
    kept = len(models)
    while kept > _FEWEST_MODELS + 1 and (found := legend.get_window_extent().height) > height:
        kept = max(min(int(kept * height / found), kept - 2), _FEWEST_MODELS)
        blank = import_extra("matplotlib.lines", "plot").Line2D([], [], linestyle="")
        blank.set_label(f"and {len(models) - kept} more")
        legend = _in_form(ax, keys, models[:kept], [blank], form, width)
    return legend


def _in_form(
    ax: Axes, keys: Sequence[Any], models: Sequence[Any], rest: list[Any], form: _Form, room: float
) -> Any:
    below = ax.xaxis.get_tightbbox()
    drop = (min(below.y0 - ax.bbox.y0, 0) if below else 0) / pixels(ax, 1)
    place = import_extra("matplotlib.transforms", "plot").offset_copy(
        ax.transAxes, ax.get_figure(root=True), y=drop - _GAP, units="points"
    )
    handles = [*keys, *models, *rest]

    def draw(letters: int, columns: int) -> Any:
        texts = [_folded(x.get_label(), letters) for x in keys]
        texts += fitted([x.get_label() for x in models], letters, form.lines)
        return ax.legend(
            handles,
            texts + [x.get_label() for x in rest],
            ncols=columns,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=place,
            frameon=False,
            fontsize=form.size,
            borderpad=0,
            borderaxespad=0,
            columnspacing=1,
            labelspacing=0.35,
            handletextpad=0.5,
        )

    size = import_extra("matplotlib.font_manager", "plot").FontProperties(size=form.size).get_size()
    for letters in widths(room / form.columns, pixels(ax, size)):
        if (width := draw(letters, form.columns).get_window_extent().width) <= room:
            break
    # One column more than the widest entry allows may fit, since the others are narrower.
    for columns in range(min(int(form.columns * room / width) + 1, len(handles)), 0, -1):
        legend = draw(letters, columns)
        if legend.get_window_extent().width <= room:
            break
    return legend


def _folded(label: str, letters: int) -> str:
    return textwrap.fill(label, letters, break_long_words=False, break_on_hyphens=False)
