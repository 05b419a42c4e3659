"""ROC hulls."""

from dataclasses import dataclass

import numpy as np

from costsweep._engine import ConfusionCurve, ResolvedScenario, Table
from costsweep._input.columns import Array, Floats
from costsweep._measure.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Hull(Result):
    """The vertices of an upper convex hull in ROC space, by falling threshold."""

    thresholds: Floats
    tp: Array
    fp: Array

    def __repr__(self) -> str:
        return f"<Hull of {len(self.thresholds)} vertices: thresholds, tp, fp>"


def make_hull(vertices: Table) -> Hull:
    return Hull(vertices.thresholds, vertices.tp, vertices.fp)


def hull_edges(curve: ConfusionCurve, scenario: ResolvedScenario) -> Table:
    """For each edge of the hull: its least score, and the positives and negatives in it."""
    hull = curve.query(scenario, hull=True).hull
    return Table(hull.thresholds[1:], np.diff(hull.tp), np.diff(hull.fp))
