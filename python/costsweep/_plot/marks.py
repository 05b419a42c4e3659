"""The threshold that a picture marks, and thresholds in words."""

import bisect
import math
from typing import NamedTuple

from costsweep._display.numbers import format_threshold
from costsweep._engine import Rule
from costsweep._measure.point import OperatingPoint
from costsweep._measure.sweep import Sweep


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


def shortest(sweep: Sweep, threshold: float) -> str:
    """The shortest threshold that flags the same rows."""
    if threshold == math.inf:
        return "flag nobody"
    scores = sweep.thresholds
    below = bisect.bisect_right(range(len(scores)), -threshold, key=lambda i: -scores[i])
    return format_threshold(threshold, scores[below] if below < len(scores) else -math.inf)
