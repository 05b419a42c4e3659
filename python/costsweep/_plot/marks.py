"""The threshold that a picture marks, and thresholds in words."""

import bisect
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from costsweep._display.numbers import format_threshold
from costsweep._engine import Rule
from costsweep._measure.point import OperatingPoint
from costsweep._measure.sweep import Sweep
from costsweep._plot import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Mark(NamedTuple):
    point: OperatingPoint
    label: str


def mark_of(
    sweep: Sweep, recommended: float | None, written: str | None, word: str = "Recommended"
) -> Mark | None:
    """The recommended threshold, or else the best if one is feasible.

    ``written`` is the threshold as a page gives it. A sweep that lacks some of the scores needs it.
    """
    threshold = recommended
    if threshold is None:
        if (best := sweep._curve.best_point(sweep._resolved, Rule.COST)) is None:
            return None
        threshold = best.threshold
    word = "Best" if recommended is None else word
    if threshold == math.inf:
        return Mark(sweep.at(threshold), f"{word}: flag nobody")
    return Mark(sweep.at(threshold), f"{word} threshold: {written or shortest(sweep, threshold)}")


def mark_best(ax: "Axes", sweeps: Sequence[Sweep], x: str, y: str) -> None:
    """Each model's best point, by two of its members. Flagging nobody has no precision."""
    if marks := [mark for sweep in sweeps if (mark := mark_of(sweep, None, None))]:
        label = marks[0].label if len(sweeps) == 1 else "Each model's best threshold"
        xs, ys = ([getattr(mark.point, name) for mark in marks] for name in (x, y))
        ax.plot(xs, ys, "o", color=style.CHOSEN, label=label, zorder=3, clip_on=False)


def shortest(sweep: Sweep, threshold: float) -> str:
    """The shortest threshold that flags the same rows."""
    if threshold == math.inf:
        return "flag nobody"
    scores = sweep.thresholds
    below = bisect.bisect_right(range(len(scores)), -threshold, key=lambda i: -scores[i])
    return format_threshold(threshold, scores[below] if below < len(scores) else -math.inf)
