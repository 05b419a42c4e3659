"""Hulls, and their link to the kernel's geometry."""

from dataclasses import dataclass

import numpy as np

from costsweep import _core
from costsweep._measure.result import Result
from costsweep._spec.columns import Array, Floats

UNIT_SQUARE = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])


@dataclass(frozen=True, eq=False, repr=False)
class Hull(Result):
    """The vertices of an upper convex hull in ROC space, by falling threshold."""

    thresholds: Floats
    tp: Array
    fp: Array

    def __repr__(self) -> str:
        return f"<Hull of {len(self.thresholds)} vertices: thresholds, tp, fp>"


def frontier_of(hull: Hull, negatives: float, positives: float, region: Floats) -> _core.Frontier:
    """Needs both classes and at least one vertex."""
    return _core.Frontier(hull.fp / negatives, hull.tp / positives, region)
