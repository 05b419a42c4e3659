"""Scores as policies, ladders and calibrations compare them with what they have stored.

That is in the narrower of two precisions: the scores' own, and the validation scores'. So float32
scores get the same decisions after a trip through text, which widens them.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import next_lower, raise_alerts
from costsweep._core.errors import warn
from costsweep._core.input.columns import (
    Array,
    are_decisions,
    as_column,
    as_finite_scores,
    as_scores,
)
from costsweep._core.spec.alert_rule import AlertRule
from costsweep._core.spec.costs import look_up_column

PRECISIONS = ("float16", "float32", "float64")
_ROWS_TO_SHOW_A_SCALE, _ROWS_ENOUGH = 20, 10_000


class Scale(NamedTuple):
    precision: str
    least: float
    greatest: float


class Ranked(NamedTuple):
    """What is set against a threshold, for each row."""

    values: Array
    precision: str  # to which they are rounded

    def threshold(self, stated: float) -> float:
        return rounded_threshold(stated, self.precision)

    def alerts(self, stated: float, *under: Any) -> Array:
        """``under`` is any rule, and what it reads, as for `raise_alerts`."""
        return raise_alerts(self.values, self.threshold(stated), *under)


def rank_scores(
    column: Any, name: str, chosen_in: str | None, thresholds: Iterable[float] = ()
) -> Ranked:
    """``chosen_in`` is None for what was stored without one, which compares in float64."""
    scores, given = as_finite_scores(column, name), precision_of(column, name)
    if chosen_in is None:
        for threshold in thresholds:
            _warn_if_widened(scores, threshold, min(given, "float32", key=PRECISIONS.index))
        return Ranked(scores, "float64")
    precision = min(chosen_in, given, key=PRECISIONS.index)
    return Ranked(_rounded_scores(scores, precision), precision)


def one_row(
    rule: AlertRule | None, costs: list[str], cost_data: Any, earlier: Any
) -> dict[str, Any]:
    """The ``cost_data`` of a single score, as columns."""
    if rule and earlier is None:
        raise ValueError(
            f"Under {rule.name}, a decision depends on the other scores of its {rule.unit}. "
            "Pass them all together, or pass the alerts so far as earlier."
        )
    names = [*(rule.columns if rule else ()), *costs]
    cells = {name: look_up_column(name, cost_data, "The scenario names") for name in names}
    return {name: x if np.ndim(x) else np.atleast_1d(x) for name, x in cells.items()}


def scale_of(scores: Any, name: str) -> Scale:
    values = as_scores(scores, name)
    return Scale(precision_of(scores, name), float(values.min()), float(values.max()))


def warn_if_rescaled(scores: Array, ends: tuple[float, ...], kind: str = "policy") -> None:
    """If the scores lie far from the ends of those that a policy was chosen on."""
    least, greatest = ends
    span = greatest - least
    if not (len(scores) and 0 < span < math.inf):
        return
    # Any fair share of them shows their scale, and spares two passes over many.
    everything, scores = scores, scores[:: len(scores) // _ROWS_ENOUGH | 1]
    low, high = float(scores.min()), float(scores.max())
    if 0 <= low < high <= 1 and (least > 2 or (span >= 5 and len(scores) >= _ROWS_TO_SHOW_A_SCALE)):
        is_far = not are_decisions(scores)
    elif least - span <= low and high <= greatest + span:
        return
    else:
        far = np.count_nonzero(
            (scores < np.float64(least - span)) | (scores > np.float64(greatest + span))
        )
        is_far = bool(far > len(scores) * (0.05 if 0 <= least < greatest <= 1 else 0.5))
    if is_far:
        low, high = everything.min(), everything.max()
        warn(
            f"These scores run from {low:.4g} to {high:.4g}, but the {kind} was chosen on scores "
            f"from {least:.4g} to {greatest:.4g}. Check that they are the same model's, on the "
            "same scale."
        )


def precision_of(scores: Any, name: str) -> str:
    given = as_column(scores, name).dtype.name
    return given if given in PRECISIONS else "float64"


def _rounded_scores(scores: Array, precision: str) -> Array:
    """They stay finite, and float32 or float64."""
    if scores.itemsize <= np.dtype(precision).itemsize:
        return scores
    largest = np.finfo(precision).max
    with np.errstate(under="ignore"):
        return scores.clip(-largest, largest).astype(precision).astype(np.float32, copy=False)


def rounded_threshold(threshold: float, precision: str) -> float:
    with np.errstate(over="ignore", under="ignore"):
        return float(np.dtype(precision).type(threshold))


def least_that_reaches(threshold: float, precision: str) -> float:
    """The least float64 score that is at or above the threshold, once both are rounded."""
    rounded, kind = rounded_threshold(threshold, precision), np.dtype(precision).type
    if precision == "float64" or math.isinf(rounded):
        return rounded
    with np.errstate(over="ignore", under="ignore"):
        halfway = (rounded + float(np.nextafter(kind(rounded), kind(-math.inf)))) / 2
    is_reached = math.isinf(halfway) or rounded_threshold(halfway, precision) == rounded
    return halfway if is_reached else math.nextafter(halfway, math.inf)


def _warn_if_widened(scores: Array, threshold: float, precision: str) -> None:
    below = next_lower(scores, threshold)
    same = rounded_threshold(below, precision) == rounded_threshold(threshold, precision)
    if same and math.isfinite(below):
        warn(
            f"The score {below!r} is not flagged, though in {precision} it equals the threshold. "
            f"This older policy compares in float64. If its scores were {precision}, select again."
        )
