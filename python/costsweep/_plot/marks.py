"""The threshold that a picture marks."""

import math

from costsweep._engine import Rule
from costsweep._measure.point import OperatingPoint
from costsweep._measure.sweep import Sweep


def marked_point(sweep: Sweep, recommended: float | None) -> OperatingPoint | None:
    if recommended is not None:
        return sweep.at(recommended)
    best = sweep._curve.best_point(sweep._resolved, Rule.COST)
    return None if best is None else sweep.at(best.threshold)


def label_of_mark(threshold: float, recommended: float | None) -> str:
    word = "Best" if recommended is None else "Recommended"
    return f"{word}: flag nobody" if threshold == math.inf else f"{word} threshold: {threshold:.4g}"
